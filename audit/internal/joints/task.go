package joints

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/grant"
	"github.com/tenon-runtime/tenon/audit/internal/state"
)

// task is what the events have established about one task.
type task struct {
	// version is the last event that changed its facts, and resolved the last that recorded its grant.
	created, version, resolved event.Seq

	spec        event.TaskSpec
	input       event.Hash
	fingerprint event.Hash
	link        grant.Link
	directive   *directive
	workspace   *workspace
	checks      []event.Required
	pool        pool

	// grant is its resolved grant as of an epoch.
	grant *event.Effective
	asOf  event.Seq

	decision   *decision
	tries      int
	call       *call
	callers    map[event.Seq]string
	claims     map[event.Seq]*claim
	change     *change
	runs       map[event.Seq]*run
	running    int
	verdicts   []string
	approvals  []string
	acceptance *acceptance
	actions    []*action

	ran, cancelled, ended bool
}

type decision struct {
	seq       event.Seq
	operation string
	problem   *event.Problem
}

type acceptance struct {
	seq   event.Seq
	state event.Hash
}

type change struct {
	event.Transition
	// seq is the event that observed or last rebased it.
	seq        event.Seq
	source, by string
	// steps is kept only if it is short.
	steps []state.Step
	// scoped says that it has been held against the recorded grant, and denied how that went.
	scoped, denied, stale bool
}

func (t *task) submitter() string { return t.link.By }

func (t *task) manual() bool { return t.spec.Drive == "manual" }

// decided returns the latest decision if nothing has happened since, or nil.
func (t *task) decided() *decision {
	if t.decision != nil && t.decision.seq == t.version {
		return t.decision
	}
	return nil
}

// last returns the latest action, or nil.
func (t *task) last() *action {
	if len(t.actions) == 0 {
		return nil
	}
	return t.actions[len(t.actions)-1]
}

// landed returns the apply or live command whose effect is in the workspace, or nil.
func (t *task) landed() *action {
	for _, a := range slices.Backward(t.actions) {
		if a.tookEffect() && a.Kind != commit {
			if a.Kind == apply || a.Kind == live {
				return a
			}
			break
		}
	}
	return nil
}

func (t *task) acting() bool { return t.last().open() && t.last().started != nil }

// unresolved reports whether a person must reconcile the latest action.
func (t *task) unresolved() bool {
	a := t.last()
	if a == nil || a.effect == "" || a.reconciled != 0 {
		return false
	}
	strayed := a.Kind == live && !t.ended && t.change != nil && t.change.seq > a.seq && t.change.denied
	return strayed || a.effect == effectUnknown || a.effect == effectReported
}

// busy reports whether a worker owes the task an observation.
func (t *task) busy() bool {
	a := t.last()
	return t.call.open() || t.running > 0 || a.open() || a != nil && a.unread
}

// subject returns the state that checks and an acceptance must name, and the action after which it was observed.
func (t *task) subject() (event.Hash, event.Seq) {
	a := t.landed()
	if a != nil && a.reconciled == 0 {
		return a.after, a.seq
	}
	// A person's word is no observation, so the workspace must be read again after it.
	if t.change == nil || a != nil && t.change.seq < a.reconciled {
		return "", 0
	}
	return t.change.Candidate, 0
}

func (t *task) accepted() bool {
	subject, _ := t.subject()
	return t.acceptance != nil && subject != "" && t.acceptance.state == subject
}

func (t *task) changeHash() event.Hash {
	if t.change == nil {
		return ""
	}
	return t.change.Change
}

func (t *task) dropChange() { t.change, t.approvals, t.acceptance = nil, nil, nil }

// summary is all that can matter about a task at rest: for a repeat of its request, and for an undo.
type summary struct {
	created, version, landed event.Seq
	at                       time.Time
	submitter                string
	directive                *directive
	workspace                *workspace
	fingerprint, change      event.Sum
	inScope, live            bool
}

// retire keeps only the summary of a task to which nothing more can happen without a new request.
func (j *Judge) retire(t *task) {
	if !t.ended || t.busy() || t.unresolved() || slices.ContainsFunc(t.actions, func(a *action) bool { return a.Key != "" }) {
		return
	}
	s := summary{created: t.created, version: t.version, at: t.link.At, submitter: t.submitter(), directive: t.directive, workspace: t.workspace}
	s.fingerprint, _ = t.fingerprint.Sum()
	if t.change != nil {
		s.change, _ = t.change.Change.Sum()
		s.inScope = t.change.scoped && !t.change.denied
	}
	if a := t.landed(); a != nil {
		s.landed, s.live = a.seq, a.Kind == live
	}
	j.finished[j.e.Task] = s
	delete(j.tasks, j.e.Task)
}

// task returns a task, which it rebuilds from its summary if need be, or nil.
func (j *Judge) task(id string) *task {
	if t := j.tasks[id]; t != nil {
		return t
	}
	s, ok := j.finished[id]
	if !ok {
		return nil
	}
	t := &task{
		created: s.created, version: s.version, fingerprint: event.HashOf(s.fingerprint), ended: true,
		link: grant.Link{By: s.submitter, At: s.at}, directive: s.directive, workspace: s.workspace,
	}
	if s.change != (event.Sum{}) {
		t.change = &change{Transition: event.Transition{Change: event.HashOf(s.change)}, scoped: s.inScope}
	}
	if s.landed != 0 {
		t.actions = []*action{{seq: s.landed, effect: effectObserved, ActionRequested: &event.ActionRequested{Kind: apply}}}
		if s.live {
			t.actions[0].Kind = live
		}
	}
	j.tasks[id] = t
	return t
}
