package state

import (
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Saved is a state as the archive keeps it. From [State.Save] it holds only what has changed since the save before.
// For [New] it holds the registry, every directive and the open tasks.
type Saved struct {
	Summary
	// Registry is nil if it has not changed.
	Registry   *Registry
	Directives []*record.Directive
	Tasks      []*Task
	Notices    []Notice
	// Keys maps a key that has been released to "".
	Keys map[Key]protocol.TaskID
}

// Summary is the part of a state that is saved whole each time.
type Summary struct {
	Position
	Requests []*record.Request       `json:"requests"`
	Ended    map[protocol.Status]int `json:"ended"`
	Erasures Erasures                `json:"erasures"`
}

type unsaved struct {
	registry   bool
	directives Set[string]
	tasks      Set[protocol.TaskID]
	keys       Set[Key]
}

func (s *State) load(saved Saved) {
	if r := saved.Registry; r != nil {
		s.LedgerKey, s.KeyedAt = r.LedgerKey, r.KeyedAt
		maps.Copy(s.ActorKeys, r.ActorKeys)
		maps.Copy(s.Actors, r.Actors)
		maps.Copy(s.Workspaces, r.Workspaces)
		maps.Copy(s.Removed, r.Removed)
		maps.Copy(s.Models, r.Models)
		maps.Copy(s.Workers, r.Workers)
		maps.Copy(s.Forges, r.Forges)
	}
	maps.Copy(s.ended, saved.Ended)
	s.Erasures = saved.Erasures.clone()
	for _, d := range saved.Directives {
		s.Directives[d.Spec.ID] = d
	}
	for _, t := range saved.Tasks {
		s.tasks[t.ID] = t
		if t.Ended == nil {
			s.countUnfinished(t, 1)
		}
	}
	for _, r := range saved.Requests {
		s.Pending.add(r)
	}
}

// Save returns what has changed since the last call. It is safe to read from any goroutine.
func (s *State) Save() Saved {
	saved := Saved{
		Summary: Summary{Position: s.Position, Requests: s.Pending.All(), Ended: s.Ended(), Erasures: s.Erasures.clone()},
		Keys:    map[Key]protocol.TaskID{},
		Notices: s.Notices(),
	}
	if s.unsaved.registry {
		saved.Registry = &Registry{s.LedgerKey, maps.Clone(s.Actors), maps.Clone(s.Workspaces), maps.Clone(s.Models), maps.Clone(s.Workers), maps.Clone(s.Forges),
			s.KeyedAt, maps.Clone(s.ActorKeys), maps.Clone(s.Removed)}
		s.unsaved.registry = false
	}
	for _, id := range s.unsaved.directives.Take() {
		saved.Directives = append(saved.Directives, s.Directives[id])
	}
	for _, id := range s.unsaved.tasks.Take() {
		saved.Tasks = append(saved.Tasks, s.tasks[id])
	}
	for _, key := range s.unsaved.keys.Take() {
		saved.Keys[key] = s.keys[key]
	}
	return saved
}

// Archived lets go of what the archive now holds, unless it is open or has changed again.
func (s *State) Archived(saved Saved) {
	s.notices, s.absent = slices.Clone(s.notices[len(saved.Notices):]), ""
	for _, t := range saved.Tasks {
		if s.tasks[t.ID] == t && !t.Open() {
			delete(s.tasks, t.ID)
		}
	}
	for key := range saved.Keys {
		if _, changed := s.unsaved.keys.has[key]; !changed {
			delete(s.keys, key)
		}
	}
}
