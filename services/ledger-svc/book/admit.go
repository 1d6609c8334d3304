package book

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// legal turns a rule into a problem.
func legal(holds bool, otherwise string) *protocol.Problem {
	if holds {
		return nil
	}
	return notAdmitted("%s", otherwise)
}

// admit says whether one event is a legal next step, and completes its citations.
func (a *admission) admit(e *event) *protocol.Problem {
	if d, ok := e.data.(*protocol.Refused); ok && a.request != nil && len(a.events) == 0 {
		return legal(d.Status == d.Reason.Status() && d.Status != protocol.StatusCompleted, "a refusal needs a reason")
	}
	if d, ok := e.data.(*protocol.TaskCreated); ok {
		_, registered := a.book.Workspaces[d.Workspace]
		return legal(a.task == nil && registered && a.book.isChain(d.Chain) && d.Input == a.request.Input && d.Spec.Key == a.request.Key,
			"the task does not match its request, or names what is not in the record")
	}
	switch {
	case a.id == "":
		return a.book.admitRegistry(e)
	case a.task == nil:
		return notAdmitted("there is no such task")
	case a.service == work.Effect || a.service == work.Verifier:
		return a.admitObservation(e)
	case a.request != nil && a.task.Steps >= protocol.MaxSteps && !submits(a.request.Verb) && isStep(e.kind):
		return protocol.Problemf(protocol.ReasonOverloaded, "a task takes at most %d steps; cancel it and submit another", protocol.MaxSteps)
	}
	return a.admitDecision(e)
}

func isStep(kind protocol.Kind) bool {
	return kind == protocol.KindCallRequested || kind == protocol.KindCheckRequested || kind == protocol.KindActionRequested || kind == protocol.KindClaimRecorded
}

func (b *Book) isChain(ids []string) bool {
	return len(ids) > 0 && slices.EqualFunc(ids, record.Chain(b.directives, ids[len(ids)-1]), func(id string, d *record.Directive) bool { return id == d.Spec.ID })
}

func (a *admission) admitDecision(e *event) *protocol.Problem {
	t := a.task
	// These may also follow the end of a task.
	switch d := e.data.(type) {
	case *protocol.ActionReplayed:
		return legal(d.Original == t.Created || slices.ContainsFunc(t.Actions, func(old record.Action) bool { return old.Seq == d.Original }),
			"the replay cites nothing of this task")
	case *protocol.ActionRequested:
		return a.admitAction(d)
	case *protocol.ActionAuthorized:
		return cmp.Or(a.unstarted(e, &d.Action), legal(a.book.isChain(d.Chain), "the chain is not in the record"))
	case *protocol.Refused:
		return a.unstarted(e, &d.Action)
	case *protocol.ActionReconciled:
		return legal(t.Unresolved() != nil && d.Action == t.LastAction().Seq, "that action is not unresolved")
	}
	if t.Ended != nil {
		return protocol.Problemf(protocol.ReasonTaskFinished, "the task has already ended as %s", t.Ended.Status)
	}
	switch d := e.data.(type) {
	case *protocol.GrantResolved:
		return legal(slices.Equal(d.Chain, t.Chain), "a task keeps its chain")
	case *protocol.ScopeResolved:
		return legal(t.Change != nil && d.Change == t.Change.Hash, "that is not the task's change")
	case *protocol.DecisionRecorded:
		return cmp.Or(legal(d.Basis == t.Version, "the decision cites facts that are not the task's"), a.followed(d))
	case *protocol.CallRequested:
		return a.admitCall(d)
	case *protocol.CheckRequested:
		return a.admitCheck(d)
	case *protocol.ClaimRecorded:
		return cited(t, d.Call)
	case *protocol.ApprovalRecorded:
		return cmp.Or(a.govern(&d.Governed, protocol.OpAccept, protocol.OpAskHuman),
			legal(t.Change != nil && d.Change == t.Change.Hash && !slices.Contains(t.Approvals, e.actor), "that is not a new approval of the task's change"))
	case *protocol.TaskAccepted:
		return cmp.Or(a.halted(), admitAcceptance(t, d))
	case *protocol.AcceptanceDeferred:
		return legal(d.Status == protocol.StatusWaiting, "a deferral must say what the task waits for")
	case *protocol.TaskCancelled:
		return legal(d.Reason.Status() == protocol.StatusCancelled, "that is no reason for a cancellation")
	case *protocol.TaskCompleted:
		return admitCompletion(t, e, d)
	case *protocol.TaskStopped:
		return admitStop(t, d)
	default:
		return notAdmitted("%s is not a decision", e.kind)
	}
}

