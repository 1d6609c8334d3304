package book

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

const (
	claimStart  = 2 << 10 // bytes of a claim that a task's record keeps
	maxFeedback = 16      // failures that the next try is told of
)

// fork returns a copy of t that fold may change. Lists that fold only appends to are clipped, not copied.
func fork(t *record.Task) *record.Task {
	if t == nil {
		return nil
	}
	c := *t
	c.Runs, c.Actions = slices.Clone(t.Runs), slices.Clone(t.Actions)
	c.Callers, c.Claims, c.Approvals, c.Advised = slices.Clip(t.Callers), slices.Clip(t.Claims), slices.Clip(t.Approvals), slices.Clip(t.Advised)
	if t.Call != nil {
		c.Call = new(*t.Call)
		c.Call.Attempts, c.Call.Numbers = slices.Clone(t.Call.Attempts), slices.Clip(t.Call.Numbers)
	}
	if t.Change != nil {
		c.Change = new(*t.Change)
	}
	return &c
}

// bare returns a copy of an event's data without the blobs that ride in it.
func bare[T any, P interface {
	*T
	protocol.Data
}](data P) P {
	c := P(new(*data))
	*c.Common() = protocol.Base{}
	return c
}

// fold changes t, which comes from fork, by an event that has been admitted.
func fold(t *record.Task, e *event) *record.Task {
	if d, ok := e.data.(*protocol.TaskCreated); ok {
		return &record.Task{
			ID: e.task, Created: e.seq, Version: e.seq, CreatedAt: d.At, UpdatedAt: e.time, Submitter: e.actor, Spec: record.Spec(d.Spec), Input: d.Input,
			Fingerprint: d.Fingerprint, Workspace: d.Workspace, Checks: d.Checks, Resolved: d.Resolved, ResolvedAt: e.seq,
		}
	}
	if t == nil {
		return nil
	}
	if foldProgress(t, e) || foldChange(t, e) || foldAction(t, e) {
		t.Version, t.UpdatedAt = e.seq, e.time
	} else {
		foldAside(t, e)
	}
	if isStep(e.kind) && e.data.Common().Request != 0 {
		t.Steps++
	}
	return t
}

func foldProgress(t *record.Task, e *event) bool {
	switch d := e.data.(type) {
	case *protocol.GrantResolved:
		t.Resolved, t.ResolvedAt, t.Deferred = d.Resolved, e.seq, nil
		if t.Change != nil {
			t.Change.Scoped = false
		}
		if a := t.OpenAction(); t.Landed() == nil && (a == nil || a.Started == nil) {
			t.Acceptance = nil
		}
	case *protocol.DecisionRecorded:
		t.Decision = &record.Decision{Seq: e.seq, At: e.time, Operation: d.Operation, Problem: d.Problem}
		if d.Operation == protocol.OpRollback {
			t.Ending = d.Problem
		} else if d.Problem != nil && d.Problem.Status == protocol.StatusWaiting {
			t.Advised = append(t.Advised, e.seq)
		}
	case *protocol.ApprovalRecorded:
		t.Approvals, t.Deferred = append(t.Approvals, e.actor), nil
	case *protocol.AcceptanceDeferred:
		t.Deferred = &d.Problem
	case *protocol.TaskAccepted:
		t.Acceptance, t.Deferred = &record.Acceptance{Seq: e.seq, State: d.State}, nil
	case *protocol.TaskCancelled:
		message := strings.TrimSuffix(e.actor+" "+string(d.Reason)+" the task: "+d.Words, ": ")
		t.Cancelled = cmp.Or(t.Cancelled, protocol.Problemf(d.Reason, "%s", message))
		if a := t.OpenAction(); a != nil && a.Started == nil && (a.Kind == protocol.ActionApply || a.Kind == protocol.ActionLive) {
			a.Refused, a.ClosedAt = t.Cancelled, e.seq
		}
	case *protocol.TaskCompleted:
		end(t, e.seq, &protocol.Problem{Status: protocol.StatusCompleted})
	case *protocol.TaskStopped:
		end(t, e.seq, &d.Problem)
	default:
		return false
	}
	return true
}

