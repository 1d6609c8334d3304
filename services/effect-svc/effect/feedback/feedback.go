// Package feedback chooses what an agent or a model is told of the tries before its own.
package feedback

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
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