// followed keeps a decision from leaving its task with nothing to wait for.
func (a *admission) followed(d *protocol.DecisionRecorded) *protocol.Problem {
	t := a.task
	switch {
	case len(a.answer.Events) > 1:
		return legal(d.Operation != protocol.OpRollback || d.Problem != nil, "a rollback must say why the task ends")
	case d.Operation == protocol.OpRebase || d.Operation == protocol.OpAccept:
		return legal(t.Change != nil || d.Operation == protocol.OpRebase && t.Landed() != nil, "the task has no change")
	default:
		return legal(d.Problem != nil && (d.Problem.Status == protocol.StatusWaiting || t.Unresolved() != nil), "the decision sets nothing going, and waits for nothing")
	}
}

// govern ties an operation to its decision. The scheduler's and the policy's follow the one just recorded. A client's
// follows the one that it cites, and is otherwise external.
func (a *admission) govern(g *protocol.Governed, fitting ...protocol.Operation) *protocol.Problem {
	d := a.before.Decided()
	switch {
	case a.service == work.Scheduler:
		d = a.task.Decision
	case a.request == nil:
	case g.Decision == 0:
		*g = protocol.Governed{External: true}
		return nil
	case d != nil && g.Decision == d.Seq:
	case slices.Contains(a.task.Advised, g.Decision):
		return protocol.Problemf(protocol.ReasonStaleDecision, "the task has moved on since the decision in event %d; task.get shows the present one", g.Decision).At("decision")
	default:
		return protocol.Problemf(protocol.ReasonWrongDecision, "event %d is not a decision that this task waits on; task.get shows the one that is", g.Decision).At("decision")
	}
	if d == nil || !slices.Contains(fitting, d.Operation) {
		return protocol.Problemf(protocol.ReasonWrongDecision, "the decision in force is not to %s; follow it, or cite none", fitting[0]).At("decision")
	}
	*g = protocol.Governed{Decision: d.Seq}
	return nil
}

// halted refuses to begin anything for a task that has been cancelled, or whose grant has ended.
func (a *admission) halted() *protocol.Problem {
	p := a.task.Halted(a.now)
	if p != nil && a.request == nil {
		return overtaken
	}
	return p
}

// afford refuses what the budget has no room for. Siblings can spend it while the scheduler decides, which then
// decides again.
func (a *admission) afford(spent ...*protocol.Problem) *protocol.Problem {
	p := cmp.Or(spent...)
	if p != nil && a.request == nil {
		return overtaken
	}
	return p
}

func (a *admission) admitCall(d *protocol.CallRequested) *protocol.Problem {
	t, left := a.task, a.book.left(a.task, false)
	if p := cmp.Or(a.govern(&d.Governed, protocol.OpCall), a.halted()); p != nil {
		return p
	}
	if !t.TriesLeft() {
		return protocol.Problemf(protocol.ReasonBudget, "the task has had its %d tries; submit one with more", t.Tries).At("tries")
	}
	own := d.Input == t.Input && reflect.DeepEqual(d.Proposer, t.Spec.Proposer)
	spent := cmp.Or(left.NoTurns(), left.NoSeconds())
	if d.Source != protocol.SourceSupplied {
		spent = cmp.Or(spent, left.NoModelBudget())
	}
	return cmp.Or(
		legal(!t.Busy() && t.Landed() == nil && t.Unresolved() == nil, "no call can begin now"),
		legal(d.Try == t.Tries+1 && d.Source != "" && d.Source == record.SourceOf(d.Proposer, d.Input) && (own || a.request != nil), "that is not the task's next call"),
		a.afford(spent))
}

func (a *admission) admitCheck(d *protocol.CheckRequested) *protocol.Problem {
	t := a.task
	if p := cmp.Or(a.govern(&d.Governed, protocol.OpCheck), a.halted()); p != nil {
		return p
	}
	state, action := t.Subject()
	frozen := d.Criterion > 0 && d.Criterion <= len(t.Checks) && reflect.DeepEqual(d.Check, t.Checks[d.Criterion-1].Check)
	return cmp.Or(
		legal(!a.before.Busy(), "no check can begin now"),
		legal(frozen || d.Criterion == 0 && a.request != nil, "that is not one of the task's frozen checks"),
		legal(d.State.Valid() && (d.Action == 0 || d.Action == action && d.State == state) && (d.Claim == 0 || t.Claim(d.Claim) != nil),
			"the check cites a state, an action or a claim that is not the task's"),
		a.afford(a.book.left(t, false).NoSeconds()))
}

func cited(t *record.Task, call protocol.Seq) *protocol.Problem {
	if !slices.ContainsFunc(t.Callers, func(c record.Caller) bool { return c.Call == call }) {
		return protocol.Problemf(protocol.ReasonNotFound, "call: a claim is attributed to a call of its task; send call.request first").At("call")
	}
	return nil
}

