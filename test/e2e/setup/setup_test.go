// Package setup tests the steps that install a task's dependencies.
package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func atBothLevels(t *testing.T, test func(t *testing.T, level harness.Option)) {
	for _, level := range []protocol.Containment{protocol.ContainmentFull, protocol.ContainmentLandlock} {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			if support := sandbox.Probe(level); support.Level != level {
				harness.LacksLevel(t, level, support.Reason)
			}
			test(t, harness.Env("TENON_CONTAINMENT="+string(level)))
		})
	}
}

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// The step "installs" the version in lock, unless that is bad. It notes what it saw, and leaves a script that names its folder.
const taskFile = `
setup:
  - run: |
      grep -q bad lock && { echo no such version; exit 1; }
      mkdir -p mods/bin && cp lock mods/version && ls -A > mods/saw && echo "${SECRET-unset}" > mods/secret
      echo "cat $PWD/mods/version" > mods/bin/tool && cp lock "$GOMODCACHE/version" && echo stray > stray
    inputs: [lock, go.mod]
    outputs: [mods, $GOMODCACHE]
checks:
  - run: cmp lock mods/version && cmp lock "$GOMODCACHE/version" && test "$(sh mods/bin/tool)" = "$(cat lock)" && echo spoilt > mods/version
`

func project(s *harness.Stack, files map[string]string) string {
	dir := s.Workspace("shop", files)
	s.Repo(dir)
	return dir
}

func outcomes(r protocol.Result) string {
	var list []string
	for _, run := range r.Setup {
		list = append(list, string(run.Outcome))
	}
	return strings.Join(list, " ")
}

func want(t *testing.T, r protocol.Result, reason protocol.Reason, setup, words string) {
	t.Helper()
	if r.Reason != reason || outcomes(r) != setup || !strings.Contains(r.Message, words) {
		t.Fatalf("got %q with the setup %q: %s\nwant %q with %q, and the words %q", r.Reason, outcomes(r), r.Message, reason, setup, words)
	}
}

func TestEachCommandGetsTheOutputsOfItsOwnInputs(t *testing.T) {
	atBothLevels(t, func(t *testing.T, level harness.Option) {
		s := harness.Start(t, level, harness.Env("SECRET=hunter2hunter2"))
		dir := project(s, map[string]string{"task.yaml": taskFile, "lock": "1\n", "src": "", ".gitignore": "mods\n"})
		run := func(script string, flags ...string) protocol.Result {
			return s.Tenon(dir, slices.Concat([]string{"run", "--json", "task.yaml"}, flags, []string{"--", "sh", "-ec", script})...).Result()
		}

		var together sync.WaitGroup
		results := make([]protocol.Result, 3)
		for i := range results {
			together.Go(func() {
				results[i] = run(`test "$(echo $(cat mods/saw mods/secret))" = "lock mods unset"; test ! -e stray
					echo spoilt | tee mods/version > "$GOMODCACHE/version"; echo edit > src`, "--env", "SECRET")
			})
		}
		together.Wait()
		slices.SortFunc(results, func(a, b protocol.Result) int { return strings.Compare(outcomes(a), outcomes(b)) })
		for i, setup := range []string{"ran", "reused", "reused"} {
			want(t, results[i], protocol.ReasonApprovalNeeded, setup, "")
		}
		if r := results[0]; !slices.Equal(r.Changed, []string{"src"}) || r.Setup[0].Seconds == 0 || r.Call.Seconds <= r.Setup[0].Seconds {
			t.Errorf("it changed %q in %v s, with the setup %+v", r.Changed, r.Call.Seconds, r.Setup)
		}

		// The first try names a version that does not exist, and the second hears of it.
		bump := run(`grep -qx 1 mods/version; if grep -qs "no such version" "$TENON_FEEDBACK"; then echo 2; else echo bad; fi > lock`, "--tries", "2")
		want(t, bump, protocol.ReasonApprovalNeeded, "reused failed ran", "")
		revised := s.Tenon(dir, "revise", "--json", string(bump.Task), "-m", "more", "--", "sh", "-ec", "grep -qx 2 mods/version; echo more > src").Result()
		want(t, revised, protocol.ReasonApprovalNeeded, "reused", "")
		s.Tenon(dir, "accept", string(revised.Task)).Want(0)
		if why := s.Tenon(dir, "why", string(bump.Task)).Want(0).Stdout; !strings.Contains(why, "the setup step") {
			t.Errorf("tenon why does not tell of it:\n%s", why)
		}
		if _, err := os.Stat(filepath.Join(dir, "mods")); err == nil {
			t.Error("an output reached the workspace")
		}

		// On the workspace's own inputs, a failure is nobody's change, and is not kept.
		harness.WriteFiles(t, dir, map[string]string{"lock": "bad\n"})
		stopped := run("echo edit > src", "--tries", "2")
		want(t, stopped, protocol.ReasonSetupFailed, "failed", "exited 1")
		if shown := s.Tenon(dir, "show", "--output", string(stopped.Task)).Stdout; !strings.Contains(shown, " no such version\n") {
			t.Errorf("its output is not shown:\n%s", shown)
		}
		if checked := s.Tenon(dir, "check", "task.yaml").Want(8).Stdout; !strings.Contains(checked, "leaves alone") {
			t.Errorf("tenon check says:\n%s", checked)
		}
	})
}

