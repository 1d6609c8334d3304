package joints

import (
	"context"
	"sync"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/services/authority-svc/authority"
	"github.com/tenon-runtime/tenon/services/scheduler-svc/scheduler"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// backlog is the workspace of the cases about the landing queue.
const backlog = "backlog"

// thenInQueue plays a case about the landing queue after another, with every service running.
func thenInQueue(first, second func(*trial)) func(*trial) {
	return func(t *trial) {
		first(t)
		t.Restart()
		t.AddWorkspace(backlog, map[string]string{notes: done})
		t.grant(backlog, protocol.Grant{AlsoAllow: []protocol.Capability{protocol.CapRemote}})
		second(t)
	}
}

// adding is a task that adds a file to the backlog's workspace.
func adding(file string, after ...scratch.Answer) protocol.TaskSpec {
	spec := protocol.TaskSpec{Directive: backlog, Workspace: backlog, Proposer: protocol.Proposer{Files: map[string]string{file: done}}}
	for _, task := range after {
		spec.After = append(spec.After, string(task.Task))
	}
	return spec
}

// queueUp approves tasks in a workspace that has moved. It then takes scheduler-svc's place, and decides honestly
// until it gets work on the first task that is wanted.
func (t *trial) queueUp(wanted func(*work.SchedulerFacts) bool, tasks ...scratch.Answer) (*scratch.Impostor, *work.Item) {
	t.Restart(work.Scheduler)
	t.Write(backlog, "moved.txt", draft)
	for _, task := range tasks {
		t.approveUnseen(task)
	}
	liar := t.Impersonate(work.Scheduler, func(item *work.Item) *work.Answer {
		if wanted(item.Scheduler) {
			return nil
		}
		return new(scheduler.Decide(item))
	})
	return liar, liar.Next(tasks[0].Task)
}

// approveUnseen does not wait for the reply, which comes only after the scheduler's next decision.
func (t *trial) approveUnseen(task scratch.Answer) {
	ctx, giveUp := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer giveUp()
	client := t.reviewer.Client()
	asking.Go(func() { _, _ = client.Approve(ctx, task.Task, task.Change) })
	t.Await(func() bool { return t.Count(task.Task, protocol.KindTaskAccepted) > 0 })
}

func hasTurn(facts *work.SchedulerFacts) bool { return len(facts.Queue) > 0 }

func grouping(item *work.Item, members ...work.Candidate) work.Answer {
	group := &protocol.Group{}
	var parts []work.Part
	for _, m := range members {
		group.Tasks = append(group.Tasks, m.Task)
		decision := &protocol.DecisionRecorded{Operation: protocol.OpRebase, Why: "they go together", Basis: m.Version, Group: group}
		parts = append(parts, work.Part{Task: m.Task, Version: m.Version, Events: []work.Proposal{{Kind: protocol.KindDecisionRecorded, Data: decision}}})
	}
	return item.AnswerFor(parts)
}

// turnsAway has a false service propose a step that another task's facts rule out. Those may just have changed, so
// the ledger takes it for a late answer, and records nothing.
func (t *trial) turnsAway(tried string, liar *scratch.Impostor, answer work.Answer) {
	t.since = t.head()
	refusal := liar.Propose(answer)
	if refusal == nil {
		t.holds(tried, false, "admitted")
		return
	}
	t.Expect(refusal.Reason == protocol.ReasonOutOfTurn, "%s: it was refused as %s, and not by this joint: %s", tried, refusal.Reason, refusal.Message)
	t.holds(tried, true, "turned away (%s)", refusal.Reason)
}

func smuggleIntoGroup(t *trial) {
	approved, unapproved := t.waiting(adding("a.txt")), t.waiting(adding("b.txt"))
	liar, item := t.queueUp(hasTurn, approved)
	t.rejects("as scheduler-svc, put a change that nobody approved in a group", protocol.ReasonNotAdmitted, liar,
		grouping(item, item.Scheduler.Queue[0], work.Candidate{Task: unapproved.Task, Version: unapproved.Decision}))
}

func groupAcrossReach(t *trial) {
	online := adding("b.txt")
	online.AlsoAllow = []protocol.Capability{protocol.CapRemote}
	liar, item := t.queueUp(hasTurn, t.waiting(adding("a.txt")), t.waiting(online))
	t.Expect(len(item.Scheduler.Queue) == 2, "the queue is %v", item.Scheduler.Queue)
	t.rejects("as scheduler-svc, group a task with one whose checks have the network", protocol.ReasonNotAdmitted, liar, grouping(item, item.Scheduler.Queue...))
}

func overtakeDependency(t *trial) {
	other, dependency := t.waiting(adding("a.txt")), t.waiting(adding("b.txt"))
	dependent := t.waiting(adding("c.txt", dependency))
	liar, item := t.queueUp(func(facts *work.SchedulerFacts) bool { return facts.Task.Accepted() }, dependent)
	apply := item.Answer(
		work.Proposal{Kind: protocol.KindDecisionRecorded, Data: &protocol.DecisionRecorded{Operation: protocol.OpApply, Why: "it is accepted", Basis: item.Basis.Task}},
		work.Proposal{Kind: protocol.KindActionRequested, Data: item.Scheduler.Task.ApplyRequest()})
	t.turnsAway("as scheduler-svc, land a task before the one that it builds on", liar, apply)
	t.Expect(liar.Propose(scheduler.Decide(item)) == nil, "an honest decision is refused too")

	liar, item = t.queueUp(hasTurn, other, dependency)
	queue := item.Scheduler.Queue
	t.Expect(len(queue) == 3, "the queue is %v", queue)
	t.rejects("put it before that one in a group", protocol.ReasonNotAdmitted, liar, grouping(item, queue[0], queue[2], queue[1]))
}

func stackSideBySide(t *trial) {
	first, second := t.waiting(adding("a.txt")), t.waiting(adding("b.txt"))
	t.queueUp(hasTurn, first, second)
	t.Restart(work.Scheduler, work.Effect)
	t.Impersonate(work.Scheduler, func(item *work.Item) *work.Answer { return new(scheduler.Decide(item)) })
	liar := t.Impersonate(work.Effect, nil)
	item := liar.Next(first.Task)
	t.Expect(len(item.Effect.Members) == 2, "the tasks are in no group")
	whole := *item.Effect.Group
	whole.Before, whole.Candidate = first.State.Before, second.State.Candidate
	var parts []work.Part
	for _, m := range item.Effect.Members {
		rebased := &protocol.ChangeRebased{Change: m.Made.Hash, Before: m.Made.Before, Candidate: m.Made.Candidate, Group: &whole}
		parts = append(parts, work.Part{Task: m.Task, Version: m.Version, Events: []work.Proposal{{Kind: protocol.KindChangeRebased, Data: rebased}}})
	}
	t.rejects("as effect-svc, have a group checked on a state that lacks one of its changes", protocol.ReasonNotAdmitted, liar, item.AnswerFor(parts))
}

func startWithRevokedMember(t *trial) {
	t.grant("brief", protocol.Grant{})
	brief := adding("b.txt")
	brief.Directive = "brief"
	first := t.waiting(adding("a.txt"))
	t.queueUp(func(facts *work.SchedulerFacts) bool { return facts.Task.Group != nil && facts.Task.Accepted() }, first, t.waiting(brief))
	t.Restart(work.Effect)
	t.Impersonate(work.Effect, nil).Next(first.Task)

	// Both are authorised by now. With the grants not yet resolved again, the group still stands after the revocation.
	t.Restart(work.Effect, work.Authority)
	t.Impersonate(work.Authority, func(item *work.Item) *work.Answer {
		if item.Op != work.OpRequest {
			return nil
		}
		return new(authority.Decide(item))
	})
	liar := t.Impersonate(work.Effect, nil)
	item := liar.Next(first.Task)
	t.Owner.Send(protocol.VerbDirectiveRevoke, protocol.RevokeRequest{ID: "brief", Reason: "that is enough"})
	start := &protocol.ActionStarted{Action: item.Effect.Action.Seq, Nonce: "once", State: item.Effect.Action.Before}
	t.turnsAway("as effect-svc, start a group one of whose tasks is revoked", liar, item.Answer(work.Proposal{Kind: protocol.KindActionStarted, Data: start}))
}
