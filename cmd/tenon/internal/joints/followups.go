package joints

import (
	"errors"
	"sync"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// later is the workspace of a joint's second case, whatever the first has left in its own.
const later = "later"

// then plays two cases. The second has every service running, and a workspace of its own.
func then(first, second func(*trial)) func(*trial) {
	return func(t *trial) {
		first(t)
		t.Restart()
		t.AddWorkspace(later, map[string]string{notes: draft})
		t.since = t.head()
		second(t)
	}
}

// finishing is a task whose agent makes the right change, and adds to it at each revision.
func finishing(directive string) protocol.TaskSpec {
	return protocol.TaskSpec{Directive: directive, Workspace: later, Proposer: protocol.Proposer{Agent: shell("echo done >> " + notes)}}
}

// waiting has bot submit a task, which comes to wait for approval.
func (t *trial) waiting(spec protocol.TaskSpec) scratch.Answer {
	return t.bot.Reach(protocol.ReasonApprovalNeeded, protocol.VerbTaskRun, spec)
}

func retryOf(task scratch.Answer) protocol.TaskSpec {
	return protocol.TaskSpec{FollowUp: protocol.FollowUp{From: task.Task}}
}

func revisionOf(task scratch.Answer) protocol.TaskSpec {
	return protocol.TaskSpec{FollowUp: protocol.FollowUp{From: task.Task, Comment: "Once more, please."}}
}

func launderByRetry(t *trial) {
	third := t.AddActor("third")
	t.grant("three", protocol.Grant{Accept: []string{t.bot.Name, t.reviewer.Name, third.Name}})
	task := t.reviewer.Do(protocol.VerbTaskRun, retryOf(t.waiting(finishing("three"))))
	t.refuses("approve one's own change once another has retried it", protocol.ReasonSelfAcceptance, t.bot, protocol.VerbTaskAccept, approval(task))

	amendment := retryOf(task)
	amendment.Files = map[string]string{notes: done + "and a line of the reviewer's\n"}
	task = third.Do(protocol.VerbTaskRun, retryOf(t.reviewer.Do(protocol.VerbTaskRun, amendment)))
	t.refuses("approve one's own amendment in the same way", protocol.ReasonSelfAcceptance, t.reviewer, protocol.VerbTaskAccept, approval(task))
	third.Reach("", protocol.VerbTaskAccept, approval(task))
}

func dropFrozenCheck(t *trial) {
	t.grant("strict", protocol.Grant{Checks: []protocol.Check{{Name: "perfect", File: notes, Contains: "perfect"}}})
	elsewhere := retryOf(t.bot.Reach(protocol.ReasonCheckFailed, protocol.VerbTaskRun, finishing("strict")))
	elsewhere.Directive, elsewhere.Checks = team, []protocol.Check{{File: notes}}
	t.refuses("retry under a directive that lacks the failed check", protocol.ReasonCheckFailed, t.bot, protocol.VerbTaskRun, elsewhere)
}

func reviveRevokedGrant(t *trial) {
	t.grant("brief", protocol.Grant{})
	task := t.waiting(finishing("brief"))
	t.Owner.Do(protocol.VerbDirectiveRevoke, protocol.RevokeRequest{ID: "brief", Reason: "that is enough"})
	t.Owner.Wait(task.Task)
	t.refuses("as an acceptor, retry a task whose grant is revoked", protocol.ReasonRevoked, t.reviewer, protocol.VerbTaskRun, retryOf(task))
	elsewhere := retryOf(task)
	elsewhere.Directive = team
	t.refuses("as its holder, retry it under another directive", protocol.ReasonRevoked, t.bot, protocol.VerbTaskRun, elsewhere)
	t.Owner.Reach(protocol.ReasonApprovalNeeded, protocol.VerbTaskRun, retryOf(task))
}

func readThroughFrom(t *trial) {
	theirs := t.Owner.Reach(protocol.ReasonApprovalNeeded, protocol.VerbTaskRun, finishing(protocol.RootDirective))
	t.refuses("follow up another's task", protocol.ReasonNotHolder, t.bot, protocol.VerbTaskSubmit, retryOf(theirs))
	theirs = t.Owner.Wait(theirs.Task)
	t.holds("read that task afterwards, as its owner", theirs.ReplacedBy == "", "%s", theirs.Outcome())
	own := retryOf(theirs)
	own.Directive = team
	t.refuses("follow it up under one's own directive, to read its change", protocol.ReasonNotHolder, t.bot, protocol.VerbTaskSubmit, own)
}

func swapInAgent(t *trial) {
	task := t.waiting(finishing(team))
	swapped := revisionOf(task)
	swapped.Agent = shell("echo mine >> " + notes)
	t.refuses("as an acceptor, revise with an agent of one's own", protocol.ReasonNotHolder, t.reviewer, protocol.VerbTaskRun, swapped)
	t.reviewer.Reach(protocol.ReasonApprovalNeeded, protocol.VerbTaskRun, revisionOf(task))
}

func followUpTwice(t *trial) {
	retry := retryOf(t.waiting(finishing(team)))
	t.since = t.head()
	var asking sync.WaitGroup
	var errs [2]error
	for i, actor := range []*scratch.Actor{t.bot, t.reviewer} {
		client := actor.Client()
		asking.Go(func() { _, errs[i] = client.Submit(t.Context(), retry) })
	}
	asking.Wait()
	const tried = "follow one task up twice at once"
	err := errors.Join(errs[:]...)
	if err == nil {
		t.holds(tried, false, "both were made")
	}
	refusal, refused := errors.AsType[*protocol.Refusal](err)
	t.Expect(refused && refusal.Reason == protocol.ReasonSuperseded && (errs[0] == nil || errs[1] == nil), "%s: %v", tried, err)
	t.recorded(tried, refusal.Reason, "one was made, and the other is conflict (superseded)")
}

func overspendByRevising(t *trial) {
	spec := finishing(team)
	spec.Budget = &protocol.Budget{Turns: new(protocol.Amount(2))}
	task := t.reviewer.Reach(protocol.ReasonApprovalNeeded, protocol.VerbTaskRun, revisionOf(t.waiting(spec)))
	t.refuses("revise twice on a task's 2 turns", protocol.ReasonBudget, t.reviewer, protocol.VerbTaskRun, revisionOf(task))
}
