package book

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// inbox holds the requests that have no answer yet.
type inbox struct {
	bySeq map[protocol.Seq]*record.Request
	// byTask is each task's queue. Only the first is with a service, so that one key makes one task.
	byTask  map[protocol.TaskID][]*record.Request
	byActor map[string]int
	byKey   map[Key]protocol.TaskID
}

func newInbox() inbox {
	return inbox{map[protocol.Seq]*record.Request{}, map[protocol.TaskID][]*record.Request{}, map[string]int{}, map[Key]protocol.TaskID{}}
}

func (in *inbox) all() []*record.Request {
	return slices.SortedFunc(maps.Values(in.bySeq), func(a, b *record.Request) int { return cmp.Compare(a.Seq, b.Seq) })
}

func (in *inbox) add(r *record.Request) {
	in.bySeq[r.Seq] = r
	in.byActor[r.Actor]++
	if r.Task != "" {
		in.byTask[r.Task] = append(in.byTask[r.Task], r)
	}
	if r.Key != "" {
		in.byKey[Key{r.Actor, r.Key}] = r.Task
	}
}

func (in *inbox) remove(r *record.Request) {
	delete(in.bySeq, r.Seq)
	in.byActor[r.Actor]--
	queue := slices.DeleteFunc(in.byTask[r.Task], func(other *record.Request) bool { return other == r })
	if in.byTask[r.Task] = queue; len(queue) == 0 {
		delete(in.byTask, r.Task)
	}
	if key := (Key{r.Actor, r.Key}); in.byKey[key] == r.Task && !slices.ContainsFunc(queue, func(other *record.Request) bool { return other.Key == r.Key }) {
		delete(in.byKey, key)
	}
}

// names are the fields by which a request of any verb names other records.
type names struct {
	Key       string                `json:"key"`
	Directive string                `json:"directive"`
	Parent    string                `json:"parent"`
	ID        string                `json:"id"`
	Holder    string                `json:"holder"`
	Workspace string                `json:"workspace"`
	After     string                `json:"after"`
	Accept    protocol.Many[string] `json:"accept"`
}

// namesIn reads a body that the ledger itself encoded. A service refuses one that it cannot read.
func namesIn(body []byte) names {
	var n names
	_ = work.Decode(body, &n)
	return n
}

func submits(verb protocol.Verb) bool {
	return verb == protocol.VerbTaskSubmit || verb == protocol.VerbTaskRun
}

func (b *Book) foldInbox(e *event) {
	if d, ok := e.data.(*protocol.RequestReceived); ok {
		r := &record.Request{Seq: e.seq, Actor: e.actor, Verb: d.Verb, Body: d.Body, Input: d.Input, Task: e.task}
		if submits(d.Verb) {
			r.Key = namesIn(d.Body).Key
		} else if d.Verb == protocol.VerbDirectiveSupersede {
			r.Version = cmp.Or(b.directives[namesIn(d.Body).ID], &record.Directive{}).Version
		}
		b.inbox.add(r)
		b.wake(r)
	} else if r := b.inbox.bySeq[e.data.Common().Request]; r != nil {
		b.inbox.remove(r)
		if delete(b.errands, requestJob(r).id); r.Task != "" {
			b.touched.add(r.Task)
		}
	}
}

// wake sees that a request gets to its service.
func (b *Book) wake(r *record.Request) {
	if r.Task != "" {
		b.touched.add(r.Task)
		return
	}
	j := requestJob(r)
	b.errands[j.id] = j
	b.out.errands = append(b.out.errands, j)
}
