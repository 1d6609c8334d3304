package queue

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestADiamondStartsOnItsDependenciesAndLandsForOneRun(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	top := n.offer(edit(1))
	left, right := n.offer("test -e f1 && "+edit(2), top), n.offer("test -e f1 && "+edit(3), top)
	spec := n.spec("test $(grep -c edited shared) = 3 || exit; "+edit(4), left, right)
	spec.Checks = []protocol.Check{{Run: "test -e f1 -a -e f2 -a -e f3 -a -e f4"}}
	bottom := n.run(spec, protocol.ReasonApprovalNeeded)
	if !slices.Equal(bottom.Changed, []string{"f4", "shared"}) || len(bottom.Under) != 3 {
		t.Errorf("the last task changes %q, on %d layers", bottom.Changed, len(bottom.Under))
	}

	results, _ := n.accept([]protocol.Result{bottom, left, right}, 3)
	if results[0].Reason != protocol.ReasonDependency {
		t.Errorf("the last task is %s: %s", results[0].Status, results[0].Message)
	}
	n.wantEdits()
	harness.WriteFiles(t, n.dir, map[string]string{"moved": ""})
	before := n.runs()
	n.Tenon("", "accept", string(top.Task)).Want(0)
	if result := n.settled(bottom); len(result.Group) != 4 || n.runs()-before != 2 {
		t.Errorf("it landed with %v, and two distinct checks ran %d times", result.Group, n.runs()-before)
	}
	n.wantEdits(1, 2, 3, 4)
}

func TestADependentsChangeIsWhatItAdds(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	first := n.offer(edit(1) + "; echo one > note")
	spec := n.spec("sed -i 's/^edited //' shared; rm f1; echo two >> note", first)
	spec.Checks = []protocol.Check{{Run: "grep -q one note || exit 99; grep -q two note", FailsBefore: true, Exit: &protocol.ExitMap{Pass: []int{0}, Fail: []int{1}}}}
	second := n.run(spec, protocol.ReasonApprovalNeeded)

	patched := protocol.TaskSpec{Workspace: n.workspace, After: []string{string(second.Task)}}
	patched.Patch = "--- a/note\n+++ b/note\n@@ -1,2 +1,3 @@\n one\n two\n+three\n"
	third := n.run(patched, protocol.ReasonApprovalNeeded)
	retried := n.run(protocol.TaskSpec{FollowUp: protocol.FollowUp{From: third.Task}}, protocol.ReasonApprovalNeeded)

	if _, runs := n.accept([]protocol.Result{retried, second, first}, 0); runs != 0 {
		t.Errorf("a chain on a workspace at rest took %d more runs", runs)
	}
	if want := map[string]string{"shared": shared(), "note": "one\ntwo\nthree\n"}; !maps.Equal(harness.ReadFiles(t, n.dir), want) {
		t.Errorf("the workspace holds %q", harness.ReadFiles(t, n.dir))
	}
}

func TestDependenciesThatConflictStopTheTaskBeforeItsAgentRuns(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	one, other := n.offer(edit(1)), n.offer("sed -i '4s/$/!/' shared")
	stopped := n.run(n.spec(edit(2), one, other), protocol.ReasonWorkspaceMoved)
	if !strings.Contains(stopped.Message, string(other.Task)) || len(n.Events(stopped.Task, protocol.KindCallStarted)) > 0 {
		t.Errorf("it stopped with: %s", stopped.Message)
	}
}
