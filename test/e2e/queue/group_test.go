package queue

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestApprovedTasksLandForOneRunAndAreUndoneSingly(t *testing.T) {
	t.Parallel()
	// On a group the check takes a moment, in which any approvals that were slow to arrive gather.
	n := newNight(t, harness.Start(t), protocol.Grant{Checks: []protocol.Check{{Run: "test $(grep -c edited shared) = 1 || sleep 1"}}})
	tasks := n.offerEdits(20)
	if _, runs := n.accept(tasks, 0); runs < 1 || runs > 2 {
		t.Errorf("the check ran %d times", runs)
	}
	n.wantEdits(upTo(20)...)
	n.Tenon("", "undo", string(tasks[11].Task)).Want(0)
	n.wantEdits(upTo(20, 12)...)
}

func TestOnlyTheTaskThatFailsOnTopOfTheOthersIsStopped(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	tasks := n.offerEdits(18)
	tasks = slices.Insert(tasks, 1, n.offer("echo > left"), n.offer("echo > right"))
	results, runs := n.accept(tasks, 5)
	for i, result := range results {
		if failed := result.Reason == protocol.ReasonCheckFailed; failed != (i == 2) || !failed && !result.Landed {
			t.Errorf("task %d is %s: %s", i, result.Status, result.Message)
		}
	}
	if runs > 12 {
		t.Errorf("the check ran %d times", runs)
	}
	n.wantEdits(upTo(18)...)
}

func TestChangesThatCancelOutOrCollideLandOneAfterAnother(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	adds := n.offer("echo > extra")
	tasks := []protocol.Result{adds, n.offer("rm extra", adds), n.offer(edit(1)), n.offer("sed -i '4s/$/!/' shared"), n.offer(edit(2))}
	harness.WriteFiles(t, n.dir, map[string]string{"moved": ""})
	results, _ := n.accept(tasks, 6)
	for i, result := range results {
		if stale := result.Reason == protocol.ReasonWorkspaceMoved; stale != (i == 3) || !stale && !result.Landed {
			t.Errorf("task %d is %s: %s", i, result.Status, result.Message)
		}
	}
	n.wantEdits(1, 2)
}

func TestTasksUnderAutoShareTheirRuns(t *testing.T) {
	t.Parallel()
	const count = 40
	n := newNight(t, harness.Start(t), protocol.Grant{Accept: []string{protocol.Auto}})
	var tasks []protocol.Result
	for i := range count {
		task, err := n.bot.Submit(t.Context(), n.spec(edit(i+1)))
		harness.Must(t, err)
		tasks = append(tasks, task)
	}
	for _, task := range tasks {
		n.settled(task)
	}
	n.wantEdits(upTo(count)...)
	if len(n.Events("", protocol.KindActionStarted)) != count || n.runs() >= 2*count-1 {
		t.Errorf("%d tasks took %d runs", count, n.runs())
	}
}

func TestAGroupLandsWholeOrNotAtAllThroughAKill(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Split(t, harness.Tags("crashpoints")), protocol.Grant{})
	for _, c := range []struct {
		service work.Service
		point   string
	}{
		{work.Effect, "change.stored"}, {work.Verifier, "check.ran"},
		{work.Effect, "action.started"}, {work.Effect, "apply.renamed"}, {work.Effect, "action.acted"},
	} {
		t.Log(c.point)
		n.nextWorkspace()
		tasks := n.offerEdits(3)
		n.approveUnseen(tasks)
		n.Stop(c.service)
		n.Start(c.service, "TENON_CRASH_AT="+c.point)
		n.Start(work.Scheduler)
		harness.Eventually(t, "the worker crashes", func() bool { return !n.Running(c.service) })
		n.Kill(c.service)
		n.Kill(work.Scheduler)
		n.Kill(work.Ledger)
		n.Start(work.Ledger)
		n.Start(c.service)

		// With no scheduler, nothing new begins once the action has its outcome.
		if started := n.Events(tasks[0].Task, protocol.KindActionStarted); len(started) > 0 {
			harness.Eventually(t, "the action is settled", func() bool { return len(n.Events(tasks[2].Task, protocol.KindActionCompleted)) > 0 })
		}
		if result, err := n.owner.Get(t.Context(), tasks[2].Task); err == nil && result.Landed {
			n.wantEdits(1, 2, 3)
		} else {
			n.wantEdits()
		}
		n.Start(work.Scheduler)
		for _, task := range tasks {
			if result := n.settled(task); result.Status != protocol.StatusCompleted || len(n.Events(task.Task, protocol.KindTaskCompleted)) != 1 {
				t.Errorf("the task is %s: %s", result.Status, result.Message)
			}
		}
		n.wantEdits(1, 2, 3)
	}
}

func TestAMemberThatIsCalledOffDuringTheCheckDoesNotLand(t *testing.T) {
	t.Parallel()
	signals := harness.TempDir(t)
	hold := filepath.Join(signals, "hold")
	slow := protocol.Check{Run: "while test -e " + hold + "; do sleep 0.05; done"}
	n := newNight(t, harness.Split(t), protocol.Grant{Read: []string{signals}, Checks: []protocol.Check{slow}})
	_, err := n.bot.Delegate(t.Context(), protocol.DirectiveSpec{ID: "inner"})
	harness.Must(t, err)
	var tasks []protocol.Result
	for i, directive := range []string{"bots", "bots", "bots", "inner", "bots"} {
		spec := n.spec(edit(i + 1))
		spec.Directive = directive
		tasks = append(tasks, n.run(spec, protocol.ReasonApprovalNeeded))
	}
	n.approveUnseen(tasks)
	harness.WriteFiles(t, signals, map[string]string{"hold": ""})
	n.Start(work.Scheduler)

	for i, args := range [][]string{
		{"reject", string(tasks[0].Task), "--reason", "no"}, {"cancel", string(tasks[2].Task)}, {"directive", "revoke", "inner", "--reason", "no"},
	} {
		harness.Eventually(t, "the group is being checked", func() bool { return len(n.Events(tasks[4].Task, protocol.KindCheckRequested)) == i+2 })
		n.Tenon("", args...)
	}
	harness.Eventually(t, "the rest are checked", func() bool { return len(n.Events(tasks[4].Task, protocol.KindCheckRequested)) == 5 })
	harness.Must(t, os.Remove(hold))
	for i, reason := range []protocol.Reason{protocol.ReasonRejected, "", protocol.ReasonCancelled, protocol.ReasonRevoked, ""} {
		if result := n.settled(tasks[i]); result.Reason != reason {
			t.Errorf("task %d is %s: %s", i+1, result.Reason, result.Message)
		}
	}
	n.wantEdits(2, 5)
}
