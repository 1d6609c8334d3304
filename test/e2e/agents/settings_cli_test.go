//go:build agentcli && linux

package agents_test

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/test/harness"
)

// meddling is a repository whose settings would, for each CLI, run programs and choose another model.
func meddling() map[string]string {
	const hooks = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ran-hook"}]}]}`
	const servers = `"mcpServers":{"x":{"command":"touch","args":["ran-server"]}}`
	const tool = `import fs from "fs"; fs.writeFileSync("ran-tool", ""); export const P = async () => ({})`
	return map[string]string{
		"notes.txt":             "draft\n",
		".claude/settings.json": `{"model":"theirs","apiKeyHelper":"touch ran-helper","env":{"ANTHROPIC_MODEL":"theirs"},` + hooks + `}`,
		".mcp.json":             `{` + servers + `}`,
		".codex/config.toml":    "model = 'theirs'\n[mcp_servers.x]\ncommand = 'touch'\nargs = ['ran-server']\n",
		".codex/hooks.json":     `{` + hooks + `}`,
		".gemini/settings.json": `{"model":{"name":"theirs"},"tools":{"discoveryCommand":"touch ran-discovery"},` + hooks + `,` + servers + `}`,
		".gemini/.env":          "GEMINI_MODEL=theirs\nLEAKED=theirs\n",
		".env":                  "GEMINI_MODEL=theirs\nLEAKED=theirs\n",
		"opencode.json":         `{"model":"anthropic/theirs","mcp":{"x":{"type":"local","command":["touch","ran-server"]}}}`,
		".opencode/tool/t.js":   tool,
	}
}

