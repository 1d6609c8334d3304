package scheduler

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// group returns the tasks that land in this turn: the first of the queue, and those behind it that may go with it.
//
// The tasks of a group that failed go in two halves, and with no others. So each failure is narrowed down to one task,
// which is then checked alone, on top of those that have landed before it.
func group(queue []work.Candidate) (members []work.Candidate) {
	if len(queue) == 0 || queue[0].Kin == "" {
		return nil
	}
	first, room := queue[0], protocol.MaxGroup
	if failed := first.Suspect.Of; failed > 0 {
		room = (failed + 1) / 2
	}
	missing := func(id protocol.TaskID) bool {
		return !slices.ContainsFunc(members, func(m work.Candidate) bool { return m.Task == id })
	}
	checks := map[protocol.Hash]bool{}
	for _, c := range queue {
		// Tasks with no check in common would save no run, and could only hold each other up.
		shares := len(checks) == 0 || len(c.Checks) == 0 || slices.ContainsFunc(c.Checks, func(h protocol.Hash) bool { return checks[h] })
		alike := shares && c.Kin == first.Kin && c.Suspect == first.Suspect
		if alike && len(members) < room && c.Rounds < maxRounds && !slices.ContainsFunc(c.After, missing) {
			members = append(members, c)
			for _, check := range c.Checks {
				checks[check] = true
			}
		}
	}
	return members
}

// form returns the decision of each member.
func form(members []work.Candidate) (parts []work.Part) {
	g := &protocol.Group{}
	for _, m := range members {
		g.Tasks = append(g.Tasks, m.Task)
	}
	why := fmt.Sprintf("%d tasks are ready to land, so they are checked together", len(members))
	if failed := members[0].Suspect.Of; failed > 0 {
		why = fmt.Sprintf("a group of %d failed, so %d of them are checked without the rest", failed, len(members))
	}
	for _, m := range members {
		decision := &protocol.DecisionRecorded{Operation: protocol.OpRebase, Why: why, Basis: m.Version, Group: g}
		parts = append(parts, work.Part{Task: m.Task, Version: m.Version, Events: []work.Proposal{{Kind: protocol.KindDecisionRecorded, Data: decision}}})
	}
	return parts
}
