package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var geminiPath = lazy.Regexp(`^(?:/(v1|v1beta|v1alpha))?/models/([^:]+):(generateContent|streamGenerateContent|countTokens)$`)

// geminiRoute is what Gemini's API says in its path.
type geminiRoute struct{ version, model, method string }

func parseGemini(path string) (geminiRoute, bool) {
	parts := geminiPath().FindStringSubmatch(path)
	if parts == nil {
		return geminiRoute{}, false
	}
	return geminiRoute{parts[1], parts[2], parts[3]}, true
}

// folded returns an object with its keys in one spelling, since Gemini takes both camelCase and snake_case.
func folded(o object) (object, error) {
	plain := object{}
	for key, value := range o {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "")
		if _, twice := plain[name]; twice || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			return nil, fmt.Errorf("the field %.40q is given twice, or is not in Gemini's API", key)
		}
		plain[name] = value
	}
	return plain, nil
}

// admitGemini is [admit] for Gemini's API.
func admitGemini(m protocol.Model, route geminiRoute, body []byte, hostedTools bool) (modelapi.Call, error) {
	var request object
	if json.Unmarshal(body, &request) != nil || request == nil {
		return modelapi.Call{}, errNotJSON
	}
	delete(request, "model") // the path alone names it
	fields, err := folded(request)
	if err != nil {
		return modelapi.Call{}, err
	}
	id, err := modelapi.GeminiID(cmp.Or(m.ID, route.model))
	if err != nil {
		return modelapi.Call{}, err
	}
	if !hostedTools {
		if err := cmp.Or(refuseHosted(hostedAtGemini(fields)), modelapi.RefuseSearching(id)); err != nil {
			return modelapi.Call{}, err
		}
	}
	var config struct {
		MaxOutputTokens int64
		Snake           int64 `json:"max_output_tokens"`
	}
	_ = json.Unmarshal(fields["generationconfig"], &config) // with none, there is no cap
	return modelapi.Call{
		Body: encode(request), ModelID: id, MaxOutput: max(config.MaxOutputTokens, config.Snake), Version: route.version, Method: route.method,
	}, nil
}

// hostedAtGemini names something in the request that Google would run itself. An unknown kind of tool counts as one.
func hostedAtGemini(fields object) string {
	if fields.set("cachedcontent") { // it brings its own tools
		return "cachedContent"
	}
	var tools []object
	if fields.set("tools") && json.Unmarshal(fields["tools"], &tools) != nil {
		return "tools"
	}
	for _, tool := range tools {
		for kind := range tool {
			atAgent := slices.Contains([]string{"functionDeclarations", "function_declarations", "computerUse", "computer_use"}, kind)
			if !atAgent && string(tool[kind]) != "null" {
				return cmp.Or(kind, "tools")
			}
		}
	}
	return ""
}
