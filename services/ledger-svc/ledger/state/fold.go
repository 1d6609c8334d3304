package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// fold changes t, which comes from fork, by an event that has been admitted.
func fold(t *Task, e *Event) *Task {
	if d, ok := e.Data.(*protocol.TaskCreated); ok {
		return created(e, d)
	}
	if t == nil {
		return nil
	}
	if foldProgress(t, e) || foldChange(t, e) || foldAction(t, e) {
		t.Version, t.UpdatedAt = e.Seq, e.Time
	} else {
		foldUnversioned(t, e)
	}
	if IsStep(e.Kind) && e.answersRequest() {
		t.Steps++
	}
	return t
}

func created(e *Event, d *protocol.TaskCreated) *Task {
	return &Task{Fingerprint: d.Fingerprint, Task: record.Task{
		ID: e.Task, Created: e.Seq, Version: e.Seq, CreatedAt: d.At, UpdatedAt: e.Time,
		Submitter: e.Actor, Spec: record.Spec(d.Spec), Input: d.Input, Workspace: d.Workspace, Checks: d.Checks,
		Resolved: d.Resolved, ResolvedAt: e.Seq,
	}}
}

// foldProgress takes in the events that move a task towards its end, and reports whether e is one.
func foldProgress(t *Task, e *Event) bool {
	switch d := e.Data.(type) {
	case *protocol.GrantResolved:
		foldGrant(t, e, d)
	case *protocol.DecisionRecorded:
		t.Decision = &Decision{Seq: e.Seq, At: e.Time, Operation: d.Operation, Problem: d.Problem}
		if d.Operation == protocol.OpRollback {
			t.Ending = d.Problem
		} else if d.Problem != nil && d.Problem.Status == protocol.StatusWaiting {
			t.Advised = append(t.Advised, e.Seq)
		}
	case *protocol.ApprovalRecorded:
		t.Approvals, t.Deferred = append(t.Approvals, e.Actor), nil
	case *protocol.AcceptanceDeferred:
		t.Deferred = &d.Problem
	case *protocol.TaskAccepted:
		t.Acceptance, t.Deferred = &record.Acceptance{Seq: e.Seq, State: d.State}, nil
	case *protocol.TaskCancelled:
		foldCancellation(t, e, d)
	case *protocol.TaskCompleted:
		end(t, e.Seq, &protocol.Problem{Status: protocol.StatusCompleted})
	case *protocol.TaskStopped:
		end(t, e.Seq, &d.Problem)
	default:
		return false
	}
	return true
}

// foldGrant voids what was decided under the older grant, unless the change is already on its way into the workspace.
func foldGrant(t *Task, e *Event, d *protocol.GrantResolved) {
	t.Resolved, t.ResolvedAt = d.Resolved, e.Seq
	t.Deferred = nil
	if t.Change != nil {
		t.Change.Scoped = false
	}
	a := t.OpenAction()
	underWay := a != nil && a.Started != nil
	if t.Landed() == nil && !underWay {
		t.Acceptance = nil
	}
}

func foldCancellation(t *Task, e *Event, d *protocol.TaskCancelled) {
	message := strings.TrimSuffix(e.Actor+" "+string(d.Reason)+" the task: "+d.Words, ": ")
	t.Cancelled = cmp.Or(t.Cancelled, protocol.Problemf(d.Reason, "%s", message))
	a := t.OpenAction()
	if a == nil || a.Started != nil {
		return
	}
	if a.Kind == protocol.ActionApply || a.Kind == protocol.ActionLive {
		a.Refused, a.ClosedAt = t.Cancelled, e.Seq
	}
}

// end closes the task, and with it whatever had been asked for and has not begun.
func end(t *Task, seq protocol.Seq, how *protocol.Problem) {
	t.Ended, t.EndedAt = how, seq
	t.Runs = slices.DeleteFunc(t.Runs, func(r record.Run) bool { return r.Done == nil })
	if c := t.OpenCall(); c != nil {
		c.Done = &protocol.CallCompleted{Call: c.Seq, Report: protocol.ReportNotStarted, Problem: how}
	}
}

// askedBy returns who an operation is for: its client, or for the scheduler's, the submitter.
func askedBy(t *Task, e *Event) string {
	if e.answersRequest() {
		return e.Actor
	}
	return t.Submitter
}

// withoutBlobs returns a copy of an event's data without the blobs that ride in it.
func withoutBlobs[T any, P interface {
	*T
	protocol.Data
}](data P) P {
	c := P(new(*data))
	*c.Common() = protocol.Base{}
	return c
}
