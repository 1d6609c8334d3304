package scenario

// This file and decide.go alone know the cores' Go names and the layout of a work item.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/services/acceptance-svc/acceptance"
	"github.com/tenon-runtime/tenon/services/authority-svc/authority"
	"github.com/tenon-runtime/tenon/services/effect-svc/effect/feedback"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/admit"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/core"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/dispatch"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/services/scheduler-svc/scheduler"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// ledger is the ledger's core, with its archive and its blobs in memory.
type ledger struct {
	core    *core.Core
	archive *archive
	blobs   map[protocol.Hash][]byte
	boots   int
}

type archive struct {
	summary    state.Summary
	registry   *state.Registry
	directives map[string]*record.Directive
	tasks      map[protocol.TaskID]*state.Task
	keys       map[state.Key]protocol.TaskID
	notices    []state.Notice
}

func (a *archive) Task(id protocol.TaskID) (*state.Task, error) { return a.tasks[id], nil }
func (a *archive) Key(key state.Key) (protocol.TaskID, error)   { return a.keys[key], nil }

func (a *archive) Prefixed(prefix string) ([]protocol.TaskID, error) {
	other := func(id protocol.TaskID) bool { return !strings.HasPrefix(string(id), prefix) }
	return slices.DeleteFunc(slices.Collect(maps.Keys(a.tasks)), other), nil
}

func (l *ledger) dropSaves() {
	l.archive = &archive{
		directives: map[string]*record.Directive{}, tasks: map[protocol.TaskID]*state.Task{}, keys: map[state.Key]protocol.TaskID{},
	}
}

// start continues from the last save. After an error the core is as it was.
func (l *ledger) start(stored [][]byte) error {
	a := l.archive
	saved := state.Saved{Summary: a.summary, Registry: a.registry, Directives: slices.Collect(maps.Values(a.directives))}
	for _, e := range a.tasks {
		if e.Open() {
			saved.Tasks = append(saved.Tasks, e)
		}
	}
	l.boots++
	s := state.New(saved, a)
	for _, line := range stored[a.summary.Head:] {
		if _, err := s.Replay(line); err != nil {
			return err
		}
	}
	l.core = core.New(s, fmt.Sprint("boot", l.boots))
	return nil
}

func (l *ledger) save() {
	s, a := l.core.State.Save(), l.archive
	a.summary = *wire(&s.Summary)
	if s.Registry != nil {
		a.registry = wire(s.Registry)
	}
	for _, d := range s.Directives {
		a.directives[d.Spec.ID] = wire(d)
	}
	for _, e := range s.Tasks {
		a.tasks[e.ID] = wire(e)
	}
	maps.Copy(a.keys, s.Keys)
	a.notices = append(a.notices, s.Notices...)
	l.core.State.Archived(s)
}

func (l *ledger) open(now time.Time, ledgerKey, operatorKey string) {
	must(l.core.Open(now, ledgerKey, operatorKey))
	l.haltSalvaged(now)
}

func (l *ledger) haltSalvaged(now time.Time) { must(l.core.HaltSalvaged(now)) }

// salvagedLine returns the line with which a salvage would end the history so far.
func (l *ledger) salvagedLine(now time.Time) []byte {
	s := l.core.State
	keys := &protocol.LedgerKeys{LedgerKey: "a salvage's key", OperatorKey: s.Actors[protocol.Operator].Key, Loss: &protocol.Loss{}}
	batch, err := s.NewBatch(now, "")
	must(err)
	must(batch.Add(&state.Event{Kind: protocol.KindLedgerSalvaged, Actor: string(work.Ledger), Data: keys}))
	return s.Write(batch).Lines[0].Bytes
}

func (l *ledger) reserve(now time.Time, actor string, size int) *protocol.Refusal {
	refused, err := l.core.Reserve(now, admit.Request{Actor: actor, Verb: protocol.VerbTaskSubmit}, size)
	must(err)
	return refused
}

// dropContents reads "TASK [SEQ]", and lets go of that task's contents for a caller who has read the ledger that far.
func (l *ledger) dropContents(now time.Time, text string) bool {
	task, seq := word(text)
	seen := l.core.State.Head
	if seq != "" {
		seen = protocol.Seq(number(seq))
	}
	e, err := admit.Drop(l.core.State, protocol.TaskID(task), seen)
	must(err)
	if e != nil {
		must(l.core.Drop(now, e))
	}
	return e != nil
}

func (l *ledger) tick(now time.Time)        { l.core.Dispatch.Tick(now) }
func (l *ledger) hello(from work.Principal) { l.core.Dispatch.Hello(from) }

func (l *ledger) load(now time.Time, from work.Principal, load work.Load) {
	l.core.Dispatch.Load(now, from, load)
}

