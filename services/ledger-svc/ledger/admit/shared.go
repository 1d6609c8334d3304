package admit

import (
	"fmt"
	"reflect"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// What happens to one task of a group can happen to all. The ledger writes that into each one's record, in the same
// commit, so that no crash leaves them apart.

// Copies returns what the other tasks of a group share of a batch that has been written: a pass, or the start or the
// end of their one action.
func Copies(s *state.State, b *state.Batch) (copies []*state.Event) {
	if b.Before == nil || b.Before.Group == nil {
		return nil
	}
	original := b.Events[0]
	for _, t := range s.Members(b.Before.Group) {
		if t.ID == b.Task.ID {
			continue
		}
		add := func(cause protocol.Seq, data protocol.Data) {
			*data.Common() = protocol.Base{}
			copies = append(copies, &state.Event{Kind: original.Kind, Actor: string(work.Ledger), Task: t.ID, Cause: cause, Data: data})
		}
		switch d := original.Data.(type) {
		case *protocol.CheckCompleted:
			for _, run := range sharers(b.Task, d, t) {
				pass := *d
				pass.Check, pass.Shared, pass.Seconds, pass.Net = run, original.Seq, 0, protocol.Traffic{}
				pass.Setup = nil
				add(run, &pass)
			}
		case *protocol.ActionStarted:
			start := *d
			start.Action, start.Shared = t.OpenAction().Seq, original.Seq
			add(t.OpenAction().Authorized, &start)
		case *protocol.ActionCompleted:
			done := *d
			done.Action, done.Shared = t.OpenAction().Seq, original.Seq
			add(done.Action, &done)
		}
	}
	return copies
}

// sharers returns the open runs of a task for which another's verdict stands.
func sharers(runner *state.Task, d *protocol.CheckCompleted, t *state.Task) (runs []protocol.Seq) {
	if d.Verdict != protocol.VerdictPass || runner.Environment() != t.Environment() {
		return nil
	}
	for _, run := range t.Runs {
		if run.Done == nil && reflect.DeepEqual(run.Check, runner.Run(d.Check).Check) {
			runs = append(runs, run.Seq)
		}
	}
	return runs
}

// Partings returns the events that break a group up, if a batch that has been written keeps a member from going on.
func Partings(s *state.State, b *state.Batch) (events []*state.Event) {
	if b.Before == nil || b.Before.Group == nil {
		return nil
	}
	parting, message := partingAfter(b)
	if parting == "" {
		return nil
	}
	g := b.Before.Group
	for _, t := range s.Members(g) {
		if t.Group != nil {
			events = append(events, &state.Event{
				Kind: protocol.KindGroupLeft, Actor: string(work.Ledger), Task: t.ID, Cause: s.Head,
				Data: &protocol.GroupLeft{Group: g.ID, Parting: parting, Message: message},
			})
		}
	}
	return events
}

func partingAfter(b *state.Batch) (protocol.Parting, string) {
	t := b.Task
	if a := t.OpenAction(); a != nil && a.Started != nil {
		return "", "" // it is too late for anything but the action's outcome
	}
	cannotGoOn := string(t.ID) + " cannot go on as it was"
	if t.Ended != nil || t.Stacking() && t.Version != b.Before.Version {
		return protocol.PartingMember, cannotGoOn
	}
	switch d := b.Events[0].Data.(type) {
	case *protocol.CheckCompleted:
		if d.Verdict != protocol.VerdictPass {
			return partingFor(d.Reason, fmt.Sprintf("the check %.200q did not pass on the group as a whole", d.Name), cannotGoOn)
		}
	case *protocol.Refused:
		if d.Action != 0 {
			return partingFor(d.Reason, "the group could not be applied as a whole", cannotGoOn)
		}
	case *protocol.ActionCompleted:
		if d.Effect == protocol.EffectNone {
			return partingFor(d.Problem.Reason, "the group's apply did not take effect", cannotGoOn)
		}
	case *protocol.ScopeResolved:
		if d.Denied != nil {
			return protocol.PartingFailed, "merged with the group, the change of " + string(t.ID) + " is out of its scope"
		}
	case *protocol.DecisionRecorded:
		if d.Problem != nil || d.Operation == protocol.OpRebase {
			return protocol.PartingMember, cannotGoOn
		}
	case *protocol.GrantResolved, *protocol.TaskCancelled, *protocol.AcceptanceDeferred:
		return protocol.PartingMember, cannotGoOn
	}
	return "", ""
}

// partingFor tells a failure that some member may be to blame for from the workspace's moving, and from trouble that passes.
func partingFor(reason protocol.Reason, failure, trouble string) (protocol.Parting, string) {
	switch {
	case reason.Status() == protocol.StatusStale:
		return protocol.PartingMoved, "the workspace has moved under the group"
	case record.Passing(reason):
		return protocol.PartingMember, trouble
	default:
		return protocol.PartingFailed, failure
	}
}
