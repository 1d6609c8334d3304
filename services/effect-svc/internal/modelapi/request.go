package modelapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// Call is one request to an endpoint.
type Call struct {
	Body      []byte
	ModelID   string      // the model that Body asks for
	MaxOutput int64       // the cap that Body asks for; 0 for none
	Header    http.Header // beside the content type and the key
	Query     url.Values
	// Gemini's API has its version and its method in the URL. An empty Version is the usual one.
	Version, Method string
}

// The methods of Gemini's API that call a model.
const (
	GeminiGenerate = "generateContent"
	GeminiStream   = "streamGenerateContent"
)

// searching matches the ids of models that search the web by themselves: OpenRouter's variant, OpenAI's search and research
// models, Perplexity's, and Groq's systems.
var searching = lazy.Regexp(`(?i):online\b|-search-(preview|api)|deep-research|(^|/)sonar\b|(^|groq/)compound(-beta)?(-mini)?$`)

// RefuseSearching says why the model of that id needs the network, or returns nil.
func RefuseSearching(id string) error {
	if !searching().MatchString(strings.TrimSpace(id)) {
		return nil
	}
	return fmt.Errorf("the model %.80q searches the web at the vendor; use another, or run with --allow remote", id)
}

// Prompt is a question with no tools and no history.
type Prompt struct {
	System, User string
	MaxOutput    int64
	Stream       bool
	// OldCap asks for the cap of a chat as max_tokens, for a server that refuses the newer name.
	OldCap bool
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// NewCall words a prompt in m's API.
func NewCall(m protocol.Model, p Prompt) (Call, error) {
	if m.API == protocol.APIGemini {
		return newGeminiCall(m, p)
	}
	body := map[string]any{"stream": p.Stream}
	if m.ID != "" { // a local server that holds one model needs no id
		body["model"] = m.ID
	}
	user := message{"user", p.User}
	switch m.API {
	case protocol.APIOpenAI:
		limit := "max_completion_tokens"
		if p.OldCap {
			limit = "max_tokens"
		}
		body["messages"], body[limit] = []message{{"system", p.System}, user}, p.MaxOutput
		if p.Stream {
			body["stream_options"] = map[string]bool{"include_usage": true}
		}
	case protocol.APIResponses:
		body["instructions"], body["input"], body["max_output_tokens"] = p.System, []message{user}, p.MaxOutput
		body["store"] = false
	case protocol.APIAnthropic:
		body["system"], body["messages"], body["max_tokens"] = p.System, []message{user}, p.MaxOutput
	case protocol.APIGemini:
	}
	data, err := json.Marshal(body)
	return Call{Body: data, ModelID: m.ID, MaxOutput: p.MaxOutput}, err
}

func newGeminiCall(m protocol.Model, p Prompt) (Call, error) {
	parts := func(text string) []map[string]string { return []map[string]string{{"text": text}} }
	data, err := json.Marshal(map[string]any{
		"systemInstruction": map[string]any{"parts": parts(p.System)},
		"contents":          []map[string]any{{"role": "user", "parts": parts(p.User)}},
		"generationConfig":  map[string]int64{"maxOutputTokens": p.MaxOutput},
	})
	call := Call{Body: data, ModelID: m.ID, MaxOutput: p.MaxOutput, Method: GeminiGenerate}
	if p.Stream {
		call.Method, call.Query = GeminiStream, url.Values{"alt": {"sse"}}
	}
	return call, err
}

// WantsOldCap reports whether the endpoint refused a chat for the name of its cap.
func (r Result) WantsOldCap() bool {
	return r.Failure == Rejected && bytes.Contains(r.Raw, []byte("max_completion_tokens"))
}
