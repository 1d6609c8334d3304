package scenario

// This file alone knows the cores' Go names and the layout of a work item.

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/services/acceptance-svc/acceptance"
	"github.com/tenon-runtime/tenon/services/authority-svc/authority"
	"github.com/tenon-runtime/tenon/services/ledger-svc/book"
	"github.com/tenon-runtime/tenon/services/scheduler-svc/scheduler"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// ledger is the ledger's core, with its archive and its blobs in memory.
type ledger struct {
	book    *book.Book
	archive *archive
	blobs   map[protocol.Hash][]byte
	boots   int
}

type archive struct {
	summary    book.Summary
	registry   *book.Registry
	directives map[string]*record.Directive
	entries    map[protocol.TaskID]*book.Entry
	keys       map[book.Key]protocol.TaskID
}

func (a *archive) Entry(id protocol.TaskID) *book.Entry { return a.entries[id] }
func (a *archive) Key(key book.Key) protocol.TaskID     { return a.keys[key] }

func (a *archive) Prefixed(prefix string) []protocol.TaskID {
	other := func(id protocol.TaskID) bool { return !strings.HasPrefix(string(id), prefix) }
	return slices.DeleteFunc(slices.Collect(maps.Keys(a.entries)), other)
}

func (l *ledger) dropSaves() {
	l.archive = &archive{
		directives: map[string]*record.Directive{}, entries: map[protocol.TaskID]*book.Entry{}, keys: map[book.Key]protocol.TaskID{},
	}
}

// start continues from the last save. After an error the core is as it was.
func (l *ledger) start(stored [][]byte) error {
	a := l.archive
	saved := book.State{Summary: a.summary, Registry: a.registry, Directives: slices.Collect(maps.Values(a.directives))}
	for _, e := range a.entries {
		if e.Open() {
			saved.Entries = append(saved.Entries, e)
		}
	}
	l.boots++
	b := book.New(saved, a, fmt.Sprint("boot", l.boots))
	for _, line := range stored[a.summary.Head:] {
		if _, err := b.Replay(line); err != nil {
			return err
		}
	}
	b.Resume()
	l.book = b
	return nil
}

func (l *ledger) save() {
	s, a := l.book.Save(), l.archive
	a.summary = *wire(&s.Summary)
	if s.Registry != nil {
		a.registry = wire(s.Registry)
	}
	for _, d := range s.Directives {
		a.directives[d.Spec.ID] = wire(d)
	}
	for _, e := range s.Entries {
		a.entries[e.Task.ID] = wire(e)
	}
	maps.Copy(a.keys, s.Keys)
	l.book.Archived(s)
}

func (l *ledger) open(now time.Time, ledgerKey, operatorKey string) {
	l.book.Open(now, ledgerKey, operatorKey)
}

func (l *ledger) tick(now time.Time)        { l.book.Tick(now) }
func (l *ledger) hello(from work.Principal) { l.book.Hello(from) }

func (l *ledger) members() ([]protocol.ActorKey, []protocol.Worker) { return l.book.Principals() }

func (l *ledger) count() (map[protocol.Status]int, map[work.Service]int) {
	c := l.book.Census()
	return c.Tasks, c.Work
}

func (l *ledger) inMemory(now time.Time) int { return len(l.book.Held(now)) }

func (l *ledger) busy() bool { return l.book.Busy() }

// hears reports whether a service's live output about a task is passed on.
func (l *ledger) hears(from work.Principal, task protocol.TaskID) bool {
	return l.book.Works(from, task)
}

func (l *ledger) invalid(now time.Time, actor string, verb protocol.Verb, p *protocol.Problem) {
	l.book.Invalid(now, actor, verb, p)
}

// result returns nil for a task that has not been created.
func (l *ledger) result(now time.Time, task protocol.TaskID) *protocol.Result {
	if l.book.Entry(task) == nil {
		return nil
	}
	return new(l.book.View(task, now).Result())
}

// request returns the reply, or nil if a later drain has it.
func (l *ledger) request(now time.Time, actor string, verb protocol.Verb, parsed protocol.Request) any {
	r, err := book.NewRequest(actor, verb, parsed)
	if invalid, ok := errors.AsType[*protocol.Invalid](err); ok {
		return invalid.Refusal()
	}
	must(err)
	if !book.Recorded(verb) {
		return l.read(now, r, parsed)
	}
	if r.Input != nil {
		l.blobs[protocol.HashOf(r.Input)] = r.Input
	}
	if _, p := l.book.Receive(now, r); p != nil {
		return refusal(p)
	}
	return nil
}

