package agents_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// home makes a user's home, in whose files URL stands for the endpoint.
func (w world) home(files map[string]string, url string) string {
	dir := w.t.TempDir()
	for name, text := range files {
		harness.WriteFiles(w.t, dir, map[string]string{name: strings.NewReplacer(`"URL`, `"`+url, `'URL`, `'`+url).Replace(text)})
	}
	return dir
}

// script writes a program that Tenon takes for the agent of that name.
func (w world) script(name, text string) string {
	file := filepath.Join(w.t.TempDir(), name)
	harness.Must(w.t, os.WriteFile(file, []byte("#!/bin/sh\n"+text), 0o755))
	return file
}

func (w world) account(dir string, task protocol.TaskID) protocol.Account {
	var shown struct {
		Account protocol.Account `json:"agent_account"`
	}
	w.Run(w.Command(dir, "tenon", "show", "--json", string(task))).JSON(&shown)
	return shown.Account
}

func TestCodeGoesOnlyWhereTheUserRoutedIt(t *testing.T) {
	w := start(t)
	dir, public := w.workspace(), scripted.New(scripted.Step{Text: "Done."})
	env := []string{"CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_API_KEY=" + upstreamKey, "ANTHROPIC_BASE_URL=" + w.serve(public)}
	run := func(args ...string) protocol.Result {
		return w.tenonWith(env, dir, append([]string{"run", "--accept", "auto", "--check", "true"}, args...)...)
	}
	self, err := os.Executable()
	harness.Must(t, err)
	claude := w.script("claude", `exec `+self+` agent 1 0`)

	refused := run("--read", self, "--", claude, "-p", "go")
	w.want(refused, protocol.ReasonModelFailed, "CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock", "--model NAME")
	if refused.Report != protocol.ReportNotStarted {
		t.Errorf("the agent reported %s", refused.Report)
	}
	w.want(run("--", self, "agent", "1", "1"), protocol.ReasonModelFailed, "CLAUDE_CODE_USE_BEDROCK") // it may be a wrapper
	w.want(run("--", "sh", "-c", "echo other >other.txt"), "")

	named := w.endpoint(protocol.APIAnthropic, scripted.Step{Text: "Done."})
	w.want(run("--model", w.name(), "--read", self, "--", claude, "-p", "go"), "")
	if len(public.Calls()) != 0 || len(named.Calls()) != 1 {
		t.Errorf("the public endpoint had %d calls, and the named one %d", len(public.Calls()), len(named.Calls()))
	}
}

func TestPluginsThatCannotBeLeftOffAreRefused(t *testing.T) {
	w := start(t)
	dir := w.Workspace("plugins", map[string]string{".opencode/plugin/p.js": ""})
	result := w.tenonWith(nil, dir, "run", "--", w.script("opencode", "touch ran"), "run", "go")
	if w.want(result, protocol.ReasonModelFailed, "not started", ".opencode/plugin/p.js"); result.Files != 0 {
		t.Errorf("it changed %q", result.Changed)
	}
}

func TestStepsAreTheAgentsOwnWord(t *testing.T) {
	const secret = "made-up-secret-value"
	w := start(t)
	dir := w.workspace()
	claude := w.script("claude", `
use() { printf '{"type":"assistant","message":{"content":[{"type":"tool_use","name":"%s","input":{"%s":"%s"}}]}}\n' "$@"; }
use Edit file_path "$PWD/never-touched.txt"
use Bash command 'login \u006dade-up-secret-value '"$ANTHROPIC_API_KEY"'\u001b[2J\nmake'
echo done >notes.txt`)
	result := w.tenonWith([]string{"SECRET=" + secret}, dir, "run", "--env", "SECRET", "--check", "true", "--", claude, "-p", "go")
	w.want(result, protocol.ReasonApprovalNeeded)

	steps := w.account(dir, result.Task).Steps
	if len(steps) != 2 || steps[0] != (protocol.AgentStep{Tool: "Edit", File: "never-touched.txt"}) || !strings.HasSuffix(steps[1].Command, " [the run's token]\nmake") {
		t.Errorf("its account is %+v", steps)
	}
	said, observed, _ := strings.Cut(w.Run(w.Command(dir, "tenon", "show", string(result.Task))).Stdout, "\n  observed")
	w.wantIn("what the agent said", said, "by its own account", "Edit  never-touched.txt", "Bash  login ")
	if strings.Contains(observed, "never-touched") || !slices.Equal(result.Changed, []string{"notes.txt"}) {
		t.Errorf("observed %q: %s", result.Changed, observed)
	}
	w.wantUnrecorded(secret)
}

func TestAKeyStoredInTheWorkersHomeIsOnlyTheOperators(t *testing.T) {
	home := harness.TempDir(t)
	w, model := start(t, harness.Env("HOME="+home)), scripted.New(scripted.Step{Text: "Done."})
	w.workspace()
	harness.WriteFiles(t, home, map[string]string{
		".claude/settings.json": `{"env": {"ANTHROPIC_API_KEY": "` + upstreamKey + `", "ANTHROPIC_BASE_URL": "` + w.serve(model) + `"}}`,
	})
	self, err := os.Executable()
	harness.Must(t, err)
	claude := w.script("claude", `exec `+self+` agent 1 0`)
	spec := protocol.TaskSpec{Workspace: w.name(), Grant: protocol.Grant{Read: []string{self, claude}}}
	spec.Agent = []string{claude, "-p", "go"}
	w.AddActor("bot")
	_, err = w.Client("owner").Delegate(t.Context(), protocol.DirectiveSpec{ID: "bots", Holder: "bot", Grant: spec.Grant})
	harness.Must(t, err)

	for calls, actor := range []string{"bot", "owner"} {
		result, err := w.Client(actor).Run(t.Context(), spec)
		if err != nil || len(model.Calls()) != calls {
			t.Errorf("after the task of %s the endpoint has had %d calls: %s, %v", actor, len(model.Calls()), result.Message, err)
		}
	}
}
