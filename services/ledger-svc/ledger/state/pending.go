package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Pending holds the recorded requests that have no answer yet.
type Pending struct {
	bySeq   map[protocol.Seq]*record.Request
	byTask  map[protocol.TaskID][]*record.Request
	byActor map[string]int
	byKey   map[Key]protocol.TaskID
}

func newPending() Pending {
	return Pending{map[protocol.Seq]*record.Request{}, map[protocol.TaskID][]*record.Request{}, map[string]int{}, map[Key]protocol.TaskID{}}
}

// Request returns the pending request that was recorded at seq, or nil.
func (p *Pending) Request(seq protocol.Seq) *record.Request { return p.bySeq[seq] }

// About returns a task's pending requests, oldest first.
func (p *Pending) About(task protocol.TaskID) []*record.Request { return p.byTask[task] }

// From counts an actor's pending requests.
func (p *Pending) From(actor string) int { return p.byActor[actor] }

// Keyed returns the id that a pending submission with this key is about, or "".
func (p *Pending) Keyed(key Key) protocol.TaskID { return p.byKey[key] }

// Len counts the pending requests.
func (p *Pending) Len() int { return len(p.bySeq) }

// All returns the pending requests, oldest first.
func (p *Pending) All() []*record.Request {
	return slices.SortedFunc(maps.Values(p.bySeq), func(a, b *record.Request) int { return cmp.Compare(a.Seq, b.Seq) })
}

func (p *Pending) add(r *record.Request) {
	p.bySeq[r.Seq] = r
	p.byActor[r.Actor]++
	if r.Task != "" {
		p.byTask[r.Task] = append(p.byTask[r.Task], r)
	}
	if r.Key != "" {
		p.byKey[Key{r.Actor, r.Key}] = r.Task
	}
}

func (p *Pending) remove(r *record.Request) {
	delete(p.bySeq, r.Seq)
	p.byActor[r.Actor]--
	rest := slices.DeleteFunc(p.byTask[r.Task], func(other *record.Request) bool { return other == r })
	p.byTask[r.Task] = rest
	if len(rest) == 0 {
		delete(p.byTask, r.Task)
	}
	key := Key{r.Actor, r.Key}
	repeated := slices.ContainsFunc(rest, func(other *record.Request) bool { return other.Key == r.Key })
	if p.byKey[key] == r.Task && !repeated {
		delete(p.byKey, key)
	}
}

// Names are the fields by which a request of any verb names other records.
type Names struct {
	Key       string `json:"key"`
	Directive string `json:"directive"`
	Parent    string `json:"parent"`
	ID        string `json:"id"`
	Holder    string `json:"holder"`
	Workspace string `json:"workspace"`
	// After is where a list goes on, or what a task builds on.
	After  protocol.Many[string] `json:"after"`
	Accept protocol.Many[string] `json:"accept"`
}

// NamesIn reads a body that the ledger itself encoded. A service refuses one that it cannot read.
func NamesIn(body []byte) Names {
	var n Names
	_ = work.Decode(body, &n)
	return n
}

func (s *State) foldRequests(e *Event, written *Written) {
	if d, ok := e.Data.(*protocol.RequestReceived); ok {
		r := s.requestIn(e, d)
		s.Pending.add(r)
		written.Received = append(written.Received, r)
	} else if r := s.Pending.Request(e.Data.Common().Request); r != nil {
		s.Pending.remove(r)
		written.Answered = append(written.Answered, r)
	}
}

func (s *State) requestIn(e *Event, d *protocol.RequestReceived) *record.Request {
	r := &record.Request{Seq: e.Seq, Actor: e.Actor, Verb: d.Verb, Body: d.Body, Input: d.Input, Task: e.Task, From: d.From, After: d.After}
	if record.IsSubmission(d.Verb) {
		r.Key = NamesIn(d.Body).Key
	}
	if d.Verb == protocol.VerbDirectiveSupersede {
		if old := s.Directives[NamesIn(d.Body).ID]; old != nil {
			r.Version = old.Version
		}
	}
	return r
}