func (l *ledger) read(now time.Time, r book.Request, parsed protocol.Request) any {
	b := l.book
	switch r.Verb {
	case protocol.VerbTaskGet:
		return l.readTask(now, r, *parsed.(*protocol.TaskRef))
	case protocol.VerbWorkspaceList:
		granted := func(g protocol.Grant) []string { return g.Workspaces }
		return map[string]any{"workspaces": b.Granted(r.Actor, slices.Sorted(maps.Keys(b.Workspaces)), granted)}
	case protocol.VerbModelList:
		granted := func(g protocol.Grant) []string { return g.Models }
		return map[string]any{"models": b.Granted(r.Actor, slices.Sorted(maps.Keys(b.Models)), granted)}
	case protocol.VerbGrantResolve, protocol.VerbDirectiveShow, protocol.VerbDirectiveList:
		b.Ask(r)
		return nil
	default:
		panic(fmt.Sprintf("the ledger's shell answers %s, and no core does", r.Verb))
	}
}

func (l *ledger) readTask(now time.Time, r book.Request, ref protocol.TaskRef) any {
	b := l.book
	if pending := b.Submitting(r.Actor, ref); pending != nil {
		return map[string]any{"unanswered": pending.Seq}
	}
	if ref.Key != "" {
		ref.Task = b.Keyed(book.Key{Actor: r.Actor, Key: ref.Key})
		if ref.Task == "" {
			return refusal(protocol.Problemf(protocol.ReasonNotFound, "no task has that key"))
		}
	}
	id, p := b.Find(r.Actor, ref.Task)
	if p != nil {
		return refusal(p)
	}
	if sight, t := b.Sight(r.Actor), b.Entry(id).Task; !sight.Sees(t) {
		return b.Deny(now, r, sight.Blind(t))
	}
	return l.result(now, id)
}

func (l *ledger) answer(now time.Time, from work.Principal, a work.Answer) *protocol.Problem {
	var missing protocol.Hash
	for _, e := range a.Events {
		for _, hash := range book.Cited(e.Data) {
			if l.blobs[hash] == nil {
				missing = hash
			}
		}
	}
	return l.book.Answer(now, from, *wire(&a), missing)
}

// unasked returns an empty answer about a task, which rests on the present facts.
func (l *ledger) unasked(task protocol.TaskID) work.Answer {
	a := work.Answer{Task: task, Basis: work.Basis{Epoch: l.book.Epoch}}
	if e := l.book.Entry(task); e != nil {
		a.Basis.Task = e.Task.Version
	}
	return a
}

func (l *ledger) drain(now time.Time) output {
	drained := l.book.Drain(now)
	out := output{touched: drained.Touched}
	for _, line := range drained.Lines {
		out.lines = append(out.lines, line.Bytes)
	}
	for _, d := range drained.Work {
		out.jobs = append(out.jobs, l.job(d))
	}
	for _, a := range drained.Answered {
		out.replies = append(out.replies, func() any { return l.reply(now, a) })
	}
	return out
}

func (l *ledger) reply(now time.Time, a book.Answered) any {
	switch {
	case a.Refusal != nil:
		return a.Refusal
	case a.Recorded != nil:
		return a.Recorded
	case a.Task == "":
		return a.Reply
	}
	if refused := l.book.View(a.Task, now).Refusal(a.Action); refused != nil {
		return refused
	}
	result := l.result(now, a.Task)
	result.Replayed = a.Replayed
	return result
}

var deciders = map[work.Service]func(*work.Item) work.Answer{
	work.Authority: authority.Decide, work.Scheduler: scheduler.Decide, work.Acceptance: acceptance.Decide,
}

func (l *ledger) job(d book.Dispatch) *job {
	to, item := d.To, wire(d.Item)
	j := &job{to: to, id: item.ID, op: item.Op, subject: item.Subject, abort: item.Abort, early: d.Early, empty: item.Answer()}
	if item.Request != nil {
		j.verb = item.Request.Verb
	}
	if item.Op == work.OpCall {
		j.models = slices.Sorted(maps.Keys(item.Models))
		for _, failure := range item.Task.Call.Feedback {
			j.feedback = append(j.feedback, failure.Name+": "+failure.Message)
		}
	}
	if decide := deciders[work.Service(to)]; decide != nil {
		j.decide = func() work.Answer {
			item.Blobs = map[protocol.Hash][]byte{}
			for _, hash := range item.Needs {
				item.Blobs[hash] = l.blobs[hash]
			}
			return decide(item)
		}
	}
	return j
}
