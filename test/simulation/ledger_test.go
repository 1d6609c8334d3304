package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/admit"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/core"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// ledger is the core with a disk that it runs ahead of.
type ledger struct {
	core    *core.Core
	boots   int
	archive *archive
	stored  []state.Line
	// waiting and thens are lost in a crash.
	waiting []state.Line
	thens   []func()
	tasks   []protocol.TaskID
}

type archive struct {
	summary    state.Summary
	registry   *state.Registry
	directives map[string]*record.Directive
	tasks      map[protocol.TaskID]*state.Task
	keys       map[state.Key]protocol.TaskID
}

func newArchive() *archive {
	return &archive{directives: map[string]*record.Directive{}, tasks: map[protocol.TaskID]*state.Task{}, keys: map[state.Key]protocol.TaskID{}}
}

func (a *archive) Task(id protocol.TaskID) (*state.Task, error) { return a.tasks[id], nil }
func (a *archive) Key(key state.Key) (protocol.TaskID, error)   { return a.keys[key], nil }
func (a *archive) Prefixed(string) ([]protocol.TaskID, error)   { return nil, nil }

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
	saved := state.Saved{Summary: a.summary, Registry: a.registry, Directives: slices.Collect(maps.Values(a.directives))}
	for _, e := range a.tasks {
		if e.Open() {
			saved.Tasks = append(saved.Tasks, e)
		}
	}
	s := state.New(saved, a)
	for _, line := range w.stored[a.summary.Head:] {
		if _, err := s.Replay(line.Bytes); err != nil {
			w.Fatal(err)
		}
	}
	w.core = core.New(s, fmt.Sprint("boot", w.boots))
	w.drain()
}

func (w *world) must(err error) {
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) task(id protocol.TaskID) view.Task {
	t, err := w.core.State.Task(id)
	w.must(err)
	return w.core.Dispatch.View(t, w.now)
}

func (w *world) save() {
	w.commit()
	s, a := w.core.State.Save(), w.archive
	if a.summary = *wire(w, &s.Summary); s.Registry != nil {
		a.registry = wire(w, s.Registry)
	}
	for _, d := range s.Directives {
		a.directives[d.Spec.ID] = wire(w, d)
	}
	for _, e := range s.Tasks {
		a.tasks[e.ID] = wire(w, e)
	}
	maps.Copy(a.keys, s.Keys)
	w.core.State.Archived(s)
}

func (w *world) drain() {
	out, err := w.core.Drain(w.now)
	w.must(err)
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
	w.core.Dispatch.Tick(w.now)
	w.drain()
	for _, p := range slices.Clone(w.proposals) {
		p.send()
	}
}

// answer sends an answer to the ledger, and its receipt back.
func (w *world) answer(from work.Principal, a work.Answer, receipt func(*protocol.Problem)) {
	w.send(func() {
		p, err := w.core.Answer(w.now, admit.Answer{Answer: *wire(w, &a), From: from})
		w.must(err)
		if w.drain(); receipt != nil {
			w.thens = append(w.thens, func() { w.send(func() { receipt(p) }) })
		}
	})
}

func (w *world) request(actor string, verb protocol.Verb, request protocol.Request) {
	if err := request.Validate(); err != nil {
		w.Fatalf("%s: %v", verb, err)
	}
	r, err := admit.NewRequest(actor, verb, request)
	if err != nil {
		w.Fatal(err)
	}
	if r.Input != nil {
		w.blobs[protocol.HashOf(r.Input)] = r.Input
	}
	_, _ = w.core.Receive(w.now, r)
	w.drain()
}
