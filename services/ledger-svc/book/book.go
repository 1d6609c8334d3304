// Package book is the ledger's core: state and proposed events in, admitted events and work out.
//
// It does no I/O and reads no clock. It knows no policy either. It admits an event when that service may write that
// kind, the transition is legal, the cited records exist and the basis is still current. It also keeps the counters
// that only a single writer can keep: idempotency keys and budgets.
//
// A Book runs ahead of the disk. Its caller must hold back every reply, and all work that is not marked Early, until
// the lines that came out with them are stored.
package book

import (
	"crypto/sha256"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// Archive holds what a Book has let go of, so that memory does not grow with history.
type Archive interface {
	// Entry returns a task, or nil.
	Entry(protocol.TaskID) *Entry
	// Key returns the task that an idempotency key stands for, or "".
	Key(Key) protocol.TaskID
	// Prefixed returns the ids that begin with prefix, or a bounded number of them.
	Prefixed(prefix string) []protocol.TaskID
}

// Key is an idempotency key, which belongs to one actor.
type Key struct{ Actor, Key string }

// Entry is a task with the positions of its events.
type Entry struct {
	Task  *record.Task   `json:"task"`
	Trail []protocol.Seq `json:"trail"`
}

// Open reports whether anything may still happen to the task without a new request.
func (e *Entry) Open() bool {
	return e.Task.Ended == nil || e.Task.Busy() || e.Task.Unresolved() != nil
}

// Position is how far a ledger has come.
type Position struct {
	Head protocol.Seq `json:"head"`
	// Last is the SHA-256 of the last line, and Time its time.
	Last [sha256.Size]byte `json:"last"`
	Time time.Time         `json:"time"`
	// Epoch is the last event that changed a directive's grant or an actor.
	Epoch protocol.Seq `json:"epoch"`
}

// Registry is what the operator has registered.
type Registry struct {
	LedgerKey  string                        `json:"ledger_key"`
	Actors     map[string]*record.Actor      `json:"actors"`
	Workspaces map[string]protocol.Workspace `json:"workspaces"`
	Models     map[string]protocol.Model     `json:"models"`
	Workers    map[string]protocol.Worker    `json:"workers"`
}

// Book is the state of a ledger. It is not safe for concurrent use.
type Book struct {
	Position
	Registry
	boot    string
	archive Archive

	directives map[string]*record.Directive
	// entries holds the open tasks, and those that have changed since they were archived. So keys does for keys.
	entries map[protocol.TaskID]*Entry
	keys    map[Key]protocol.TaskID
	// open counts the tasks that have not ended, by submitter and under "" in all. ended counts the others.
	open  map[string]int
	ended map[protocol.Status]int

	inbox   inbox
	desks   map[protocol.TaskID]*desk
	lanes   map[place]*lane
	unsaved unsaved
	// touched lists what to look at again before the next output. A task's id can stand there before the task exists.
	touched set[protocol.TaskID]
	// errands is the work that belongs to no task.
	errands map[string]*job
	asked   uint64
	running int
	out     Output
}

// New returns the book that a saved state continues. The zero State is an empty ledger. Boot must differ from that
// of every earlier run, and must not be guessable, since task ids derive from it.
func New(saved State, archive Archive, boot string) *Book {
	b := &Book{
		Position: saved.Position, boot: boot, archive: archive,
		Registry: Registry{
			Actors: map[string]*record.Actor{}, Workspaces: map[string]protocol.Workspace{},
			Models: map[string]protocol.Model{}, Workers: map[string]protocol.Worker{},
		},
		directives: map[string]*record.Directive{}, entries: map[protocol.TaskID]*Entry{}, keys: map[Key]protocol.TaskID{},
		open: map[string]int{}, ended: map[protocol.Status]int{}, inbox: newInbox(),
		desks: map[protocol.TaskID]*desk{}, lanes: map[place]*lane{}, errands: map[string]*job{},
	}
	b.load(saved)
	return b
}

// Entry returns a task, or nil.
func (b *Book) Entry(id protocol.TaskID) *Entry {
	if e, ok := b.entries[id]; ok || id == "" {
		return e
	}
	return b.archive.Entry(id)
}

func (b *Book) task(id protocol.TaskID) *record.Task {
	if e := b.Entry(id); e != nil {
		return e.Task
	}
	return nil
}

// Keyed returns the task that a key stands for, or "".
func (b *Book) Keyed(key Key) protocol.TaskID {
	if id, ok := b.keys[key]; ok {
		return id
	}
	return b.archive.Key(key)
}

// left returns what remains of a task's budget, counting reservations as spent if asked.
func (b *Book) left(t *record.Task, reserved bool) record.Left {
	return record.Tighten(record.LeftOf(record.Chain(b.directives, t.Directive()), reserved), t.Spec.Budget, t.Pool.Used(reserved))
}

// set keeps the order in which its members came, so that a run can be repeated exactly.
type set[T comparable] struct {
	list []T
	has  map[T]struct{}
}

func (s *set[T]) add(v T) {
	if _, ok := s.has[v]; ok {
		return
	}
	if s.has == nil {
		s.has = map[T]struct{}{}
	}
	s.has[v], s.list = struct{}{}, append(s.list, v)
}

func (s *set[T]) take() []T {
	list := s.list
	if s.list = nil; len(list) > 1024 {
		s.has = nil
	}
	clear(s.has)
	return list
}