// end closes the task, and with it whatever had been asked for and has not begun.
func end(t *record.Task, seq protocol.Seq, how *protocol.Problem) {
	t.Ended, t.EndedAt = how, seq
	t.Runs = slices.DeleteFunc(t.Runs, func(r record.Run) bool { return r.Done == nil })
	if c := t.OpenCall(); c != nil {
		c.Done = &protocol.CallCompleted{Call: c.Seq, Report: protocol.ReportNotStarted, Problem: how}
	}
}

func foldChange(t *record.Task, e *event) bool {
	switch d := e.data.(type) {
	case *protocol.CallRequested:
		by := asker(t, e)
		t.Call = &record.Call{Seq: e.seq, Try: d.Try, Source: d.Source, Proposer: d.Proposer, Input: d.Input, Feedback: feedback(t)}
		t.Callers, t.Tries = append(t.Callers, record.Caller{Call: e.seq, By: by}), t.Tries+1
		t.Pool.Spent.Turns++
		dropChange(t)
	case *protocol.CallCompleted:
		for len(t.Call.Attempts) > 0 {
			settle(t, 0, nil, 0)
		}
		t.Call.Done, t.Call.Numbers = bare(d), nil
		t.Pool.Spent.Seconds += d.Seconds
		if d.Problem != nil && d.Problem.Reason == protocol.ReasonInterrupted {
			t.Tries, t.Interrupted = t.Tries-1, t.Interrupted+1
		}
	case *protocol.ChangeObserved:
		t.Change = &record.Change{
			Seq: e.seq, Hash: d.Change, Before: d.Before, Candidate: d.Candidate, Paths: d.Paths, Files: d.Files, Warnings: d.Warnings,
		}
		if d.Action != 0 {
			t.Change.Source, t.Change.By = protocol.SourceLive, t.LastAction().By
		} else {
			t.Change.Source, t.Change.By = t.Call.Source, t.Callers[len(t.Callers)-1].By
		}
	case *protocol.ChangeRebased:
		foldRebase(t, e.seq, d)
	case *protocol.ScopeResolved:
		t.Change.Scoped, t.Change.Denied = true, d.Denied
	case *protocol.CheckRequested:
		t.Runs = append(t.Runs, record.Run{Seq: e.seq, Check: d.Check, Criterion: d.Criterion, State: d.State, Action: d.Action, Claim: d.Claim})
		t.Ran, t.Deferred = true, nil
	case *protocol.CheckCompleted:
		run(t, d.Check).Done = bare(d)
		t.Pool.Spent.Seconds += d.Seconds
	default:
		return false
	}
	return true
}

func foldRebase(t *record.Task, seq protocol.Seq, d *protocol.ChangeRebased) {
	if t.Change == nil {
		t.Change = &record.Change{Hash: d.Change, Source: protocol.SourceLive, By: t.LastAction().By}
	}
	c := t.Change
	if c.Seq, c.Stale, c.Rebases = seq, d.Problem, c.Rebases+1; d.Problem == nil {
		c.Before, c.Candidate = d.Before, d.Candidate
		dropRuns(t)
	}
	t.Acceptance, t.Deferred = nil, nil
}

// asker returns who an operation is for: its client, or for the scheduler's, the submitter.
func asker(t *record.Task, e *event) string {
	if e.data.Common().Request != 0 {
		return e.actor
	}
	return t.Submitter
}

func run(t *record.Task, seq protocol.Seq) *record.Run {
	if i := slices.IndexFunc(t.Runs, func(r record.Run) bool { return r.Seq == seq }); i >= 0 {
		return &t.Runs[i]
	}
	return nil
}

func dropRuns(t *record.Task) {
	t.Runs = slices.DeleteFunc(t.Runs, func(r record.Run) bool { return r.Claim == 0 })
}

func dropChange(t *record.Task) {
	t.Change, t.Approvals, t.Acceptance, t.Deferred = nil, nil, nil, nil
	dropRuns(t)
}