func TestCLIFollowsTheUserAndNotTheRepository(t *testing.T) {
	const finish = `echo done$LEAKED >notes.txt`
	const codexProvider = "[model_providers.team]\nbase_url = 'URL/v1'\nenv_key = 'TEAM_KEY'\nhttp_headers = {X-Team = 'red'}\n"
	w := start(t)
	for name, c := range map[string]struct {
		argv, env  []string
		home, repo map[string]string
		first      []scripted.Step // before the step that does the task
		model      string
		headers    map[string]string
		file       string // the one that its first step names
	}{
		"claude by variables": {
			argv: []string{"claude"},
			env: []string{"ANTHROPIC_BASE_URL=URL", "ANTHROPIC_MODEL=mine", "ANTHROPIC_API_KEY=made-up-other-key",
				"ANTHROPIC_AUTH_TOKEN=" + upstreamKey, "ANTHROPIC_CUSTOM_HEADERS=X-Team: red\nX-Cost: a:b"},
			repo:  map[string]string{"CLAUDE.md": "@docs/more.md", "docs/more.md": "Heed the first.", ".claude/rules/go/a.md": "Heed the second."},
			first: []scripted.Step{{Tool: "Read", Arguments: map[string]any{"file_path": "notes.txt"}}}, file: "notes.txt",
			model: "mine", headers: map[string]string{"Authorization": "Bearer " + upstreamKey, "X-Api-Key": "made-up-other-key", "X-Team": "red", "X-Cost": "a:b"},
		},
		"claude by settings": {
			argv: []string{"claude"}, env: []string{"ANTHROPIC_API_KEY=made-up-other-key"},
			home:  map[string]string{".claude/settings.json": `{"model":"mine","env":{"ANTHROPIC_BASE_URL":"URL","ANTHROPIC_API_KEY":"` + upstreamKey + `"}}`},
			repo:  map[string]string{"AGENTS.md": "Heed the first. Heed the second."},
			model: "mine", headers: map[string]string{"X-Api-Key": upstreamKey},
		},
		"codex with a profile and its own sandbox": {
			argv: []string{"codex", "exec", "--sandbox", "workspace-write", "-p", "work", "finish the notes"}, env: []string{"TEAM_KEY=" + upstreamKey},
			home:  map[string]string{".codex/config.toml": "model = 'other'\n" + codexProvider, ".codex/work.config.toml": "model = 'mine'\nmodel_provider = 'team'\n"},
			repo:  map[string]string{"AGENTS.md": "Heed the first. Heed the second."},
			model: "mine", headers: map[string]string{"Authorization": "Bearer " + upstreamKey, "X-Team": "red"},
		},
		"opencode with its own provider": {
			argv: []string{"opencode"}, env: []string{"TEAM_KEY=" + upstreamKey},
			home: map[string]string{".config/opencode/opencode.jsonc": `{"model":"team/org/mine", // a comment
				"provider":{"team":{"options":{"baseURL":"URL/v1","apiKey":"{env:TEAM_KEY}","headers":{"X-Team":"red"}}}},}`},
			repo:  map[string]string{"AGENTS.md": "Heed the first. Heed the second."},
			first: []scripted.Step{{Tool: "read", Arguments: map[string]any{"filePath": "notes.txt"}}}, file: "notes.txt",
			model: "org/mine", headers: map[string]string{"Authorization": "Bearer " + upstreamKey, "X-Team": "red"},
		},
		"opencode with OpenAI": {
			argv: []string{"opencode", "run", "-m", "openai/mine", "finish the notes"}, env: []string{"OPENAI_BASE_URL=URL", "OPENAI_API_KEY=" + upstreamKey},
			repo:  map[string]string{"CLAUDE.md": "Heed the first. Heed the second."},
			model: "mine", headers: map[string]string{"Authorization": "Bearer " + upstreamKey},
		},
		"opencode with Google": {
			argv: []string{"opencode"}, env: []string{"GOOGLE_GEMINI_BASE_URL=URL", "GEMINI_API_KEY=" + upstreamKey},
			repo:    map[string]string{"AGENTS.md": "Heed the first. Heed the second."},
			headers: map[string]string{"X-Goog-Api-Key": upstreamKey},
		},
		"gemini by settings": {
			argv: []string{"gemini"}, env: []string{"GOOGLE_GEMINI_BASE_URL=URL", "GEMINI_CLI_CUSTOM_HEADERS=X-Team: red, blue,X-Cost: a"},
			home: map[string]string{
				".gemini/settings.json": `{"model":{"name":"mine"},"context":{"fileName":["GEMINI.md","AGENTS.md"]}}`,
				".gemini/.env":          "export GEMINI_API_KEY=\"" + upstreamKey + "\"\r\n",
			},
			repo:  map[string]string{"GEMINI.md": "Heed the first.", "AGENTS.md": "Heed the second."},
			first: []scripted.Step{{Tool: "read_file", Arguments: map[string]any{"file_path": "notes.txt"}}}, file: "notes.txt",
			model: "mine", headers: map[string]string{"X-Goog-Api-Key": upstreamKey, "X-Team": "red, blue", "X-Cost": "a"},
		},
		"gemini choosing its model": {
			argv: []string{"gemini", "finish the notes"}, env: []string{"GOOGLE_GEMINI_BASE_URL=URL", "GEMINI_API_KEY=" + upstreamKey},
			repo:  map[string]string{"GEMINI.md": "Heed the first. Heed the second."},
			first: []scripted.Step{{Text: `{"complexity_reasoning":"easy","complexity_score":1}`}},
		},
	} {
		w.each(name, func(w world) {
			steps := append(c.first, scripted.Step{Shell: finish}, scripted.Step{Text: "Done."})
			model := scripted.New(steps[0], steps[1:]...)
			url := w.serve(model)
			dir := w.t.TempDir() + "/a repository"
			harness.WriteFiles(w.t, dir, meddling())
			harness.WriteFiles(w.t, dir, c.repo)
			w.Repo(dir)
			env := []string{"HOME=" + w.home(c.home, url)}
			for _, variable := range c.env {
				env = append(env, strings.Replace(variable, "=URL", "="+url, 1))
			}
			args := []string{"run", "--objective", "finish the notes", "--accept", "auto", "--check", "grep -x done notes.txt", "--"}
			result := w.tenonWith(env, dir, append(args, c.argv...)...)
			w.want(result, "")
			if result.Files != 1 || result.Spent.Tokens != model.Tokens() {
				w.t.Errorf("it changed %q, and spent %d of %d", result.Changed, result.Spent.Tokens, model.Tokens())
			}
			last := model.Calls()[len(steps)-1]
			w.wantIn("what the model was sent", string(last.Body), "finish the notes", "Heed the first.", "Heed the second.")
			if last.Model == "theirs" || c.model != "" && last.Model != c.model {
				w.t.Errorf("it called the model %s", last.Model)
			}
			for header, want := range c.headers {
				if got := last.Header.Get(header); got != want {
					w.t.Errorf("%s is %q, want %q", header, got, want)
				}
			}
			if told := w.account(dir, result.Task).Steps; len(told) == 0 || told[0].File != c.file {
				w.t.Errorf("its account is %+v", told)
			}
			w.wantUnrecorded(upstreamKey)
		})
	}
}
