package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

const (
	claimStart = 2 << 10 // bytes of a claim that a task's record keeps
	maxEarlier = 32      // tries that a call's record keeps
)

// foldChange takes in the events that make and check a change, and reports whether e is one.
func foldChange(t *Task, e *Event) bool {
	switch d := e.Data.(type) {
	case *protocol.CallRequested:
		t.Call = &record.Call{Seq: e.Seq, Try: d.Try, Source: d.Source, Proposer: d.Proposer, Input: d.Input, Earlier: earlierTries(t)}
		t.Callers = append(t.Callers, record.Caller{Call: e.Seq, By: askedBy(t, e)})
		t.Tries++
		t.Trouble = nil // a client may try a step during a wait, and that step finds out for itself
		spend(t, e, "", protocol.Spend{Turns: turnsOf(t.Call)})
		dropChange(t)
	case *protocol.CallCompleted:
		foldCallEnd(t, e, d)
	case *protocol.ChangeObserved:
		foldObserved(t, e.Seq, d)
	case *protocol.ChangeRebased:
		foldRebase(t, e.Seq, d)
	case *protocol.ScopeResolved:
		t.Change.Scoped, t.Change.Denied = true, d.Denied
		t.Change.Allowed = t.Change.Allowed || d.Denied == nil
		notePassed(t)
	case *protocol.CheckRequested:
		t.Runs = append(t.Runs, record.Run{Seq: e.Seq, Check: d.Check, Criterion: d.Criterion, State: d.State, Action: d.Action, Claim: d.Claim})
		t.Ran, t.Deferred, t.Trouble = true, nil, nil
	case *protocol.CheckCompleted:
		foldVerdict(t, e, d)
		notePassed(t)
	default:
		return false
	}
	return true
}

func notePassed(t *Task) {
	if c := t.Change; c != nil && !c.Passed {
		c.Passed = t.Unchecked() == nil
	}
}

func turnsOf(c *record.Call) int64 {
	if c.Source == protocol.SourceRetry {
		return 0
	}
	return 1
}

func foldCallEnd(t *Task, e *Event, d *protocol.CallCompleted) {
	for len(t.Call.Attempts) > 0 {
		settle(t, e, 0, nil)
	}
	t.Call.Done, t.Call.Numbers = withoutBlobs(d), nil
	t.Base, t.Words = cmp.Or(t.Base, d.BaseCommit), cmp.Or(d.Words, t.Words)
	t.Call.Done.Words = "" // a record rides in most work
	t.NoteSetup(d.Setup)
	t.Net = grant.AddTraffic(t.Net, d.Net)
	spend(t, e, "", protocol.Spend{Seconds: d.Seconds})
	switch {
	case troubled(t, d.Problem):
		t.Tries--
		spend(t, e, "", protocol.Spend{Turns: -turnsOf(t.Call)})
	case d.Problem != nil && d.Problem.Reason == protocol.ReasonInterrupted:
		t.Tries--
		t.Interrupted++
	case d.Unset != nil:
		t.Unset = d.Unset
	}
}

func foldObserved(t *Task, seq protocol.Seq, d *protocol.ChangeObserved) {
	c := &record.Change{
		Seq: seq, Hash: d.Change, Before: d.Before, Candidate: d.Candidate, Paths: d.Paths, Files: d.Files, Warnings: d.Warnings,
		MadeOn: d.Before, Place: d.Place, Unfinished: d.Unfinished, Under: d.Under,
	}
	if d.Action != 0 {
		c.Source, c.By = protocol.SourceLive, t.LastAction().By
	} else {
		c.Source, c.By, c.Input = t.Call.Source, t.Callers[len(t.Callers)-1].By, t.Call.Input
	}
	if c.Source == protocol.SourceRetry {
		c.Input = t.Origin.Input
	}
	if c.Unfinished {
		t.Kept = c
	} else {
		t.Change, t.Kept = c, nil
	}
}

func foldVerdict(t *Task, e *Event, d *protocol.CheckCompleted) {
	t.NoteSetup(d.Setup)
	t.Net = grant.AddTraffic(t.Net, d.Net)
	spend(t, e, "", protocol.Spend{Seconds: d.Seconds})
	if record.Passing(d.Reason) {
		troubled(t, protocol.Problemf(d.Reason, "%s", d.Message))
		t.Runs = slices.DeleteFunc(t.Runs, func(r record.Run) bool { return r.Seq == d.Check }) // it is owed again
		return
	}
	t.Run(d.Check).Done = withoutBlobs(d)
}

