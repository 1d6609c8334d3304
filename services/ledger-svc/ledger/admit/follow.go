package admit

import (
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// admitOrigin holds a follow-up against the task before it. Only the single writer can let just one of two through.
func (a *Admission) admitOrigin(d *protocol.TaskCreated) *protocol.Problem {
	t, o := a.origin, d.Origin
	switch {
	case t == nil && o == nil:
		return nil
	case t == nil || o == nil || o.Task != t.ID:
		return notAdmitted("the task does not follow the one that its request names")
	case o.Version != t.Version:
		return ErrOutdated
	}
	if p := t.CannotFollow(t.Waiting() != nil); p != nil {
		return p
	}
	return require(o.Change == t.Latest().Hash && d.Workspace == t.Workspace, "the follow-up does not start from that task's change")
}

// admitRetry holds a retry's change against its origin's, as far as hashes can tell. The auditor reads them both.
func (a *Admission) admitRetry(d *protocol.ChangeObserved) *protocol.Problem {
	if d.Derivation != "" {
		return a.admitMerge(protocol.Merge{Merged: d.Change, Derivation: d.Derivation})
	}
	t := a.Task
	return require(d.Change == t.Origin.Change || len(t.Spec.Only) > 0, "a retry gives its origin's change, or a merge of that")
}

// Replacement returns the event that must be stored together with an admitted follow-up, or nil for any other answer.
func (a *Admission) Replacement() *state.Event {
	created := a.Events[0]
	if d, ok := created.Data.(*protocol.TaskCreated); !ok || d.Origin == nil {
		return nil
	}
	return &state.Event{
		Kind: protocol.KindTaskReplaced, Actor: string(work.Ledger), Task: a.origin.ID, Cause: created.Seq,
		Data: &protocol.TaskReplaced{By: a.TaskID},
	}
}
