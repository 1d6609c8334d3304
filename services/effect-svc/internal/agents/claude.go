package agents

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// maxRules bounds the files of .claude/rules that Claude Code is given.
const maxRules = 200

var otherVendor = lazy.Regexp(`^(OPENAI|CODEX|GEMINI|GOOGLE)_`)

func chooseClaude(c *Choices, argv words, u User) error {
	var files reader
	settings := files.json(u.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
	c.getenv = func(name string) string { // its settings win over the shell, but open no other vendor's endpoint
		if env := settings.table("env"); env[name] != nil && !otherVendor().MatchString(name) {
			return env.text(name)
		}
		return u.Getenv(name)
	}
	c.keep(settings, "model", "fallbackModel", "availableModels", "modelOverrides", "modelSettings", "effortLevel", "maxEffortLevel",
		"alwaysThinkingEnabled", "promptCacheTtl", "subagentPromptCacheTtl")
	c.chooseAnthropic(u)

	if c.getenv("ANTHROPIC_API_KEY") == "" && c.getenv("ANTHROPIC_AUTH_TOKEN") == "" {
		const remedy = "export ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN"
		switch r := c.route(protocol.APIAnthropic); {
		case settings.text("apiKeyHelper") != "":
			r.refuse("Claude Code's settings have it run apiKeyHelper for its key", remedy)
		case c.getenv("CLAUDE_CODE_OAUTH_TOKEN") != "":
			r.refuse("CLAUDE_CODE_OAUTH_TOKEN has Claude Code sign in with a subscription", remedy)
		case c.getenv("ANTHROPIC_PROFILE") != "":
			r.refuse("ANTHROPIC_PROFILE has Claude Code sign in with a profile", remedy)
		case c.getenv("ANTHROPIC_FEDERATION_RULE_ID") != "" && c.getenv("ANTHROPIC_ORGANIZATION_ID") != "":
			r.refuse("ANTHROPIC_FEDERATION_RULE_ID has Claude Code sign in with a workload's identity", remedy)
		}
	}
	return cmp.Or(files.err, argv.refuse(inWorktree, "--worktree", "-w"), argv.refuse(elsewhere, "--bg", "--background", "--cloud", "--environment"))
}

// chooseAnthropic reads the variables of Claude Code, which a script or an SDK may be running.
func (c *Choices) chooseAnthropic(u User) {
	c.pass("ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_MODEL", "ANTHROPIC_SMALL_FAST_MODEL",
		"ANTHROPIC_CUSTOM_MODEL_OPTION", "ANTHROPIC_CUSTOM_MODEL_OPTION_SUPPORTED_CAPABILITIES",
		"CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "CLAUDE_CODE_NO_MODEL_FALLBACK")
	c.pass("CLAUDE_CODE_EFFORT_LEVEL", "CLAUDE_CODE_ALWAYS_ENABLE_EFFORT",
		"MAX_THINKING_TOKENS", "CLAUDE_CODE_DISABLE_THINKING", "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING", "DISABLE_INTERLEAVED_THINKING")
	c.pass("ANTHROPIC_BETAS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "CLAUDE_CODE_EXTRA_BODY",
		"CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_DISABLE_1M_CONTEXT")
	c.pass("DISABLE_PROMPT_CACHING", "ENABLE_PROMPT_CACHING_1H", "FORCE_PROMPT_CACHING_5M",
		"CLAUDE_CODE_PROMPT_CACHE_TTL", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL")
	c.pass("API_TIMEOUT_MS", "API_FORCE_IDLE_TIMEOUT",
		"CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS", "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS")
	for _, family := range []string{"FABLE", "OPUS", "SONNET", "HAIKU"} {
		c.pass("ANTHROPIC_DEFAULT_"+family+"_MODEL", "ANTHROPIC_DEFAULT_"+family+"_MODEL_SUPPORTED_CAPABILITIES", "DISABLE_PROMPT_CACHING_"+family)
	}

	r := c.route(protocol.APIAnthropic)
	if token := strings.TrimSpace(c.getenv("ANTHROPIC_AUTH_TOKEN")); token != "" { // with both, it sends both
		r.keyFrom, r.key = "ANTHROPIC_AUTH_TOKEN", token
		r.header("X-Api-Key", c.getenv("ANTHROPIC_API_KEY"))
	}
	for line := range strings.Lines(c.getenv("ANTHROPIC_CUSTOM_HEADERS")) {
		name, value, _ := strings.Cut(line, ":")
		r.header(name, value)
	}

	const unset = "unset it, in the shell and in Claude Code's settings"
	for _, cloud := range [][2]string{
		{"BEDROCK", "Amazon Bedrock"}, {"MANTLE", "Amazon Bedrock"}, {"ANTHROPIC_AWS", "AWS"}, {"VERTEX", "Vertex AI"},
		{"ANTHROPIC_GOOGLE_CLOUD", "Google Cloud"}, {"FOUNDRY", "Microsoft Foundry"}, {"GATEWAY", "a gateway that it signs in to"},
	} {
		if name := "CLAUDE_CODE_USE_" + cloud[0]; isOn(c.getenv(name)) {
			r.refuse(name+" has Claude Code call "+cloud[1], unset)
			c.direct = c.direct || u.Network && slices.Contains(u.Granted, name)
		}
	}
	if c.getenv("ANTHROPIC_UNIX_SOCKET") != "" {
		r.refuse("ANTHROPIC_UNIX_SOCKET has Claude Code send its calls to a socket", unset)
	}
	if c.getenv("CLAUDE_CODE_CLIENT_CERT") != "" {
		r.refuse("CLAUDE_CODE_CLIENT_CERT has Claude Code present a certificate", unset)
	}
}

func prepareClaude(s Setup, l *launch) {
	l.env["ANTHROPIC_BASE_URL"], l.env["ANTHROPIC_API_KEY"] = s.URL, s.Token
	l.env["CLAUDE_CONFIG_DIR"] = path.Join(s.Home, ".claude")
	l.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	l.env["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1" // the home is thrown away
	if s.Model.ID != "" {
		l.env["ANTHROPIC_MODEL"] = s.Model.ID
	}
	l.settings["disableAllHooks"] = true
	if !s.Remote {
		l.settings["permissions"] = object{"deny": []string{"WebSearch"}} // it runs at the vendor, so the gateway would refuse it
	}
	l.files[".claude/settings.json"] = l.settings.json()
	l.files[".claude/CLAUDE.md"] = claudeImports(s)

	l.defaultPrompt(s, "-p", "--print")
	l.add(1, []string{"--verbose"})
	l.add(1, []string{"--output-format", "stream-json"})
	l.add(1, []string{"--setting-sources", "user"}) // a repository's settings could run a program, or change the base URL
	l.add(1, []string{"--dangerously-skip-permissions"}, "--permission-mode")
	if sources := l.argv.value("--setting-sources"); strings.Contains(sources, "project") || strings.Contains(sources, "local") {
		l.add(1, []string{"--bare"}) // the user asked for those settings, and only this keeps their hooks off
	}
	l.add(1, []string{"-p"}, "--print")
	l.feedbackOnStdin(s)
}

// claudeImports makes the repository's instructions the user's own. Claude Code would load them by itself only together
// with the repository's settings.
func claudeImports(s Setup) []byte {
	names := s.present("CLAUDE.md", ".claude/CLAUDE.md")
	if len(names) == 0 {
		names = s.present("AGENTS.md")
	}
	names = append(names, s.present("CLAUDE.local.md")...)
	var rules []string
	if s.Stage != nil {
		_ = fs.WalkDir(s.Stage, ".claude/rules", func(name string, _ fs.DirEntry, _ error) error {
			if path.Ext(name) == ".md" && len(rules) < maxRules {
				rules = append(rules, s.present(name)...)
			}
			return nil
		})
	}
	var imports []byte
	for _, name := range append(names, rules...) {
		imports = append(imports, "@"+strings.ReplaceAll(path.Join(s.Dir, name), " ", `\ `)+"\n"...)
	}
	return imports
}
