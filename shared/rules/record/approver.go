package record

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Produced reports whether an actor counts as the producer of the task's change.
func (t *Task) Produced(actor string) bool {
	return actor == t.Submitter || t.Change != nil && actor == t.Change.By
}

// Barred reports whether an actor may not approve the change because it is their own.
func (t *Task) Barred(actor string) bool {
	supplied := t.Input != ""
	if t.Change != nil {
		supplied = t.Change.Source == protocol.SourceSupplied
	}
	return t.Produced(actor) && (supplied || !t.Grant.Allows(protocol.CapAcceptOwn))
}

// Approvers returns the named acceptors whose approval would count.
func (t *Task) Approvers() []string {
	if !t.Grant.Allows(protocol.CapAccept) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Acceptors), t.Barred)
}

// Acceptable reports whether the named acceptors could meet the quorum.
func (t *Task) Acceptable() bool { return len(t.Approvers()) >= t.Grant.Quorum }

// Counts reports whether an actor's approval counts now. The operator may stand in for an acceptor of someone else's
// task, but cannot move one that nobody may accept: that takes a recorded supersession.
func (t *Task) Counts(actor string) bool {
	return slices.Contains(t.Approvers(), actor) || actor == protocol.Operator && !t.Produced(actor) && t.Acceptable()
}

// Counted returns the approvals that count now.
func (t *Task) Counted() []string {
	return slices.DeleteFunc(slices.Clone(t.Approvals), func(actor string) bool { return !t.Counts(actor) })
}
