package state

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// foldParting takes a task out of its group, and with that out of all that rested on the group's state.
func foldParting(t *Task, seq protocol.Seq, d *protocol.GroupLeft) {
	if a := t.OpenAction(); a != nil {
		a.Refused, a.ClosedAt = protocol.Problemf(protocol.ReasonStateMismatch, "%s", d.Message), seq
	}
	if d.Parting == protocol.PartingFailed {
		t.Change.Suspect = record.Suspect{Group: d.Group, Of: len(t.Group.Tasks)}
	}
	// Only a workspace that keeps moving should lead to a wait.
	if d.Parting != protocol.PartingMoved && !t.Stacking() {
		t.Change.Rounds = max(t.Change.Rounds-1, 0)
	}
	// Until the changes are stacked, the runs that have ended are still those of its own change.
	if !t.Stacking() || t.Busy() {
		dropRuns(t)
	}
	t.Group = nil
	loosen(t)
}

func loosen(t *Task) {
	t.Change.Loose, t.Change.Under = true, nil
	t.Acceptance, t.Deferred = nil, nil
}

// Members returns the tasks of a group, in order. None has ended, so all are in memory.
func (s *State) Members(g *protocol.Group) []*Task {
	members := make([]*Task, len(g.Tasks))
	for i, id := range g.Tasks {
		members[i] = s.tasks[id]
	}
	return members
}
