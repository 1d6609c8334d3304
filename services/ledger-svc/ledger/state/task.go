package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Task is a task's facts, which the services decide from, with what only the ledger keeps of it.
// If its shape changes, raise the format of the index.
type Task struct {
	record.Task
	// Updated is the event of its last deed, and UpdatedAt the time of that.
	Updated   protocol.Seq `json:"updated"`
	UpdatedAt time.Time    `json:"updated_at"`
	Pool      budget.Pool  `json:"pool"`
	// Charges says when Pool.Spent was spent, and on what.
	Charges []Charge `json:"charges,omitempty"`
	// Noticed is its latest notice.
	Noticed Noticed `json:"noticed,omitzero"`
	// LostBefore is the last event before its end in which its submitter lost a directive.
	LostBefore protocol.Seq `json:"lost_before,omitempty"`
	// Stubbed is its latest erasure that has been carried out in the stream. Until then, its texts are still there.
	Stubbed protocol.Seq `json:"stubbed,omitempty"`
	// Fingerprint is that of its submission.
	Fingerprint protocol.Hash `json:"fingerprint,omitempty"`
	Decision    *Decision     `json:"decision,omitempty"`
	// Advised lists the decisions on which the task waited, which are those that a client can have seen.
	Advised []protocol.Seq `json:"advised,omitempty"`
	// Callers says who asked for each call.
	Callers []record.Caller `json:"callers,omitempty"`
	// Steps counts the operations that a client has asked for.
	Steps int `json:"steps,omitempty"`
	// Events lists the positions of its events. It is only appended to, so earlier versions can share it.
	Events []protocol.Seq `json:"events"`
}

// Decision is the scheduler's latest choice.
type Decision struct {
	Seq       protocol.Seq       `json:"seq"`
	At        time.Time          `json:"at"`
	Operation protocol.Operation `json:"operation"`
	Problem   *protocol.Problem  `json:"problem,omitempty"`
	Rest      float64            `json:"rest,omitempty"`
}

// Open reports whether anything may still happen to the task without a new request.
func (t *Task) Open() bool {
	_, publishes := t.NextPublish()
	return t.Ended == nil || t.Busy() || t.Unresolved() != nil || publishes
}

// NextPublish returns when the task is next to be published without anyone asking, and false if it is not to be.
func (t *Task) NextPublish() (time.Time, bool) {
	rest, owed := t.PublishRest()
	if rest == 0 {
		return time.Time{}, owed
	}
	return t.UpdatedAt.Add(rest), owed
}

// Decided returns the scheduler's decision if nothing has happened since, or nil.
func (t *Task) Decided() *Decision {
	if t.Decision != nil && t.Decision.Seq == t.Version {
		return t.Decision
	}
	return nil
}

// Waiting returns what the task waits for from a person, its client or its workspace, or nil.
func (t *Task) Waiting() *protocol.Problem {
	if d := t.Decided(); d != nil && d.Problem != nil && d.Problem.Status == protocol.StatusWaiting {
		return d.Problem
	}
	return nil
}

// AtRest returns why, by its own record, nothing is happening to the task, or nil while it runs.
func (t *Task) AtRest() *protocol.Problem {
	settled := t.Ended != nil || t.Decided() != nil
	if !settled {
		return nil
	}
	// After its end a task can be undone or published. One that waits for its forge has a time for the next try.
	next, publishes := t.NextPublish()
	actsAgain := t.Ended != nil && t.Busy() || publishes && next.IsZero()
	completed := t.Ended != nil && t.Ended.Status == protocol.StatusCompleted
	switch unresolved := t.Unresolved(); {
	case unresolved != nil:
		return unresolved
	case actsAgain:
		return nil
	case completed && t.Took(protocol.ActionUndo) != nil && t.Spec.Branch != "":
		return protocol.Problemf(protocol.ReasonUndone, "the change has been reverted on the branch %s", t.Spec.Branch)
	case completed && t.Took(protocol.ActionUndo) != nil:
		return protocol.Problemf(protocol.ReasonUndone, "the change has been taken back out of the workspace")
	default:
		return cmp.Or(t.Unpublished(), t.Ended, t.Waiting())
	}
}

// WaitsForPerson reports whether nothing will happen to the task until someone acts, or its trouble passes.
func (t *Task) WaitsForPerson() bool { return t.Waiting() != nil || t.Unresolved() != nil }

// IsStep reports whether an event of this kind counts towards Steps when a client asks for it.
func IsStep(kind protocol.Kind) bool {
	switch kind {
	case protocol.KindCallRequested, protocol.KindCheckRequested, protocol.KindActionRequested, protocol.KindClaimRecorded:
		return true
	default:
		return false
	}
}

// fork returns a copy of t that fold may change. Lists that fold only appends to are clipped, not copied.
func fork(t *Task) *Task {
	if t == nil {
		return nil
	}
	c := *t
	c.Runs, c.Actions = slices.Clone(t.Runs), slices.Clone(t.Actions)
	c.Callers, c.Claims = slices.Clip(t.Callers), slices.Clip(t.Claims)
	c.Approvals, c.Advised = slices.Clip(t.Approvals), slices.Clip(t.Advised)
	if t.Call != nil {
		c.Call = new(*t.Call)
		c.Call.Attempts, c.Call.Numbers = slices.Clone(t.Call.Attempts), slices.Clip(t.Call.Numbers)
	}
	if t.Change != nil {
		c.Change = new(*t.Change)
	}
	return &c
}
