//go:build agentcli && linux

package agents_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const isolated = "TENON_TEST_ISOLATED"

func init() { runSuite = runIsolated }

// runIsolated moves the suite into a network namespace with only loopback, so that even a broken sandbox cannot let
// a real CLI out. Of the environment it keeps what building tenon needs.
func runIsolated(m *testing.M) int {
	if os.Getenv(isolated) != "" {
		return m.Run()
	}
	settings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	if err == nil {
		values := strings.Split(string(settings), "\n")
		cmd := exec.Command("unshare", append([]string{"--map-current-user", "--keep-caps", "--net",
			"sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...)...)
		cmd.Env = []string{
			isolated + "=1", "PATH=" + os.Getenv("PATH"),
			"GOCACHE=" + values[0], "GOMODCACHE=" + values[1], "GOFLAGS=" + values[2], "GOPROXY=off",
		}
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		err = cmd.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the isolated suite failed:", err)
		return 1
	}
	return 0
}

// cli is a real agent, with the variables by which its users name a key and an address.
type cli struct {
	argv     []string
	key, url string
	env      []string
}

var clis = []cli{
	{argv: []string{"claude", "-p", "finish the notes"}, key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL"},
	{argv: []string{"codex", "exec", "finish the notes"}, key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL"},
	{argv: []string{"opencode", "run", "finish the notes"}, key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL"},
	// With no model named, Gemini CLI first asks one which to use.
	{argv: []string{"gemini", "-p", "finish the notes"}, key: "GEMINI_API_KEY", url: "GOOGLE_GEMINI_BASE_URL", env: []string{"GEMINI_MODEL=gemini-2.5-pro"}},
}

// quickCLIs start in a fraction of the time that the others take.
var quickCLIs = clis[:2]

func (c cli) environment(url string) []string {
	return append([]string{c.key + "=" + upstreamKey, c.url + "=" + url}, c.env...)
}

// eachCLI gives a test the way to run a real CLI as a user would, with the vendor's variables and nothing registered.
func eachCLI(w world, clis []cli, test func(w world, dir string, run func(model *scripted.Model, flags ...string) harness.Outcome)) {
	for _, c := range clis {
		w.each(c.argv[0], func(w world) {
			_, err := exec.LookPath(c.argv[0])
			harness.Must(w.t, err)
			dir := w.workspace()
			w.Repo(dir)
			test(w, dir, func(model *scripted.Model, flags ...string) harness.Outcome {
				args := append([]string{"run", "--json", "--accept", "auto", "--check", "cat notes.txt; grep -q done notes.txt"}, flags...)
				cmd := w.Command(dir, "tenon", append(append(args, "--"), c.argv...)...)
				cmd.Env = append(cmd.Env, c.environment(w.serve(model))...)
				return w.Run(cmd)
			})
		})
	}
}

func TestCLIDoesATask(t *testing.T) {
	for _, level := range []protocol.Containment{protocol.ContainmentFull, protocol.ContainmentLandlock} {
		t.Run(string(level), func(t *testing.T) {
			w := start(t, harness.Env("TENON_CONTAINMENT="+string(level)))
			eachCLI(w, clis, func(w world, dir string, run func(*scripted.Model, ...string) harness.Outcome) {
				model := scripted.New(scripted.Step{Shell: "echo done >notes.txt; env >env.txt"}, scripted.Step{Text: "I finished the notes."})
				out := run(model)
				result := out.Result()
				w.want(result, "")
				w.wantNotes(dir, "done\n")
				w.wantIn("the progress", out.Stderr, "echo done >notes.txt")
				w.wantIn("its environment", harness.ReadFiles(w.t, dir)["env.txt"], "TENON_OBJECTIVE=")
				if result.Call.Containment != level || result.Files != 2 || result.Claims[0].Text != "I finished the notes." {
					w.t.Errorf("call %+v, changed %q, claims %+v", result.Call, result.Changed, result.Claims)
				}
				if keys := model.Keys(); result.Spent.Tokens != model.Tokens() || result.Spent.Estimated > 0 || len(keys) != 1 || keys[0] != upstreamKey {
					w.t.Errorf("spent %+v of %d, with the keys %q", result.Spent, model.Tokens(), keys)
				}
				if steps := w.account(dir, result.Task).Steps; len(steps) != 1 || !strings.Contains(steps[0].Command, "echo done >notes.txt") {
					w.t.Errorf("its account is %+v", steps)
				}
				w.wantUnrecorded(upstreamKey) // env.txt is among the blobs
			})
		})
	}
}

func TestCLILearnsFromAFailedCheck(t *testing.T) {
	eachCLI(start(t), quickCLIs, func(w world, dir string, run func(*scripted.Model, ...string) harness.Outcome) {
		model := scripted.New(scripted.Step{Shell: "echo $((6*7))nd draft >notes.txt"}, scripted.Step{Text: "Done."},
			scripted.Step{Shell: "echo done >notes.txt"}, scripted.Step{Text: "Done now."})
		w.want(run(model, "--tries", "2").Result(), "")
		w.wantIn("the second try's prompt", string(model.Calls()[2].Body), "finish the notes", "42nd draft")
		w.wantNotes(dir, "done\n")
	})
}

func TestCLIIsStopped(t *testing.T) {
	eachCLI(start(t), clis, func(w world, dir string, run func(*scripted.Model, ...string) harness.Outcome) {
		endless := scripted.New(scripted.Step{Shell: "echo done >notes.txt", Input: 390, Output: 10})
		if w.want(run(endless, "--budget", "tokens=1000").Result(), protocol.ReasonBudget, "overshot by 200"); endless.Tokens() != 1200 {
			w.t.Errorf("it spent %d tokens", endless.Tokens())
		}
		w.wantNotes(dir, "draft\n")
	})
}

func TestCLIGivesUpOnABadKey(t *testing.T) {
	eachCLI(start(t), quickCLIs, func(w world, dir string, run func(*scripted.Model, ...string) harness.Outcome) {
		w.want(run(scripted.New(scripted.Step{Status: 401})).Result(), protocol.ReasonModelFailed, "check the key in")
		w.wantNotes(dir, "draft\n")
	})
}

func TestCLIRevisesItsChangeUnderOneBudget(t *testing.T) {
	for _, c := range clis {
		argv := c.argv
		t.Run(argv[0], func(t *testing.T) {
			w := start(t)
			dir := w.workspace()
			w.Repo(dir)
			step := func(s scripted.Step) scripted.Step {
				s.Input, s.Output = 240, 10
				return s
			}
			model := scripted.New(step(scripted.Step{Shell: "echo done >notes.txt"}), step(scripted.Step{Text: "Done."}),
				step(scripted.Step{Shell: "cat notes.txt >copy.txt; echo signed >>notes.txt"}), step(scripted.Step{Text: "Signed."}))
			env := c.environment(w.serve(model))

			first := w.tenonWith(env, dir, append([]string{"run", "--budget", "tokens=1000", "--check", "grep -q done notes.txt", "--"}, argv...)...)
			w.want(first, protocol.ReasonApprovalNeeded)
			second := w.tenonWith(env, dir, "revise", string(first.Task), "-m", "Please sign the notes.")
			w.want(second, protocol.ReasonApprovalNeeded)
			w.wantIn("the revision's prompt", string(model.Calls()[2].Body), "finish the notes", "Please sign the notes.")
			w.want(w.tenonWith(env, dir, "show", string(first.Task)), protocol.ReasonReplaced)

			// The two have spent the one budget between them.
			w.want(w.tenonWith(env, dir, "revise", string(second.Task), "-m", "Once more."), protocol.ReasonBudget)
			w.want(w.tenonWith(env, dir, "accept", string(second.Task)), "")
			w.wantNotes(dir, "done\nsigned\n")
			w.wantIn("what the second run found", harness.ReadFiles(t, dir)["copy.txt"], "done")
			w.wantUnrecorded(upstreamKey)
			if first.Spent.Tokens+second.Spent.Tokens != model.Tokens() || len(model.Calls()) != 4 {
				t.Errorf("spent %d and %d of %d, in %d calls", first.Spent.Tokens, second.Spent.Tokens, model.Tokens(), len(model.Calls()))
			}
		})
	}
}
