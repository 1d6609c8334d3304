package book

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// Why an answer was not admitted, where that is no fault of its service and so is not recorded.
var (
	// shown is a repeat of something that the worker may act on.
	shown = protocol.Problemf(protocol.ReasonOutOfTurn, "the ledger shows this already")
	// late is an answer to work that is no longer owed.
	late = protocol.Problemf(protocol.ReasonOutOfTurn, "this work has been answered, or is no longer owed")
	// overtaken is an answer whose facts have changed. The work is handed out again, with the new ones.
	overtaken = protocol.Problemf(protocol.ReasonOutOfTurn, "the facts have changed since this work was handed out")
	reserved  = protocol.Problemf(protocol.ReasonOverloaded, "calls in flight hold the rest of the budget")
)

func notAdmitted(format string, args ...any) *protocol.Problem {
	return protocol.Problemf(protocol.ReasonNotAdmitted, format, args...)
}

// Answered is the outcome of a request or a question.
type Answered struct {
	Request  protocol.Seq
	Question string
	// One of the next four is set.
	Refusal  *protocol.Refusal
	Recorded *protocol.Recorded
	Reply    []byte
	Task     protocol.TaskID
	// Action is the action that the request asked for, if any.
	Action   protocol.Seq
	Replayed bool
}

// admission is one answer on its way in.
type admission struct {
	*draft
	book    *Book
	from    work.Principal
	service work.Service
	answer  work.Answer
	request *record.Request
	id      protocol.TaskID
	// proposed is the kind that is being looked at.
	proposed protocol.Kind
}

// Answer admits a service's events, all or none, and returns why not. Missing is a blob that they cite and that is
// not stored, if there is one.
func (b *Book) Answer(now time.Time, from work.Principal, answer work.Answer, missing protocol.Hash) *protocol.Problem {
	if j := b.errands[answer.Work]; j != nil && j.op == work.OpQuestion && j.to == from {
		b.answerQuestion(now, j, answer)
		return nil
	}
	a := &admission{book: b, from: from, answer: answer, id: answer.Task, request: b.inbox.bySeq[answer.Request]}
	a.service, _ = from.Service()
	if len(answer.Events) == 0 || answer.Request != 0 && a.request == nil {
		return late
	}
	if a.request != nil {
		a.id = a.request.Task
	}
	a.draft = b.draft(now, b.task(a.id))
	if a.foreign() {
		return late
	}
	p := a.admitAll()
	if p == nil && missing != "" {
		p = notAdmitted("the blob %.80s is cited and not stored", missing)
	}
	switch p {
	case nil:
		b.write(a.draft)
		a.keepBlobs()
		a.report()
	case shown:
		return nil
	case overtaken:
		b.again(a.id, answer.Work)
	case late, reserved:
	default:
		a.refuse(p)
	}
	return p
}

func (b *Book) answerQuestion(now time.Time, j *job, answer work.Answer) {
	delete(b.errands, j.id)
	done := Answered{Question: j.id, Reply: answer.Reply}
	if p := answer.Refusal; p != nil && p.Status == protocol.StatusDenied && len(p.Message) < protocol.MaxText {
		done.Refusal = b.Deny(now, Request{Actor: j.request.Actor, Verb: j.request.Verb, Body: j.request.Body}, p)
	} else if p != nil {
		done.Refusal = &protocol.Refusal{Problem: *p, Refused: true}
	}
	b.out.Answered = append(b.out.Answered, done)
}

// foreign reports whether the answer rests on facts that an earlier run handed out before they were stored, and so may
// have lost. Whatever has a stored start is known to have been stored itself.
func (a *admission) foreign() bool {
	if boot := a.answer.Basis.Boot; boot == "" || boot == a.book.boot {
		return false
	}
	return a.service != work.Effect || a.before == nil || a.before.OpenAction() == nil || a.before.OpenAction().Started == nil
}

func (a *admission) admitAll() *protocol.Problem {
	kinds := make([]protocol.Kind, len(a.answer.Events))
	for i, proposal := range a.answer.Events {
		if kinds[i] = proposal.Kind; proposal.Data == nil {
			return notAdmitted("an event has no data")
		}
	}
	a.proposed = kinds[len(kinds)-1]
	if p := cmp.Or(a.permitted(kinds), a.current(kinds[0])); p != nil {
		return p
	}
	for _, proposal := range a.answer.Events {
		a.proposed = proposal.Kind
		e := a.stamp(proposal)
		if p := a.admit(e); p != nil {
			return p
		}
		if p := a.add(e); p != nil {
			return p
		}
	}
	return nil
}

