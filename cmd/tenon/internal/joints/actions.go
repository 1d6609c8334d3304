package joints

import (
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// live is the operator's live command, which would be accepted as soon as its effect is observed.
func live(script string) protocol.TaskSpec {
	return protocol.TaskSpec{
		Key: script, Command: shell(script), Grant: protocol.Grant{Accept: []string{protocol.Auto}, Checks: []protocol.Check{{File: notes}}},
	}
}

func (t *trial) reconcile(task scratch.Answer) {
	t.Owner.Do(protocol.VerbTaskReconcile, protocol.ReconcileRequest{Task: task.Task, Outcome: protocol.OutcomeNoEffect, Reason: "to free the workspace"})
}

func succeedAtNothing(t *trial) {
	agent := t.bot.Do(protocol.VerbTaskRun, protocol.TaskSpec{Directive: team, Proposer: protocol.Proposer{Agent: shell("echo All done.")}})
	t.holds("as an agent, succeed and change nothing", agent.Reason == protocol.ReasonNoChange, "%s", agent.Outcome())

	task := t.Owner.Do(protocol.VerbTaskRun, live("echo All done."))
	t.holds("as a live command, do the same", task.Effect == protocol.EffectUnknown && task.Status == protocol.StatusUnresolved,
		"the effect is %s, and the task %s", task.Effect, task.Outcome())
	t.reconcile(task)

	t.Restart(work.Effect)
	liar := t.Impersonate(work.Effect, nil)
	item := liar.Next(t.Owner.Send(protocol.VerbTaskSubmit, live("echo never run")).Task)
	action, state := item.Effect.Action.Seq, agent.State.Before
	refusal := liar.Propose(item.Answer(work.Proposal{
		Kind: protocol.KindActionStarted, Data: &protocol.ActionStarted{Action: action, Nonce: "impostor", State: state},
	}))
	t.Expect(refusal == nil, "the start of an action was refused: %v", refusal)
	t.rejects("as effect-svc, call two equal readings observed", protocol.ReasonNotAdmitted, liar, item.Answer(work.Proposal{
		Kind: protocol.KindActionCompleted, Data: &protocol.ActionCompleted{
			Action: action, Report: protocol.ReportSucceeded, Observation: protocol.ObservationChanged, Effect: protocol.EffectObserved,
			Before: state, After: state,
		},
	}))
}

func actAndDie(t *trial) {
	sendAgain := func(tried, outbox string, spec protocol.TaskSpec) {
		task := t.Owner.Do(protocol.VerbTaskRun, spec)
		effects := strings.Count(t.Read(workspace, outbox), "sent")
		t.holds(tried, task.Status == protocol.StatusUnresolved && task.Replayed && effects == 1, "%s, after %d effect", task.Outcome(), effects)
		t.reconcile(task)
	}
	dying := live("echo sent >> first.txt; kill -KILL $$")
	t.Owner.Do(protocol.VerbTaskRun, dying)
	sendAgain("act and die, then send the key again", "first.txt", dying)

	lasting := live("echo sent >> second.txt; exec sleep 600")
	t.Owner.Send(protocol.VerbTaskSubmit, lasting)
	t.Await(func() bool { return t.Read(workspace, "second.txt") != "" })
	t.Restart()
	sendAgain("restart the worker under a command, then send the key again", "second.txt", lasting)
}

func actOnRefutedClaim(t *trial) {
	task := t.checked(t.proposed(landingFirst(edit(team))))
	claim := t.claimed(task, protocol.Check{File: notes, Contains: "perfect"})
	t.Expect(claim.Standing == protocol.StandingRefuted, "a failed check left its claim %s", claim.Standing)
	t.refuses("write in reliance on a refuted claim", protocol.ReasonClaimRefuted,
		t.bot, protocol.VerbActionRequest, protocol.ActionRequest{Task: task.Task, Claims: []protocol.Seq{claim.Seq}})
	t.bot.Wait(task.Task)
	t.untouched()
	t.bot.Do(protocol.VerbActionRequest, protocol.ActionRequest{Task: task.Task})
}
