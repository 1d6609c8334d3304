package agents

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var headerName = lazy.Regexp(`^[\w!#$%&'*+.^|~-]+$`)

// User is whoever runs the agent. Keys, addresses and settings files are all found through the one Getenv, so that
// nobody can have another's key sent to an address of their own.
type User struct {
	Getenv  func(name string) string
	Granted []string // the variables that the grant passes to the agent
	Network bool     // the grant lets the agent reach hosts by itself
}

// Choices is what a user's variables, settings and flags say of an agent's model and endpoint.
type Choices struct {
	// API is the one that the agent will speak. It is empty if any will do, or if that is not known.
	API protocol.API

	getenv   func(name string) string // the user's variables, as the CLI would see them
	granted  []string
	routes   map[protocol.API]*route
	direct   bool              // the user has arranged for the agent to reach its model without the gateway
	env      map[string]string // for the agent; never a secret
	settings object            // for the agent's settings file; never a secret
}

// route is how the user's settings change a vendor's default endpoint.
type route struct {
	url      string // if set, the vendor's variables are not consulted
	keyFrom  string // the variable or file that key came from
	key      string
	headers  map[string]string
	unusable error // why the gateway cannot stand in for the way that the user chose
}

// Choose reads the user's choices for a command. It fails if the command cannot work under Tenon with any endpoint.
func Choose(argv []string, u User) (Choices, error) {
	r := recipeFor(argv)
	c := Choices{
		API: r.api, getenv: u.Getenv, granted: u.Granted,
		routes: map[protocol.API]*route{}, env: map[string]string{}, settings: object{},
	}
	err := r.choose(&c, argv, u)
	return c, err
}

// Refusal says why the agent must not be given the endpoint that the user's variables name, or returns nil.
func (c Choices) Refusal() error {
	if r := c.routes[c.API]; r != nil && !c.direct {
		return r.unusable
	}
	return nil
}

// Explain replaces the gateway's word that it has no endpoint for an API by the cause, if one was withheld.
func (c Choices) Explain(failure string) string {
	for api, r := range c.routes {
		if r.unusable != nil {
			failure = strings.ReplaceAll(failure, modelapi.Missing(api), r.unusable.Error())
		}
	}
	return failure
}

// Withholds reports whether the user has chosen a way to an API's models that the gateway cannot take.
func (c Choices) Withholds(api protocol.API) bool {
	r := c.routes[api]
	return r != nil && r.unusable != nil
}

// Endpoints returns where the agent would send its calls without Tenon, with the credentials that it would send.
func (c Choices) Endpoints() (found []modelapi.Endpoint, err error) {
	defaults, err := modelapi.Defaults(c.getenv)
	if err != nil {
		return nil, err
	}
	var models []protocol.Model
	for _, e := range defaults {
		if r := c.routes[e.API]; r == nil || r.url == "" {
			models = append(models, e.Model)
		}
	}
	for _, api := range slices.Sorted(maps.Keys(c.routes)) {
		if url := c.routes[api].url; url != "" {
			models = append(models, protocol.Model{Name: vendorOf(api), API: api, URL: url})
		}
	}
	for _, m := range models {
		if c.Withholds(m.API) {
			continue
		}
		e, err := c.resolve(m)
		if err != nil {
			return nil, err
		}
		found = append(found, e)
	}
	return found, nil
}

func (c Choices) resolve(m protocol.Model) (modelapi.Endpoint, error) {
	r := cmp.Or(c.routes[m.API], &route{})
	getenv := c.getenv
	if r.key != "" {
		m.KeyEnv, getenv = r.keyFrom, func(string) string { return r.key }
	}
	e, err := modelapi.Resolve(m, getenv)
	if err != nil {
		return e, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.headers)) {
		if !headerName().MatchString(name) {
			return e, fmt.Errorf("one of the headers that you have set for %s has no valid name; write each as Name: value", m.Name)
		}
		if e, err = e.WithHeader(name, r.headers[name]); err != nil {
			return e, fmt.Errorf("your header %s: %w", name, err)
		}
	}
	return e, nil
}

func vendorOf(api protocol.API) string {
	if api == protocol.APIResponses {
		return "openai"
	}
	return string(api)
}

func (c *Choices) route(api protocol.API) *route {
	if c.routes[api] == nil {
		c.routes[api] = &route{headers: map[string]string{}}
	}
	return c.routes[api]
}

// header adds one, unless it has no value.
func (r *route) header(name, value string) {
	if name, value = strings.TrimSpace(name), strings.TrimSpace(value); name != "" && value != "" {
		r.headers[name] = value
	}
}

// refuse records the first cause for which the route cannot be taken, with what to do about it.
func (r *route) refuse(cause, remedy string) {
	if r.unusable == nil {
		r.unusable = fmt.Errorf("%s, and Tenon's gateway cannot do that, so no code was sent; %s, "+
			"or register an endpoint with `tenon model add` and pass --model NAME", cause, remedy)
	}
}

// pass gives the agent those of the variables that are set.
func (c *Choices) pass(names ...string) {
	for _, name := range names {
		if value := c.getenv(name); value != "" {
			c.env[name] = value
		}
	}
}

// keep gives the agent those of the settings that are there.
func (c *Choices) keep(settings object, keys ...string) {
	for _, key := range keys {
		if value, set := settings[key]; set {
			c.settings[key] = value
		}
	}
}

// isOn reads a variable that is a switch.
func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}
