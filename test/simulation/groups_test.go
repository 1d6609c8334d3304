package simulation

import (
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// course is what the stored lines say of a task's way into its workspace.
type course struct {
	after      []protocol.TaskID
	replacedBy protocol.TaskID
	// group is the one that it was last stacked in, until it leaves.
	group                *protocol.Group
	written, failedAlone bool
	accepted, ended      bool
}

// checkGroups holds every task against what the landing queue and after promise. It takes nothing from the cores.
func (w *world) checkGroups(seen map[string]int) {
	tasks := map[protocol.TaskID]*course{}
	for _, line := range w.stored {
		e, data, err := state.Parse(line.Bytes)
		w.must(err)
		t := tasks[e.Task]
		switch d := data.(type) {
		case *protocol.TaskCreated:
			tasks[e.Task] = &course{after: d.After}
			count(seen, "follow-up with after", d.Origin != nil && len(d.After) > 0)
		case *protocol.TaskReplaced:
			t.replacedBy = d.By
			for _, other := range tasks {
				count(seen, "replaced dependency", !other.ended && slices.Contains(other.after, e.Task))
			}
		case *protocol.ChangeObserved:
			count(seen, "layer", len(d.Under) > 0)
			count(seen, "several layers", len(d.Under) > 1)
			count(seen, "merged layer", slices.ContainsFunc(d.Under, func(l protocol.Layer) bool { return l.Merged != "" }))
		case *protocol.ChangeRebased:
			t.group = d.Group
			count(seen, "merged member", d.Group != nil && d.Merged != "")
		case *protocol.GroupLeft:
			t.group = nil
			seen["left: "+string(d.Parting)]++
		case *protocol.CheckCompleted:
			t.failedAlone = t.failedAlone || t.group == nil && d.Verdict == protocol.VerdictFail
			count(seen, "shared verdict", d.Shared != 0)
		case *protocol.ActionStarted:
			if kind := dataAt[*protocol.ActionRequested](w, d.Action).Kind; kind == protocol.ActionApply || kind == protocol.ActionLive {
				w.checkOrder(e, tasks, seen)
			}
		case *protocol.ActionResumed:
			count(seen, "resumed group", dataAt[*protocol.ActionRequested](w, d.Action).Group != 0)
		case *protocol.ActionCompleted:
			asked := dataAt[*protocol.ActionRequested](w, d.Action)
			t.written = t.written || d.Effect != protocol.EffectNone
			if asked.Group != 0 && d.Shared == 0 {
				w.checkWhole(e, d, t.group)
				seen["group's effect: "+string(d.Effect)]++
			}
		case *protocol.TaskAccepted:
			t.accepted = true
		case *protocol.TaskStopped:
			if d.Reason == protocol.ReasonCheckFailed && !t.failedAlone && !t.written {
				w.Errorf("event %d: %s is stopped for a check that never failed on it alone", e.Seq, e.Task)
			}
		}
		if e.Kind == protocol.KindTaskCompleted || e.Kind == protocol.KindTaskStopped {
			if t.ended {
				w.Errorf("event %d: %s settles a second time", e.Seq, e.Task)
			}
			t.ended = true
		}
	}
}

// checkOrder holds that what a task comes after was accepted and written before it, or is before it in its group.
func (w *world) checkOrder(e protocol.Event, tasks map[protocol.TaskID]*course, seen map[string]int) {
	t := tasks[e.Task]
	var earlier []protocol.TaskID
	if t.group != nil {
		earlier = t.group.Tasks[:slices.Index(t.group.Tasks, e.Task)]
	}
	for _, id := range t.after {
		for tasks[id] != nil && tasks[id].replacedBy != "" {
			id = tasks[id].replacedBy
		}
		together := slices.Contains(earlier, id)
		count(seen, "landed with its dependency", together)
		if dependency := tasks[id]; dependency == nil || !dependency.accepted || !dependency.written && !together {
			w.Errorf("event %d: %s lands before its dependency %s", e.Seq, e.Task, id)
		}
	}
}

// checkWhole holds that every task of a group has the outcome of its one action.
func (w *world) checkWhole(e protocol.Event, done *protocol.ActionCompleted, g *protocol.Group) {
	for i, id := range g.Tasks {
		line := w.stored[int(e.Seq)-1+i]
		if own, ok := line.Data.(*protocol.ActionCompleted); !ok || line.Task != id || own.Effect != done.Effect {
			w.Errorf("event %d: %s does not share the outcome of its group", e.Seq, id)
		}
	}
}
