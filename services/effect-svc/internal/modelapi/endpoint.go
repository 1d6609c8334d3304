// Package modelapi speaks the three model APIs: Chat Completions, Responses and Anthropic Messages.
//
// [Interpret] and [Result.Retry] hold the rules and are pure. [Client.Do] is the only way out to an endpoint: it makes
// one attempt, between a [Meter]'s Begin and End, and keeps the endpoint's key out of all that it returns or records.
package modelapi

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const anthropicVersion = "2023-06-01"

// Endpoint is a model with its key. The key cannot be read back, marshalled or printed.
type Endpoint struct {
	protocol.Model
	key    string
	bearer bool // an Anthropic endpoint that takes its key as a bearer token
}

// String names the endpoint for people.
func (e Endpoint) String() string {
	if u, err := url.Parse(e.URL); err == nil && u.Host != "" {
		return fmt.Sprintf("model %s (%s)", e.Name, u.Host)
	}
	return "model " + e.Name
}

// GoString keeps the key out of %#v.
func (e Endpoint) GoString() string { return e.String() }

// Resolve finds a registered model's key with getenv. A model with no KeyEnv needs no key.
func Resolve(m protocol.Model, getenv func(string) string) (Endpoint, error) {
	e := Endpoint{Model: m}
	if _, err := CallURL(m.API, m.URL); err != nil {
		return Endpoint{}, fmt.Errorf("model %s: %w", m.Name, err)
	}
	if m.KeyEnv == "" {
		return e, nil
	}
	e.key = strings.TrimSpace(getenv(m.KeyEnv))
	e.bearer = m.KeyEnv == "ANTHROPIC_AUTH_TOKEN"
	if e.key == "" {
		return Endpoint{}, fmt.Errorf("model %s takes its key from %s, which is not set; export it and run again", m.Name, m.KeyEnv)
	}
	return e, nil
}

// vendor says where a vendor's own tools look for its key and address, first choice first.
type vendor struct {
	name, url  string
	api        protocol.API
	keys, urls []string
}

func vendors() []vendor {
	openaiURLs := []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}
	return []vendor{
		{"anthropic", "https://api.anthropic.com", protocol.APIAnthropic,
			[]string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, []string{"ANTHROPIC_BASE_URL"}},
		{"openai", "https://api.openai.com", protocol.APIResponses, []string{"CODEX_API_KEY", "OPENAI_API_KEY"}, openaiURLs},
		{"openai", "https://api.openai.com", protocol.APIOpenAI, []string{"OPENAI_API_KEY", "CODEX_API_KEY"}, openaiURLs},
	}
}

// Defaults returns an endpoint, named "anthropic" or "openai", for each API whose vendor has a key or a base URL set.
func Defaults(getenv func(string) string) ([]Endpoint, error) {
	first := func(names []string) (name, value string) {
		for _, name := range names {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return name, value
			}
		}
		return "", ""
	}
	var found []Endpoint
	for _, v := range vendors() {
		keyEnv, _ := first(v.keys)
		urlEnv, base := first(v.urls)
		if keyEnv == "" && base == "" {
			continue
		}
		e, err := Resolve(protocol.Model{Name: v.name, API: v.api, URL: cmp.Or(base, v.url), KeyEnv: keyEnv}, getenv)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", urlEnv, err)
		}
		found = append(found, e)
	}
	return found, nil
}

// Missing says what to do when something speaks api and no endpoint does.
func Missing(api protocol.API) string {
	for _, v := range vendors() {
		if v.api == api {
			return fmt.Sprintf("this run has no model that speaks the %s API; with no --model, export %s, or else register one "+
				"with `tenon model add NAME --api %s --url URL` and pass --model NAME", api, strings.Join(v.keys, " or "), api)
		}
	}
	return fmt.Sprintf("%q is not an API; use openai, responses or anthropic", api)
}

// Route returns the path of api's model call, below /v1. It is empty for an unknown API.
func Route(api protocol.API) string {
	switch api {
	case protocol.APIOpenAI:
		return "/chat/completions"
	case protocol.APIResponses:
		return "/responses"
	case protocol.APIAnthropic:
		return "/messages"
	}
	return ""
}

var versioned = regexp.MustCompile(`/v\d+((alpha|beta)\d*)?(/|$)`)

// CallURL returns where to post a model call. The base may come with or without /v1, or be the whole URL. An
// OpenAI-compatible base with a version of its own, such as /v1beta/openai, is taken as it is.
func CallURL(api protocol.API, base string) (*url.URL, error) {
	route := Route(api)
	if route == "" {
		return nil, fmt.Errorf("%q is not an API; use openai, responses or anthropic", api)
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("the URL must start with http:// or https:// and name a host")
	}
	if u.User != nil {
		return nil, fmt.Errorf("the URL must not hold a user or a password; name the key's variable with --key-env")
	}
	path, whole := strings.CutSuffix(strings.TrimRight(u.Path, "/"), route)
	ownVersion := api != protocol.APIAnthropic && versioned.MatchString(path)
	if !whole && !ownVersion && !strings.HasSuffix(path, "/v1") {
		path += "/v1"
	}
	u.Path, u.RawPath, u.Fragment = path+route, "", ""
	return u, nil
}

func (e Endpoint) authorize(h http.Header) {
	if e.API == protocol.APIAnthropic && h.Get("Anthropic-Version") == "" {
		h.Set("Anthropic-Version", anthropicVersion)
	}
	switch {
	case e.key == "":
	case e.API == protocol.APIAnthropic && !e.bearer:
		h.Set("X-Api-Key", e.key)
	default:
		h.Set("Authorization", "Bearer "+e.key)
	}
}

// Redacted stands where the key was.
const Redacted = "[key removed by tenon]"

// minSecret is the shortest key that is treated as a secret. Local servers take placeholders such as "x" or "ollama",
// and removing those would damage ordinary text.
const minSecret = 7

// scrub removes the key, also as JSON may escape it.
func (e Endpoint) scrub(text string) string {
	if len(e.key) < minSecret {
		return text
	}
	text = strings.ReplaceAll(text, e.key, Redacted)
	return strings.ReplaceAll(text, strings.ReplaceAll(e.key, "/", `\/`), Redacted)
}
