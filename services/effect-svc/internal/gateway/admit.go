package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

var errNotJSON = errors.New("the request is not a model call in plain, uncompressed JSON")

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
		return modelapi.Call{}, errNotJSON
	}
	for key := range request {
		if strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" { // some servers match keys in any case
			return modelapi.Call{}, fmt.Errorf("the field %.40q is in no model API; fields are in lower case", key)
		}
	}
	if request.set("background") {
		return modelapi.Call{}, errors.New("a background call cannot be metered; leave out `background`")
	}
	if m.ID != "" {
		fields.Model = m.ID
		request["model"] = encode(m.ID)
		delete(request, "models") // routers take these as fallbacks
		delete(request, "fallbacks")
	}
	if !hostedTools {
		if err := cmp.Or(refuseHosted(hostedTool(request, fields.Tools)), refuseModels(request, m.ID != "")); err != nil {
			return modelapi.Call{}, err
		}
	}
	if m.API == protocol.APIOpenAI && fields.Stream {
		request["stream_options"] = encode(map[string]bool{"include_usage": true})
	}
	return modelapi.Call{
		Body: encode(request), ModelID: fields.Model,
		MaxOutput: max(fields.MaxTokens, fields.MaxCompletionTokens, fields.MaxOutputTokens),
	}, nil
}

func refuseHosted(tool string) error {
	if tool == "" {
		return nil
	}
	return fmt.Errorf("%.40q runs at the vendor and can reach the network; leave it out, or run with --allow remote", tool)
}

// refuseModels says why the model that a request names, or one of its fallbacks, needs the network. A preset is kept at the
// vendor and can turn tools on, so only a registered model may be one.
func refuseModels(request object, pinned bool) error {
	for _, key := range []string{"model", "models", "fallbacks"} {
		var value any
		_ = json.Unmarshal(request[key], &value)
		for _, id := range stringsIn(value) {
			if err := modelapi.RefuseSearching(id); err != nil {
				return err
			}
			if !pinned && strings.Contains(strings.ToLower(id), "@preset/") {
				return fmt.Errorf("the preset %.80q can turn on web search; register it with `tenon model add --id`, or run with --allow remote", id)
			}
		}
	}
	return nil
}

func stringsIn(value any) (found []string) {
	switch v := value.(type) {
	case string:
		return []string{v}
	case []any:
		for _, item := range v {
			found = append(found, stringsIn(item)...)
		}
	case map[string]any:
		return stringsIn(slices.Collect(maps.Values(v)))
	}
	return found
}

// hostedTool names something in the request that the vendor would run itself. An unknown type of tool counts as one.
func hostedTool(request object, tools []object) string {
	for _, key := range []string{
		"mcp_servers", "container", "web_search_options", "plugins", "search_parameters", "enable_search", "data_sources", "preset",
	} {
		if request.set(key) {
			return key
		}
	}
	if bytes.HasPrefix(request["prompt"], []byte("{")) { // a stored prompt brings its own tools
		return "prompt"
	}
	var items []struct{ Tools []object } // the Responses API also takes tools among its input
	_ = json.Unmarshal(request["input"], &items)
	for _, item := range items {
		tools = append(tools, item.Tools...)
	}
	return hostedAmong(tools, maxNesting)
}

// maxNesting bounds how deep namespaces of tools are read. Codex uses one level.
const maxNesting = 4

func hostedAmong(tools []object, depth int) string {
	for _, tool := range tools {
		if kind := strings.Trim(string(tool["type"]), `"`); tool.set("type") && !runsAtAgent(kind) {
			return kind
		}
		if !tool.set("tools") {
			continue
		}
		var inner []object
		if depth == 0 || json.Unmarshal(tool["tools"], &inner) != nil {
			return "tools"
		}
		if kind := hostedAmong(inner, depth-1); kind != "" {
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
