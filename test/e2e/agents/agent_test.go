package agents_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func (w world) shellTask(script string) protocol.TaskSpec { return w.task("sh", "-c", script) }

// watch submits a task, and returns once its live output holds text.
func (w world) watch(spec protocol.TaskSpec, text string) (task protocol.TaskID, shown string) {
	w.t.Helper()
	submitted, err := w.Client("owner").Submit(w.t.Context(), spec)
	harness.Must(w.t, err)
	for chunk, err := range w.Client("owner").Output(w.t.Context(), submitted.Task) {
		harness.Must(w.t, err)
		if shown += string(chunk.Data); strings.Contains(shown, text) {
			return submitted.Task, shown
		}
	}
	w.t.Fatalf("the live output lacks %q: %s", text, shown)
	return "", ""
}

func (w world) cancel(task protocol.TaskID) protocol.Result {
	w.t.Helper()
	result, err := w.Client("owner").Cancel(w.t.Context(), task, "enough")
	harness.Must(w.t, err)
	return result
}

func TestAgents(t *testing.T) {
	w := start(t)
	w.each("objective and feedback", func(w world) {
		dir := w.workspace()
		spec := w.shellTask(`if [ -n "$TENON_FEEDBACK" ]; then echo "$TENON_OBJECTIVE" | cat - "$TENON_FEEDBACK" >told; echo done; else echo nearly; fi >notes.txt; echo "I did it."`)
		spec.Tries, spec.Checks = 2, []protocol.Check{{Name: "notes", Run: `echo "it says $(cat notes.txt)"; grep -q done notes.txt`}}
		result := w.run(spec, "")
		w.wantIn("what the agent was told", harness.ReadFiles(w.t, dir)["told"], "Finish notes.txt\n", "notes", "it says nearly")
		if claim := result.Claims[1]; claim.Text != "I did it." || claim.Standing != protocol.StandingUnresolved || result.Call.Containment == "" {
			w.t.Errorf("claim %+v, call %+v", claim, result.Call)
		}
	})
	w.each("a failed agent's edits are dropped", func(w world) {
		dir := w.workspace()
		result := w.run(w.shellTask("echo done >notes.txt; echo oops >&2; exit 3"), protocol.ReasonAgentFailed, "exited 3")
		w.wantNotes(dir, "draft\n")
		w.wantIn("its output", w.blob(result.Task, result.Call.Output), "oops")
		if result.Report != protocol.ReportFailed || result.Observation != protocol.ObservationChanged {
			w.t.Errorf("reported %s, observed %s", result.Report, result.Observation)
		}
	})
	w.each("no such program", func(w world) {
		w.workspace()
		if result := w.run(w.task("no-such-agent"), protocol.ReasonAgentFailed, "no-such-agent"); result.Report != protocol.ReportNotStarted {
			w.t.Errorf("reported %s", result.Report)
		}
	})
	w.each("timeout", func(w world) {
		w.workspace()
		spec := w.task("sleep", "600")
		spec.Timeout = "100ms"
		w.run(spec, protocol.ReasonTimeout, "100ms")
	})
	w.each("cancelled", func(w world) {
		dir := w.workspace()
		task, _ := w.watch(w.shellTask("echo done >notes.txt; echo working; sleep 600"), "working")
		w.want(w.cancel(task), protocol.ReasonCancelled)
		w.wantNotes(dir, "draft\n")
	})
	w.each("cancelled in a check", func(w world) {
		w.workspace()
		spec := w.shellTask("echo done >notes.txt")
		spec.Checks = []protocol.Check{{Run: "echo checking; sleep 600"}}
		task, _ := w.watch(spec, "checking")
		w.want(w.cancel(task), protocol.ReasonCancelled)
	})
	w.each("a folder that is gone", func(w world) {
		harness.Must(w.t, os.RemoveAll(w.workspace()))
		w.run(w.task("true"), protocol.ReasonWorkspaceUnavailable, "does not exist")
	})
	w.each("many files", func(w world) {
		dir := w.workspace()
		w.run(w.shellTask(`echo done >notes.txt; for i in $(seq 200); do seq $i >f$i; done; seq 400000 >large`), "")
		if files := harness.ReadFiles(w.t, dir); len(files) != 202 || !strings.HasSuffix(files["large"], "\n400000\n") {
			w.t.Errorf("%d files landed", len(files))
		}
	})
}

