package admit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
	"github.com/tenon-runtime/tenon/shared/rules/after"
)

// resolveAfter puts ids in place of the names that a submission has in after.
func resolveAfter(s *state.State, r *Request) error {
	var ids []string
	for _, name := range r.After {
		id, err := dependencyNamed(s, r.Actor, name)
		if err != nil {
			return err
		}
		if !slices.Contains(ids, string(id)) {
			ids = append(ids, string(id))
		}
	}
	r.After = ids
	return nil
}

// dependencyNamed returns the task that one of an actor's keys stands for, or else the one with such an id.
// The actor must be able to read it, since a task that builds on it is shown its change.
func dependencyNamed(s *state.State, actor, name string) (protocol.TaskID, error) {
	id, err := keyed(s, state.Key{Actor: actor, Key: name})
	if err != nil || id != "" && s.Pending.Keyed(state.Key{Actor: actor, Key: name}) == id {
		return id, err
	}
	t, err := view.Find(s, actor, cmp.Or(id, protocol.TaskID(name)))
	if _, refused := errors.AsType[*protocol.Problem](err); refused || err == nil && !access.CanRead(s.Actors[actor], &t.Task) {
		return "", protocol.Problemf(protocol.ReasonNotFound,
			"after: %.100q is neither a key of yours nor the id of one task that you may read; submit that task first", name).At("after")
	}
	if err != nil {
		return "", err
	}
	return t.ID, nil
}

// inheritedAfter returns what a follow-up builds on. Whoever asks for one knows which tasks have stopped, so it does
// without those.
func inheritedAfter(s *state.State, origin *state.Task) (ids []string, err error) {
	for _, id := range origin.After {
		dependency, err := s.Dependency(id)
		if err != nil {
			return nil, err
		}
		if dependency.Standing != after.Stopped {
			ids = append(ids, string(id))
		}
	}
	return ids, nil
}

// unheld refuses a step that a dependency does not allow. Those move on by themselves, so the service decides again.
func unheld(hold *protocol.Problem) *protocol.Problem {
	if hold != nil {
		return ErrOutdated
	}
	return nil
}

// admitLayers holds the changes that one was laid over against the state that it starts from. The auditor reads them.
func (a *Admission) admitLayers(layers []protocol.Layer, top protocol.Hash) *protocol.Problem {
	for _, l := range slices.Backward(layers) {
		if len(a.Task.After) == 0 || l.Candidate != top {
			return notAdmitted("the layers are not those of a task that builds on others, or do not lead to its change")
		}
		top = l.Before
	}
	return nil
}
