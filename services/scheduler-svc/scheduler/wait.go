package scheduler

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// The cause of a wait must have been gone for twice as long each time, so that trouble which comes and goes costs few checks.
const (
	firstRest     = 1.0 // second
	mostDoublings = 9
)

func wait(trouble *protocol.Problem) step { return step{protocol.OpWait, trouble.Message, trouble} }

// unlessTroubled puts a wait in place of a step that the task's trouble would keep from succeeding.
func unlessTroubled(t *record.Task, s step) step {
	comesToRest := slices.Contains([]protocol.Operation{protocol.OpStop, protocol.OpComplete, protocol.OpAskHuman, protocol.OpAwait}, s.op)
	switch {
	case t.Trouble == nil, comesToRest:
		return s
	case s.op == protocol.OpRollback && !t.Stuck():
		return s
	default:
		return wait(t.Trouble)
	}
}

func moving(c *record.Change) *protocol.Problem {
	what := "the workspace"
	if len(c.Moved) > 0 {
		what = change.Quote(c.Moved)
	}
	return protocol.Problemf(protocol.ReasonWorkspaceMoving,
		"%s changed again each time that this change was checked; the task goes on when that rests, so stop what writes there, or have git ignore it",
		what).On(c.Moved)
}

// rest returns for how many seconds the cause of a wait must have been gone. A workspace that has not rested for as long
// as the checks take would only move under them again.
func rest(t *record.Task, trouble *protocol.Problem) float64 {
	seconds := firstRest * float64(int(1)<<min(t.Waits, mostDoublings))
	if trouble.Reason != protocol.ReasonWorkspaceMoving {
		return seconds
	}
	for _, r := range t.Runs {
		if r.Done != nil {
			seconds += r.Done.Seconds
		}
	}
	return seconds + firstRest
}
