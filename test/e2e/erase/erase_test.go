// Package erase tests tenon erase with the built binary.
package erase

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/audit"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const secret = "hunter2-4f9c1e7ab35d08c6"

type shop struct {
	*harness.Stack
	t   *testing.T
	dir string
}

func open(t *testing.T, options ...harness.Option) shop {
	t.Parallel()
	s := harness.Start(t, options...)
	return shop{s, t, s.Workspace("shop", map[string]string{"notes": "draft\n"})}
}

func (s shop) run(exit int, args ...string) string {
	s.t.Helper()
	return string(s.Tenon(s.dir, append([]string{"run", "--json"}, args...)...).Want(exit).Result().Task)
}

func (s shop) export() string {
	dir := filepath.Join(harness.TempDir(s.t), "export")
	s.Tenon("", "export", dir).Want(0)
	return dir
}

func (s shop) erase(task string) (done protocol.Erasure) {
	s.t.Helper()
	s.Tenon("", "erase", task, "--reason", "it held a key", "--yes", "--json").Want(0).JSON(&done)
	return done
}

func (s shop) wantHeld() {
	s.t.Helper()
	if len(harness.FilesWith(s.t, secret, s.Home)) == 0 {
		s.t.Fatal("the home does not hold the secret, so its erasure would show nothing")
	}
}

func (s shop) wantGone() (export string) {
	s.t.Helper()
	export = s.export()
	if found := harness.FilesWith(s.t, secret, s.Home, export); found != nil {
		s.t.Fatalf("the secret is still in %q", found)
	}
	return export
}

func wantSaid(t *testing.T, out string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(out, word) {
			t.Errorf("this lacks %q:\n%s", word, out)
		}
	}
}

func TestAnErasedSecretIsInNoFile(t *testing.T) {
	s := open(t)
	s.Repo(s.dir)
	s.Down() // the next command starts a stack in the background, which has a log in the home
	landed := s.run(0, "--accept", "auto", "--check", "test -s first", "--", "sh", "-c", "echo one > first")
	waiting := s.run(3, "--check", "test -s second", "--", "sh", "-c", "echo two > second")
	leak := s.run(3, "--objective", "Use "+secret, "--check", "cat key large; echo "+secret+" > $HOME/.cache-key; true", "--", "sh", "-c",
		fmt.Sprintf("echo %s | tee key %[1]s.txt; yes %[1]s | head -c 3000000 > large", secret))
	harness.WriteFiles(t, s.Home, map[string]string{"run/stack.log.1": "an earlier release logged " + secret})

	wantSaid(t, s.Tenon("", "erase", leak, "--reason", "early", "--yes").Want(7).Stderr, "has not ended", "tenon cancel")
	s.Tenon("", "reject", leak, "--reason", "It holds "+secret)
	before := s.export()
	wantSaid(t, s.Tenon("", "erase", leak, "--dry-run").Want(0).Stdout, "removes", "out of reach", "earlier exports")
	wantSaid(t, s.Tenon("", "erase", leak, "--reason", "unasked").Want(2).Stderr, "nothing was erased", "--yes")
	s.Tenon("", "erase", leak, "--yes").Want(2)
	s.Tenon("", "actor", "add", "bot").Want(0)
	s.Tenon("", "erase", leak, "--reason", "mine", "--yes", "--as", "bot").Want(4)
	s.wantHeld()

	done := s.erase(leak[:7])
	after := s.wantGone()
	var report audit.Report
	s.Tenon("", "audit", after, "--json", "--checkpoint", filepath.Join(before, "checkpoint")).Want(0).JSON(&report)
	want := audit.Erased{Task: leak, Seq: uint64(done.Seq), By: "owner", Reason: "it held a key", Stubs: done.Events}
	if !report.Anchored || report.Extends == 0 || !slices.Equal(report.Erased, []audit.Erased{want}) {
		t.Errorf("the audit says %+v", report)
	}
	wantSaid(t, s.Tenon("", "audit", after).Want(0).Stdout, "erased", leak, "it held a key")
	wantSaid(t, s.Tenon("", "why", leak).Want(0).Stdout, "owner had its contents and texts erased")
	wantSaid(t, s.Tenon("", "show", leak).Want(0).Stdout, "erased")
	wantSaid(t, s.Tenon("", "erase", leak, "--reason", "again").Want(0).Stdout, "nothing more is left")
	for _, command := range []string{"diff", "retry"} {
		if out := s.Tenon(s.dir, command, leak); out.Exit == 0 || !strings.Contains(out.Stderr, "erased") {
			t.Errorf("tenon %s exited %d: %s", command, out.Exit, out.Stderr)
		}
	}

	restored := "--home=" + filepath.Join(harness.TempDir(t), "home")
	t.Cleanup(func() { s.Tenon("", "down", restored) })
	s.Tenon("", "restore", after, restored).Want(0)
	wantSaid(t, s.Tenon("", "diff", waiting, restored).Want(0).Stdout, "+two")
	s.Tenon("", "down", restored).Want(0)

	s.Tenon("", "accept", waiting).Want(0)
	s.Tenon("", "undo", landed).Want(0)
	if files := harness.ReadFiles(t, s.dir); files["second"] != "two\n" || files["first"] != "" {
		t.Errorf("the workspace has %q", files)
	}
}

