// Package modelapi speaks the four model APIs: Chat Completions, Responses, Anthropic Messages and Gemini's.
//
// [Interpret] and [Result.Retry] hold the rules and are pure. [Client.Do] is the only way out to an endpoint: it makes
// one attempt, between a [Meter]'s Begin and End, and keeps the endpoint's secrets out of all that it records.
package modelapi

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	anthropicVersion = "2023-06-01"
	maxHeaderValue   = 16 << 10
)

// Endpoint is a model with its key and the values of its headers. Those cannot be read back, marshalled or printed.
type Endpoint struct {
	protocol.Model
	key     string
	bearer  bool // an Anthropic endpoint that takes its key as a bearer token
	headers http.Header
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

// Resolve finds a registered model's key and headers with getenv. A model with no KeyEnv needs no key.
func Resolve(m protocol.Model, getenv func(string) string) (Endpoint, error) {
	e := Endpoint{Model: m}
	if _, err := CallURL(m.API, m.URL); err != nil {
		return Endpoint{}, fmt.Errorf("model %s: %w", m.Name, err)
	}
	for _, h := range m.ExtraHeaders() {
		value := strings.TrimSpace(getenv(h.Env))
		if value == "" {
			return Endpoint{}, fmt.Errorf("model %s takes its %s header from %s, which is not set; export it and run again", m.Name, h.Name, h.Env)
		}
		var err error
		if e, err = e.WithHeader(h.Name, value); err != nil {
			return Endpoint{}, fmt.Errorf("model %s: %s: %w", m.Name, h.Env, err)
		}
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

// WithHeader returns e with one more header for its calls. The value is kept as secret as the key.
func (e Endpoint) WithHeader(name, value string) (Endpoint, error) {
	if len(value) > maxHeaderValue || strings.ContainsFunc(value, unicode.IsControl) {
		return Endpoint{}, fmt.Errorf("the value of a header must be one line of at most %d KiB", maxHeaderValue>>10)
	}
	headers := http.Header{}
	maps.Copy(headers, e.headers)
	headers.Set(name, value)
	e.headers = headers
	return e, nil
}

// authorize adds the key and the endpoint's headers. As in the vendors' SDKs, a header takes the place of the key's.
func (e Endpoint) authorize(h http.Header) {
	if e.API == protocol.APIAnthropic && h.Get("Anthropic-Version") == "" {
		h.Set("Anthropic-Version", anthropicVersion)
	}
	switch {
	case e.key == "":
	case e.API == protocol.APIAnthropic && !e.bearer:
		h.Set("X-Api-Key", e.key)
	case e.API == protocol.APIGemini:
		h.Set("X-Goog-Api-Key", e.key)
	default:
		h.Set("Authorization", "Bearer "+e.key)
	}
	for name, values := range e.headers {
		if name == "Anthropic-Beta" { // a list, and the request needs the features that it asked for
			values = []string{strings.Join(slices.Concat(h[name], values), ",")}
		}
		h[name] = values
	}
}
