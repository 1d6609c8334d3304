package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// The vendors' own addresses, for a key that a CLI has stored.
const (
	anthropicURL = "https://api.anthropic.com"
	openaiURL    = "https://api.openai.com"
	geminiURL    = "https://generativelanguage.googleapis.com"
)

// opencodeProvider is how opencode speaks one API.
type opencodeProvider struct {
	api       protocol.API
	id, npm   string
	version   string // what follows the gateway's address
	url       string
	urlEnv    string
	variables []string // where it looks for the key
}

func opencodeProviders() []opencodeProvider {
	return []opencodeProvider{
		{protocol.APIAnthropic, "anthropic", "@ai-sdk/anthropic", "/v1", anthropicURL, "ANTHROPIC_BASE_URL", []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}},
		{protocol.APIResponses, "openai", "@ai-sdk/openai", "/v1", openaiURL, "OPENAI_BASE_URL", []string{"OPENAI_API_KEY"}},
		{protocol.APIGemini, "google", "@ai-sdk/google", "/v1beta", geminiURL, "GOOGLE_GEMINI_BASE_URL", []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"}},
		{api: protocol.APIOpenAI, id: "tenon", npm: "@ai-sdk/openai-compatible", version: "/v1"},
	}
}

func findOpencodeProvider(match func(opencodeProvider) bool) (opencodeProvider, bool) {
	all := opencodeProviders()
	i := slices.IndexFunc(all, match)
	return all[max(i, 0)], i >= 0
}

func chooseOpencode(c *Choices, argv words, u User) error {
	var files reader
	var config object
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		config = config.under(files.json(u.folder("XDG_CONFIG_HOME", ".config"), "opencode/"+name))
	}
	if file := u.Getenv("OPENCODE_CONFIG"); file != "" {
		config = config.under(files.json(filepath.Dir(file), filepath.Base(file)))
	}
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		config = config.under(files.json(u.Getenv("HOME"), ".opencode/"+name)).under(files.json(u.Getenv("OPENCODE_CONFIG_DIR"), name))
	}
	config = config.under(files.parseJSON("OPENCODE_CONFIG_CONTENT", []byte(u.Getenv("OPENCODE_CONFIG_CONTENT"))))
	logins := files.json(u.folder("XDG_DATA_HOME", ".local", "share"), "opencode/auth.json")
	state := files.json(u.folder("XDG_STATE_HOME", ".local", "state"), "opencode/model.json")

	expand := func(text string) string { return expandOpencode(text, u, &files) }
	agent := config.table("agent", cmp.Or(argv.value("--agent"), config.text("default_agent"), "build"))
	model := cmp.Or(argv.value("--model", "-m"), expand(agent.text("model")), expand(config.text("model")), lastOpencodeModel(state))
	id, name, _ := strings.Cut(model, "/")
	if id = cmp.Or(id, firstOpencodeProvider(config, logins, u)); id != "" {
		c.chooseOpencodeProvider(id, config.table("provider", id), logins.table(id), expand)
	}
	c.settings["model"] = name
	c.chooseOpencodeModels(name, config.table("provider", id, "models"), expand)
	if provider, small, _ := strings.Cut(expand(config.text("small_model")), "/"); provider == id {
		c.settings["small_model"] = small
	}
	if !fs.ValidPath(path.Clean(argv.value("--dir"))) {
		return errors.New("--dir must name a folder of the workspace by a relative path")
	}
	return cmp.Or(files.err, argv.refuse(elsewhere, "--attach"), argv.refuse("waits for a person", "--interactive", "-i"))
}

// lastOpencodeModel returns the one that the user last picked in opencode's own interface.
func lastOpencodeModel(state object) string {
	recent, _ := state["recent"].([]any)
	if len(recent) == 0 {
		return ""
	}
	last, _ := recent[0].(map[string]any)
	return object(last).text("providerID") + "/" + object(last).text("modelID")
}

// firstOpencodeProvider returns the provider of a user who names no model, or "" if any endpoint will do.
func firstOpencodeProvider(config, logins object, u User) string {
	candidates := slices.Sorted(maps.Keys(config.table("provider")))
	for _, p := range opencodeProviders() {
		if slices.ContainsFunc(p.variables, func(name string) bool { return u.Getenv(name) != "" }) {
			candidates = append(candidates, p.id)
		}
	}
	candidates = append(candidates, slices.Sorted(maps.Keys(logins))...)
	enabled, limited := config["enabled_providers"].([]any)
	disabled, _ := config["disabled_providers"].([]any)
	for _, id := range enabled {
		candidates = append(candidates, fmt.Sprint(id))
	}
	for _, id := range candidates {
		if (!limited || slices.Contains(enabled, any(id))) && !slices.Contains(disabled, any(id)) {
			return id
		}
	}
	if len(candidates) > 0 {
		return "none that is enabled"
	}
	return ""
}

