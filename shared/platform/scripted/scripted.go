// Package scripted is a canned model endpoint, for tests and the demo. It is not public API.
//
// It speaks Chat Completions, Responses, Anthropic Messages and Gemini's API, streamed or not, and answers each call
// with the next step of a script. No model is involved.
package scripted

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const maxRequest = 64 << 20

// Step is the answer to one call.
type Step struct {
	Text  string
	Shell string // a command for the caller's shell tool to run

	Tool      string // any other of the caller's tools to call
	Arguments map[string]any

	Input, Output int64 // tokens to report; by default a quarter of the bytes
	NoUsage       bool

	Cut    bool   // the output reaches the request's cap
	Finish string // the finish or stop reason, or the status, in place of the right one

	Status      int         // answer with this HTTP error, whose message is Text
	Code        string      // the error's type and code
	Header      http.Header // added to any answer
	StreamError bool        // an error follows the text, inside a 200 reply
	Drop        bool        // the connection breaks after the text

	Hold <-chan struct{} // a stream waits after the text, and a plain reply before it, until this is closed
}

// Call is a request that the endpoint answered.
type Call struct {
	Path   string
	Header http.Header
	Key    string
	Model  string
	Body   []byte
	Tokens int64 // what it cost, whether or not the reply said so
}

// Model is the endpoint. It is safe for concurrent use.
type Model struct {
	steps []Step
	loop  bool

	mu    sync.Mutex
	calls []Call
}

// New returns an endpoint that takes the steps in order, and then repeats the last.
func New(first Step, rest ...Step) *Model { return &Model{steps: append([]Step{first}, rest...)} }

// Loop returns an endpoint that starts its steps again after the last.
func Loop(first Step, rest ...Step) *Model {
	m := New(first, rest...)
	m.loop = true
	return m
}

// Calls returns the calls so far.
func (m *Model) Calls() []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls)
}

// Tokens returns the endpoint's own count, input and output together.
func (m *Model) Tokens() (total int64) {
	for _, call := range m.Calls() {
		total += call.Tokens
	}
	return total
}

// Keys returns each key that a caller presented, sorted.
func (m *Model) Keys() []string {
	keys := map[string]bool{}
	for _, call := range m.Calls() {
		keys[call.Key] = true
	}
	return slices.Sorted(maps.Keys(keys))
}

type request struct {
	Model         string
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int64 `json:"max_tokens"`
	MaxCompletionTokens int64 `json:"max_completion_tokens"`
	MaxOutputTokens     int64 `json:"max_output_tokens"`
	GenerationConfig    struct{ MaxOutputTokens int64 }
	Tools               []struct {
		named
		Function             named
		FunctionDeclarations []named
	}
}

type named struct{ Name string }

func (r request) toolNames() (names []string) {
	for _, tool := range r.Tools {
		for _, t := range append(tool.FunctionDeclarations, tool.named, tool.Function) {
			names = append(names, t.Name)
		}
	}
	return names
}

var geminiRoute = lazy.Regexp(`^/v1(?:beta)?/models/(.+):(generateContent|streamGenerateContent)$`)

// ServeHTTP answers a model call.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	speak := map[string]func(*reply){
		"/v1/chat/completions": (*reply).chat, "/v1/responses": (*reply).responses, "/v1/messages": (*reply).messages,
	}[r.URL.Path]
	out := &reply{w: w, gone: r.Context().Done()}
	if route := geminiRoute().FindStringSubmatch(r.URL.Path); route != nil {
		speak, out.request.Model, out.request.Stream = (*reply).gemini, route[1], route[2] == "streamGenerateContent"
	}
	if speak == nil || r.Method != http.MethodPost {
		out.whole(http.StatusNotFound, failure("not_found_error", "no such route"))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil || json.Unmarshal(body, &out.request) != nil {
		out.whole(http.StatusBadRequest, failure("invalid_request_error", "the body is not a model call"))
		return
	}
	out.Step, out.number = m.next(r, body, out.request)
	maps.Copy(w.Header(), out.Header.Clone())
	if out.Status != 0 {
		out.whole(out.Status, failure(cmp.Or(out.Code, "api_error"), cmp.Or(out.Text, http.StatusText(out.Status))))
		return
	}
	speak(out)
}

// next takes a step, fills in its tokens and counts the call.
func (m *Model) next(r *http.Request, body []byte, req request) (Step, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	step := m.steps[min(len(m.calls), len(m.steps)-1)]
	if m.loop {
		step = m.steps[len(m.calls)%len(m.steps)]
	}
	step.Input = cmp.Or(step.Input, int64(len(body)/4+1))
	step.Output = cmp.Or(step.Output, int64(len(step.Text+step.Shell)/4+1))
	if step.Cut {
		step.Output = cmp.Or(req.MaxTokens, req.MaxCompletionTokens, req.MaxOutputTokens, req.GenerationConfig.MaxOutputTokens, step.Output)
	}
	call := Call{
		Path: r.URL.RequestURI(), Header: r.Header.Clone(), Body: body, Model: req.Model,
		Key: cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")),
	}
	if step.Status == 0 {
		call.Tokens = step.Input + step.Output
	}
	m.calls = append(m.calls, call)
	return step, len(m.calls)
}
