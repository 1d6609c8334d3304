package scheduler

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// adversary plays every other service, and answers each operation in any way that the ledger would admit.
type adversary struct {
	*rapid.T
	task *record.Task
	seq  protocol.Seq
	// stubborn makes it give its first answer every time, which is the one that asks for another round.
	stubborn bool
}

func (a *adversary) next() protocol.Seq {
	a.seq++
	return a.seq
}

func (a *adversary) problem(reasons ...protocol.Reason) *protocol.Problem {
	reason := reasons[0]
	if !a.stubborn {
		reason = rapid.SampledFrom(reasons).Draw(a.T, "reason")
	}
	if reason == "" {
		return nil
	}
	return protocol.Problemf(reason, "it went wrong")
}

func (a *adversary) carryOut(s step) {
	t := a.task
	switch s.op {
	case protocol.OpCall:
		p := a.problem(protocol.ReasonInterrupted, "", "", "", protocol.ReasonNoChange, protocol.ReasonModelFailed)
		t.Call, t.Change, t.Runs, t.Acceptance = &record.Call{Seq: a.next(), Done: &protocol.CallCompleted{Problem: p}}, nil, nil, nil
		if t.Tries++; p == nil {
			t.Change = &record.Change{Seq: a.next(), Candidate: "candidate", Scoped: true}
		} else if p.Reason == protocol.ReasonInterrupted {
			t.Tries, t.Interrupted = t.Tries-1, t.Interrupted+1
		}
	case protocol.OpRebase:
		t.Change.Seq, t.Change.Rebases, t.Change.Stale, t.Acceptance = a.next(), t.Change.Rebases+1, a.problem("", "", protocol.ReasonWorkspaceMoved), nil
		t.Change.Rounds++
	case protocol.OpCheck:
		done := &protocol.CheckCompleted{Verdict: protocol.VerdictPass}
		if p := a.problem(protocol.ReasonStateMismatch, "", "", "", protocol.ReasonCheckFailed, protocol.ReasonCheckError); p != nil {
			if done.Verdict, done.Reason = protocol.VerdictError, p.Reason; p.Reason == protocol.ReasonCheckFailed {
				done.Verdict = protocol.VerdictFail
			}
		}
		state, action := t.Subject()
		t.Runs = append(t.Runs, record.Run{Seq: a.next(), Criterion: 1, State: state, Action: action, Done: done})
	case protocol.OpAccept:
		if t.Deferred = a.problem("", "", protocol.ReasonApprovalNeeded); t.Deferred == nil {
			state, _ := t.Subject()
			t.Acceptance = &record.Acceptance{State: state}
		}
	default:
		a.act(s)
	}
}

func (a *adversary) act(s step) {
	t := a.task
	action := record.Action{Seq: a.next(), ActionRequested: protocol.ActionRequested{Kind: protocol.ActionKind(s.op)}}
	switch p := a.problem(protocol.ReasonInterrupted, "", "", "", protocol.ReasonStateMismatch, protocol.ReasonRevoked, protocol.ReasonEffectUnknown); {
	case p == nil:
		action.Done = &protocol.ActionCompleted{Effect: protocol.EffectObserved, After: "candidate"}
	case p.Reason == protocol.ReasonEffectUnknown:
		action.Done = &protocol.ActionCompleted{Effect: protocol.EffectUnknown, Problem: p}
	case p.Reason == protocol.ReasonInterrupted:
		action.Done = &protocol.ActionCompleted{Effect: protocol.EffectNone, Problem: p}
	default:
		action.Refused = p
	}
	if t.Actions = append(t.Actions, action); s.op == protocol.OpRollback {
		t.Ending = s.problem
	}
}

func TestEveryTaskReachesAStopAPersonOrAWait(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		task := &record.Task{Checks: make([]protocol.RequiredCheck, 1)}
		task.Spec.Agent, task.Spec.Tries, task.Spec.Commit = []string{"agent"}, rapid.IntRange(0, 4).Draw(t, "tries"), rapid.Bool().Draw(t, "commit")
		task.Grant.Land = rapid.SampledFrom([]protocol.Land{protocol.LandAfterAccept, protocol.LandBeforeAccept}).Draw(t, "land")
		a, turns := &adversary{T: t, task: task}, rapid.IntRange(0, 8).Draw(t, "turns stubborn after")
		for turn := range 500 {
			s := choose(task, budget.Left{}, time.Time{})
			landed := task.Landed() != nil
			switch {
			case s.op == protocol.OpApply && (task.Unchecked() != nil || !task.Accepted() && task.Grant.Land == protocol.LandAfterAccept):
				t.Fatal("an apply was chosen too early")
			case s.op == protocol.OpComplete && (!landed || !task.Accepted()):
				t.Fatal("a completion was chosen without an accepted change in the workspace")
			case s.op == protocol.OpStop && landed && !task.Accepted() && task.Ending == nil:
				t.Fatal("a change that was not accepted was left in the workspace, with no try at a rollback")
			case s.op == protocol.OpStop || s.op == protocol.OpComplete || s.op == protocol.OpAskHuman || s.op == protocol.OpWait:
				return
			}
			a.stubborn = turn >= turns && turns < 8
			a.carryOut(s)
		}
		t.Fatal("the task goes on for ever")
	})
}

func TestACheckRunsWhenTheModelBudgetIsSpent(t *testing.T) {
	task := &record.Task{Checks: make([]protocol.RequiredCheck, 1)}
	task.Spec.Agent = []string{"agent"}
	spent := budget.Left{Tokens: new(0.0), Turns: new(0.0)}
	if s := choose(task, spent, time.Time{}); s.op != protocol.OpStop || s.problem.Reason != protocol.ReasonBudget {
		t.Errorf("with no change: %+v", s)
	}
	task.Change = &record.Change{Candidate: "candidate", Scoped: true}
	if s := choose(task, spent, time.Time{}); s.op != protocol.OpCheck {
		t.Errorf("with a change: %+v", s)
	}
}