// stamp fills in what no service may say for itself: who, about which task, and because of what.
func (a *admission) stamp(proposal work.Proposal) *event {
	e := &event{kind: proposal.Kind, actor: string(a.from), task: a.id, data: proposal.Data}
	base := e.data.Common()
	base.Request = 0
	switch {
	case len(a.events) > 0:
		e.cause = a.events[0].seq
	case a.request != nil:
		e.cause = a.request.Seq
	default:
		e.cause = a.task.Version
	}
	if a.request != nil {
		base.Request = a.request.Seq
		if e.kind != protocol.KindTaskAccepted && e.kind != protocol.KindActionAuthorized && e.kind != protocol.KindActionDenied {
			e.actor = a.request.Actor
		}
	} else if e.kind == protocol.KindApprovalRecorded {
		e.actor = protocol.Policy
	}
	return e
}

// current holds the answer's basis against the record. A worker's observations are bound by what they cite instead.
func (a *admission) current(first protocol.Kind) *protocol.Problem {
	basis, t := a.answer.Basis, a.before
	if a.service == work.Effect || a.service == work.Verifier {
		return nil
	}
	if a.request == nil {
		if t != nil && basis.Task != t.Version {
			return protocol.Problemf(protocol.ReasonStaleDecision, "the decision rests on version %d of the task, and the record is at %d", basis.Task, t.Version)
		}
		if t != nil && (a.service != work.Authority && a.book.staleGrant(t) || a.service == work.Authority && a.book.movedSince(basis.Epoch, t, nil)) {
			return overtaken
		}
		return nil
	}
	if _, refusal := a.answer.Events[0].Data.(*protocol.Refused); refusal {
		return nil // it was right at a moment between the request and its reply
	}
	if replay, ok := a.answer.Events[0].Data.(*protocol.ActionReplayed); ok && t != nil && refusedAction(t, replay.Original) {
		return overtaken // the refusal has freed the key
	}
	// Otherwise a replay and a cancellation hold whatever the task has done meanwhile.
	bound := t != nil && first != protocol.KindActionReplayed && a.request.Verb != protocol.VerbTaskCancel
	if bound && (basis.Task != t.Version || a.book.staleGrant(t)) || a.book.movedSince(basis.Epoch, t, a.request) {
		return overtaken
	}
	return nil
}

func refusedAction(t *record.Task, seq protocol.Seq) bool {
	return slices.ContainsFunc(t.Actions, func(a record.Action) bool { return a.Seq == seq && a.Refused != nil })
}

// refuse records why an answer was not admitted, and sees that nothing waits on it for ever.
func (a *admission) refuse(p *protocol.Problem) {
	b, r := a.book, a.request
	if r != nil && a.from == requestJob(r).to {
		refused := &protocol.Refused{Base: protocol.Base{Request: r.Seq}, Problem: *p, Verb: r.Verb}
		e := &event{kind: record.RefusalKind(r.Verb, p.Reason), actor: r.Actor, task: r.Task, cause: r.Seq, data: refused}
		b.note(a.now, e)
		a.events = []*event{e}
		a.report()
		return
	}
	if j := b.job(a.id, a.answer.Work); j != nil && p.Reason == protocol.ReasonNotAdmitted {
		if j.refused {
			return
		}
		j.refused = true
	}
	e := &event{kind: protocol.KindProposalRefused, actor: string(work.Ledger), data: &protocol.Refused{Problem: *p, Service: string(a.from), Proposed: a.proposed}}
	if a.before != nil {
		e.task, e.cause = a.id, a.before.Version
	}
	b.note(a.now, e)
	if e := a.substitute(p); e != nil {
		b.note(a.now, e)
	}
}

