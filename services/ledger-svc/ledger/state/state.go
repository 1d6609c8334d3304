// Package state is what the ledger's events add up to: the registry, the tasks, and the requests that have no answer
// yet. It decides nothing. [State.Write] folds in events that have been admitted, and [State.Replay] stored ones.
//
// A record is never changed in place, so one that has been handed out is safe to read from any goroutine.
package state

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Archive holds what a State has let go of, so that memory does not grow with history.
// A read that fails is an error. It must never pass for "not found", or a key could run twice.
type Archive interface {
	// Task returns a task, or nil.
	Task(protocol.TaskID) (*Task, error)
	// Key returns the task that an idempotency key stands for, or "".
	Key(Key) (protocol.TaskID, error)
	// Prefixed returns the ids that begin with prefix, or a bounded number of them.
	Prefixed(prefix string) ([]protocol.TaskID, error)
}

// Key is an idempotency key, which belongs to one actor.
type Key struct{ Actor, Key string }

// Position is how far a ledger has come.
type Position struct {
	Head protocol.Seq `json:"head"`
	// First is the hash of the first line.
	First protocol.Hash `json:"first"`
	// Last is the SHA-256 of the last line, and Time its time.
	Last [sha256.Size]byte `json:"last"`
	Time time.Time         `json:"time"`
	// Epoch is the last event that changed a directive's grant or an actor.
	Epoch protocol.Seq `json:"epoch"`
	// Dropped is the last task.dropped.
	Dropped protocol.Seq `json:"dropped,omitempty"`
	// Noticed is the last notice.
	Noticed protocol.Seq `json:"noticed,omitempty"`
	// Salvaged is the last ledger.salvaged.
	Salvaged protocol.Seq `json:"salvaged,omitempty"`
}

// Registry is what the operator has registered.
type Registry struct {
	LedgerKey  string                        `json:"ledger_key"`
	Actors     map[string]*record.Actor      `json:"actors"`
	Workspaces map[string]protocol.Workspace `json:"workspaces"`
	Models     map[string]protocol.Model     `json:"models"`
	Workers    map[string]protocol.Worker    `json:"workers"`
	Forges     map[string]protocol.Forge     `json:"forges"`
	// KeyedAt is the event that brought LedgerKey. ActorKeys lists every key that each actor has had.
	KeyedAt   protocol.Seq        `json:"keyed_at"`
	ActorKeys map[string][]string `json:"actor_keys"`
	// Removed holds the workspaces that are no longer in Workspaces.
	Removed map[string]protocol.Workspace `json:"removed,omitempty"`
}

// State is a ledger at one position. Only this package changes it. It is not safe for concurrent use.
type State struct {
	Position
	Registry
	Directives map[string]*record.Directive
	Pending    Pending
	Erasures   Erasures

	archive Archive
	// tasks holds the open tasks, and those that have changed since they were archived.
	tasks map[protocol.TaskID]*Task
	// absent is the last id that the archive was found not to have. A submission asks about its own several times.
	absent protocol.TaskID
	// keys holds the keys that have changed since they were archived. One that has been released maps to "".
	keys map[Key]protocol.TaskID
	// unfinished counts the tasks that have not ended, by submitter and under "" in all.
	unfinished map[string]int
	ended      map[protocol.Status]int
	// notices holds those since the last save that the archive has.
	notices []Notice
	unsaved unsaved
}

// New returns the state that a saved one continues. The zero Saved is an empty ledger.
func New(saved Saved, archive Archive) *State {
	s := &State{
		Position: saved.Position,
		Registry: Registry{
			Actors: map[string]*record.Actor{}, Workspaces: map[string]protocol.Workspace{},
			Models: map[string]protocol.Model{}, Workers: map[string]protocol.Worker{}, Forges: map[string]protocol.Forge{},
			ActorKeys: map[string][]string{}, Removed: map[string]protocol.Workspace{},
		},
		Directives: map[string]*record.Directive{},
		Pending:    newPending(),
		archive:    archive,
		tasks:      map[protocol.TaskID]*Task{},
		keys:       map[Key]protocol.TaskID{},
		unfinished: map[string]int{},
		ended:      map[protocol.Status]int{},
	}
	s.load(saved)
	return s
}

// Clock returns the ledger's time when the host's clock says now.
func (s *State) Clock(now time.Time) time.Time {
	now = now.UTC().Truncate(time.Microsecond)
	if now.Before(s.Time) {
		return s.Time // a clock that steps back must not bring an expired grant back
	}
	return now
}

// Task returns a task, or nil if there is none of that id.
func (s *State) Task(id protocol.TaskID) (*Task, error) {
	if t, held := s.tasks[id]; held || id == "" || id == s.absent {
		return t, nil
	}
	t, err := s.archive.Task(id)
	if t == nil && err == nil {
		s.absent = id
	}
	return t, archiveError(err)
}

// Held returns a task if it is in memory, as every open one is.
func (s *State) Held(id protocol.TaskID) *Task { return s.tasks[id] }

// AllHeld yields the tasks in memory. Together with the archive's they are all the tasks, and they are newer.
func (s *State) AllHeld() iter.Seq[*Task] { return maps.Values(s.tasks) }

// Keyed returns the task that a key stands for, or "".
func (s *State) Keyed(key Key) (protocol.TaskID, error) {
	if id, held := s.keys[key]; held {
		return id, nil
	}
	id, err := s.archive.Key(key)
	return id, archiveError(err)
}

// Prefixed returns, in order, the ids that begin with prefix, or a bounded number of them.
func (s *State) Prefixed(prefix string) ([]protocol.TaskID, error) {
	ids, err := s.archive.Prefixed(prefix)
	for id := range s.tasks {
		if strings.HasPrefix(string(id), prefix) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), archiveError(err)
}

func archiveError(err error) error {
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	return nil
}

// Unfinished returns how many tasks have not ended: one actor's, and everyone's.
func (s *State) Unfinished(actor string) (own, all int) { return s.unfinished[actor], s.unfinished[""] }

// Ended counts the tasks that have ended, by status.
func (s *State) Ended() map[protocol.Status]int { return maps.Clone(s.ended) }

// Left returns what remains of a task's budget, where used counts a pool's spending.
func (s *State) Left(t *Task, used func(budget.Pool) protocol.Spend) budget.Left {
	above := record.LeftOf(record.Chain(s.Directives, t.Directive()), used)
	return budget.Tighten(above, t.Spec.Budget, budget.Add(t.Carried(), used(t.Pool)))
}

// Principal returns the one principal of a service that may speak of a task.
func (s *State) Principal(service work.Service, t *Task) work.Principal {
	if service.IsWorker() {
		return service.On(s.Workspaces[t.Workspace].Host)
	}
	return work.Principal(service)
}
