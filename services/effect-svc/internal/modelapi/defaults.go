package modelapi

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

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
		{"gemini", "https://generativelanguage.googleapis.com", protocol.APIGemini,
			[]string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, []string{"GOOGLE_GEMINI_BASE_URL"}},
	}
}

// Defaults returns an endpoint, named after its vendor, for each API whose vendor has a key or a base URL set.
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
	return unknownAPI(api).Error()
}
