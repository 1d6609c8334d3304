package scheduler

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/after"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

func await(p *protocol.Problem) step { return step{protocol.OpAwait, p.Message, p} }

// unlessHeld puts a wait in place of a step that the tasks which this one builds on do not allow.
func unlessHeld(t *record.Task, s step, holds after.Holds) step {
	starts := s.op == protocol.OpCall || s.op == protocol.OpRebase
	// A change that only has to land is checked again when it can, and not before.
	lands := s.op == protocol.OpApply || s.op == protocol.OpLive || t.Ready() && t.Change.Passed
	switch {
	case t.PastDependencies(), s.op == protocol.OpStop:
		return s
	case lands && holds.Land != nil:
		return await(holds.Land)
	case starts && holds.Start != nil:
		return await(holds.Start)
	default:
		return s
	}
}
