package summary

import (
	"context"
	"sync"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/history"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Read fetches a task's view. The result is no older than the last of the events.
func Read(ctx context.Context, record history.Record, task protocol.TaskID) (View, error) {
	r, err := beginReading(ctx, record, task)
	if err != nil {
		return View{}, err
	}
	return r.view(ctx, record)
}

// A reading has a task's events and its result. The events are folded meanwhile, since that takes as long as several
// requests: course and turns wait for it.
type reading struct {
	events []protocol.Event
	result protocol.Result
	course func() history.Course
	turns  func() []why.Fact
}

func beginReading(ctx context.Context, record history.Record, task protocol.TaskID) (reading, error) {
	events, err := history.Events(ctx, record, task)
	if err != nil {
		return reading{}, err
	}
	r := reading{
		events: events,
		course: sync.OnceValue(func() history.Course { return history.CourseOf(events) }),
		turns:  sync.OnceValue(func() []why.Fact { return why.Turns(why.Explain(events)) }),
	}
	go r.fold()
	r.result, err = record.Get(ctx, task)
	return r, err
}

func (r reading) fold() {
	r.course()
	r.turns()
}

func (r reading) view(ctx context.Context, record history.Record) (v View, err error) {
	v = View{Result: r.result, Course: r.course(), Events: r.events, Turns: r.turns()}
	if kept, ok := v.Course.Kept(v.Result); ok {
		v.Checks = kept.Checks
	}
	v.Thread, err = history.Thread(ctx, record, v.Result)
	return v, err
}
