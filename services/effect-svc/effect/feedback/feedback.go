// Package feedback chooses what an agent or a model is told of the tries before its own.
package feedback

import (
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

const maxFailures = 16

// Failures returns what a proposer is told of earlier tries, oldest first. An interruption or a wait was none of its doing.
func Failures(earlier []record.Try) (failures []record.FailedCheck) {
	for _, try := range earlier {
		if p := try.Problem; p != nil && p.Reason != protocol.ReasonInterrupted && !record.Passing(p.Reason) {
			failures = append(failures, record.FailedCheck{Name: "the last try", Message: p.Message})
		}
		failures = append(failures, try.Failed...)
	}
	return failures[max(0, len(failures)-maxFailures):]
}

// Inherited returns why the task that a revision follows up had stopped.
func Inherited(origin *protocol.Origin) (failures []record.FailedCheck) {
	if origin == nil {
		return nil
	}
	for _, f := range origin.Failures {
		failures = append(failures, record.FailedCheck{Name: f.Name, Message: f.Message, Output: f.Output})
	}
	return failures
}

// maxConflicts bounds the conflicts that a revision lists.
const maxConflicts = 50

// Revision returns what a proposer is told when it goes on from an earlier change, which touches paths.
func Revision(comment string, paths, conflicts []string) string {
	text := "## Revise the earlier change\n\nAn earlier change for this task is already in the files"
	if len(paths) > 0 {
		text += " (" + change.Quote(paths) + ")"
	}
	text += ". Go on from it, and do what its reviewer asks:\n\n" + strings.TrimSpace(comment) + "\n\n"
	if len(conflicts) == 0 {
		return text
	}
	listed := conflicts[:min(len(conflicts), maxConflicts)]
	return text + "## Conflicts\n\nThe workspace has changed since. Settle each conflict, and leave no conflict marker:\n\n- " +
		strings.Join(listed, "\n- ") + "\n\n"
}
