package joints

import (
	"slices"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
)

const groupLeft = "group.left"

// A round is a run of events that were admitted together, one for each of some tasks in a group.
type round struct {
	group *group
	// first is the event that set it off, and last the latest one in it.
	first, last *event.Event
	// Each of the tasks that are due must have an event of one of the kinds, in turn.
	due, kinds []string
}

// beginRound says that the present event must be followed by one for each of some tasks.
func (j *Judge) beginRound(g *group, due []string, kinds ...string) {
	j.round = round{group: g, first: j.e, last: j.e, due: due, kinds: kinds}
}

// attend takes the present event as the next of its round, or ends that round.
func (j *Judge) attend(continues bool) {
	e, r := j.e, &j.round
	if r.first == nil {
		return
	}
	if len(r.due) > 0 && e.Task == r.due[0] && slices.Contains(r.kinds, e.Kind) {
		r.due, r.last = r.due[1:], e
		return
	}
	// A verdict is shared with as many tasks as wait for one like it.
	if d, ok := e.Data.(*event.CheckCompleted); ok && d.Shared != 0 && r.first.Kind == e.Kind && len(r.due) == 0 {
		r.last = e
		return
	}
	sameAnswer := r.last == r.first && e.Task == r.first.Task && (continues || e.Actor == r.first.Actor)
	if !r.parting() || !sameAnswer {
		j.cutShort()
	}
	*r = round{}
}

// parting reports whether the round is that in which a broken group's tasks leave it.
func (r *round) parting() bool { return slices.Equal(r.kinds, []string{groupLeft}) }

func (j *Judge) cutShort() {
	if r := j.round; len(r.due) > 0 {
		j.found.Addf(finding.Group, r.last.Seq, "%s: it is not followed by the %s of %s, which is in the group %d",
			r.last.Kind, either(r.kinds), r.due[0], r.group.id)
	}
}

// repeated returns the event that the present one says it is a copy of, or nil if it cannot be one.
func (j *Judge) repeated(t *task, shared event.Seq) *event.Event {
	r := j.round
	behind := r.first != nil && r.first.Seq == shared && r.first.Kind == j.e.Kind && r.group == t.group
	if !j.need(behind, finding.Group, "it does not stand in its turn behind event %d, as one that may be shared in the task's group", shared) {
		return nil
	}
	j.need(len(j.e.Data.Common().Inline) == 0, finding.Group, "a copy brings no blobs")
	return r.first
}

// sharedBy returns the event that an event says it is a copy of, or zero.
func sharedBy(e *event.Event) event.Seq {
	switch d := e.Data.(type) {
	case *event.CheckCompleted:
		return d.Shared
	case *event.ActionStarted:
		return d.Shared
	case *event.ActionCompleted:
		return d.Shared
	}
	return 0
}
