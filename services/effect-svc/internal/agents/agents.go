// Package agents knows how to run an agent CLI unattended behind the gateway, and how to read what it prints.
package agents

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Setup describes one run of an agent.
type Setup struct {
	Argv      []string // as the user gave it
	URL       string   // the gateway as the agent reaches it, without /v1
	Token     string
	Home      string         // the private HOME as the agent sees it
	Model     protocol.Model // the registered model; zero with the vendors' defaults
	APIs      []protocol.API // what the gateway's endpoints speak
	Objective string         // the prompt, if Argv has nothing but the agent's name
	Feedback  []byte         // what the file named by TENON_FEEDBACK holds; empty on the first try
	Revising  bool           // Feedback begins with a reviewer's comment, and needs no introduction
}

// Launch is how to start the agent, with a closed stdin.
type Launch struct {
	Argv  []string          // never holds the token, so it can be recorded
	Env   []string          // NAME=value, sorted; it must win over the user's variables
	Files map[string][]byte // to write first, by slash-separated path below Home
}

// recipe is all that Tenon knows about one agent.
type recipe struct {
	api     protocol.API // the only API that it speaks; empty if it has a choice
	prepare func(s Setup, l *launch)
	event   func(o *Output, line []byte) bool // reads one line of its JSON stream
}

func recipeFor(argv []string) recipe {
	if len(argv) > 0 {
		switch path.Base(argv[0]) {
		case "claude":
			return recipe{protocol.APIAnthropic, prepareClaude, (*Output).claudeEvent}
		case "codex":
			return recipe{protocol.APIResponses, prepareCodex, (*Output).codexEvent}
		case "aider":
			return recipe{prepare: prepareAider}
		}
	}
	return recipe{prepare: prepareOther}
}

// API returns the one API that a command is known to need. It is empty for aider and for unknown commands.
func API(argv []string) protocol.API { return recipeFor(argv).api }

// Prepare returns how to start s.Argv. A flag that the user gave is never added again or overruled.
func Prepare(s Setup) Launch {
	l := &launch{argv: slices.Clone(s.Argv), env: map[string]string{}, files: map[string][]byte{}}
	if s.Revising {
		l.files[feedbackFile] = s.Feedback
	} else if len(s.Feedback) > 0 {
		l.files[feedbackFile] = append([]byte(feedbackIntro), s.Feedback...)
	}
	recipeFor(s.Argv).prepare(s, l)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		env = append(env, name+"="+l.env[name])
	}
	return Launch{Argv: l.argv, Env: env, Files: l.files}
}

const (
	feedbackFile  = ".tenon-feedback.md"
	feedbackIntro = "An earlier try at this task failed, and its changes were discarded. Do the task again, so that this does not recur:\n\n"
)

func prepareOther(s Setup, l *launch) {
	l.env["ANTHROPIC_BASE_URL"], l.env["ANTHROPIC_API_KEY"] = s.URL, s.Token
	l.env["OPENAI_BASE_URL"], l.env["OPENAI_API_BASE"], l.env["OPENAI_API_KEY"] = s.URL+"/v1", s.URL+"/v1", s.Token
}

func prepareClaude(s Setup, l *launch) {
	l.env["ANTHROPIC_BASE_URL"], l.env["ANTHROPIC_API_KEY"] = s.URL, s.Token
	l.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	if s.Model.ID != "" {
		l.env["ANTHROPIC_MODEL"] = s.Model.ID
	}
	l.defaultPrompt(s, "-p", "--print")
	l.add(1, []string{"--verbose"})
	l.add(1, []string{"--output-format", "stream-json"})
	l.add(1, []string{"--setting-sources", "user"}) // a repository's settings could change the base URL
	l.add(1, []string{"--dangerously-skip-permissions"}, "--permission-mode")
	l.add(1, []string{"--bare"})
	l.add(1, []string{"-p"}, "--print")
	l.feedbackOnStdin(s)
}