func TestAResultNeverPassesToAnotherSubmitter(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := project(s, map[string]string{"task.yaml": taskFile, "lock": "1\n"})
	s.AddActor("bot")
	harness.WriteFiles(t, dir, map[string]string{"bots.yaml": "holder: bot"})
	s.Tenon(dir, "directive", "open", "bots.yaml").Want(0)
	for _, actor := range []string{"bot", "owner"} {
		r := s.Tenon(dir, "run", "--json", "--as", actor, "task.yaml", "--", "touch", actor).Result()
		if outcomes(r) != "ran" {
			t.Errorf("for %s, the setup is %q: %s", actor, outcomes(r), r.Message)
		}
	}
}

func TestAStepCountsTowardsSeconds(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := project(s, map[string]string{"task.yaml": "setup: [{run: sleep 600, inputs: [lock], outputs: [mods]}]\nbudget: {seconds: 0.2}"})
	r := s.Tenon(dir, "run", "--json", "task.yaml", "--", "touch", "new").Result()
	if want(t, r, protocol.ReasonBudget, "failed", "seconds"); r.Spent.Seconds < 0.2 {
		t.Errorf("it spent %v s", r.Spent.Seconds)
	}
}

func TestChangedDependenciesAreNeverCheckedAgainstTheOldOnes(t *testing.T) {
	t.Parallel()
	manifest := func(version, script string) string {
		text, _ := json.Marshal(map[string]any{"dependencies": map[string]string{"a": version}, "scripts": map[string]string{"test": script}})
		return string(text)
	}
	s := harness.Start(t)
	dir := project(s, map[string]string{
		"package.json": manifest("1", "a"), ".gitignore": "node_modules\n",
		"task.yaml": "setup: [{run: mkdir node_modules && cp package.json node_modules/from, inputs: [package.json], outputs: [node_modules]}]",
	})
	harness.WriteFiles(t, dir, map[string]string{"node_modules/from": "the user"})
	run := func(file, text, check string, flags ...string) harness.Outcome {
		return s.Tenon(dir, slices.Concat([]string{"run", "--json", "--deps", "node_modules", "--accept", "auto", "--check", check}, flags,
			[]string{"--", "sh", "-c", fmt.Sprintf("echo '%s' > %s", text, file)})...)
	}

	want(t, run("package.json", manifest("99", "a"), "true").Want(8).Result(), protocol.ReasonCheckInconclusive, "", "setup")
	live := run("package.json", manifest("98", "a"), "true", "--live").Result()
	want(t, live, protocol.ReasonCheckInconclusive, "", "setup")
	want(t, run("package.json", manifest("98", "b"), "true").Want(0).Result(), "", "", "")
	want(t, run("notes", "1", "grep 'the user' node_modules/from", "task.yaml").Want(0).Result(), "", "own", "")

	bump := run("package.json", manifest("2", "b"), "cmp package.json node_modules/from", "task.yaml").Want(0).Result()
	want(t, bump, "", "own ran", "")
	if shown := s.Tenon(dir, "show", string(bump.Task)).Stdout; !strings.Contains(shown, "your own node_modules is now behind") {
		t.Errorf("the user is not told to install:\n%s", shown)
	}
	// The user has not installed again, so the kept result is the better one.
	want(t, run("notes", "2", "cmp package.json node_modules/from", "task.yaml").Want(0).Result(), "", "reused", "")
	if script := run("package.json", manifest("2", "c"), "true", "task.yaml").Want(0).Result(); script.Behind != nil {
		t.Errorf("a new script leaves %q behind", script.Behind)
	}
}

func TestAStepThatFailsBeforeTheChangeProvesNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := project(s, map[string]string{"lock": "bad\n", "task.yaml": taskFile + "    fails_before: true\nfiles: {lock: good}\n"})
	want(t, s.Tenon(dir, "run", "--json", "task.yaml").Result(), protocol.ReasonCheckInconclusive, "ran failed", "without the change")
}

func TestAnOutputCannotBeALinkOrStandInForTheProjectsFiles(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := project(s, map[string]string{"src/a": ""})
	for step, words := range map[string]string{
		"run: ln -s src mods, outputs: [mods]":           "cannot be an output",
		"run: mkdir src, outputs: [src]":                 "holds files of the project",
		"run: touch conftest.py, outputs: [conftest.py]": "is protected",
	} {
		harness.WriteFiles(t, dir, map[string]string{"task.yaml": "protect: [conftest.py]\nsetup: [{inputs: [lock], " + step + "}]"})
		if r := s.Tenon(dir, "run", "--json", "task.yaml", "--", "touch", "new").Result(); r.Reason != protocol.ReasonSetupFailed || !strings.Contains(r.Message, words) {
			t.Errorf("%s gives %s: %s", step, r.Reason, r.Message)
		}
	}
}

