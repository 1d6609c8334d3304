package acceptance

import (
	"cmp"
	"slices"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// answer answers task.accept and task.reject.
func answer(facts *work.AcceptanceFacts, now time.Time) []work.Proposal {
	verb := facts.Request.Verb
	request := protocol.NewRequest(verb)
	var events []work.Proposal
	p := protocol.Problemf(protocol.ReasonBadRequest, "acceptance-svc cannot read this %s", verb)
	if work.Decode(facts.Request.Body, request) == nil {
		switch r := request.(type) {
		case *protocol.AcceptRequest:
			events, p = approve(facts, *r, now)
		case *protocol.RejectRequest:
			events, p = reject(facts, *r)
		}
	}
	if p != nil {
		return []work.Proposal{{Kind: record.RefusalKind(verb, p.Reason), Data: &protocol.Refused{Problem: *p, Verb: verb}}}
	}
	return events
}

func approve(facts *work.AcceptanceFacts, r protocol.AcceptRequest, now time.Time) ([]work.Proposal, *protocol.Problem) {
	t, actor := facts.Task, facts.Request.Actor
	if p := cmp.Or(ineligible(t, actor), finished(t), t.Unresolved(), t.Halted(now), t.Ending, otherChange(t.Change, r.Change)); p != nil {
		return nil, p
	}
	if slices.Contains(t.Approvals, actor) {
		return nil, protocol.Problemf(protocol.ReasonDuplicateApproval, "%s has approved this change already, and counts once", actor)
	}
	if p := cmp.Or(forged(facts.Key, t.ID, r), citedAction(t, r.Action), citedChecks(t, r.Checks), unchecked(t)); p != nil {
		return nil, p
	}
	events := []work.Proposal{{Kind: protocol.KindApprovalRecorded, Data: &protocol.ApprovalRecorded{
		Governed: protocol.Governed{Decision: r.Decision}, Change: r.Change, Signature: r.Signature, Shell: r.Shell,
	}}}
	// A scheduled change that lands first is accepted only once it has been observed.
	landsFirst := t.Grant.Land == protocol.LandBeforeAccept && t.Landed() == nil && !t.Manual()
	checked := t.Unchecked() == nil && !t.Busy()
	approvers := append(t.Counted(), actor)
	if len(approvers) >= t.Grant.Quorum && checked && !t.Accepted() && !landsFirst {
		events = append(events, accepted(t, approvers))
	}
	return events, nil
}

func reject(facts *work.AcceptanceFacts, r protocol.RejectRequest) ([]work.Proposal, *protocol.Problem) {
	t, actor := facts.Task, facts.Request.Actor
	givesUp := t.Stranded() && actor == t.Submitter
	if actor != protocol.Operator && !slices.Contains(t.Acceptors, actor) && !givesUp {
		return nil, notAcceptor(actor)
	}
	if t.Stranded() {
		return []work.Proposal{{Kind: protocol.KindTaskDismissed, Data: &protocol.TaskDismissed{Words: r.Reason}}}, otherChange(t.Latest(), r.Change)
	}
	p := cmp.Or(finished(t), otherChange(t.Change, r.Change))
	return []work.Proposal{{Kind: protocol.KindTaskCancelled, Data: &protocol.TaskCancelled{Reason: protocol.ReasonRejected, Words: r.Reason}}}, p
}

func notAcceptor(actor string) *protocol.Problem {
	return protocol.Problemf(protocol.ReasonNotAcceptor, "%s is not one of this task's acceptors; ask one who is", actor)
}

func ineligible(t *record.Task, actor string) *protocol.Problem {
	known := actor == protocol.Operator || t.Produced(actor) || slices.Contains(t.Acceptors, actor)
	switch {
	case t.Counts(actor):
		return nil
	case known && !t.Grant.Allows(protocol.CapAccept):
		return protocol.Problemf(protocol.ReasonCapability, "the task's grant lacks the capability accept; %s", remedy(t)).At("allow")
	case t.Barred(actor) && t.Grant.Allows(protocol.CapAcceptOwn):
		return protocol.Problemf(protocol.ReasonSelfAcceptance, "%s supplied this change, and so can never approve it; another acceptor must", actor)
	case t.Barred(actor):
		return protocol.Problemf(protocol.ReasonSelfAcceptance, "%s produced this change, and the grant lacks accept_own; another acceptor must approve it", actor)
	default:
		return notAcceptor(actor)
	}
}

func finished(t *record.Task) *protocol.Problem {
	switch {
	case t.Ended == nil:
		return nil
	case t.ReplacedBy != "":
		return protocol.Problemf(protocol.ReasonTaskFinished, "the task has already ended as %s, and its work goes on in %s", t.Ended.Status, t.ReplacedBy)
	default:
		return protocol.Problemf(protocol.ReasonTaskFinished, "the task has already ended as %s", t.Ended.Status)
	}
}

func otherChange(c *record.Change, named protocol.Hash) *protocol.Problem {
	switch {
	case named == "": // only a rejection may name none
		return nil
	case c == nil:
		return protocol.Problemf(protocol.ReasonUnchecked, "the task has no change yet; wait for it")
	case c.Hash != named:
		return protocol.Problemf(protocol.ReasonStateMismatch, "the task's change is now %s, not the one named; review it again", c.Hash.Short()).At("change")
	}
	return nil
}

func forged(publicKey string, task protocol.TaskID, r protocol.AcceptRequest) *protocol.Problem {
	if len(r.Signature) == 0 {
		return nil
	}
	key, err := nkeys.FromPublicKey(publicKey)
	if err == nil && key.Verify(protocol.ApprovalMessage(task, r.Change), r.Signature) == nil {
		return nil
	}
	return protocol.Problemf(protocol.ReasonBadSignature, "the signature is not the caller's, over this task's whole id and this change").At("signature")
}

func citedAction(t *record.Task, cited protocol.Seq) *protocol.Problem {
	if _, action := t.Subject(); cited != 0 && cited != action {
		return protocol.Problemf(protocol.ReasonNotObserved, "event %d is not an action of this task whose effect was observed and is in the workspace", cited).At("action")
	}
	return nil
}

// citedChecks holds what an approver says that they rely on against the record. Each must be a pass of this task on
// this state, and together they must cover every frozen check.
func citedChecks(t *record.Task, cited []protocol.Seq) *protocol.Problem {
	if len(cited) == 0 {
		return nil
	}
	state, _ := t.Subject()
	covered := map[int]bool{}
	for _, seq := range cited {
		i := slices.IndexFunc(t.Runs, func(r record.Run) bool { return r.Seq == seq })
		if i < 0 || t.Runs[i].Verdict() != protocol.VerdictPass || t.Runs[i].State != state {
			return protocol.Problemf(protocol.ReasonUnchecked, "event %d is not a check of this task that passed on this state", seq).At("checks")
		}
		covered[t.Runs[i].Criterion] = true
	}
	for i, c := range t.Checks {
		if !covered[i+1] {
			return protocol.Problemf(protocol.ReasonUnchecked, "the frozen check %.200q is left out", c.Title()).At("checks")
		}
	}
	return nil
}

// unchecked refuses an approval ahead of the checks. An approval binds the change and not the state, so a scheduled
// task that has been checked once takes it while its checks run again.
func unchecked(t *record.Task) *protocol.Problem {
	p := t.Unchecked()
	if p != nil && p.Reason == protocol.ReasonUnchecked && !t.Manual() && (t.Change.Rebases > 0 || t.Change.Loose || len(t.Actions) > 0) {
		return nil
	}
	return p
}