func (l *ledger) members() ([]protocol.ActorKey, []protocol.Worker) {
	return view.Principals(l.core.State)
}

func (l *ledger) count() (map[protocol.Status]int, map[work.Service]int) {
	c := l.core.Dispatch.Census()
	return c.Tasks, c.Work
}

func (l *ledger) inMemory(time.Time) int { return len(slices.Collect(l.core.State.AllHeld())) }

func (l *ledger) busy() bool { return l.core.Dispatch.Busy() }

// hears reports whether a service's live output about a task is passed on.
func (l *ledger) hears(from work.Principal, task protocol.TaskID) bool {
	return l.core.Works(from, task)
}

func (l *ledger) invalid(now time.Time, actor string, verb protocol.Verb, p *protocol.Problem) {
	must(l.core.Invalid(now, actor, verb, p))
}

// result returns nil for a task that has not been created.
func (l *ledger) result(now time.Time, task protocol.TaskID) *protocol.Result {
	if l.task(task) == nil {
		return nil
	}
	return new(l.core.Dispatch.View(l.task(task), now).Result())
}

func (l *ledger) task(id protocol.TaskID) *state.Task {
	t, err := l.core.State.Task(id)
	must(err)
	return t
}

// refusalIn returns the refusal that an error is, or nil. This archive never fails.
func refusalIn(err error) *protocol.Problem {
	p, refused := errors.AsType[*protocol.Problem](err)
	if !refused {
		must(err)
	}
	return p
}

// request returns the reply, or nil if a later drain has it.
func (l *ledger) request(now time.Time, actor string, verb protocol.Verb, parsed protocol.Request) any {
	if spec, ok := parsed.(*protocol.BatchSpec); ok {
		return l.batch(actor, *spec)
	}
	r, err := admit.NewRequest(actor, verb, parsed)
	if invalid, ok := errors.AsType[*protocol.Invalid](err); ok {
		return invalid.Refusal()
	}
	must(err)
	if !admit.Recorded(verb) {
		return l.read(now, r, parsed)
	}
	if len(r.Input) > work.MaxInlineBlob {
		refused, err := l.core.Reserve(now, r, len(r.Input))
		if must(err); refused != nil {
			return refused
		}
	}
	if r.Input != nil {
		l.blobs[protocol.HashOf(r.Input)] = r.Input
	}
	if _, err := l.core.Receive(now, r); err != nil {
		return refusal(refusalIn(err))
	}
	return nil
}

func (l *ledger) batch(actor string, spec protocol.BatchSpec) any {
	b, err := admit.NewBatch(actor, spec)
	if invalid, ok := errors.AsType[*protocol.Invalid](err); ok {
		return invalid.Refusal()
	}
	must(err)
	for _, m := range b.Members {
		l.blobs[protocol.HashOf(m.Request.Input)] = m.Request.Input
	}
	_, err = l.core.AskBatch(b)
	must(err)
	return nil
}

func (l *ledger) read(now time.Time, r admit.Request, parsed protocol.Request) any {
	switch r.Verb {
	case protocol.VerbTaskGet:
		return l.readTask(now, r, *parsed.(*protocol.TaskRef))
	case protocol.VerbTaskList:
		return l.search(now, *parsed.(*protocol.TaskListRequest))
	case protocol.VerbWorkspaceList:
		names := []string{}
		for _, w := range view.Workspaces(l.core.State, r.Actor).Workspaces {
			names = append(names, w.Name)
		}
		return map[string]any{"workspaces": names}
	case protocol.VerbModelList:
		names := []string{}
		for _, m := range view.Models(l.core.State, r.Actor).Models {
			names = append(names, m.Name)
		}
		return map[string]any{"models": names}
	case protocol.VerbForgeList:
		return view.Forges(l.core.State, r.Actor)
	case protocol.VerbActorList:
		if p := access.OperatorOnly(r.Actor, r.Verb); p != nil {
			return l.deny(now, r, p)
		}
		names := []string{}
		for _, a := range view.Actors(l.core.State).Actors {
			names = append(names, a.Name)
		}
		return map[string]any{"actors": names}
	case protocol.VerbGrantResolve, protocol.VerbDirectiveShow, protocol.VerbDirectiveList:
		l.core.Ask(r)
		return nil
	default:
		panic(fmt.Sprintf("the ledger's shell answers %s, and no core does", r.Verb))
	}
}

// search returns the tasks in memory that a list's words and path find.
func (l *ledger) search(now time.Time, r protocol.TaskListRequest) any {
	found := []protocol.TaskID{}
	for _, t := range slices.SortedFunc(l.core.State.AllHeld(), func(a, b *state.Task) int { return cmp.Compare(a.Created, b.Created) }) {
		if view.SearchOf(r).Finds(l.core.Dispatch.View(t, now)) {
			found = append(found, t.ID)
		}
	}
	return map[string]any{"found": found}
}

