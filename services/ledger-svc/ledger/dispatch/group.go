package dispatch

import (
	"reflect"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// landing is the part of a group's work that can go out now. Each step waits until all members have come to it.
type landing struct {
	// runs holds the first request for each distinct check.
	runs []protocol.Seq
	// applies says that the first task's action can start, or has.
	applies bool
}

// landingOf returns the work of a task's group, and has every member looked at again if that has changed.
func (d *Dispatcher) landingOf(t *state.Task, now time.Time) landing {
	if t.Group == nil {
		return landing{}
	}
	members := d.state.Members(t.Group)
	l := landing{runs: distinctRuns(members), applies: d.state.GroupAuthorized(t.Group, now)}
	at := d.folderOf(t)
	if old := d.landings[at]; old.applies != l.applies || !slices.Equal(old.runs, l.runs) {
		d.landings[at] = l
		for _, member := range members {
			d.touched.Add(member.ID)
		}
	}
	return l
}

// distinctRuns returns no run while a member may yet prove out of scope, or ask for the same.
func distinctRuns(members []*state.Task) (runs []protocol.Seq) {
	if slices.ContainsFunc(members, func(t *state.Task) bool { return !t.Change.Scoped || len(t.Runs) < len(t.Checks) }) {
		return nil
	}
	type distinct struct {
		environment string
		check       protocol.Check
	}
	var seen []distinct
	for _, t := range members {
		for _, run := range t.Runs {
			this := distinct{t.Environment(), run.Check}
			if run.Done == nil && !slices.ContainsFunc(seen, func(other distinct) bool { return reflect.DeepEqual(other, this) }) {
				seen, runs = append(seen, this), append(runs, run.Seq)
			}
		}
	}
	return runs
}

// maxCandidates is how far into a landing queue the scheduler sees.
const maxCandidates = 4 * protocol.MaxGroup

// candidates returns the front of the landing queue, if a task stands first in it and must be rebased. Behind those
// that wait for their turn come those that only wait for them.
func (d *Dispatcher) candidates(first *state.Task, now time.Time) (queue []work.Candidate) {
	if !d.HasTurn(first) || !first.Ready() || !first.Outrun() {
		return nil
	}
	listed := map[protocol.TaskID]bool{}
	unlisted := func(id protocol.TaskID) bool { return !listed[id] }
	add := func(t *state.Task) {
		if t == nil || listed[t.ID] || !t.Ready() || t.Halted(now) != nil || d.state.GrantIsStale(t) {
			return
		}
		own := d.dependencies.of[t.ID]
		if own.Land != nil && (own.Stop != nil || !t.Change.Passed || slices.ContainsFunc(own.Unlanded, unlisted)) {
			return
		}
		listed[t.ID] = true
		queue = append(queue, work.Candidate{
			Task: t.ID, Version: t.Version, Kin: t.Kin(), Checks: hashesOf(t.Checks),
			Suspect: t.Change.Suspect, Rounds: t.Change.Rounds, After: own.Unlanded,
		})
	}
	if add(first); len(queue) == 0 {
		return nil
	}
	for id := range d.queue(first).Waiting() {
		if add(d.state.Held(id)); len(queue) == maxCandidates {
			break
		}
	}
	for i := 0; i < len(queue) && len(queue) < maxCandidates; i++ {
		if waiting := d.dependencies.on[queue[i].Task]; waiting != nil {
			for _, id := range waiting.tasks.All() {
				add(d.state.Held(id))
			}
		}
	}
	return queue[:min(len(queue), maxCandidates)]
}

func hashesOf(checks []protocol.RequiredCheck) (hashes []protocol.Hash) {
	for _, c := range checks {
		encoded, _ := work.Encode(c.Check) // it has been recorded, so it has an encoding
		hashes = append(hashes, protocol.HashOf(encoded))
	}
	return hashes
}
