package admit

import (
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// A refused answer is recorded, in a way that leaves nothing waiting on it for ever.

// RefusedRequest returns the event that refuses the request in its decider's place. It is nil for any other answer.
func (a *Admission) RefusedRequest() *state.Event {
	if !a.fromDecider() {
		return nil
	}
	r := a.Request
	return &state.Event{
		Kind: record.RefusalKind(r.Verb, a.Problem.Reason), Actor: r.Actor, Task: r.Task, Cause: r.Seq,
		Data: &protocol.Refused{Base: protocol.Base{Request: r.Seq}, Problem: *a.Problem, Verb: r.Verb},
	}
}

// RefusedProposal returns the event that says what a service proposed, and why that was refused.
func (a *Admission) RefusedProposal() *state.Event {
	e := &state.Event{
		Kind: protocol.KindProposalRefused, Actor: string(work.Ledger),
		Data: &protocol.Refused{Problem: *a.Problem, Service: string(a.answer.From), Proposed: a.proposed},
	}
	if a.Before != nil {
		e.Task, e.Cause = a.TaskID, a.Before.Version
	}
	return e
}

// Substitute returns the event that closes an operation whose own worker ended it with an observation that cannot
// stand, or nil. Nothing is then known of the operation, which is an error and never a pass.
func (a *Admission) Substitute() *state.Event {
	if !a.fromTasksService() {
		return nil
	}
	t, first := a.Before, a.answer.Events[0]
	message := "the worker's report was not admitted: " + a.Problem.Message
	closing := func(operation protocol.Seq, data protocol.Data) *state.Event {
		return &state.Event{Kind: first.Kind, Actor: string(work.Ledger), Task: t.ID, Cause: operation, Data: data}
	}
	switch d := first.Data.(type) {
	case *protocol.CheckCompleted:
		if run := t.Run(d.Check); a.service == work.Verifier && run != nil && run.Done == nil {
			return closing(run.Seq, &protocol.CheckCompleted{
				Check: run.Seq, Name: run.Check.Title(), Verdict: protocol.VerdictError, Reason: protocol.ReasonCheckError, Message: message,
			})
		}
	case *protocol.CallCompleted:
		if call := t.OpenCall(); a.service == work.Effect && call != nil && call.Seq == d.Call {
			return closing(call.Seq, &protocol.CallCompleted{
				Call: call.Seq, Report: protocol.ReportNone, Observation: protocol.ObservationUnavailable,
				Problem: protocol.Problemf(protocol.ReasonWorkerError, "%s", message),
			})
		}
	case *protocol.ActionCompleted:
		action := t.OpenAction()
		started := action != nil && action.Seq == d.Action && action.Started != nil
		if a.service == work.Effect && started {
			return closing(action.Seq, &protocol.ActionCompleted{
				Action: action.Seq, Report: protocol.ReportNone, Observation: protocol.ObservationUnavailable, Effect: protocol.EffectUnknown,
				Before: action.Started.State, Problem: protocol.Problemf(protocol.ReasonEffectUnknown, "%s", message),
			})
		}
	}
	return nil
}