func TestAPatchThatHoldsAVariableCanBeErased(t *testing.T) {
	s := open(t, harness.Env("TOKEN="+secret))
	patches := harness.TempDir(t)
	harness.WriteFiles(t, patches, map[string]string{"leak": "--- /dev/null\n+++ b/key\n@@ -0,0 +1 @@\n+" + secret + "\n"})
	result := s.Tenon(s.dir, "run", "--json", "--env", "TOKEN", "--patch", filepath.Join(patches, "leak")).Want(4).Result()
	if strings.Contains(result.Message, "not recorded") || !strings.HasPrefix(result.Next, "tenon erase "+string(result.Task)) {
		t.Errorf("the task says %q, and then %q", result.Message, result.Next)
	}
	s.wantHeld()
	s.erase(string(result.Task))
	s.wantGone()
}

func TestARefusedSubmissionCanBeErased(t *testing.T) {
	s := open(t)
	s.AddActor("stranger")
	body := fmt.Sprintf(`{"key":"k","objective":%q,"files":{"large":%q}}`, secret, strings.Repeat(secret+"\n", 1000))
	_, err := s.Conn("stranger").Request(protocol.PublishPrefix+"task.submit", []byte(body), harness.Patience)
	harness.Must(t, err)
	harness.Eventually(t, "it is refused", func() bool { return len(s.Events("", protocol.KindTaskRefused)) > 0 })
	id := string(s.Events("", protocol.KindTaskRefused)[0].Task)
	wantSaid(t, s.Tenon("", "log").Want(0).Stdout, id)
	s.wantHeld()
	s.erase(id)
	s.wantGone()
	s.Tenon("", "erase", "t-00000000", "--dry-run").Want(2)
}

func TestAModelsTaskKeepsItsSpendAndItsKey(t *testing.T) {
	s := open(t)
	endpoint := httptest.NewServer(scripted.New(scripted.Step{Text: secret + "\nFILE: key\n```\n" + secret + "\n```\n", Input: 300, Output: 20}))
	defer endpoint.Close()
	owner := s.Client(protocol.Operator)
	harness.Must(t, owner.Do(t.Context(), protocol.VerbModelAdd, protocol.Model{Name: "small", API: protocol.APIOpenAI, URL: endpoint.URL}, nil))
	spec := protocol.TaskSpec{Key: "once", Objective: "Store " + secret, Proposer: protocol.Proposer{Model: "small"}}
	spec.Accept, spec.Checks = []string{protocol.Auto}, []protocol.Check{{File: "key", Contains: secret}}
	var first, again protocol.Result
	harness.Must(t, owner.Do(t.Context(), protocol.VerbTaskRun, spec, &first))

	if done := s.erase(string(first.Task)); !done.Landed {
		t.Errorf("the erasure does not say that the change stays in the workspace: %+v", done)
	}
	s.wantGone()
	if out := s.Tenon("", "undo", string(first.Task)); out.Exit == 0 || !strings.Contains(out.Stderr, "erased") {
		t.Errorf("the undo exited %d: %s", out.Exit, out.Stderr)
	}

	// A repeat runs nothing, but its request brings the objective back.
	harness.Must(t, owner.Do(t.Context(), protocol.VerbTaskRun, spec, &again))
	if !again.Replayed || again.Task != first.Task || again.Spent.Tokens != 320 || again.Objective != protocol.ErasedText {
		t.Errorf("the repeat got %+v", again)
	}
	s.wantHeld()
	s.erase(string(first.Task))
	s.wantGone()
}

