package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// object is a JSON object whose values stay as they were sent.
type object map[string]json.RawMessage

func (o object) set(key string) bool {
	return !slices.Contains([]string{"", "null", "false", "[]"}, string(o[key]))
}

// admit decides what is sent for the body that an agent posted. The top level is always written anew, so the endpoint
// cannot read a doubled key differently.
func admit(m protocol.Model, body []byte, hostedTools bool) (modelapi.Call, error) {
	var request object
	var fields struct {
		Model               string
		Stream              bool
		MaxTokens           int64 `json:"max_tokens"`
		MaxCompletionTokens int64 `json:"max_completion_tokens"`
		MaxOutputTokens     int64 `json:"max_output_tokens"`
		Tools               []object
	}
	if json.Unmarshal(body, &request) != nil || request == nil || json.Unmarshal(body, &fields) != nil {
		return modelapi.Call{}, errors.New("the request is not a model call in plain, uncompressed JSON")
	}
	for key := range request {
		if strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" { // some servers match keys in any case
			return modelapi.Call{}, fmt.Errorf("the field %.40q is in no model API; fields are in lower case", key)
		}
	}
	if request.set("background") {
		return modelapi.Call{}, errors.New("a background call cannot be metered; leave out `background`")
	}
	if tool := hostedTool(request, fields.Tools); tool != "" && !hostedTools {
		return modelapi.Call{}, fmt.Errorf("%.40q runs at the vendor and can reach the network; leave it out, or run with --allow remote", tool)
	}
	if m.ID != "" {
		fields.Model = m.ID
		request["model"] = encode(m.ID)
		delete(request, "models") // routers take these as fallbacks
		delete(request, "fallbacks")
	}
	if m.API == protocol.APIOpenAI && fields.Stream {
		request["stream_options"] = encode(map[string]bool{"include_usage": true})
	}
	return modelapi.Call{
		Body: encode(request), ModelID: fields.Model,
		MaxOutput: max(fields.MaxTokens, fields.MaxCompletionTokens, fields.MaxOutputTokens),
	}, nil
}

// hostedTool names something in the request that the vendor would run itself. An unknown type of tool counts as one.
func hostedTool(request object, tools []object) string {
	for _, key := range []string{"mcp_servers", "container", "web_search_options", "plugins"} {
		if request.set(key) {
			return key
		}
	}
	var items []struct{ Tools []object } // the Responses API also takes tools among its input
	_ = json.Unmarshal(request["input"], &items)
	for _, item := range items {
		tools = append(tools, item.Tools...)
	}
	for _, tool := range tools {
		if kind := strings.Trim(string(tool["type"]), `"`); tool.set("type") && !runsAtAgent(kind) {
			return kind
		}
	}
	return ""
}

func runsAtAgent(kind string) bool {
	return slices.Contains([]string{"function", "custom", "namespace", "local_shell", "apply_patch"}, kind) ||
		slices.ContainsFunc([]string{"bash_", "text_editor_", "computer", "memory_", "tool_search"},
			func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
}

// encode cannot fail: it is given only strings, flags and JSON that was just parsed.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}
