package book

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// Sight is what one actor may read. It is safe to use from any goroutine.
type Sight struct{ actor *record.Actor }

// Sight returns what an actor may read now.
func (b *Book) Sight(actor string) Sight { return Sight{b.Actors[actor]} }

// Sees reports whether the actor may read a task. After losing a directive, its holder can still learn how the
// tasks that were then under way ended, but nothing of earlier ones.
func (s Sight) Sees(t *record.Task) bool {
	a := s.actor
	if a == nil || a.Disabled {
		return false
	}
	return a.Name == protocol.Operator || slices.Contains(t.Acceptors, a.Name) ||
		slices.ContainsFunc(t.Chain, func(id string) bool { return slices.Contains(a.Holds, id) }) ||
		t.Submitter == a.Name && (t.Ended == nil || t.EndedAt > a.Lost)
}

// Blind returns the refusal for a task that the actor may not read.
func (s Sight) Blind(t *record.Task) *protocol.Problem {
	if s.actor != nil && t.Submitter == s.actor.Name {
		return protocol.Problemf(protocol.ReasonRevoked, "the directive that this task ran under has been revoked, or given to someone else; ask the operator")
	}
	return protocol.Problemf(protocol.ReasonNotHolder, "that task is not under a directive that you hold, and you are not one of its acceptors; ask the operator")
}

// Find returns the task that an id names, or that a prefix names among those which the actor may read.
func (b *Book) Find(actor string, ref protocol.TaskID) (protocol.TaskID, *protocol.Problem) {
	if b.Entry(ref) != nil {
		return ref, nil
	}
	prefix := "t-" + strings.TrimPrefix(string(ref), "t-")
	ids := b.archive.Prefixed(prefix)
	for id := range b.entries {
		if strings.HasPrefix(string(id), prefix) {
			ids = append(ids, id)
		}
	}
	sight := b.Sight(actor)
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id protocol.TaskID) bool {
		t := b.task(id)
		return t == nil || !sight.Sees(t)
	})
	switch len(ids) {
	case 0:
		return "", protocol.Problemf(protocol.ReasonNotFound, "task: there is no task %s; see tenon inbox", ref).At("task")
	case 1:
		return ids[0], nil
	default:
		return "", protocol.Problemf(protocol.ReasonBadRequest, "task: %s is the start of several ids, such as %s and %s; give more of it", ref, ids[0], ids[1]).At("task")
	}
}

// View returns a task as it stands now.
func (b *Book) View(id protocol.TaskID, now time.Time) View { return b.view(b.task(id), now) }

func (b *Book) view(t *record.Task, now time.Time) View {
	if t.Ended != nil && !t.Busy() {
		return View{Task: t}
	}
	return View{Task: t, blocker: b.blocker(t), outdated: b.staleGrant(t) || t.Ended == nil && t.Grant.Expired(now)}
}

// Held returns the tasks that are in memory. Together with the archive's they are all the tasks, and they are newer.
func (b *Book) Held(now time.Time) []View {
	views := make([]View, 0, len(b.entries))
	for _, e := range b.entries {
		views = append(views, b.view(e.Task, now))
	}
	return views
}

// Granted returns those of the names that a directive of the actor allows, where list picks the field of a grant.
func (b *Book) Granted(actor string, names []string, list func(protocol.Grant) []string) []string {
	a := b.Actors[actor]
	if a == nil || a.Disabled {
		return nil
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(a.Holds, func(id string) bool {
			return !slices.ContainsFunc(record.Chain(b.directives, id), func(d *record.Directive) bool {
				stated := list(d.Spec.Grant)
				return stated != nil && !slices.Contains(stated, name)
			})
		})
	})
}

// Principals returns who may connect: the enabled actors and the further worker hosts.
func (b *Book) Principals() ([]protocol.ActorKey, []protocol.Worker) {
	var actors []protocol.ActorKey
	for _, name := range slices.Sorted(maps.Keys(b.Actors)) {
		if a := b.Actors[name]; !a.Disabled {
			actors = append(actors, a.ActorKey)
		}
	}
	var workers []protocol.Worker
	for _, host := range slices.Sorted(maps.Keys(b.Workers)) {
		workers = append(workers, b.Workers[host])
	}
	return actors, workers
}
