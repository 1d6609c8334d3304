package book

import (
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// State is a book at one position. From [Book.Save] it holds only what has changed since the save before; for [New]
// it holds the registry, every directive and the open tasks.
type State struct {
	Summary
	// Registry is nil if it has not changed.
	Registry   *Registry
	Directives []*record.Directive
	Entries    []*Entry
	// Keys maps a key that has been released to "".
	Keys map[Key]protocol.TaskID
}

// Summary is the part of a state that is saved whole each time.
type Summary struct {
	Position
	Requests []*record.Request       `json:"requests"`
	Ended    map[protocol.Status]int `json:"ended"`
}

type unsaved struct {
	registry   bool
	directives set[string]
	tasks      set[protocol.TaskID]
	keys       set[Key]
}

func (b *Book) load(s State) {
	if r := s.Registry; r != nil {
		b.LedgerKey = r.LedgerKey
		maps.Copy(b.Actors, r.Actors)
		maps.Copy(b.Workspaces, r.Workspaces)
		maps.Copy(b.Models, r.Models)
		maps.Copy(b.Workers, r.Workers)
	}
	maps.Copy(b.ended, s.Ended)
	for _, d := range s.Directives {
		b.directives[d.Spec.ID] = d
	}
	for _, e := range s.Entries {
		if b.entries[e.Task.ID] = e; e.Task.Ended == nil {
			b.countOpen(e.Task, 1)
		}
	}
	for _, r := range s.Requests {
		b.inbox.add(r)
	}
}

func (b *Book) countOpen(t *record.Task, n int) {
	b.open[""] += n
	b.open[t.Submitter] += n
}

// Save returns what has changed since the last call. It is safe to read from any goroutine.
func (b *Book) Save() State {
	s := State{Summary: Summary{Position: b.Position, Requests: b.inbox.all(), Ended: maps.Clone(b.ended)}, Keys: map[Key]protocol.TaskID{}}
	if b.unsaved.registry {
		s.Registry = &Registry{b.LedgerKey, maps.Clone(b.Actors), maps.Clone(b.Workspaces), maps.Clone(b.Models), maps.Clone(b.Workers)}
		b.unsaved.registry = false
	}
	for _, id := range b.unsaved.directives.take() {
		s.Directives = append(s.Directives, b.directives[id])
	}
	for _, id := range b.unsaved.tasks.take() {
		s.Entries = append(s.Entries, b.entries[id])
	}
	for _, key := range b.unsaved.keys.take() {
		s.Keys[key] = b.keys[key]
	}
	return s
}

// Archived lets go of what the archive now holds, unless it is open or has changed again.
func (b *Book) Archived(s State) {
	for _, e := range s.Entries {
		if b.entries[e.Task.ID] == e && !e.Open() {
			delete(b.entries, e.Task.ID)
		}
	}
	for key := range s.Keys {
		if _, changed := b.unsaved.keys.has[key]; !changed {
			delete(b.keys, key)
		}
	}
}

// Resume derives the work that the record calls for. Call it once, after the last [Book.Replay].
func (b *Book) Resume() {
	b.out, b.touched = Output{}, set[protocol.TaskID]{}
	open := slices.DeleteFunc(slices.Collect(maps.Values(b.entries)), func(e *Entry) bool { return !e.Open() })
	slices.SortFunc(open, func(x, y *Entry) int { return int(x.Task.Created) - int(y.Task.Created) })
	for _, e := range open {
		if occupies(e.Task) {
			b.lane(e.Task).holder = e.Task.ID
		}
		b.touched.add(e.Task.ID)
	}
	for _, r := range b.inbox.all() {
		b.wake(r)
	}
}
