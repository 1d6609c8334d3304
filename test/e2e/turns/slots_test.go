package turns

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestAnotherWorkspaceGetsTheNextFreeSlot(t *testing.T) {
	t.Parallel()
	s := newStack(t, harness.Start(t, fourSlots))
	var slow []protocol.TaskID
	for n := range 7 {
		slow = append(slow, s.submit(checked("busy", s.gate(n))))
		if n < 4 {
			s.begun(slow[n])
		} else {
			s.queued(slow[n])
		}
	}
	quick := s.submit(checked("other", "true"))
	result := s.queued(quick)
	if result.Status != protocol.StatusRunning || result.Queued.For != protocol.TurnCheck || !slices.Equal(result.Queued.Behind, slow[:3]) {
		t.Errorf("it is %s, and queued as %+v", result.Status, result.Queued)
	}
	if shown := s.Tenon("", "show", string(quick)).Stdout; !strings.Contains(shown, "queued for a check's slot, behind "+string(slow[0])) {
		t.Errorf("tenon show says:\n%s", shown)
	}

	s.open(0)
	s.want(quick, protocol.ReasonApprovalNeeded)
	s.begun(slow[4])

	// A cancellation ends a check, and frees its slot.
	_, err := s.owner.Cancel(t.Context(), slow[1], "enough")
	harness.Must(t, err)
	s.begun(slow[5])
	s.queued(slow[6])
	s.open("all")
	s.want(slow[6], protocol.ReasonApprovalNeeded)
}

func TestJobsHoldsThroughARestartAndASupersession(t *testing.T) {
	t.Parallel()
	s := newStack(t, harness.Split(t))
	s.directive("night", "jobs: 5", "--jobs", "2")
	if shown := s.Tenon("", "directive", "show", "night").Want(0).Stdout; !strings.Contains(shown, "2 at once") {
		t.Errorf("tenon directive show says:\n%s", shown)
	}
	var tasks []protocol.TaskID
	for n := range 4 {
		tasks = append(tasks, s.submit(agent("night", "busy", s.gate(n)+"; echo x > new")))
	}
	s.begun(tasks[0])
	s.begun(tasks[1])
	if q := s.queued(tasks[2]).Queued; q.For != protocol.TurnAgent || !slices.Equal(q.Behind, tasks[:2]) {
		t.Errorf("it is queued as %+v", q)
	}

	s.Kill(work.Ledger)
	s.Start(work.Ledger)
	s.queued(tasks[2])
	s.open(0)
	s.begun(tasks[2])
	s.queued(tasks[3])

	s.Tenon("", "directive", "supersede", "night", s.directiveFile("night", ""), "--jobs", "3", "--reason", "more").Want(0)
	s.begun(tasks[3])
	tasks = append(tasks, s.submit(agent("night", "busy", "echo x > new")))
	s.queued(tasks[4])

	// The agents that a worker's death cuts off give their slots back, and run again.
	s.Kill(work.Effect)
	s.open("all")
	s.Start(work.Effect)
	for _, task := range tasks {
		s.want(task, protocol.ReasonApprovalNeeded)
	}
	running, most := 0, 0
	for _, e := range s.Events("", protocol.KindCallStarted, protocol.KindCallCompleted) {
		if e.Kind == protocol.KindCallStarted {
			running++
		} else {
			running--
		}
		most = max(most, running)
	}
	if most != 3 {
		t.Errorf("%d agents ran at once", most)
	}
}
