package agents

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var profileName = lazy.Regexp(`^[\w-][\w.-]*$`)

func chooseCodex(c *Choices, argv words, u User) error {
	var files reader
	home := u.folder("CODEX_HOME", ".codex")
	config := files.toml(home, "config.toml")
	if profile := cmp.Or(argv.value("--profile", "-p"), config.text("profile")); profile != "" {
		if !profileName().MatchString(profile) {
			return fmt.Errorf("%.80q cannot name a profile of Codex; use letters, digits, dots and dashes", profile)
		}
		config = config.under(config.table("profiles", profile)).under(files.toml(home, profile+".config.toml"))
	}
	c.keep(config, "model", "review_model", "service_tier", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity",
		"model_supports_reasoning_summaries", "model_context_window", "model_auto_compact_token_limit",
		"project_doc_max_bytes", "project_doc_fallback_filenames")
	c.chooseCodexProvider(config, files.json(home, "auth.json"))
	return cmp.Or(files.err, c.refuseCodexFlags(argv, u))
}

func (c *Choices) chooseCodexProvider(config, login object) {
	r := c.route(protocol.APIResponses)
	name := cmp.Or(config.text("model_provider"), "openai")
	provider := config.table("model_providers", name)
	if name == "openai" {
		provider = object{"base_url": config["openai_base_url"], "requires_openai_auth": true}
		r.header("OpenAI-Organization", c.getenv("OPENAI_ORGANIZATION"))
		r.header("OpenAI-Project", c.getenv("OPENAI_PROJECT"))
	}
	const remedy = "give Codex a provider with a base_url and an env_key"
	switch chosen := fmt.Sprintf("Codex's config.toml has it call the provider %.80q", name); {
	case name != "openai" && provider.text("base_url") == "":
		r.refuse(chosen+" at an address that only Codex knows", remedy)
	case provider["auth"] != nil, provider["aws"] != nil:
		r.refuse(chosen+" with a key that a program makes", remedy)
	case cmp.Or(provider.text("wire_api"), "responses") != "responses":
		r.refuse(chosen+" over another API than Responses", `set wire_api = "responses"`)
	}
	for header := range provider.table("http_headers") {
		r.header(header, provider.table("http_headers").text(header))
	}
	for header := range provider.table("env_http_headers") {
		r.header(header, c.getenv(provider.table("env_http_headers").text(header)))
	}
	r.url = codexURL(provider)

	switch variable, token := provider.text("env_key"), provider.text("experimental_bearer_token"); {
	case variable != "":
		r.keyFrom, r.key = variable, c.getenv(variable)
		if r.key == "" {
			r.unusable = fmt.Errorf("the provider %.80q in Codex's config.toml takes its key from %.80s, which is not set; export it and run again", name, variable)
		}
	case token != "":
		r.keyFrom, r.key = "Codex's config.toml", token
	case provider["requires_openai_auth"] == true:
		c.chooseCodexLogin(r, login)
	}
}

// codexURL returns the whole URL of a provider's calls, or "" if it states none.
func codexURL(provider object) string {
	if provider.text("base_url") == "" {
		return ""
	}
	whole := strings.TrimRight(provider.text("base_url"), "/") + "/responses"
	query := url.Values{}
	for name := range provider.table("query_params") {
		query.Set(name, provider.table("query_params").text(name))
	}
	if len(query) > 0 {
		whole += "?" + query.Encode()
	}
	return whole
}

func (c *Choices) chooseCodexLogin(r *route, login object) {
	// Codex does not read these variables, so it would never send its stored key there.
	exportedURL := r.url == "" && cmp.Or(c.getenv("OPENAI_BASE_URL"), c.getenv("OPENAI_API_BASE")) != ""
	switch stored := login.text("OPENAI_API_KEY"); {
	case c.getenv("CODEX_API_KEY") != "":
		r.keyFrom, r.key = "CODEX_API_KEY", c.getenv("CODEX_API_KEY")
	case stored != "" && !exportedURL:
		r.keyFrom, r.key, r.url = "Codex's auth.json", stored, cmp.Or(r.url, openaiURL)
	case c.getenv("OPENAI_API_KEY") != "":
		r.keyFrom, r.key = "OPENAI_API_KEY", c.getenv("OPENAI_API_KEY")
	case login["tokens"] != nil && !exportedURL:
		r.refuse("Codex signs in with a ChatGPT subscription", "export CODEX_API_KEY")
	}
}

