package book

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// admitObservation binds what a worker saw to the operation that is open.
func (a *admission) admitObservation(e *event) *protocol.Problem {
	t := a.task
	switch d := e.data.(type) {
	case *protocol.CallStarted:
		return a.onCall(e, d.Call, func(c *record.Call) *protocol.Problem { return a.admitCallStart(c, d) })
	case *protocol.ContextCompiled:
		return a.onCall(e, d.Call, func(*record.Call) *protocol.Problem { return nil })
	case *protocol.ModelRequested:
		return a.onCall(e, d.Call, func(c *record.Call) *protocol.Problem { return a.admitAttempt(c, d) })
	case *protocol.ModelCompleted:
		return a.onCall(e, d.Call, func(c *record.Call) *protocol.Problem {
			if attempt(c, d.Attempt) < 0 {
				return late
			}
			return legal(d.USD >= 0 && (d.Usage == nil || counted(d.Usage.Input) && counted(d.Usage.Output)), "that is no usage")
		})
	case *protocol.CallCompleted:
		return a.onCall(e, d.Call, func(c *record.Call) *protocol.Problem {
			changed := a.proposes(protocol.KindChangeObserved)
			return legal((d.Problem == nil) == changed && d.Seconds >= 0 && (!changed || c.Nonce != "" || c.Source == protocol.SourceSupplied),
				"a call ends with either a problem or a change, and gives no change without a start")
		})
	case *protocol.ClaimRecorded:
		return legal(d.Call == t.Call.Seq, "the claim is not of this call")
	case *protocol.ChangeObserved:
		return a.admitChange(d)
	case *protocol.ChangeRebased:
		return a.admitRebase(d)
	case *protocol.CheckCompleted:
		return admitVerdict(t, e, d)
	case *protocol.Refused:
		return cmp.Or(a.unstarted(e, &d.Action), legal(d.Reason != "" && d.Status == d.Reason.Status(), "a refusal needs a reason"))
	case *protocol.StateObserved:
		if last := t.LastAction(); last == nil || last.Seq != d.Action || !last.Unread {
			return late
		}
		e.cause = d.Action
		return nil
	default:
		return a.admitEffect(e)
	}
}

func counted(tokens int64) bool { return tokens >= 0 && tokens < 1<<40 }

func (a *admission) proposes(kind protocol.Kind) bool {
	for _, p := range a.answer.Events {
		if p.Kind == kind {
			return true
		}
	}
	return false
}

func (a *admission) onCall(e *event, call protocol.Seq, rule func(*record.Call) *protocol.Problem) *protocol.Problem {
	c := a.task.OpenCall()
	if c == nil || c.Seq != call {
		return late
	}
	e.cause = c.Seq
	return rule(c)
}

func (a *admission) admitCallStart(c *record.Call, d *protocol.CallStarted) *protocol.Problem {
	switch t := a.task; {
	case c.Nonce != "" && c.Nonce == d.Nonce:
		return shown
	case c.Nonce != "":
		return late
	case a.book.staleGrant(t) || a.answer.Basis.Task < t.ResolvedAt || t.Halted(a.now) != nil:
		return overtaken
	}
	return legal(d.Nonce != "", "a start needs a nonce")
}

// admitAttempt reserves an attempt's estimate. While anything is left it lets one more attempt begin, so a budget is
// overshot by no more than the error of the estimates and that last attempt.
func (a *admission) admitAttempt(c *record.Call, d *protocol.ModelRequested) *protocol.Problem {
	t := a.task
	switch {
	case attempt(c, d.Attempt) >= 0:
		return shown
	case slices.Contains(c.Numbers, d.Attempt):
		return late
	case a.book.staleGrant(t):
		return reserved // worth sending again, once the grant has been resolved
	}
	if p := cmp.Or(legal(c.Nonce != "" && counted(d.Tokens) && d.USD >= 0, "the call has not started, or that is no estimate"),
		t.Halted(a.now), a.book.left(t, false).NoModelBudget()); p != nil {
		return p
	}
	if !slices.Contains(t.Grant.Models, protocol.Any) && !slices.Contains(t.Grant.Models, d.Model) {
		return protocol.Problemf(protocol.ReasonOutOfScope, "the model %.80s is not granted", d.Model).At("model")
	}
	if a.book.left(t, true).NoModelBudget() != nil {
		return reserved
	}
	return nil
}

