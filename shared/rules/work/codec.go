package work

import (
	"bytes"
	"errors"
	"sync"

	"github.com/segmentio/encoding/json"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Append adds a service message to buffer, as JSON.
func Append(buffer []byte, v any) ([]byte, error) { return json.Append(buffer, v, json.SortMapKeys) }

// Encode returns a service message as JSON.
func Encode(v any) ([]byte, error) {
	const keep = 64 << 10
	buffer, _ := scratch.Get().(*[]byte)
	data, err := Append((*buffer)[:0], v)
	if err != nil || cap(data) > keep {
		return data, err
	}
	defer scratch.Put(buffer)
	*buffer = data
	return bytes.Clone(data), nil
}

// Decode reads a service message. An [Item] goes on to share the bytes of data, which must not change.
func Decode(data []byte, v any) error {
	if tooDeep(data) {
		return errors.New("the message is nested too deep")
	}
	var flags json.ParseFlags
	if _, ok := v.(*Item); ok {
		flags = json.ZeroCopy
	}
	rest, err := json.Parse(data, v, flags)
	if err == nil && len(rest) > 0 {
		return errors.New("there is more after the message")
	}
	return err
}

// Desk holds one decider's item at a time. Those are large, and done with as soon as they are answered, so each takes
// the place of the last.
type Desk struct {
	item       Item
	authority  AuthorityFacts
	scheduler  SchedulerFacts
	acceptance AcceptanceFacts
	task       record.Task
	// Most tasks have one of each, where the decoder would allocate ten.
	checks    [1]protocol.RequiredCheck
	ownChecks [1]protocol.Check
	runs      [1]record.Run
	actions   [1]record.Action
	needs     [1]protocol.Hash
	names     [6][1]string
	allow     [10]protocol.Capability // it has several of these
}

// Decode reads an item, which is valid until the next call.
func (d *Desk) Decode(data []byte) (*Item, error) {
	*d = Desk{}
	item, task := &d.item, &d.task
	task.Checks, task.Spec.Checks, task.Runs, task.Actions = d.checks[:0], d.ownChecks[:0], d.runs[:0], d.actions[:0]
	item.Needs, task.Grant.Allow = d.needs[:0], d.allow[:0]
	for i, list := range []*[]string{&task.Chain, &task.Acceptors, &task.Approvals, &task.Grant.Workspaces, &task.Grant.Accept, &task.Grant.Models} {
		*list = d.names[i][:0]
	}
	item.Authority, item.Scheduler, item.Acceptance = &d.authority, &d.scheduler, &d.acceptance
	d.authority.Task, d.scheduler.Task, d.acceptance.Task = task, task, task

	err := Decode(data, item)

	// Take away again what the item did not have.
	if task.ID == "" {
		d.authority.Task = nil
	}
	if item.For != Authority {
		item.Authority = nil
	}
	if item.For != Scheduler {
		item.Scheduler = nil
	}
	if item.For != Acceptance {
		item.Acceptance = nil
	}
	return item, err
}

// tooDeep guards the fast decoder, which recurses without a limit.
func tooDeep(data []byte) bool {
	const maxDepth = 128
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= maxDepth; i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxDepth
}
