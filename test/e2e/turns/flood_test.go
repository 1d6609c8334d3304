package turns

import (
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

// The scheduler is frozen while the work gathers, so that what it then does first does not depend on timing.
func TestASupersessionOfManyTasksStallsNoOther(t *testing.T) {
	t.Parallel()
	const tasks, supersessions = 200, 2
	s := newStack(t, harness.Split(t))
	s.directive("night", "")
	spec := protocol.TaskSpec{Directive: "night", Workspace: "busy", Proposer: protocol.Proposer{Files: map[string]string{"new": "x"}}}
	var submitting sync.WaitGroup
	for range tasks {
		submitting.Go(func() {
			if result, err := s.owner.Run(t.Context(), spec); err != nil || result.Reason != protocol.ReasonApprovalNeeded {
				t.Errorf("a task is %s (%v): %s", result.Status, err, result.Message)
			}
		})
	}
	submitting.Wait()
	before := len(s.Events(""))

	s.Signal(work.Scheduler, syscall.SIGSTOP)
	for n := 1; n <= supersessions; n++ {
		s.Tenon("", "directive", "supersede", "night", s.directiveFile("night", ""), "--reason", "again").Want(0)
		harness.Eventually(t, "each grant is resolved", func() bool { return len(s.Events("", protocol.KindGrantResolved)) == n*tasks })
	}
	spec.Workspace = "other"
	other := s.submit(spec)
	s.Signal(work.Scheduler, syscall.SIGCONT)
	s.want(other, protocol.ReasonApprovalNeeded)
	harness.Eventually(t, "no task is running", func() bool {
		running, err := s.owner.List(t.Context(), protocol.TaskListRequest{Status: []protocol.Status{protocol.StatusRunning}})
		harness.Must(t, err)
		return len(running.Tasks) == 0
	})

	since := s.Events("")[before:]
	decisions := slices.DeleteFunc(slices.Clone(since), func(e protocol.Event) bool { return e.Kind != protocol.KindDecisionRecorded })
	if ahead := slices.IndexFunc(decisions, func(e protocol.Event) bool { return e.Task == other }); ahead > tasks*2/3 {
		t.Errorf("the other workspace's task waited for %d decisions", ahead)
	}
	if refused := s.Events("", protocol.KindProposalRefused); len(refused) > 0 {
		t.Errorf("%d proposals were refused, the first with %s", len(refused), refused[0].Data)
	}
	// Each supersession resolves a task's grant and scope. Then it is tried for acceptance, deferred, and waits.
	if most := tasks*(2*supersessions+3) + 20; len(since) > most {
		t.Errorf("that took %d events, and %d would do", len(since), most)
	}
}