func TestTheSetupInAFoldersOwnFileNeedsAYes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := project(s, map[string]string{"tenon.yaml": taskFile, "lock": "1\n"})
	refused := func(args ...string) {
		t.Helper()
		if out := s.Tenon(dir, args...).Want(2); !strings.Contains(out.Stderr, "tenon trust") {
			t.Fatalf("it does not say what to type:\n%s", out.Stderr)
		}
	}
	refused("check")
	refused("run", "--", "touch", "new")
	harness.WriteFiles(t, dir, map[string]string{"night.yaml": "tasks: [{files: {a: a}}]"})
	refused("batch", "night.yaml")
	s.Tenon(dir, "trust").Want(0)
	harness.WriteFiles(t, dir, map[string]string{"tenon.yaml": "# Ours.\ntries: 2" + strings.ReplaceAll(taskFile, "\n", "\r\n")})
	s.Tenon(dir, "check").Want(0)
	harness.WriteFiles(t, dir, map[string]string{"tenon.yaml": strings.Replace(taskFile, "    inputs:", "    net: [127.0.0.1:9]\n    inputs:", 1)})
	refused("check")

	// What init writes has the yes. The module needs no download, so nothing runs.
	harness.Must(t, os.Remove(filepath.Join(dir, "tenon.yaml")))
	harness.WriteFiles(t, dir, map[string]string{"go.mod": "module shop\n", "go.sum": ""})
	s.Tenon(dir, "init").Want(0)
	want(t, s.Tenon(dir, "run", "--json", "--", "true").Result(), protocol.ReasonNoChange, "own", "")
}

// A server is on loopback, and counts the connections and the requests that it gets.
type server struct {
	url, host string
	asked     atomic.Int64
}

func serve(t *testing.T, handler http.Handler) *server {
	s := &server{}
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.asked.Add(1)
		handler.ServeHTTP(w, r)
	}))
	web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.asked.Add(1)
		}
	}
	web.Start()
	t.Cleanup(web.Close)
	s.url, s.host = web.URL, web.Listener.Addr().String()
	return s
}

func TestAStepsNetIsItsAlone(t *testing.T) {
	atBothLevels(t, func(t *testing.T, level harness.Option) {
		empty := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}) // which git takes for an empty repository
		steps, tasks := serve(t, empty), serve(t, empty)
		s := harness.Start(t, level)
		const ask = "no_proxy= NO_PROXY= git ls-remote "
		dir := project(s, map[string]string{"lock": steps.url, "task.yaml": fmt.Sprintf(
			"setup: [{run: '%s$(cat lock) || exit 1', inputs: [lock], outputs: [mods], net: [%q]}]\nchecks: [{run: 'true'}]", ask, steps.host)})

		r := s.Tenon(dir, "run", "--json", "task.yaml", "--net", tasks.host, "--", "sh", "-c", ask+steps.url+"; echo "+tasks.url+" > lock").Result()
		want(t, r, protocol.ReasonCheckFailed, "ran failed", "It was refused "+tasks.host)
		if !slices.Equal(r.Setup[0].Net.Reached, []string{steps.host}) || !slices.Equal(r.Net.Refused, []string{steps.host}) || tasks.asked.Load() > 0 {
			t.Errorf("the step has %+v and the agent %+v; the task's server was asked %d times", r.Setup[0].Net, r.Net, tasks.asked.Load())
		}
	})
}

func TestSetupIsADefaultOfABatch(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := project(s, map[string]string{"lock": "1\n", "night.yaml": taskFile + "accept: [auto]\ntasks: [{files: {a: a}}, {files: {b: b}}, {files: {lock: \"2\\n\"}}]"})
	s.Tenon(dir, "batch", "night.yaml")
	harness.Eventually(t, "all have ended", func() bool { return len(s.Events("", protocol.KindTaskCompleted, protocol.KindTaskStopped)) == 3 })
	if stopped := s.Events("", protocol.KindTaskStopped); stopped != nil {
		t.Fatalf("a task stopped: %s", stopped[0].Data)
	}
	ran := map[protocol.Hash]int{}
	for _, event := range s.Events("", protocol.KindCheckCompleted) {
		for _, run := range harness.Data[protocol.CheckCompleted](t, event).Setup {
			if run.Outcome == protocol.SetupRan {
				ran[run.Inputs]++
			}
		}
	}
	if counts := slices.Collect(maps.Values(ran)); len(counts) == 0 || slices.Max(counts) > 1 {
		t.Errorf("by their inputs, the steps ran %v times", ran)
	}
}
