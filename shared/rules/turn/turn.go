// Package turn says whose turn it is in a workspace, which has one action at a time. Only a single writer can keep
// such a queue, so the ledger applies these rules. It is not API.
package turn

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Queue gives a workspace to one task at a time, in the order in which they came to need it.
type Queue struct {
	Holder  protocol.TaskID
	waiting []protocol.TaskID
	// stalled says that the holder waits for a person, and so those behind it do too.
	stalled bool
}

// Need is where a task stands towards its workspace.
type Need struct {
	// Exclusive says that its next work needs the workspace to itself.
	Exclusive bool
	// WaitsForPerson says that nothing will happen to it until someone acts.
	WaitsForPerson bool
}

// Occupies reports whether the record itself says that no other action may start in the task's workspace.
func Occupies(t *record.Task) bool {
	if a := t.OpenAction(); a != nil && a.Started != nil {
		return true
	}
	awaitsAcceptance := t.Ended == nil && t.Landed() != nil
	return awaitsAcceptance || t.Unresolved() != nil
}

// doneWithWorkspace reports whether a holder that needs its workspace no more should give it up. One that had to
// rebase keeps it through its new checks, so that many tasks each rebase once, and do not chase each other.
func doneWithWorkspace(t *record.Task, need Need) bool {
	return need.WaitsForPerson || t.Ended != nil || t.OpenCall() != nil
}

// Update moves a task into or out of the queue. It returns the other tasks for which something has changed.
func (q *Queue) Update(t *record.Task, need Need) (affected []protocol.TaskID) {
	needed := need.Exclusive || Occupies(t)
	if q.Holder == t.ID && !needed && doneWithWorkspace(t, need) {
		q.Holder = ""
	}
	if q.Holder != t.ID {
		q.setWaiting(t.ID, needed)
	}
	if q.Holder == "" && len(q.waiting) > 0 {
		q.Holder, q.waiting = q.waiting[0], q.waiting[1:]
		if q.Holder != t.ID {
			affected = append(affected, q.Holder)
		}
	}
	if q.Holder == t.ID && q.stalled != need.WaitsForPerson {
		q.stalled = need.WaitsForPerson
		affected = append(affected, q.waiting...)
	}
	return affected
}

func (q *Queue) setWaiting(id protocol.TaskID, waiting bool) {
	switch place := slices.Index(q.waiting, id); {
	case waiting && place < 0:
		q.waiting = append(q.waiting, id)
	case !waiting && place >= 0:
		q.waiting = slices.Delete(q.waiting, place, place+1)
	}
}

// Stalls reports whether a task is queued behind a holder that waited for a person when it was last updated.
func (q *Queue) Stalls(id protocol.TaskID) bool { return q.stalled && slices.Contains(q.waiting, id) }
