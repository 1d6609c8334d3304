package faults

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

// leak runs a task that holds a new secret in its command line, its output, a small file and a large one.
func leak(t *testing.T, s *harness.Stack, n int) (task protocol.TaskID, secret string) {
	t.Helper()
	name := fmt.Sprint("leak", n)
	s.Workspace(name, map[string]string{"notes": ""})
	secret = fmt.Sprintf("hunter2-4f9c1e7ab35d08c6-%d-end", n)
	spec := protocol.TaskSpec{Key: name, Workspace: name, Objective: secret}
	spec.Agent = []string{"sh", "-c", fmt.Sprintf("echo %s | tee key; yes %[1]s | head -c 100000 > large", secret)}
	spec.Checks = []protocol.Check{{Run: "cat key; false"}}
	var result protocol.Result
	harness.Must(t, s.Client(protocol.Operator).Do(t.Context(), protocol.VerbTaskRun, spec, &result))
	if result.Status != protocol.StatusFailed {
		t.Fatalf("the task is %s: %s", result.Status, result.Message)
	}
	return result.Task, secret
}

func awaitErased(t *testing.T, s *harness.Stack, task protocol.TaskID) {
	t.Helper()
	owner := s.Client(protocol.Operator)
	harness.Eventually(t, "the erasure is finished", func() bool {
		erasure, err := owner.Erasure(t.Context(), task)
		harness.Must(t, err)
		return erasure.Events == 0 && len(erasure.Owed) == 0
	})
}

var erasePoints = []string{"erase.deleted", "erase.drafted", "erase.ended", "erase.filling", "erase.installed", "erase.done"}

func TestAnErasureSurvivesACrashAtEachStep(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	owner, other := b.Client(protocol.Operator), b.site(agent)
	// The second deletion is that of the ledger's own stream. Each round's first append records the erasure.
	for n, point := range append([]string{"journal.append.after", "erase.deleted:2", "erase.filling:2", "blobs.deleted"}, erasePoints...) {
		task, secret := leak(t, b.Stack, n)
		waiting := other.next(agent)
		waiting.spec.Accept, waiting.spec.Objective = nil, strings.Repeat("Enough text for several commits. ", 1000)
		var held protocol.Result
		harness.Must(t, owner.Do(t.Context(), protocol.VerbTaskRun, waiting.spec, &held))

		b.Stop(work.Ledger)
		b.Start(work.Ledger, crashAt+"="+point)
		replied := make(chan error, 1)
		go func() {
			_, err := b.Client(protocol.Operator).Erase(t.Context(), task, "a key")
			replied <- err
		}()
		b.awaitDeath(work.Ledger)
		b.Start(work.Ledger)
		harness.Must(t, <-replied)
		awaitErased(t, b.Stack, task)
		if found := harness.FilesWith(t, secret, b.Home); found != nil {
			t.Fatalf("after a crash at %s, the secret is still in %q", point, found)
		}
		if result, err := owner.Approve(t.Context(), held.Task, held.Change); err != nil || !result.Landed {
			t.Fatalf("after a crash at %s, another task is %s: %v", point, result.Status, err)
		}
	}
}

func TestAWorkerThatIsAwayStillOwesItsPart(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	task, secret := leak(t, b.Stack, 0)
	owner := b.Client(protocol.Operator)
	b.Stop(work.Effect)
	_, err := owner.Erase(t.Context(), task, "a key")
	harness.Must(t, err)
	harness.Eventually(t, "only the worker owes its part", func() bool {
		erasure, err := owner.Erasure(t.Context(), task)
		return err == nil && len(erasure.Owed) == 1 && strings.Contains(erasure.Owed[0], "effect-svc")
	})
	export := filepath.Join(harness.TempDir(t), "export")
	b.Tenon("", "export", export).Want(0)
	if said := b.Tenon("", "audit", export).Want(0).Stdout; !strings.Contains(said, "was being erased") {
		t.Errorf("the audit says:\n%s", said)
	}

	b.restart(work.Ledger)
	b.Start(work.Effect)
	awaitErased(t, b.Stack, task)
	if found := harness.FilesWith(t, secret, b.Home); found != nil {
		t.Errorf("the secret is still in %q", found)
	}
}

func TestOtherTasksGoOnThroughAnErasure(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	task, secret := leak(t, s, 0)
	l := startLoad(t, s)
	l.progress(4)
	s.Tenon("", "erase", string(task), "--reason", "a key", "--yes").Want(0)
	l.progress(8)
	l.stop.Store(true)
	l.running.Wait()
	if found := harness.FilesWith(t, secret, s.Home); found != nil {
		t.Errorf("the secret is still in %q", found)
	}
	for outcome := range l.outcomes {
		if !strings.HasSuffix(outcome, "/completed") {
			t.Errorf("the tasks ended as %v", l.outcomes)
		}
	}
}

func TestALedgerThatCannotBeCopiedGoesOnAndOwesTheErasure(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Tags("crashpoints"), harness.Env(failAt+"=erase.draft:1"))
	task, secret := leak(t, s, 0)
	erase := []string{"erase", string(task), "--reason", "a key", "--yes"}
	if said := s.Tenon("", erase...).Want(8).Stdout; !strings.Contains(said, "made to fail") {
		t.Errorf("the command says:\n%s", said)
	}
	newSite(s, "other", 1).complete(t, supplied)
	scratch := harness.TempDir(t)
	export, home := filepath.Join(scratch, "export"), filepath.Join(scratch, "home")
	s.Tenon("", "export", export).Want(0)
	s.Tenon("", erase...).Want(0)

	// The export has the erasure and the whole events, so the home that it is restored to carries that out.
	t.Cleanup(func() { s.Tenon("", "down", "--home", home) })
	s.Tenon("", "restore", export, "--home", home).Want(0)
	s.Tenon("", append(erase, "--home", home)...).Want(0)
	if found := harness.FilesWith(t, secret, s.Home, home); found != nil || harness.FilesWith(t, secret, export) == nil {
		t.Errorf("the secret is in %q, and should be in the export alone", found)
	}
}

func TestAnErasureThatIsOwedIsNotShownAsDone(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Tags("crashpoints"), harness.Env(failAt+"=erase.draft:1"))
	task, _ := leak(t, s, 0)
	// The first erasure is made to fail, and the second is carried out.
	for _, exit := range []int{8, 0} {
		s.Tenon("", "erase", string(task), "--reason", "a key", "--yes").Want(exit)
		result, err := s.Client(protocol.Operator).Get(t.Context(), task)
		harness.Must(t, err)
		done := exit == 0
		if (result.Erased != 0) != done || (result.Objective == protocol.ErasedText) != done {
			t.Errorf("after exit %d, erased is %d, and the objective is %q", exit, result.Erased, result.Objective)
		}
		for _, command := range []string{"show", "why"} {
			said := s.Tenon("", command, string(task)).Stdout
			if strings.Contains(said, "still stored") == done || !done && strings.Contains(said, "are gone") {
				t.Errorf("after exit %d, tenon %s says:\n%s", exit, command, said)
			}
		}
	}
}