func TestOthersThatHoldTheSameBytesAreNamedAndKeepThem(t *testing.T) {
	s := open(t)
	batch := fmt.Sprintf(`{"id":"night","objective":"Use %s","tasks":[{"agent":["sh","-c","echo %[1]s > key"]}]}`, secret)
	var started protocol.BatchResult
	harness.Must(t, s.Client(protocol.Operator).Do(t.Context(), protocol.VerbBatchSubmit, json.RawMessage(batch), &started))
	first, err := s.Client(protocol.Operator).Wait(t.Context(), started.Tasks[0].Task)
	harness.Must(t, err)
	dependent := s.run(3, "--after", string(first.Task), "--", "touch", "more")
	retry := string(s.Tenon(s.dir, "retry", string(first.Task), "--json").Want(3).Result().Task)

	wantSaid(t, s.Tenon("", "erase", string(first.Task), "--dry-run").Want(0).Stdout,
		"follow-up: "+retry, "layer: "+dependent, "objective: the directive night, "+retry, "a directive cannot be erased")
	if done := s.erase(string(first.Task)); done.Kept == 0 {
		t.Errorf("no blob was kept: %+v", done)
	}
	s.Tenon("", "audit", s.export()).Want(0)
	s.Tenon("", "accept", retry).Want(0)
	s.Tenon("", "accept", dependent).Want(0)
	if files := harness.ReadFiles(t, s.dir); files["key"] != secret+"\n" || len(files) != 3 {
		t.Errorf("the workspace has %q", files)
	}
}

func TestAThreadIsErasedOneTaskAtATime(t *testing.T) {
	s := open(t)
	first := s.run(5, "--check", "cat key; test -e fixed", "--", "sh", "-c", "test -e key && touch fixed; echo "+secret+" > key")
	revised := string(s.Tenon(s.dir, "revise", first, "--json", "-m", "Keep "+secret).Want(3).Result().Task)
	s.Tenon("", "cancel", revised)
	s.erase(first)
	s.wantHeld()
	s.erase(revised)
	s.wantGone()
}

func TestATaskOnABranchIsErasedAndItsCommitStays(t *testing.T) {
	s := open(t)
	s.Repo(s.dir)
	onBranch := func(script string) string {
		return s.run(0, "--branch", "night", "--allow", "version_control", "--accept", "auto", "--check", "cat *", "--", "sh", "-c", script)
	}
	leak := onBranch("echo " + secret + " > key")
	s.erase(leak)
	s.wantGone()
	s.Tenon("", "undo", onBranch("echo more > more")).Want(0)
	if got := s.Git(s.dir, "show", "night:key"); got != secret+"\n" {
		t.Errorf("the branch has %q", got)
	}
}

func TestOnceAnErasureIsAnsweredNoReadHasTheTexts(t *testing.T) {
	s := open(t)
	owner := s.Client(protocol.Operator)
	for range 5 {
		task := protocol.TaskID(s.run(5, "--check", "false", "--", "sh", "-c", "echo "+secret+" > key"))
		_, err := owner.Erase(t.Context(), task, "it held a key")
		harness.Must(t, err)
		for event, err := range owner.Events(t.Context(), task, 0) {
			if harness.Must(t, err); strings.Contains(string(event.Line), secret) {
				t.Fatalf("the ledger still serves %s", event.Line)
			}
		}
	}
}
