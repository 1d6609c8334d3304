package dispatch

import (
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/after"
)

// dependencies is who waits for whom.
type dependencies struct {
	// of holds where each task stands that has some, as of the last look at it.
	of map[protocol.TaskID]after.Dependencies
	on map[protocol.TaskID]*dependents
}

// dependents are the tasks to look at again when one no longer has this standing.
type dependents struct {
	standing after.Standing
	tasks    state.Set[protocol.TaskID]
}

func newDependencies() dependencies {
	return dependencies{of: map[protocol.TaskID]after.Dependencies{}, on: map[protocol.TaskID]*dependents{}}
}

// followDependencies wakes those who wait for a task if it has moved on, and notes whom it waits for itself.
func (d *Dispatcher) followDependencies(id protocol.TaskID, t *state.Task) error {
	if waiting := d.dependencies.on[id]; waiting != nil && waiting.standing != d.standing(id, t) {
		delete(d.dependencies.on, id)
		for _, other := range waiting.tasks.All() {
			d.touched.Add(other)
		}
	}
	// Nobody waits for a task that has landed, so any dependent may have counted on one that is undone.
	if t != nil && t.Took(protocol.ActionUndo) != nil {
		d.touchWhere(func(w *taskWork) bool { return len(w.task.After) > 0 && w.task.Ended == nil })
	}
	own, err := d.state.Dependencies(t)
	if own.Land == nil {
		delete(d.dependencies.of, id)
		return err
	}
	d.dependencies.of[id] = own
	for _, other := range own.Unlanded {
		d.await(other, id)
	}
	for _, below := range own.Under {
		d.await(below.ID, id)
	}
	if own.Awaited != "" {
		d.await(own.Awaited, id)
	}
	return err
}

func (d *Dispatcher) await(dependency, dependent protocol.TaskID) {
	if d.dependencies.on[dependency] == nil {
		d.dependencies.on[dependency] = &dependents{standing: d.standing(dependency, d.state.Held(dependency))}
	}
	d.dependencies.on[dependency].tasks.Add(dependent)
}

func (d *Dispatcher) standing(id protocol.TaskID, t *state.Task) after.Standing {
	switch {
	case t != nil:
		return after.StandingOf(&t.Task)
	case d.state.Pending.About(id) != nil:
		return after.Making
	default:
		return after.Stopped
	}
}

// overruled reports whether a task's dependencies have moved on from what its decision in force rests on.
func overruled(t *state.Task, holds after.Holds) bool {
	switch decided := t.Decided(); {
	case decided == nil, t.Ended != nil, t.PastDependencies():
		return false
	case holds.Stop != nil:
		return true
	case decided.Operation == protocol.OpAwait:
		return !holds.Names(decided.Problem)
	default:
		return decided.Operation == protocol.OpRebase && holds.Start != nil
	}
}

// awaited returns the task that a wait for a dependency is about.
func awaited(t *state.Task, own after.Dependencies) protocol.TaskID {
	switch wait := t.Waiting(); {
	case wait == nil, len(own.Unlanded) == 0:
		return ""
	case own.Start != nil && own.Start.Message == wait.Message:
		return own.Awaited
	default:
		return own.Unlanded[0]
	}
}