func (a *admission) admitChange(d *protocol.ChangeObserved) *protocol.Problem {
	var follows bool
	switch done := a.events[0].data.(type) {
	case *protocol.CallCompleted:
		follows = d.Call == done.Call && d.Action == 0 && d.Before != d.Candidate
	case *protocol.ActionCompleted:
		follows = d.Action == done.Action && d.Call == 0 && a.task.LastAction().Kind == protocol.ActionLive && d.Candidate == done.After
	}
	return legal(follows && d.Change.Valid() && d.Before.Valid() && d.Candidate.Valid() && d.Proof.Valid(), "the change does not follow from what was observed")
}

func (a *admission) admitRebase(d *protocol.ChangeRebased) *protocol.Problem {
	t := a.task
	if decided := t.Decided(); decided == nil || decided.Operation != protocol.OpRebase || a.answer.Basis.Task != t.Version {
		return late
	}
	return legal((t.Change == nil || d.Change == t.Change.Hash) && (d.Problem != nil || d.Change.Valid() && d.Before.Valid() && d.Candidate.Valid()),
		"that is not the task's change on a new state")
}

func admitVerdict(t *record.Task, e *event, d *protocol.CheckCompleted) *protocol.Problem {
	r := run(t, d.Check)
	if r == nil || r.Done != nil {
		return late
	}
	e.cause = r.Seq
	known := slices.Contains([]protocol.Verdict{protocol.VerdictPass, protocol.VerdictFail, protocol.VerdictInconclusive, protocol.VerdictError}, d.Verdict)
	return cmp.Or(
		legal(known && d.Seconds >= 0, "that is no verdict"),
		legal(d.Verdict == protocol.VerdictPass || d.Message != "", "anything but a pass must give its reason"),
		legal(d.Verdict == protocol.VerdictError || d.State == r.State, "the verdict is about another state than the one named"))
}

// admitEffect admits the start, the resumption and the end of an action.
func (a *admission) admitEffect(e *event) *protocol.Problem {
	open := a.task.OpenAction()
	if open == nil {
		return late
	}
	e.cause = open.Seq
	switch d := e.data.(type) {
	case *protocol.ActionStarted:
		e.cause = cmp.Or(open.Authorized, open.Seq)
		return a.admitStart(open, d)
	case *protocol.ActionResumed:
		if d.Action != open.Seq || open.Started == nil {
			return late
		}
		if d.Nonce == open.Resumed {
			return shown
		}
		return nil
	case *protocol.ActionCompleted:
		if d.Action != open.Seq {
			return late
		}
		return admitOutcome(open, d)
	default:
		return notAdmitted("%s is not an observation", e.kind)
	}
}

// admitStart is the gate in front of every effect. It runs in the same order as revocations, so none starts after one.
func (a *admission) admitStart(open *record.Action, d *protocol.ActionStarted) *protocol.Problem {
	switch t := a.task; {
	case d.Action != open.Seq:
		return late
	case open.Started != nil && open.Started.Nonce == d.Nonce:
		return shown
	case open.Started != nil:
		return late
	case !a.book.authorized(t, open, a.now) || a.answer.Basis.Task < open.Authorized || a.book.lane(t).holder != t.ID:
		return overtaken
	}
	return legal(d.Nonce != "" && d.State.Valid() && (open.Kind != protocol.ActionApply || d.State == open.Before),
		"a start needs a nonce, and an apply the state that it was checked from")
}

func admitOutcome(open *record.Action, d *protocol.ActionCompleted) *protocol.Problem {
	start := open.Started
	if start == nil {
		return notAdmitted("the action has not started")
	}
	differs := d.After.Valid() && (d.After != start.State || d.Reading != start.Reading || d.Commit != "")
	observed := d.Effect == protocol.EffectObserved
	return cmp.Or(
		legal(d.Effect == record.EffectOf(open.Kind, d.Report, d.Observation) && d.Seconds >= 0, "the effect does not follow from the report and the observation"),
		legal(!observed || differs, "the readings show no change"),
		legal(observed || d.Problem != nil, "an effect that was not observed must say why"))
}