func prepareCodex(s Setup, l *launch) {
	l.env["CODEX_API_KEY"], l.env["CODEX_HOME"] = s.Token, path.Join(s.Home, ".codex")
	config := fmt.Sprintf(codexConfig, strconv.Quote(s.URL+"/v1"))
	if s.Model.ID != "" {
		config = "model = " + strconv.Quote(s.Model.ID) + "\n" + config
	}
	l.files[".codex/config.toml"] = []byte(config)
	l.defaultPrompt(s, "exec", "e")
	at := 1 + slices.IndexFunc(l.options(), func(arg string) bool { return arg == "exec" || arg == "e" })
	if at == 0 {
		at, l.argv = 2, slices.Insert(l.argv, 1, "exec")
	}
	l.add(at, []string{"--skip-git-repo-check"})
	l.add(at, []string{"--ephemeral"})
	l.add(at, []string{"--json"}, "--experimental-json")
	l.feedbackOnStdin(s)
}

// Codex's own sandbox fails silently inside Tenon's, and a login shell would reset PATH.
const codexConfig = `model_provider = "tenon"
model_providers.tenon = {name = "tenon", base_url = %s, env_key = "CODEX_API_KEY"}
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false
web_search = "disabled"
analytics.enabled = false
features.plugins = false
`

// prepareAider sets options by variable, which aider's own flags overrule.
func prepareAider(s Setup, l *launch) {
	prepareOther(s, l)
	l.env["ANTHROPIC_API_BASE"] = s.URL
	// aider picks its default model by the keys that it finds.
	if !slices.Contains(s.APIs, protocol.APIAnthropic) {
		delete(l.env, "ANTHROPIC_API_KEY")
	}
	for _, off := range []string{"AUTO_COMMITS", "DIRTY_COMMITS", "GITIGNORE", "CHECK_UPDATE", "SHOW_RELEASE_NOTES",
		"SHOW_MODEL_WARNINGS", "ANALYTICS", "PRETTY", "FANCY_INPUT", "DETECT_URLS"} {
		l.env["AIDER_"+off] = "false"
	}
	l.env["AIDER_YES_ALWAYS"] = "true"
	l.env["AIDER_MAP_TOKENS"] = "0" // the map's cache can only be kept in the repository
	l.env["AIDER_INPUT_HISTORY_FILE"] = path.Join(s.Home, ".aider.input.history")
	l.env["AIDER_CHAT_HISTORY_FILE"] = path.Join(s.Home, ".aider.chat.history.md")
	l.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
	if s.Model.ID != "" {
		provider := map[protocol.API]string{
			protocol.APIOpenAI: "openai/", protocol.APIResponses: "openai/responses/", protocol.APIAnthropic: "anthropic/",
		}
		l.env["AIDER_MODEL"] = provider[s.Model.API] + s.Model.ID
	}
	if s.Objective != "" {
		l.add(1, []string{"--message=" + s.Objective}, "--message", "--msg", "-m", "--message-file", "-f")
	}
	if len(s.Feedback) > 0 {
		l.argv = slices.Insert(l.argv, 1, "--read="+path.Join(s.Home, feedbackFile))
	}
}

type launch struct {
	argv  []string
	env   map[string]string
	files map[string][]byte
}

// options returns the words before any "--".
func (l *launch) options() []string {
	if end := slices.Index(l.argv, "--"); end >= 0 {
		return l.argv[:end]
	}
	return l.argv
}

// add inserts a flag and its value, unless the user gave that flag or one of the others.
func (l *launch) add(at int, flag []string, others ...string) {
	for _, arg := range l.options() {
		if name, _, _ := strings.Cut(arg, "="); name == flag[0] || slices.Contains(others, name) {
			return
		}
	}
	l.argv = slices.Insert(l.argv, at, flag...)
}

// defaultPrompt gives the objective to a command that has no words but its name and perhaps its mode.
func (l *launch) defaultPrompt(s Setup, modes ...string) {
	if s.Objective != "" && (len(l.argv) == 1 || (len(l.argv) == 2 && slices.Contains(modes, l.argv[1]))) {
		l.argv = append(l.argv, "--", s.Objective)
	}
}

// feedbackOnStdin uses the one way in that no flag of the user's can displace: both CLIs add their stdin to the prompt.
func (l *launch) feedbackOnStdin(s Setup) {
	if len(s.Feedback) > 0 {
		l.argv = append([]string{"/bin/sh", "-c", `exec "$@" <"$HOME/` + feedbackFile + `"`, "sh"}, l.argv...)
	}
}
