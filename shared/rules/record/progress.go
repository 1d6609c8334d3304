package record

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Directive returns the directive that the task was submitted under.
func (t *Task) Directive() string { return t.Chain[len(t.Chain)-1] }

// Manual reports whether the task's client steps it.
func (t *Task) Manual() bool { return t.Spec.Drive == protocol.DriveManual }

// TriesLeft reports whether another call may be made.
func (t *Task) TriesLeft() bool { return t.Tries < max(t.Spec.Tries, 1) }

// Halted says why nothing new may begin, or returns nil.
func (t *Task) Halted(now time.Time) *protocol.Problem {
	switch {
	case t.Cancelled != nil:
		return t.Cancelled
	case t.Denied != nil:
		return t.Denied
	case t.Grant.Expired(now):
		return protocol.Problemf(protocol.ReasonExpired, "the grant expired at %s", t.Grant.Expires.Format(time.RFC3339))
	}
	return nil
}

// OpenCall returns the call that has not completed, or nil.
func (t *Task) OpenCall() *Call {
	if t.Call != nil && t.Call.Done == nil {
		return t.Call
	}
	return nil
}

// Run returns the run of a check that was requested at seq, or nil.
func (t *Task) Run(seq protocol.Seq) *Run {
	if i := slices.IndexFunc(t.Runs, func(r Run) bool { return r.Seq == seq }); i >= 0 {
		return &t.Runs[i]
	}
	return nil
}

// InFlight returns the place in Attempts of a model attempt that has no receipt yet, or -1.
func (c *Call) InFlight(number int) int {
	return slices.IndexFunc(c.Attempts, func(a Attempt) bool { return a.Number == number })
}

// Busy reports whether a worker owes the task an observation.
func (t *Task) Busy() bool {
	if a := t.LastAction(); a != nil && (a.Open() || a.Unread) {
		return true
	}
	return t.OpenCall() != nil || slices.ContainsFunc(t.Runs, func(r Run) bool { return r.Done == nil })
}

// Subject returns the state that checks and an acceptance must name, and the action that it was observed after.
// The state is empty if there is no change, if that is loose, or if the workspace has not been read since a person
// reconciled it.
func (t *Task) Subject() (protocol.Hash, protocol.Seq) {
	a := t.Landed()
	switch {
	case a != nil && a.Reconciled == "":
		return a.Done.After, a.Seq
	case t.Change == nil, t.Change.Loose, a != nil && t.Change.Seq < a.ReconciledAt:
		return "", 0
	case t.Group != nil:
		return t.Group.Candidate, 0
	default:
		return t.Change.Candidate, 0
	}
}

// Results returns, for each frozen check, its latest run on the subject, or nil where there is none.
func (t *Task) Results() []*Run {
	results := make([]*Run, len(t.Checks))
	state, action := t.Subject()
	for i := range t.Runs {
		r := &t.Runs[i]
		onThisChange := t.Change != nil && r.Seq > t.Change.Seq
		onTheSubject := r.State == state && r.Action == action
		if r.Criterion > 0 && onThisChange && onTheSubject {
			results[r.Criterion-1] = r
		}
	}
	return results
}

// Verdict returns the run's verdict, which is empty for no run or one that has not completed.
func (r *Run) Verdict() protocol.Verdict {
	if r == nil || r.Done == nil {
		return ""
	}
	return r.Done.Verdict
}

// Unchecked says why the change cannot be applied or accepted as far as scope and checks go, or returns nil.
func (t *Task) Unchecked() *protocol.Problem {
	switch state, _ := t.Subject(); {
	case state == "" || t.Change == nil || !t.Change.Scoped:
		return protocol.Problemf(protocol.ReasonUnchecked, "the task has no checked change yet")
	case t.Change.Denied != nil:
		return t.Change.Denied
	case t.Change.Stale != nil:
		return t.Change.Stale
	}
	for i, r := range t.Results() {
		if r.Verdict() != protocol.VerdictPass {
			return protocol.Problemf(protocol.ReasonUnchecked, "the check %q has not passed on this state", t.Checks[i].Title())
		}
	}
	return nil
}

// Accepted reports whether there is an acceptance of the subject.
func (t *Task) Accepted() bool {
	state, _ := t.Subject()
	return t.Acceptance != nil && t.Acceptance.State == state
}

// Standing returns what the checks that name a claim say of it. An error or an inconclusive run says nothing.
func (t *Task) Standing(claim protocol.Seq) protocol.Standing {
	has := func(v protocol.Verdict) bool {
		return slices.ContainsFunc(t.Runs, func(r Run) bool { return r.Claim == claim && r.Verdict() == v })
	}
	switch passed, failed := has(protocol.VerdictPass), has(protocol.VerdictFail); {
	case passed && failed:
		return protocol.StandingContested
	case passed:
		return protocol.StandingSupported
	case failed:
		return protocol.StandingRefuted
	default:
		return protocol.StandingUnresolved
	}
}

// Claim returns the task's claim that was recorded at seq, or nil.
func (t *Task) Claim(seq protocol.Seq) *Claim {
	if i := slices.IndexFunc(t.Claims, func(c Claim) bool { return c.Seq == seq }); i >= 0 {
		return &t.Claims[i]
	}
	return nil
}

// SourceOf returns what produces the change when p is asked, given the blob of its patch or files.
func SourceOf(p protocol.Proposer, input protocol.Hash) protocol.Source {
	switch {
	case input != "":
		return protocol.SourceSupplied
	case len(p.Agent) > 0:
		return protocol.SourceAgent
	case p.Model != "":
		return protocol.SourceModel
	}
	return ""
}

// CheckRequest returns the data that asks for a frozen check, counted from 1, on the subject.
func (t *Task) CheckRequest(criterion int) *protocol.CheckRequested {
	state, action := t.Subject()
	return &protocol.CheckRequested{
		Check: t.Checks[criterion-1].Check, Criterion: criterion, State: state, Change: t.Change.Hash, Action: action,
	}
}

// ApplyRequest returns the data that asks for the present change to be applied.
func (t *Task) ApplyRequest() *protocol.ActionRequested {
	request := &protocol.ActionRequested{
		Kind: protocol.ActionApply, Change: t.Change.Hash, Merged: t.Change.Merged, Before: t.Change.Before, Candidate: t.Change.Candidate,
	}
	if g := t.Group; g != nil {
		request.Group, request.Before, request.Candidate = g.ID, g.Before, g.Candidate
	}
	return request
}