func (c *Choices) refuseCodexFlags(argv words, u User) error {
	ownProvider := argv.given("--oss", "--local-provider")
	sandbox := argv.value("--sandbox", "-s")
	for _, setting := range argv.values("--config", "-c") {
		switch key, value := codexSetting(setting); {
		case strings.HasPrefix(key, "model_provider"), key == "openai_base_url":
			ownProvider = "-c " + key
		case key == "sandbox_mode":
			sandbox = cmp.Or(sandbox, value)
		}
	}
	c.direct = ownProvider != ""
	switch {
	case c.direct && !u.Network:
		return fmt.Errorf("%.80s has Codex call a provider by itself, past Tenon's gateway, and it has no network; "+
			"name the provider in Codex's config.toml or a profile, or register it with `tenon model add` and pass --model NAME", ownProvider)
	case sandbox == "read-only":
		return errors.New("with its sandbox at read-only, Codex can change no file; leave that out, and limit the change with --write")
	}
	return cmp.Or(argv.refuse(inWorktree, "--worktree"), argv.refuse(elsewhere, "--cloud", "--remote"), argv.refuse(ownSandbox, "--approve-for-me"),
		argv.refuse("drops the settings that point Codex at Tenon's gateway", "--ignore-user-config"))
}

func codexSetting(setting string) (key, value string) {
	key, value, _ = strings.Cut(setting, "=")
	return strings.TrimSpace(key), strings.Trim(value, `"' `)
}

const noCodexSandbox = "danger-full-access"

func prepareCodex(s Setup, l *launch) {
	l.env["CODEX_API_KEY"], l.env["CODEX_HOME"] = s.Token, path.Join(s.Home, ".codex")
	if s.Model.ID != "" {
		l.settings["model"] = s.Model.ID
	}
	l.files[".codex/config.toml"], _ = toml.Marshal(l.settings.under(object{ // it was parsed from TOML, or is written here
		"model_provider":    "tenon",
		"model_providers":   object{"tenon": object{"name": "tenon", "base_url": s.URL + "/v1", "env_key": "CODEX_API_KEY"}},
		"approval_policy":   "never",
		"sandbox_mode":      noCodexSandbox,
		"allow_login_shell": false, // it would reset PATH
		"web_search":        "disabled",
		"analytics":         object{"enabled": false},
		"features":          object{"plugins": false},
	}))
	if profile := l.argv.value("--profile", "-p"); profileName().MatchString(profile) {
		l.files[".codex/"+profile+".config.toml"] = nil // what it chose is in config.toml
	}
	if s.Contained {
		replaceCodexSandbox(l.argv)
	}
	l.defaultPrompt(s, "exec", "e")
	at := l.subcommand("exec", "e")
	l.add(at, []string{"--skip-git-repo-check"})
	l.add(at, []string{"--ephemeral"})
	l.add(at, []string{"--json"}, "--experimental-json")
	l.feedbackOnStdin(s)
}

// replaceCodexSandbox leaves workspace-write to Tenon's sandbox, inside which Codex's own fails silently.
func replaceCodexSandbox(argv words) {
	argv.rewrite(func(mode string) string {
		if mode == "workspace-write" {
			return noCodexSandbox
		}
		return mode
	}, "--sandbox", "-s")
	argv.rewrite(func(setting string) string {
		if key, mode := codexSetting(setting); key == "sandbox_mode" && mode == "workspace-write" {
			return key + "=" + noCodexSandbox
		}
		return setting
	}, "--config", "-c")
}
