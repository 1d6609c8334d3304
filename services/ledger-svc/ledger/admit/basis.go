package admit

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// fromThisRun refuses an answer to work that an earlier run handed out before its facts were stored, since that run
// may have lost them.
func (a *Admission) fromThisRun() *protocol.Problem {
	if boot := a.answer.Basis.Boot; boot == "" || boot == a.ledger.Boot {
		return nil
	}
	// An action whose start is stored is known to have been stored itself.
	if a.service == work.Effect && a.Before != nil {
		if action := a.Before.OpenAction(); action != nil && action.Started != nil {
			return nil
		}
	}
	return ErrNotOwed
}

// current holds the answer's basis against the record.
func (a *Admission) current() *protocol.Problem {
	switch {
	case a.service.IsWorker():
		return nil // an observation is bound by what it cites instead
	case a.Request != nil:
		return a.currentForRequest()
	case a.Before != nil:
		return a.currentForTask()
	default:
		return nil
	}
}

func (a *Admission) currentForTask() *protocol.Problem {
	basis, t := a.answer.Basis, a.Before
	switch {
	case basis.Task != t.Version:
		return protocol.Problemf(protocol.ReasonStaleDecision, "the decision rests on version %d of the task, and the record is at %d", basis.Task, t.Version)
	case a.service == work.Authority && a.state.AuthorityMoved(basis.Epoch, t, nil):
		return ErrOutdated
	case a.service != work.Authority && a.state.GrantIsStale(t):
		return ErrOutdated
	default:
		return nil
	}
}

func (a *Admission) currentForRequest() *protocol.Problem {
	basis, t, first := a.answer.Basis, a.Before, a.answer.Events[0]
	switch d := first.Data.(type) {
	case *protocol.Refused:
		return nil // it was right at a moment between the request and its reply
	case *protocol.ActionReplayed:
		if t != nil && t.Action(d.Original) != nil && t.Action(d.Original).Refused != nil {
			return ErrOutdated // the refusal has freed the key
		}
	}
	if a.state.AuthorityMoved(basis.Epoch, t, a.Request) {
		return ErrOutdated
	}
	// A replay and a cancellation hold whatever the task has done meanwhile.
	if t == nil || first.Kind == protocol.KindActionReplayed || a.Request.Verb == protocol.VerbTaskCancel {
		return nil
	}
	if basis.Task != t.Version || a.state.GrantIsStale(t) {
		return ErrOutdated
	}
	return nil
}