func foldRebase(t *Task, seq protocol.Seq, d *protocol.ChangeRebased) {
	t.Group = d.Group
	if troubled(t, d.Problem) {
		return
	}
	if t.Change == nil {
		t.Change = &record.Change{Hash: d.Change, Source: protocol.SourceLive, By: t.LastAction().By}
	}
	c := t.Change
	c.Seq, c.Stale = seq, d.Problem
	c.Rebases++
	c.Rounds++
	if d.Problem == nil {
		// Once the change has landed, a rebase only reads the workspace, and what was written stays what it was.
		if t.Landed() == nil && c.Merged != d.Merged {
			c.Merged, c.Renamed = d.Merged, d.Renamed
			c.Scoped = false // a merge can follow a rename
		}
		c.Before, c.Candidate, c.Moved = d.Before, d.Candidate, d.Moved
		c.Under, c.Loose = d.Under, false
		dropRuns(t)
	}
	t.Acceptance, t.Deferred = nil, nil
}

func dropRuns(t *Task) {
	t.Runs = slices.DeleteFunc(t.Runs, func(r record.Run) bool { return r.Claim == 0 })
}

func dropChange(t *Task) {
	t.Kept = t.Latest()
	t.Change, t.Approvals, t.Acceptance, t.Deferred = nil, nil, nil, nil
	dropRuns(t)
}

// earlierTries adds the try that is being left behind to those before it. One that gave a change replaces them.
func earlierTries(t *Task) []record.Try {
	var last record.Try
	for _, r := range t.Results() {
		if r.Verdict() == protocol.VerdictFail {
			last.Failed = append(last.Failed, record.FailedCheck{Name: r.Check.Title(), Message: r.Done.Message, Output: r.Done.Output})
		}
	}
	if t.Change != nil && t.Change.Denied != nil {
		last.Problem = protocol.Problemf(t.Change.Denied.Reason, "%s", t.Change.Denied.Message)
	}
	var tries []record.Try
	if t.Call != nil && t.Call.Done.Problem != nil {
		tries = slices.Clip(t.Call.Earlier)
		last.Problem = protocol.Problemf(t.Call.Done.Problem.Reason, "%s", t.Call.Done.Problem.Message)
	}
	if last.Problem != nil || last.Failed != nil {
		tries = append(tries, last)
	}
	return tries[max(0, len(tries)-maxEarlier):]
}

// foldUnversioned takes in the events that leave a task's version as it is, since no decision rests on them.
func foldUnversioned(t *Task, e *Event) {
	switch d := e.Data.(type) {
	case *protocol.CallStarted:
		t.Call.Nonce, t.Ran = d.Nonce, true
		t.Base = cmp.Or(t.Base, d.BaseCommit)
	case *protocol.ModelRequested:
		estimate := protocol.Spend{Tokens: d.Tokens, USD: d.USD}
		t.Call.Attempts = append(t.Call.Attempts, record.Attempt{Number: d.Attempt, Model: d.Model, Estimate: estimate})
		t.Call.Numbers = append(t.Call.Numbers, d.Attempt)
		t.Pool.Reserved = budget.Add(t.Pool.Reserved, estimate)
	case *protocol.ModelCompleted:
		settle(t, e, t.Call.InFlight(d.Attempt), d)
	case *protocol.ClaimRecorded:
		text := strings.ToValidUTF8(d.Text[:min(len(d.Text), claimStart)], "")
		t.Claims = append(t.Claims, record.Claim{Seq: e.Seq, Call: d.Call, By: askedBy(t, e), Text: text})
	case *protocol.TaskErased:
		t.Erased = e.Seq
		if e.stubbed {
			t.Stubbed = e.Seq
		}
	case *protocol.ActionResumed:
		t.LastAction().Resumed = d.Nonce
	case *protocol.ActionReplayed:
		takeShell(t, e.Actor, d.Shell)
	}
}

// settle turns the reservation of an attempt into spending. The receipt is nil if none came.
func settle(t *Task, e *Event, i int, receipt *protocol.ModelCompleted) {
	estimate := t.Call.Attempts[i].Estimate
	t.Pool.Reserved = budget.Subtract(t.Pool.Reserved, estimate)
	spend(t, e, t.Call.Attempts[i].Model, budget.Charge(estimate, receipt))
	t.Call.Attempts = slices.Delete(t.Call.Attempts, i, i+1)
}
