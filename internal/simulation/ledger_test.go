package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/book"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// ledger is the book with a disk that it runs ahead of.
type ledger struct {
	book    *book.Book
	boots   int
	archive *archive
	stored  []book.Line
	// waiting and thens are lost in a crash.
	waiting []book.Line
	thens   []func()
	tasks   []protocol.TaskID
}

type archive struct {
	summary    book.Summary
	registry   *book.Registry
	directives map[string]*record.Directive
	entries    map[protocol.TaskID]*book.Entry
	keys       map[book.Key]protocol.TaskID
}

func newArchive() *archive {
	return &archive{directives: map[string]*record.Directive{}, entries: map[protocol.TaskID]*book.Entry{}, keys: map[book.Key]protocol.TaskID{}}
}

func (a *archive) Entry(id protocol.TaskID) *book.Entry { return a.entries[id] }
func (a *archive) Key(key book.Key) protocol.TaskID     { return a.keys[key] }
func (a *archive) Prefixed(string) []protocol.TaskID    { return nil }

// boot starts the ledger, or crashes and restarts it. What it had not stored is lost, or was stored unbeknown to it.
func (w *world) boot() {
	if w.thens = nil; w.chance(50) {
		w.commit()
	}
	w.waiting = nil
	if w.boots++; w.archive == nil {
		w.archive = newArchive()
	}
	a := w.archive
	saved := book.State{Summary: a.summary, Registry: a.registry, Directives: slices.Collect(maps.Values(a.directives))}
	for _, e := range a.entries {
		if e.Open() {
			saved.Entries = append(saved.Entries, e)
		}
	}
	w.book = book.New(saved, a, fmt.Sprint("boot", w.boots))
	for _, line := range w.stored[a.summary.Head:] {
		if _, err := w.book.Replay(line.Bytes); err != nil {
			w.Fatal(err)
		}
	}
	w.book.Resume()
	w.drain()
}

func (w *world) save() {
	w.commit()
	s, a := w.book.Save(), w.archive
	if a.summary = *wire(w, &s.Summary); s.Registry != nil {
		a.registry = wire(w, s.Registry)
	}
	for _, d := range s.Directives {
		a.directives[d.Spec.ID] = wire(w, d)
	}
	for _, e := range s.Entries {
		a.entries[e.Task.ID] = wire(w, e)
	}
	maps.Copy(a.keys, s.Keys)
	w.book.Archived(s)
}

func (w *world) drain() {
	out := w.book.Drain(w.now)
	w.waiting = append(w.waiting, out.Lines...)
	for _, d := range out.Work {
		send := func() { w.send(func() { w.serve(d.To, wire(w, d.Item)) }) }
		if d.Early {
			send()
		} else {
			w.thens = append(w.thens, send)
		}
	}
}

func (w *world) commit() {
	for _, line := range w.waiting {
		if line.Kind == protocol.KindTaskCreated {
			w.tasks = append(w.tasks, line.Task)
		}
	}
	thens := w.thens
	w.stored, w.waiting, w.thens = append(w.stored, w.waiting...), nil, nil
	for _, then := range thens {
		then()
	}
}

// tick lets time pass, in which the ledger and the workers repeat what has had no reply.
func (w *world) tick(d time.Duration) {
	w.now = w.now.Add(d)
	w.book.Tick(w.now)
	w.drain()
	for _, p := range slices.Clone(w.proposals) {
		p.send()
	}
}

// answer sends an answer to the ledger, and its receipt back.
func (w *world) answer(from work.Principal, a work.Answer, receipt func(*protocol.Problem)) {
	w.send(func() {
		p := w.book.Answer(w.now, from, *wire(w, &a), "")
		if w.drain(); receipt != nil {
			w.thens = append(w.thens, func() { w.send(func() { receipt(p) }) })
		}
	})
}

func (w *world) request(actor string, verb protocol.Verb, request protocol.Request) {
	if err := request.Validate(); err != nil {
		w.Fatalf("%s: %v", verb, err)
	}
	r, err := book.NewRequest(actor, verb, request)
	if err != nil {
		w.Fatal(err)
	}
	if r.Input != nil {
		w.blobs[protocol.HashOf(r.Input)] = r.Input
	}
	_, _ = w.book.Receive(w.now, r)
	w.drain()
}
