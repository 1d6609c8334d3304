package book

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// place is a folder on a host. Two workspace names for one folder share it.
type place struct{ host, path string }

// lane gives a workspace to one task at a time. A task that had to rebase keeps it through its new checks, so that
// many tasks on one workspace each rebase once, and do not chase each other.
type lane struct {
	holder protocol.TaskID
	queue  []protocol.TaskID
	// stuck says that the holder waits for a person, and so those in the queue do too.
	stuck bool
}

func (b *Book) place(t *record.Task) place {
	w := b.Workspaces[t.Workspace]
	return place{w.Host, w.Path}
}

func (b *Book) lane(t *record.Task) *lane {
	l := b.lanes[b.place(t)]
	if l == nil {
		l = &lane{}
		b.lanes[b.place(t)] = l
	}
	return l
}

// occupies reports whether the record itself says that no other action may start in the task's workspace.
func occupies(t *record.Task) bool {
	a := t.OpenAction()
	return a != nil && a.Started != nil || t.Unresolved() != nil || t.Ended == nil && t.Landed() != nil
}

// steer moves a task into or out of its lane, and reports whether it holds the lane.
func (b *Book) steer(t *record.Task, wants bool) bool {
	l := b.lane(t)
	parked := t.Waiting() != nil || t.Unresolved() != nil
	if l.holder == t.ID && !wants && !occupies(t) && (parked || t.Ended != nil || t.OpenCall() != nil) {
		l.holder = ""
	}
	queued := slices.Index(l.queue, t.ID)
	switch {
	case l.holder == t.ID:
	case (wants || occupies(t)) && queued < 0:
		l.queue = append(l.queue, t.ID)
	case !wants && !occupies(t) && queued >= 0:
		l.queue = slices.Delete(l.queue, queued, queued+1)
	}
	if l.holder == "" && len(l.queue) > 0 {
		if l.holder, l.queue = l.queue[0], l.queue[1:]; l.holder != t.ID {
			b.touched.add(l.holder)
		}
	}
	if l.holder == t.ID && l.stuck != parked {
		l.stuck = parked
		for _, id := range l.queue {
			b.touched.add(id)
		}
	}
	return l.holder == t.ID
}

// blocker returns the task that keeps t from its workspace until a person acts, or "".
func (b *Book) blocker(t *record.Task) protocol.TaskID {
	if l := b.lanes[b.place(t)]; l != nil && l.stuck && slices.Contains(l.queue, t.ID) {
		if holder := b.task(l.holder); holder.Waiting() != nil || holder.Unresolved() != nil {
			return l.holder
		}
	}
	return ""
}