func (l *ledger) readTask(now time.Time, r admit.Request, ref protocol.TaskRef) any {
	s := l.core.State
	pending, err := view.Submitting(s, r.Actor, ref)
	must(err)
	if pending != nil {
		return map[string]any{"unanswered": pending.Seq}
	}
	if ref.Key != "" {
		ref.Task, err = s.Keyed(state.Key{Actor: r.Actor, Key: ref.Key})
		must(err)
		if ref.Task == "" {
			return refusal(protocol.Problemf(protocol.ReasonNotFound, "no task has that key"))
		}
	}
	t, err := view.Find(s, r.Actor, ref.Task)
	if err != nil {
		return refusal(refusalIn(err))
	}
	if p := access.RefuseRead(s.Actors[r.Actor], &t.Task); p != nil {
		return l.deny(now, r, p)
	}
	return l.result(now, t.ID)
}

func (l *ledger) deny(now time.Time, r admit.Request, p *protocol.Problem) *protocol.Refusal {
	denial, err := l.core.Deny(now, r, p)
	must(err)
	return denial
}

func (l *ledger) answer(now time.Time, from work.Principal, a work.Answer) *protocol.Problem {
	var missing protocol.Hash
	for _, e := range a.Proposals() {
		for _, hash := range state.Cited(e.Data) {
			if l.blobs[hash] == nil {
				missing = hash
			}
		}
	}
	p, err := l.core.Answer(now, admit.Answer{Answer: *wire(&a), From: from, Missing: missing})
	must(err)
	return p
}

// unasked returns an empty answer about a task, which rests on the present facts.
func (l *ledger) unasked(task protocol.TaskID) work.Answer {
	a := work.Answer{Task: task, Basis: work.Basis{Epoch: l.core.State.Epoch}}
	if t := l.task(task); t != nil {
		a.Basis.Task = t.Version
	}
	return a
}

func (l *ledger) drain(now time.Time) output {
	drained, err := l.core.Drain(now)
	must(err)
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

func (l *ledger) reply(now time.Time, a view.Answered) any {
	switch {
	case a.Refusal != nil:
		return a.Refusal
	case a.Recorded != nil:
		return a.Recorded
	case a.Task == "":
		return a.Reply
	}
	if refused := l.core.Dispatch.View(l.task(a.Task), now).Refusal(a.Action); refused != nil {
		return refused
	}
	result := l.result(now, a.Task)
	result.Replayed = a.Replayed
	return result
}

var deciders = map[work.Service]func(*work.Item) work.Answer{
	work.Authority: authority.Decide, work.Scheduler: scheduler.Decide, work.Acceptance: acceptance.Decide,
}

func (l *ledger) job(d dispatch.Work) *job {
	to, item := d.To, wire(d.Item)
	j := &job{to: to, id: item.ID, op: item.Op, subject: subjectOf(item), abort: item.Abort, early: d.Early, empty: item.Answer()}
	j.outOfSeconds = item.OutOfSeconds
	if r := requestOf(item); r != nil {
		j.verb = r.Verb
	}
	if facts := item.Worker; facts != nil {
		j.told = told{merge: facts.Grant.Merge, written: facts.ChangeHash, handed: facts.Shells, lent: facts.Lent, pile: facts.Pile}
		if j.told.branch = facts.Branch; facts.Pinned {
			j.told.base = facts.Base
		}
	}
	if facts := item.Effect; facts != nil {
		j.told.spec, j.told.made = facts.Spec, facts.Made
		j.told.commits = facts.Commits
		j.told.under, j.told.members, j.told.group = facts.Under, facts.Members, facts.Group
	}
	if item.Op == work.OpCall {
		j.told.origin = item.Effect.Call.Origin
		j.models = slices.Sorted(maps.Keys(item.Effect.Call.Models))
		for _, failure := range append(feedback.Inherited(j.told.origin), feedback.Failures(item.Effect.Call.Earlier)...) {
			j.feedback = append(j.feedback, failure.Name+": "+failure.Message)
		}
	}
	if decide := deciders[work.Service(to)]; decide != nil {
		j.decide = l.decision(item, decide)
	}
	return j
}

// subjectOf returns the event that a piece of work follows from, which ends its id.
func subjectOf(item *work.Item) protocol.Seq {
	seq, err := strconv.ParseUint(item.ID[strings.LastIndexByte(item.ID, ':')+1:], 10, 64)
	must(err)
	return protocol.Seq(seq)
}

func requestOf(item *work.Item) *record.Request {
	switch {
	case item.Authority != nil:
		return item.Authority.Request
	case item.Acceptance != nil:
		return item.Acceptance.Request
	default:
		return nil
	}
}
