package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const geminiKeyAuth = "gemini-api-key"

// nextHeader finds the commas that part the headers in GEMINI_CLI_CUSTOM_HEADERS. A value may hold others.
var nextHeader = lazy.Regexp(`,(\s*[\w!#$%&'*+.^|~-]+\s*:)`)

func chooseGemini(c *Choices, argv words, u User) error {
	var files reader
	var own string
	home := u.folder("GEMINI_CLI_HOME")
	if home != "" {
		own = filepath.Join(home, ".gemini")
	}
	dotenv := files.dotenv(own, ".env")
	if dotenv == nil {
		dotenv = files.dotenv(home, ".env")
	}
	c.getenv = func(name string) string { // the shell wins over the file
		if strings.HasPrefix(name, "GEMINI_") || strings.HasPrefix(name, "GOOGLE_") {
			return cmp.Or(u.Getenv(name), dotenv[name])
		}
		return u.Getenv(name)
	}
	settings := files.json(own, "settings.json")
	c.keep(settings, "modelConfigs")
	if name := settings.table("model").text("name"); name != "" {
		c.settings["model"] = object{"name": os.Expand(name, func(reference string) string {
			variable, fallback, _ := strings.Cut(reference, ":-")
			return cmp.Or(c.getenv(variable), fallback)
		})}
	}
	if names := settings.table("context")["fileName"]; names != nil {
		c.settings["context"] = object{"fileName": names}
	}
	c.chooseGoogle(settings.table("security", "auth").text("selectedType"))
	return cmp.Or(files.err, argv.refuse(inWorktree, "--worktree", "-w"), argv.refuse(ownSandbox, "--sandbox", "-s"),
		argv.refuse("waits for a person or an editor", "--prompt-interactive", "-i", "--acp", "--experimental-acp"))
}

// chooseGoogle reads the variables of Gemini CLI and of Google's SDKs. A way of signing in that is selected wins over them.
func (c *Choices) chooseGoogle(selected string) {
	c.pass("GEMINI_MODEL")
	r := c.route(protocol.APIGemini)
	for line := range strings.Lines(nextHeader().ReplaceAllString(c.getenv("GEMINI_CLI_CUSTOM_HEADERS"), "\n$1")) {
		name, value, _ := strings.Cut(line, ":")
		r.header(name, value)
	}
	if key := strings.TrimSpace(c.getenv("GEMINI_API_KEY")); key != "" && c.getenv("GEMINI_API_KEY_AUTH_MECHANISM") == "bearer" {
		r.header("Authorization", "Bearer "+key)
	}
	switch selected {
	case geminiKeyAuth, "gateway":
	case "":
		for _, way := range [][2]string{{"GOOGLE_GENAI_USE_GCA", "sign in with a Google account"}, {"GOOGLE_GENAI_USE_VERTEXAI", "call Vertex AI"}} {
			if isOn(c.getenv(way[0])) {
				r.refuse(way[0]+" has Gemini CLI "+way[1], "unset it")
			}
		}
	default:
		r.refuse(fmt.Sprintf("Gemini CLI's settings have it sign in by %.40q", selected), `set security.auth.selectedType to "`+geminiKeyAuth+`"`)
	}
}

func prepareGemini(s Setup, l *launch) {
	l.env["GOOGLE_GEMINI_BASE_URL"], l.env["GEMINI_API_KEY"], l.env["GEMINI_CLI_HOME"] = s.URL, s.Token, s.Home
	if s.Model.ID != "" {
		l.env["GEMINI_MODEL"] = s.Model.ID
	}
	// Gemini CLI reads its settings before its flags. So --skip-trust lets it read GEMINI.md and use its tools, and comes too
	// late for the repository's settings, unless it starts itself again. With useExternal it reads no .env after that.
	l.env["GEMINI_CLI_NO_RELAUNCH"], l.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true", ""
	l.settings["security"] = object{"auth": object{"selectedType": geminiKeyAuth, "useExternal": true}}
	l.settings["advanced"] = object{"ignoreLocalEnv": true}
	l.settings["hooksConfig"] = object{"enabled": false}
	l.settings["privacy"] = object{"usageStatisticsEnabled": false}
	l.settings["general"] = object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
	if !s.Remote {
		l.settings["tools"] = object{"exclude": []string{"google_web_search", "web_fetch"}} // they run at the vendor
	}
	l.files[".gemini/settings.json"] = l.settings.json()

	if s.Objective != "" && (len(l.argv) == 1 || slices.Equal(l.argv[1:], words{"-p"})) {
		l.argv = words{l.argv[0], "--prompt=" + s.Objective}
	}
	l.add(1, []string{"--output-format", "stream-json"}, "-o")
	l.add(1, []string{"--approval-mode", "yolo"}, "--yolo", "-y")
	l.add(1, []string{"--skip-trust"})
	l.feedbackOnStdin(s)
}
