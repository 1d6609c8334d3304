package modelapi

import (
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Call is one request to an endpoint.
type Call struct {
	Body      []byte
	ModelID   string      // the model that Body asks for
	MaxOutput int64       // the cap that Body asks for; 0 for none
	Header    http.Header // beside the content type and the key
	Query     url.Values
}

// Prompt is a question with no tools and no history.
type Prompt struct {
	System, User string
	MaxOutput    int64
	Stream       bool
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// NewCall words a prompt in m's API.
func NewCall(m protocol.Model, p Prompt) (Call, error) {
	body := map[string]any{"stream": p.Stream}
	if m.ID != "" { // a local server that holds one model needs no id
		body["model"] = m.ID
	}
	user := message{"user", p.User}
	switch m.API {
	case protocol.APIOpenAI:
		body["messages"], body["max_completion_tokens"] = []message{{"system", p.System}, user}, p.MaxOutput
		if p.Stream {
			body["stream_options"] = map[string]bool{"include_usage": true}
		}
	case protocol.APIResponses:
		body["instructions"], body["input"], body["max_output_tokens"] = p.System, []message{user}, p.MaxOutput
		body["store"] = false
	case protocol.APIAnthropic:
		body["system"], body["messages"], body["max_tokens"] = p.System, []message{user}, p.MaxOutput
	}
	data, err := json.Marshal(body)
	return Call{Body: data, ModelID: m.ID, MaxOutput: p.MaxOutput}, err
}
