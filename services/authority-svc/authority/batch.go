package authority

import (
	"maps"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// unfitForBatch keeps a batch's directive to what it is for. It has all that its parent has, so nobody else may hold it.
func unfitForBatch(spec protocol.DirectiveSpec, opener string) *protocol.Problem {
	switch {
	case !spec.Batch:
		return nil
	case spec.Holder != opener:
		return protocol.Problemf(protocol.ReasonBadRequest, "holder: the directive of a batch stays with %s; leave that out", opener).At("holder")
	case !spec.OnlyBudget():
		return protocol.Problemf(protocol.ReasonBadRequest, "the directive of a batch states only its objective, jobs and budget; leave the rest out")
	default:
		return nil
	}
}

// tryBatch says whether a batch's directive and each of its new tasks would pass, by the rules that will answer them.
func (f facts) tryBatch(item *work.Item) work.Answer {
	answer := item.Answer()
	var trial batch.Trial
	_ = work.Decode(f.Request.Body, &trial) // the ledger wrote it
	f, answer.Refusal = f.asIfOpen(trial.Directive)
	if answer.Refusal != nil {
		return answer
	}
	for _, t := range trial.Tasks {
		f.Request = &record.Request{Actor: f.Request.Actor, Verb: protocol.VerbTaskSubmit, Input: t.Input}
		if p := refusalIn(f.submit(t.Spec)); p != nil {
			answer.Refusal = batch.Blame(t.Entry, *p)
			return answer
		}
	}
	answer.Reply = []byte(canonical(batch.Verdict{Parent: f.Directives[trial.Directive.ID].Spec.Parent}))
	return answer
}

// asIfOpen returns a copy of the facts in which a batch's directive is open.
func (f facts) asIfOpen(spec protocol.DirectiveSpec) (facts, *protocol.Problem) {
	f.AuthorityFacts = new(*f.AuthorityFacts)
	if old := f.Directives[spec.ID]; old != nil {
		if !old.Spec.Batch || old.Spec.Holder != f.Request.Actor {
			return f, protocol.Problemf(protocol.ReasonNameInUse, "id: %s is in use, and is no batch of yours; choose another", spec.ID).At("id")
		}
		_, p := f.held(spec.ID, "id")
		if old.Revoked {
			p = protocol.Problemf(protocol.ReasonRevoked, "id: the batch %s has been revoked; to run its tasks anew, give it another id", spec.ID).At("id")
		}
		return f, p
	}
	// A batch calls its parent directive, and a refusal must name that field.
	if _, p := f.held(spec.Parent, "directive"); p != nil {
		return f, p
	}
	opened := f.open(spec)
	if p := refusalIn(opened); p != nil {
		return f, p
	}
	stated, _ := opened[0].Data.(*protocol.DirectiveStated)
	f.Directives = maps.Clone(f.Directives)
	f.Directives[spec.ID] = &record.Directive{Spec: stated.Directive, By: f.Request.Actor, At: stated.At}
	return f, nil
}

func refusalIn(answer []work.Proposal) *protocol.Problem {
	if refused, ok := answer[0].Data.(*protocol.Refused); ok {
		return &refused.Problem
	}
	return nil
}