func TestASecretIsNeverKept(t *testing.T) {
	const secret = "correct-horse-battery"
	w := start(t, harness.Env("SECRET="+secret))
	w.workspace()
	granted := func(spec protocol.TaskSpec) protocol.TaskSpec {
		spec.Env = []string{"SECRET"}
		return spec
	}
	w.run(granted(w.shellTask(`echo "done $SECRET" >notes.txt`)), protocol.ReasonSecretInChange, "notes.txt", "$SECRET")
	w.run(granted(w.shellTask(`echo done >"$SECRET"`)), protocol.ReasonSecretInChange)

	task, shown := w.watch(granted(w.shellTask(`echo "a $SECRET"; echo "$SECRET" | sed 's/horse/\x1b[1m&/'; echo end; sleep 600`)), "end")
	if w.cancel(task); strings.Contains(shown, secret) || !strings.Contains(shown, "a [redacted SECRET]") {
		t.Errorf("the live output is %q", shown)
	}

	live := granted(w.task())
	live.Command = []string{"sh", "-c", `echo "$SECRET" | tee leak`}
	w.run(live, protocol.ReasonEffectUnknown, "$SECRET")

	w.each("through a model and a check", func(w world) {
		w.workspace()
		model, spec := w.endpoint(protocol.APIAnthropic, scripted.Step{Text: "You said " + secret}), granted(w.agentTask(1, 0))
		spec.Checks = []protocol.Check{{Run: `echo "$SECRET"`}}
		w.run(spec, "")
		w.wantIn("the request", string(model.Calls()[0].Body), secret)
		w.wantUnrecorded(secret)
	})
}

func TestVendorVariablesCountOnlyWhereAnyModelIsGranted(t *testing.T) {
	w := start(t)
	dir, model := w.workspace(), scripted.New(costs400)
	url, agent := w.serve(model), w.agentTask(1, 1).Agent
	run := func(flags ...string) protocol.Result {
		args := append([]string{"run", "--json", "--read", agent[0]}, flags...)
		cmd := w.Command(dir, "tenon", append(append(args, "--"), agent...)...)
		cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=key-of-the-shell")
		return w.Run(cmd).Result()
	}
	w.want(run(), protocol.ReasonAgentFailed)
	w.want(run("--budget", "usd=1"), protocol.ReasonBudget, "price")

	_, err := w.Client("owner").Delegate(t.Context(), protocol.DirectiveSpec{ID: "offline", Grant: protocol.Grant{Models: []string{}, Read: agent[:1]}})
	harness.Must(t, err)
	w.want(run("--directive", "offline"), protocol.ReasonModelFailed, "no model")
	if calls := model.Calls(); len(calls) != 1 || calls[0].Key != "key-of-the-shell" {
		t.Errorf("%d calls, with the keys %q", len(calls), model.Keys())
	}
	w.wantUnrecorded("key-of-the-shell")
}

func TestUncontainedCommandsAreRefused(t *testing.T) {
	w := start(t, harness.Env("TENON_CONTAINMENT=none", "TENON_ALLOW_UNCONTAINED="))
	dir := w.workspace()
	w.run(w.shellTask("echo done >notes.txt"), protocol.ReasonUncontained)

	live := w.task()
	live.Command = []string{"sh", "-c", "echo done >notes.txt"}
	w.run(live, protocol.ReasonUncontained)

	supplied := w.task()
	supplied.Files = map[string]string{"notes.txt": "done\n"}
	checked := supplied
	checked.Checks = []protocol.Check{{Run: "true"}}
	w.run(checked, protocol.ReasonUncontained)
	w.wantNotes(dir, "draft\n")

	w.run(supplied, "")
	w.wantNotes(dir, "done\n")
}

func TestActorsShareNoCache(t *testing.T) {
	w := start(t)
	w.workspace()
	w.AddActor("bot")
	_, err := w.Client("owner").Delegate(t.Context(), protocol.DirectiveSpec{ID: "bots", Holder: "bot"})
	harness.Must(t, err)
	spec := w.shellTask(`mkdir -p "$XDG_CACHE_HOME"; cd "$XDG_CACHE_HOME"; test -e planted && exit 7; touch planted; exit 1`)
	spec.Accept = nil
	planted, err := w.Client("bot").Run(t.Context(), spec)
	harness.Must(t, err)
	w.want(planted, protocol.ReasonAgentFailed, "exited 1")
	w.run(spec, protocol.ReasonAgentFailed, "exited 1")
	w.run(spec, protocol.ReasonAgentFailed, "exited 1")

	// What a check builds on the unchanged workspace is kept, but for its own submitter's agents alone.
	spec.Checks = []protocol.Check{{Run: `mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/planted"`}}
	harness.Eventually(t, "bot's cache is warm", func() bool {
		warm, err := w.Client("bot").Run(t.Context(), spec)
		return err == nil && strings.Contains(warm.Message, "exited 7")
	})
	w.run(spec, protocol.ReasonAgentFailed, "exited 1")
}
