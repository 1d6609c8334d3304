package authority

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// notDriver says why the caller may not step this task at all.
func (f facts) notDriver() *protocol.Problem {
	if _, p := f.over(); p != nil {
		return p
	}
	if !f.Task.Manual() {
		return protocol.Problemf(protocol.ReasonOutOfTurn, "the scheduler steps this task; submit one with drive: manual to step it yourself")
	}
	return nil
}

// cannotStep says why no step can be taken now.
func (f facts) cannotStep() *protocol.Problem {
	t := f.Task
	if p := cmp.Or(f.finished(), t.Unresolved(), t.Halted(f.Now), t.Ending); p != nil {
		return p
	}
	if t.Busy() {
		return protocol.Problemf(protocol.ReasonOutOfTurn, "an earlier step is still running; send task.wait first")
	}
	return nil
}

func (f facts) landedAlready() *protocol.Problem {
	if a := f.Task.Landed(); a != nil {
		return protocol.Problemf(protocol.ReasonOutOfTurn, "the task's effect has landed, in event %d; what is left is to check and accept it", a.Seq)
	}
	return nil
}

func (f facts) unknownClaim(claims ...protocol.Seq) *protocol.Problem {
	for _, seq := range claims {
		if f.Task.Claim(seq) == nil {
			return protocol.Problemf(protocol.ReasonNotFound, "claim: event %d is not a claim of this task", seq).At("claim")
		}
	}
	return nil
}

func (f facts) call(r protocol.CallRequest) []work.Proposal {
	t := f.Task
	if p := f.notDriver(); p != nil {
		return f.refuse(p, nil)
	}
	proposer, input := r.Proposer, f.Request.Input
	if record.SourceOf(proposer, input) == "" {
		proposer, input = t.Spec.Proposer, t.Input
		proposer.Context = cmp.Or(r.Context, proposer.Context)
	}
	source := record.SourceOf(proposer, input)
	p := cmp.Or(f.cannotStep(), f.landedAlready(), callNeeds(t.Grant, proposer, input))
	if p == nil && source == "" {
		p = protocol.Problemf(protocol.ReasonBadRequest, "agent: give one of agent, model, patch and files, here or in the task").At("agent")
	}
	if p != nil {
		return f.refuse(p, t.Chain)
	}
	return propose(protocol.KindCallRequested, &protocol.CallRequested{
		Governed: protocol.Governed{Decision: r.Decision}, Try: t.Tries + 1, Source: source, Proposer: proposer, Input: input,
	})
}

func (f facts) claim(r protocol.ClaimRequest) []work.Proposal {
	if p := cmp.Or(f.notDriver(), f.finished(), f.Task.Halted(f.Now)); p != nil {
		return f.refuse(p, nil)
	}
	if r.Call == 0 && f.Task.Call != nil {
		r.Call = f.Task.Call.Seq
	}
	return propose(protocol.KindClaimRecorded, &protocol.ClaimRecorded{Call: r.Call, Text: r.Text})
}

func (f facts) check(r protocol.CheckRequest) []work.Proposal {
	t := f.Task
	if p := f.notDriver(); p != nil {
		return f.refuse(p, nil)
	}
	runs, p := f.chosenChecks(r)
	subject, action := t.Subject()
	state := cmp.Or(r.State, subject)
	if state == "" {
		p = cmp.Or(p, protocol.Problemf(protocol.ReasonOutOfTurn, "the task has no change to check; send call.request first, or name a state"))
	}
	if r.Claim != 0 {
		p = cmp.Or(f.unknownClaim(r.Claim), p)
	}
	if p = cmp.Or(f.cannotStep(), p); p != nil {
		return f.refuse(p, t.Chain)
	}
	events := make([]work.Proposal, len(runs))
	for i, run := range runs {
		run.Decision, run.State, run.Claim = r.Decision, state, r.Claim
		if state == subject {
			run.Action = action
		}
		if t.Change != nil {
			run.Change = t.Change.Hash
		}
		events[i] = work.Proposal{Kind: protocol.KindCheckRequested, Data: run}
	}
	return events
}

func (f facts) chosenChecks(r protocol.CheckRequest) ([]*protocol.CheckRequested, *protocol.Problem) {
	t := f.Task
	if r.Check != nil {
		var p *protocol.Problem
		if r.Check.Run != "" {
			p = lacks(t.Grant, "a command check of the caller's own", protocol.CapExecute)
		}
		return []*protocol.CheckRequested{{Check: *r.Check}}, cmp.Or(f.ownClaim(r.Claim), p)
	}
	for _, name := range r.Names {
		if !slices.ContainsFunc(t.Checks, func(c protocol.RequiredCheck) bool { return c.Title() == name }) {
			return nil, protocol.Problemf(protocol.ReasonNotFound, "names: the task has no check %.200q; task.get lists them", name).At("names")
		}
	}
	var runs []*protocol.CheckRequested
	for i, c := range t.Checks {
		if len(r.Names) == 0 || slices.Contains(r.Names, c.Title()) {
			runs = append(runs, &protocol.CheckRequested{Check: c.Check, Criterion: i + 1})
		}
	}
	if len(runs) == 0 {
		return nil, protocol.Problemf(protocol.ReasonBadRequest, "check: the task has no frozen checks, so give one here").At("check")
	}
	return runs, nil
}

// ownClaim keeps a claim's producer from choosing its evidence. Frozen checks were fixed before the claim was made.
func (f facts) ownClaim(seq protocol.Seq) *protocol.Problem {
	claim, actor := f.Task.Claim(seq), f.Request.Actor
	if claim != nil && (claim.By == actor || slices.Contains(f.History.Callers, record.Caller{Call: claim.Call, By: actor})) {
		return protocol.Problemf(protocol.ReasonSelfEvidence,
			"%s produced that claim, and can give it no evidence; run the frozen checks, or ask another actor", actor).At("claim")
	}
	return nil
}
