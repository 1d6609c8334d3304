package scratch

import (
	"encoding/json"

	"github.com/tenon-runtime/tenon/audit"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/export"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Event is an event with its data decoded.
type Event[T any] struct {
	Seq  protocol.Seq
	Data T
}

// Events returns the events of one kind: a task's, or with no task the whole ledger's.
func Events[T any](s *Stack, task protocol.TaskID, kind protocol.Kind) (events []Event[T]) {
	for event, err := range s.Owner.Client().Events(s.ctx, task, 0) {
		if s.Must(err); event.Kind == kind {
			decoded := Event[T]{Seq: event.Seq}
			s.Must(json.Unmarshal(event.Data, &decoded.Data))
			events = append(events, decoded)
		}
	}
	return events
}

// Last returns the latest of [Events], and ends the scenario if there is none.
func Last[T any](s *Stack, task protocol.TaskID, kind protocol.Kind) Event[T] {
	events := Events[T](s, task, kind)
	s.Expect(len(events) > 0, "the ledger holds no %s", kind)
	return events[len(events)-1]
}

// Count counts what [Events] would return.
func (s *Stack) Count(task protocol.TaskID, kind protocol.Kind) int {
	return len(Events[struct{}](s, task, kind))
}

// Audit exports the ledger into dir, and returns what the auditor finds there.
func (s *Stack) Audit(dir string) *audit.Report {
	s.Must(export.Write(s.ctx, s.Owner.Client(), dir, nil))
	report, err := audit.Dir(s.ctx, dir, audit.Options{})
	s.Must(err)
	return report
}
