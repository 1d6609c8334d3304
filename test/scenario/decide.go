package scenario

import (
	"fmt"
	"reflect"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// decision returns what gives a decider's answer, and makes sure that the outline of the task was enough for it.
func (l *ledger) decision(item *work.Item, decide func(*work.Item) work.Answer) func() work.Answer {
	whole := l.withWholeTask(item)
	return func() work.Answer {
		item.Blobs = map[protocol.Hash][]byte{}
		for _, hash := range item.Needs {
			item.Blobs[hash] = l.blobs[hash]
		}
		whole.Blobs = item.Blobs
		answer := decide(onDesk(item))
		if !reflect.DeepEqual(wire(&answer), wire(new(decide(whole)))) {
			must(fmt.Errorf("%s answers %s differently from the whole record; see dispatch/outline.go", item.For, item.ID))
		}
		return answer
	}
}

// onDesk returns an item as a decider reads it.
func onDesk(item *work.Item) *work.Item {
	data, err := work.Encode(item)
	must(err)
	item, err = new(work.Desk).Decode(data)
	must(err)
	return item
}

// withWholeTask returns a copy of a decider's item, with the task's record in place of its outline.
func (l *ledger) withWholeTask(sent *work.Item) *work.Item {
	item := wire(sent)
	switch {
	case requestOf(item) != nil:
	case item.Scheduler != nil:
		item.Scheduler.Task = &l.task(item.Task).Task
	case item.Acceptance != nil:
		item.Acceptance.Task = &l.task(item.Task).Task
	default:
		item.Authority.Task = &l.task(item.Task).Task
	}
	return item
}
