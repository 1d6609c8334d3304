package state

import (
	"cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/after"
)

// Dependencies returns where a task stands towards those that it builds on. An error is the archive's.
func (s *State) Dependencies(t *Task) (d after.Dependencies, err error) {
	if t == nil || len(t.After) == 0 || t.Ended != nil {
		return d, nil
	}
	d = after.Of(&t.Task, func(id protocol.TaskID) after.Dependency {
		dependency, failure := s.Dependency(id)
		err = cmp.Or(err, failure)
		return dependency
	})
	return d, err
}

// Dependency follows a task to the end of its thread. A submission that was refused has stopped.
func (s *State) Dependency(id protocol.TaskID) (after.Dependency, error) {
	t, err := s.Task(id)
	switch {
	case t == nil && s.Pending.About(id) != nil:
		return after.Dependency{ID: id, Standing: after.Making}, err
	case t == nil:
		return after.Dependency{ID: id, Standing: after.Stopped}, err
	case t.ReplacedBy != "":
		return s.Dependency(t.ReplacedBy)
	default:
		return after.Dependency{ID: id, Standing: after.StandingOf(&t.Task), Task: &t.Task}, nil
	}
}