func (c *Choices) chooseOpencodeProvider(id string, config, login object, expand func(string) string) {
	vendor, builtIn := findOpencodeProvider(func(p opencodeProvider) bool { return p.id == id && p.url != "" })
	if !builtIn {
		vendor = opencodeProvider{npm: "@ai-sdk/openai-compatible"}
	}
	npm := cmp.Or(config.text("npm"), vendor.npm)
	sdk, spoken := findOpencodeProvider(func(p opencodeProvider) bool { return p.npm == npm })
	c.API = sdk.api
	r, options := c.route(c.API), config.table("options")
	r.url = cmp.Or(expand(options.text("baseURL")), expand(config.text("api")), c.getenv(vendor.urlEnv), vendor.url)
	for header := range options.table("headers") {
		r.header(header, expand(options.table("headers").text(header)))
	}

	variables, _ := config["env"].([]any)
	for _, name := range variables {
		vendor.variables = append(vendor.variables, fmt.Sprint(name))
	}
	r.keyFrom, r.key = "opencode's settings", cmp.Or(expand(options.text("apiKey")), login.text("key"))
	for _, name := range vendor.variables {
		if r.key == "" {
			r.keyFrom, r.key = name, c.getenv(name)
		}
	}

	const remedy = "choose a model of anthropic, openai, google or a provider with a baseURL"
	ownLogin := id == "amazon-bedrock" || strings.HasPrefix(id, "google-vertex") || strings.HasPrefix(id, "azure")
	switch chosen := fmt.Sprintf("opencode is set to call the provider %.80q", id); {
	case !spoken, ownLogin, r.url == "":
		r.refuse(chosen+" in a way that only opencode knows", remedy)
	case login.text("type") == "oauth" && r.key == "":
		r.refuse(chosen+" with a subscription", "give it an API key")
	case r.key == "" && r.url == vendor.url:
		delete(c.routes, c.API) // a registered model may serve
	}
}

// chooseOpencodeModels keeps the user's descriptions of models, less what belongs to the gateway: addresses and headers.
func (c *Choices) chooseOpencodeModels(chosen string, models object, expand func(string) string) {
	for header := range models.table(chosen, "headers") {
		c.route(c.API).header(header, expand(models.table(chosen, "headers").text(header)))
	}
	if models.table(chosen)["provider"] != nil {
		c.route(c.API).refuse(fmt.Sprintf("opencode's settings give the model %.80q a provider of its own", chosen), "move it to a provider with that baseURL")
	}
	for name := range models {
		delete(models.table(name), "headers")
		delete(models.table(name), "provider")
	}
	c.settings["models"] = map[string]any(models)
}

var opencodeReference = lazy.Regexp(`\{(env|file):([^}]+)\}`)

func expandOpencode(text string, u User, files *reader) string {
	return opencodeReference().ReplaceAllStringFunc(text, func(reference string) string {
		match := opencodeReference().FindStringSubmatch(reference)
		kind, name := match[1], match[2]
		dir := filepath.Join(u.folder("XDG_CONFIG_HOME", ".config"), "opencode")
		switch rest, inHome := strings.CutPrefix(name, "~/"); {
		case kind == "env":
			return u.Getenv(name)
		case inHome:
			dir, name = u.Getenv("HOME"), rest
		case filepath.IsAbs(name):
			dir = "/"
		}
		return strings.TrimSpace(string(files.bytes(dir, name)))
	})
}

func prepareOpencode(s Setup, l *launch) {
	// It is told of the one provider that the gateway can serve, whatever the user calls that.
	p, _ := findOpencodeProvider(func(p opencodeProvider) bool { return p.api == s.Model.API })
	config := object{
		"enabled_providers": []string{p.id}, "share": "disabled", "autoupdate": false, "snapshot": false,
		"formatter": false, "lsp": false, // a repository's files choose which of these run
	}
	models := object{}.under(l.settings.table("models"))
	for key, name := range map[string]string{"model": cmp.Or(s.Model.ID, l.settings.text("model")), "small_model": l.settings.text("small_model")} {
		if name != "" {
			config[key], models[name] = p.id+"/"+name, object{}.under(models.table(name))
		}
	}
	config["provider"] = object{p.id: object{"npm": p.npm, "models": models, "options": object{"baseURL": s.URL + p.version, "apiKey": s.Token}}}
	l.argv.rewrite(func(model string) string { return cmp.Or(config.text("model"), model) }, "--model", "-m")

	// Turning the repository's settings and plugins off also stops it looking for instructions.
	l.env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
	config["instructions"] = opencodeInstructions(s)
	for _, off := range []string{"MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		l.env["OPENCODE_DISABLE_"+off] = "1"
	}
	const own = ".config/opencode/"
	l.env["XDG_CONFIG_HOME"] = path.Join(s.Home, ".config")
	l.files[own+"opencode.json"] = config.json()
	// Without these it would fetch its plugin library from npm.
	l.files[own+"node_modules/.keep"] = nil
	l.files[own+"package-lock.json"] = []byte(`{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)

	l.defaultPrompt(s, "run")
	at := l.subcommand("run")
	l.add(at, []string{"--auto"}, "--dangerously-skip-permissions")
	l.add(at, []string{"--title", "tenon"}) // it would pay a model for one
	l.add(at, []string{"--format", "json"})
	l.feedbackOnStdin(s)
}

// opencodeInstructions returns the files that opencode would find: all those of the first name that any folder has.
func opencodeInstructions(s Setup) []string {
	files := []string{}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"} {
		for _, dir := range opencodeFolders(s.Argv) {
			for _, found := range s.present(path.Join(dir, name)) {
				files = append(files, path.Join(s.Dir, found))
			}
		}
		if len(files) > 0 {
			break
		}
	}
	return files
}