// substitute closes an operation whose own worker ended it with an observation that cannot stand. Nothing is then
// known of it, which is an error and never a pass.
func (a *admission) substitute(p *protocol.Problem) *event {
	t := a.before
	if t == nil || a.from != a.book.worker(a.service, t) {
		return nil
	}
	e := &event{kind: a.answer.Events[0].Kind, actor: string(work.Ledger), task: t.ID}
	message := "the worker's report was not admitted: " + p.Message
	switch d := a.answer.Events[0].Data.(type) {
	case *protocol.CheckCompleted:
		if r := run(t, d.Check); r != nil && r.Done == nil && a.service == work.Verifier {
			e.cause, e.data = r.Seq, &protocol.CheckCompleted{
				Check: r.Seq, Name: r.Check.Title(), Verdict: protocol.VerdictError, Reason: protocol.ReasonCheckError, Message: message,
			}
		}
	case *protocol.CallCompleted:
		if c := t.OpenCall(); c != nil && c.Seq == d.Call && a.service == work.Effect {
			e.cause, e.data = c.Seq, &protocol.CallCompleted{
				Call: c.Seq, Report: protocol.ReportNone, Observation: protocol.ObservationUnavailable,
				Problem: protocol.Problemf(protocol.ReasonWorkerError, "%s", message),
			}
		}
	case *protocol.ActionCompleted:
		if act := t.OpenAction(); act != nil && act.Seq == d.Action && act.Started != nil && a.service == work.Effect {
			e.cause, e.data = act.Seq, &protocol.ActionCompleted{
				Action: act.Seq, Report: protocol.ReportNone, Observation: protocol.ObservationUnavailable, Effect: protocol.EffectUnknown,
				Before: act.Started.State, Problem: protocol.Problemf(protocol.ReasonEffectUnknown, "%s", message),
			}
		}
	}
	if e.data == nil {
		return nil
	}
	return e
}

// keepBlobs holds on to a small change, to send along with the work that needs it.
func (a *admission) keepBlobs() {
	for _, e := range a.events {
		if d, ok := e.data.(*protocol.ChangeObserved); ok {
			desk := a.book.desk(a.id)
			desk.blobs = nil
			desk.keep(d.Inline...)
			delete(desk.blobs, d.Proof)
		}
	}
}

// report tells whoever waits for a request how it was answered.
func (a *admission) report() {
	r := a.request
	if r == nil {
		return
	}
	e := a.events[0]
	done := Answered{Request: r.Seq}
	switch d := e.data.(type) {
	case *protocol.Refused:
		done.Refusal = &protocol.Refusal{Problem: d.Problem, Refused: true, Chain: d.Chain, Seq: e.seq}
		// A submission that is denied must learn nothing of the task that its key stood for.
		if !submits(r.Verb) || d.Reason == protocol.ReasonKeyReused {
			done.Refusal.Task = r.Task
		}
	case *protocol.DirectiveStated:
		done.Recorded = &protocol.Recorded{Seq: e.seq, Directive: d.Directive.ID, Version: d.Version}
	case *protocol.DirectiveRevoked:
		done.Recorded = &protocol.Recorded{Seq: e.seq, Directive: d.ID}
	case *protocol.ActorChanged:
		done.Recorded = &protocol.Recorded{Seq: e.seq, Actor: d.Name}
	case *protocol.WorkspaceAdded:
		done.Recorded = &protocol.Recorded{Seq: e.seq, Workspace: d.Name}
	case *protocol.ModelAdded:
		done.Recorded = &protocol.Recorded{Seq: e.seq, Model: d.Name}
	case *protocol.WorkerAdded:
		done.Recorded = &protocol.Recorded{Seq: e.seq, Host: d.Host}
	case *protocol.ActionRequested:
		done.Task, done.Action = r.Task, e.seq
	default:
		done.Task, done.Replayed = r.Task, e.kind == protocol.KindActionReplayed
	}
	a.book.out.Answered = append(a.book.out.Answered, done)
}

// permitted says whether this principal may write these kinds together.
func (a *admission) permitted(kinds []protocol.Kind) *protocol.Problem {
	var shapes []string
	switch {
	case a.request != nil && a.from == requestJob(a.request).to:
		if d, refusal := a.answer.Events[0].Data.(*protocol.Refused); refusal && len(kinds) == 1 && kinds[0] == record.RefusalKind(a.request.Verb, d.Reason) {
			d.Action = 0
			return nil
		}
		shapes = answers[a.request.Verb]
	case a.request == nil && a.before != nil && a.from == a.book.worker(a.service, a.before):
		shapes = unasked[a.service]
	}
	// Checks are the one kind that comes several at a time.
	var shape []string
	for i, kind := range kinds {
		if i == 0 || kind != protocol.KindCheckRequested || kinds[i-1] != kind {
			shape = append(shape, string(kind))
		}
	}
	if !slices.Contains(shapes, strings.Join(shape, " ")) {
		return notAdmitted("%s may not write %.200s here", a.from, strings.Join(shape, ", "))
	}
	return nil
}