// feedback returns what went wrong in the try that is being left behind. A try that gave no change adds to what the
// one before it was told.
func feedback(t *record.Task) []record.Failure {
	var failures []record.Failure
	if c := t.Call; c != nil && c.Done.Problem != nil {
		failures = slices.Clip(c.Feedback)
		if c.Done.Problem.Reason != protocol.ReasonInterrupted {
			failures = append(failures, record.Failure{Name: "the last try", Message: c.Done.Problem.Message})
		}
	}
	for _, r := range t.Results() {
		if r.Verdict() == protocol.VerdictFail {
			failures = append(failures, record.Failure{Name: r.Check.Title(), Message: r.Done.Message, Output: r.Done.Output})
		}
	}
	return failures[max(0, len(failures)-maxFeedback):]
}

// foldAside takes in the events that leave a task's version as it is, since no decision rests on them.
func foldAside(t *record.Task, e *event) {
	switch d := e.data.(type) {
	case *protocol.CallStarted:
		t.Call.Nonce, t.Ran = d.Nonce, true
	case *protocol.ModelRequested:
		estimate := protocol.Spend{Tokens: d.Tokens, USD: d.USD}
		t.Call.Attempts = append(t.Call.Attempts, record.Attempt{Number: d.Attempt, Estimate: estimate})
		t.Call.Numbers = append(t.Call.Numbers, d.Attempt)
		t.Pool.Reserved = record.Sum(t.Pool.Reserved, estimate, 1)
	case *protocol.ModelCompleted:
		settle(t, attempt(t.Call, d.Attempt), d.Usage, d.USD)
	case *protocol.ClaimRecorded:
		text := strings.ToValidUTF8(d.Text[:min(len(d.Text), claimStart)], "")
		t.Claims = append(t.Claims, record.Claim{Seq: e.seq, Call: d.Call, By: asker(t, e), Text: text})
	case *protocol.ActionResumed:
		t.LastAction().Resumed = d.Nonce
	}
}

func attempt(c *record.Call, number int) int {
	return slices.IndexFunc(c.Attempts, func(a record.Attempt) bool { return a.Number == number })
}

// settle turns the reservation of an attempt into spending. Usage that is unknown costs the estimate, never nothing.
func settle(t *record.Task, i int, usage *protocol.Usage, usd float64) {
	cost := t.Call.Attempts[i].Estimate
	t.Pool.Reserved = record.Sum(t.Pool.Reserved, cost, -1)
	if cost.Estimated = 1; usage != nil {
		cost = protocol.Spend{Tokens: usage.Total(), USD: usd}
	}
	t.Pool.Spent = record.Sum(t.Pool.Spent, cost, 1)
	t.Call.Attempts = slices.Delete(t.Call.Attempts, i, i+1)
}

func foldAction(t *record.Task, e *event) bool {
	a := t.LastAction()
	switch d := e.data.(type) {
	case *protocol.ActionRequested:
		t.Actions = append(t.Actions, record.Action{Seq: e.seq, ActionRequested: *bare(d), By: asker(t, e)})
		if d.Kind == protocol.ActionLive {
			t.Pool.Spent.Turns++
		}
	case *protocol.ActionAuthorized:
		a.Authorized, a.Until, a.Chain = e.seq, d.Grant.Expires, d.Chain
	case *protocol.Refused:
		if d.Action == 0 {
			return false
		}
		if a.Refused, a.ClosedAt = &d.Problem, e.seq; e.kind == protocol.KindActionDenied {
			a.Denied, a.Unread, a.Chain = true, true, d.Chain
		}
	case *protocol.StateObserved:
		a.Unread = false
	case *protocol.ActionStarted:
		if a.Started, t.Ran = bare(d), true; a.Kind == protocol.ActionLive {
			dropChange(t)
		}
	case *protocol.ActionCompleted:
		a.Done, a.ClosedAt, t.Deferred = bare(d), e.seq, nil
		if a.Kind == protocol.ActionLive {
			t.Pool.Spent.Seconds += d.Seconds
		}
		// An acceptance outlasts its grant only for the apply that had already started.
		if a.Kind == protocol.ActionApply && d.Effect == protocol.EffectNone && t.Acceptance != nil && t.Acceptance.Seq < t.ResolvedAt {
			t.Acceptance = nil
		}
	case *protocol.ActionReconciled:
		a.Reconciled, a.ReconciledAt = d.Outcome, e.seq
	default:
		return false
	}
	return true
}
