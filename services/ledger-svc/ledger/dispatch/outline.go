package dispatch

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// A task's record crosses the bus eight times on its way, so each decider gets a copy without the parts that it never
// reads. Every scenario decides from the whole record too, and fails if the answers differ.

// outline leaves out what only workers and people read.
func outline(whole *record.Task) *record.Task {
	t := new(*whole)
	t.Setup, t.Net, t.Shells, t.Words = nil, protocol.Traffic{}, nil, ""
	t.Change, t.Kept = changeOutline(t.Change), changeOutline(t.Kept)
	t.Call = callOutline(t.Call)
	t.Runs = slices.Clone(t.Runs)
	for i, run := range t.Runs {
		t.Runs[i] = runOutline(run)
	}
	return t
}

func changeOutline(c *record.Change) *record.Change {
	if c != nil {
		c = new(*c)
		c.MadeOn, c.Place, c.Input, c.Renamed, c.Under = "", nil, "", nil, nil
	}
	return c
}

func callOutline(call *record.Call) *record.Call {
	if call == nil || call.Done == nil {
		return call
	}
	return &record.Call{Seq: call.Seq, Done: &protocol.CallCompleted{Problem: call.Done.Problem}}
}

// runOutline keeps the words of a run only if they may have to be quoted.
func runOutline(run record.Run) record.Run {
	if run.Verdict() == protocol.VerdictPass {
		run.Check = protocol.Check{}
		run.Done = &protocol.CheckCompleted{Verdict: protocol.VerdictPass, Seconds: run.Done.Seconds}
	}
	return run
}

// forScheduler also leaves out who may do what, and where.
func forScheduler(whole *record.Task) *record.Task {
	t := outline(whole)
	spec, g := t.Spec, t.Grant
	t.Spec = record.Spec{Proposer: spec.Proposer, Command: spec.Command, Drive: spec.Drive, Tries: spec.Tries, Commit: spec.Commit}
	t.Spec.Comment, t.Spec.Publish = spec.Comment, spec.Publish
	t.Grant = protocol.Effective{Allow: g.Allow, Quorum: g.Quorum, Expires: g.Expires, Land: g.Land, Net: g.Net}
	t.Chain, t.Workspace = nil, ""
	if t.Change != nil {
		t.Change.Paths = nil
	}
	t.Actions = slices.Clone(t.Actions)
	for i, a := range t.Actions {
		t.Actions[i] = actionOutline(a)
	}
	return t
}

// actionOutline keeps how far an action came, and leaves out what it was about.
func actionOutline(a record.Action) record.Action {
	a.ActionRequested, a.Chain = protocol.ActionRequested{Kind: a.Kind}, nil
	if a.Started != nil {
		a.Started = &protocol.ActionStarted{}
	}
	return a
}

// forAcceptance also leaves out what was asked for, since only the checks and the grant count.
func forAcceptance(whole *record.Task) *record.Task {
	t := outline(whole)
	t.Spec = record.Spec{}
	return t
}
