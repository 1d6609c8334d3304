package view

import (
	"strings"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Find returns the task that an id names, or that a prefix names among those which the actor may read.
// The error is a *protocol.Problem if there is no such one task, and otherwise the archive's.
func Find(s *state.State, actor string, ref protocol.TaskID) (*state.Task, error) {
	if t, err := s.Task(ref); t != nil || err != nil {
		return t, err
	}
	ids, err := s.Prefixed("t-" + strings.TrimPrefix(string(ref), "t-"))
	if err != nil {
		return nil, err
	}
	var found []*state.Task
	for _, id := range ids {
		t, err := s.Task(id)
		if err != nil {
			return nil, err
		}
		if t != nil && access.CanRead(s.Actors[actor], &t.Task) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return nil, protocol.Problemf(protocol.ReasonNotFound, "task: there is no task %s; see tenon inbox", ref).At("task")
	case 1:
		return found[0], nil
	default:
		return nil, protocol.Problemf(protocol.ReasonBadRequest,
			"task: %s is the start of several ids, such as %s and %s; give more of it", ref, found[0].ID, found[1].ID).At("task")
	}
}

// Submitting returns the actor's submission for a task or a key, if that task has not been created yet.
func Submitting(s *state.State, actor string, ref protocol.TaskRef) (*record.Request, error) {
	if ref.Key != "" {
		ref.Task = s.Pending.Keyed(state.Key{Actor: actor, Key: ref.Key})
	}
	pending := s.Pending.About(ref.Task)
	if len(pending) == 0 || pending[0].Actor != actor {
		return nil, nil
	}
	if t, err := s.Task(ref.Task); t != nil || err != nil {
		return nil, err
	}
	return pending[0], nil
}