func (a *admission) admitAction(d *protocol.ActionRequested) *protocol.Problem {
	t, landed := a.task, a.task.Landed()
	undo := a.request != nil && a.request.Verb == protocol.VerbTaskUndo
	if p := cmp.Or(
		a.govern(&d.Governed, protocol.Operation(d.Kind)),
		legal(t.OpenAction() == nil && t.Unresolved() == nil && (d.Kind == protocol.ActionRollback || !t.Busy()), "no action can begin now"),
		legal(undo == (d.Kind == protocol.ActionUndo) && undo == (t.Ended != nil), "only an undo follows the end of a task"),
	); p != nil {
		return p
	}
	about := landed != nil && d.Of == landed.Seq && t.Change != nil && d.Change == t.Change.Hash
	switch d.Kind {
	case protocol.ActionApply:
		c := t.Change
		return cmp.Or(a.halted(), legal(landed == nil && c != nil && d.Change == c.Hash && d.Before == c.Before && d.Candidate == c.Candidate,
			"that is not the task's change, or it has landed"))
	case protocol.ActionLive:
		left, ran := a.book.left(t, false), slices.ContainsFunc(t.Actions, func(old record.Action) bool { return old.Started != nil })
		return cmp.Or(a.halted(), legal(!ran && (a.request != nil || slices.Equal(d.Command, t.Spec.Command)), "a task runs one live command, once"),
			a.afford(left.NoTurns(), left.NoSeconds()))
	case protocol.ActionRollback:
		return legal(about && landed.Kind == protocol.ActionApply && !t.Accepted() && a.request == nil, "there is no unaccepted apply to roll back")
	case protocol.ActionUndo:
		return legal(about && landed.Kind == protocol.ActionApply, "there is no apply to undo")
	case protocol.ActionCommit:
		return legal(about && t.Accepted() && t.Took(protocol.ActionCommit) == nil, "there is no accepted change to commit")
	default:
		return notAdmitted("that is no kind of action")
	}
}

// unstarted holds an authorisation, a denial or a worker's refusal against the open action. In the answer that
// requests the action, it fills in the citation.
func (a *admission) unstarted(e *event, action *protocol.Seq) *protocol.Problem {
	open := a.task.OpenAction()
	if open != nil && len(a.events) > 0 {
		*action = open.Seq
	}
	if open == nil || open.Seq != *action || open.Started != nil {
		return late
	}
	e.cause = open.Seq
	return nil
}

func admitAcceptance(t *record.Task, d *protocol.TaskAccepted) *protocol.Problem {
	if p := cmp.Or(t.Unchecked(), t.Unresolved()); p != nil {
		return notAdmitted("%s", p.Message)
	}
	state, action := t.Subject()
	basis := protocol.BasisArtifact
	if action != 0 {
		basis = protocol.BasisAction
	}
	unrecorded := func(actor string) bool { return !slices.Contains(t.Approvals, actor) }
	return cmp.Or(
		legal(d.Change == t.Change.Hash && d.State == state && d.Action == action && d.Basis == basis, "the acceptance names a change, a state or an action that is not the task's"),
		legal(slices.EqualFunc(d.Checks, t.Results(), func(seq protocol.Seq, r *record.Run) bool { return seq == r.Seq }), "the acceptance does not cite a pass of each frozen check"),
		legal(len(d.Approvers) > 0 && !slices.ContainsFunc(d.Approvers, unrecorded), "the acceptance cites an approval that is not recorded"))
}

func admitCompletion(t *record.Task, e *event, d *protocol.TaskCompleted) *protocol.Problem {
	if !t.Accepted() || t.Landed() == nil || t.Change == nil {
		return notAdmitted("a completion needs an acceptance as its cause, and the accepted change in the workspace")
	}
	e.cause = t.Acceptance.Seq
	return legal(t.OpenAction() == nil && t.Unresolved() == nil && d.Change == t.Change.Hash && d.State == t.Acceptance.State &&
		(!t.Spec.Commit || t.Took(protocol.ActionCommit) != nil), "the completion is not of what was accepted")
}

func admitStop(t *record.Task, d *protocol.TaskStopped) *protocol.Problem {
	if c := t.OpenCall(); c != nil && c.Nonce != "" {
		return overtaken // its start does not change the task's version
	}
	final := !slices.Contains([]protocol.Status{protocol.StatusCompleted, protocol.StatusWaiting, protocol.StatusUnresolved}, d.Status)
	return legal(final && d.Status == d.Reason.Status() && t.OpenAction() == nil && t.Unresolved() == nil, "the task cannot stop in that way now")
}
