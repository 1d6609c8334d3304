package simulation

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// history is what the stored lines say of a task. It takes nothing from what the cores derive.
type history struct {
	producers  []string
	checks     []protocol.RequiredCheck
	replacedBy protocol.TaskID
	// finished holds the changes that were observed whole, and passed the frozen checks that passed on each state.
	finished  map[protocol.Hash]bool
	passed    map[protocol.Hash][]int
	approvers []string
	// group is the one that it was last stacked in, and written what its latest apply is to write.
	group   *protocol.Group
	written protocol.Hash
}

// checkThreads holds every task against the rules that no follow-up and no merge may get round.
func (w *world) checkThreads(seen map[string]int) {
	tasks := map[protocol.TaskID]*history{}
	for _, line := range w.stored {
		e, data, err := state.Parse(line.Bytes)
		w.must(err)
		t := tasks[e.Task]
		switch d := data.(type) {
		case *protocol.TaskCreated:
			t = &history{producers: []string{e.Actor}, checks: d.Checks, finished: map[protocol.Hash]bool{}, passed: map[protocol.Hash][]int{}}
			if tasks[e.Task] = t; d.Origin != nil {
				w.checkFollowUp(e, d, tasks[d.Origin.Task], t, seen)
			}
		case *protocol.DecisionRecorded:
			if t.replacedBy != "" {
				w.Errorf("event %d: %s goes on after it was replaced", e.Seq, e.Task)
			}
			if d.Operation == protocol.OpWait {
				seen[string(d.Problem.Reason)]++
			}
		case *protocol.ChangeObserved:
			t.finished[d.Change], t.approvers = !d.Unfinished, nil
			count(seen, "unfinished", d.Unfinished)
			count(seen, "merged retry", d.Derivation != "")
		case *protocol.ChangeRebased:
			t.group = d.Group
		case *protocol.ActionRequested:
			t.written = cmp.Or(d.Merged, d.Change)
		case *protocol.CheckCompleted:
			if asked := dataAt[*protocol.CheckRequested](w, d.Check); d.Verdict == protocol.VerdictPass {
				t.passed[d.State] = append(t.passed[d.State], asked.Criterion)
			}
		case *protocol.ApprovalRecorded:
			t.approvers = append(t.approvers, e.Actor)
		case *protocol.TaskAccepted:
			for _, name := range d.Approvers {
				if slices.Contains(t.producers, name) || !slices.Contains(t.approvers, name) {
					w.Errorf("event %d: %s counts, who produced the change or did not approve it in this task", e.Seq, name)
				}
			}
		case *protocol.ActionStarted:
			asked := dataAt[*protocol.ActionRequested](w, d.Action)
			count(seen, "merged "+string(asked.Kind), d.Merged != "")
			if asked.Kind == protocol.ActionApply {
				count(seen, "merged apply", asked.Merged != "")
				w.checkLanding(e, asked, tasks)
			}
		}
	}
}

func count(seen map[string]int, what string, happened bool) {
	if happened {
		seen[what]++
	}
}

func dataAt[D protocol.Data](w *world, seq protocol.Seq) D { return w.stored[seq-1].Data.(D) }

func (w *world) checkFollowUp(e protocol.Event, d *protocol.TaskCreated, origin, t *history, seen map[string]int) {
	if origin.replacedBy != "" {
		w.Errorf("event %d: %s is replaced twice", e.Seq, d.Origin.Task)
	}
	origin.replacedBy = e.Task
	if next := w.stored[e.Seq]; next.Kind != protocol.KindTaskReplaced || next.Task != d.Origin.Task {
		w.Errorf("event %d: its origin is not replaced in the next event", e.Seq)
	}
	for _, c := range origin.checks {
		if !slices.ContainsFunc(t.checks, func(kept protocol.RequiredCheck) bool { return kept.Title() == c.Title() }) {
			w.Errorf("event %d: the check %s is dropped", e.Seq, c.Title())
		}
	}
	var asked protocol.TaskSpec
	w.must(work.Decode(dataAt[*protocol.RequestReceived](w, d.Request).Body, &asked))
	amends, directs := d.Input != "", len(asked.Agent) > 0
	if t.producers = origin.producers; amends || directs {
		t.producers = append(slices.Clip(t.producers), e.Actor)
	}
	holder := e.Actor == "bot" || e.Actor == protocol.Operator
	if e.Actor == stranger || !holder && (directs || asked.Tries > 0 || asked.Checks != nil) {
		w.Errorf("event %d: %s may not ask for that", e.Seq, e.Actor)
	}
	count(seen, "amendment", amends)
	count(seen, "revision", asked.Comment != "")
	count(seen, "only", asked.Only != nil)
	count(seen, "follow-up by an acceptor", !holder)
	count(seen, "follow-up under another directive", len(d.Chain) == 1)
}

func (w *world) checkLanding(e protocol.Event, apply *protocol.ActionRequested, tasks map[protocol.TaskID]*history) {
	t := tasks[e.Task]
	if !t.finished[apply.Change] || t.replacedBy != "" {
		w.Errorf("event %d: the change that lands is unfinished, or not this task's any more", e.Seq)
	}
	// What is written, and not what the request says of it, must be what was checked.
	top := w.states[apply.Before]
	for _, id := range cmp.Or(t.group, &protocol.Group{Tasks: []protocol.TaskID{e.Task}}).Tasks {
		top = w.apply(top, w.change(tasks[id].written))
	}
	landed := top.Hash()
	for i, c := range t.checks {
		if !slices.Contains(t.passed[landed], i+1) {
			w.Errorf("event %d: the change lands without a pass of %s", e.Seq, c.Title())
		}
	}
}
