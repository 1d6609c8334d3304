package joints

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
	"github.com/tenon-runtime/tenon/audit/internal/grant"
)

const (
	maxAfter          = 256
	dependencyStopped = "dependency_stopped"
)

// progress is how far a dependency has come.
type progress int

const (
	hasStopped progress = iota
	underWay
	isChecked
	hasLanded
)

// thread returns a task's id, and then those of the follow-ups that have replaced it, one after another.
func (j *Judge) thread(id string) (ids []string) {
	for id != "" {
		ids = append(ids, id)
		if t := j.tasks[id]; t != nil {
			id = t.replacedBy
		} else {
			id = j.finished[id].replacedBy
		}
	}
	return ids
}

// progressOf returns the task at the end of a dependency's thread, and how far that has come.
func (j *Judge) progressOf(dependency string) (string, progress) {
	thread := j.thread(dependency)
	id := thread[len(thread)-1]
	t := j.tasks[id]
	s, finished := j.finished[id]
	switch {
	case t != nil:
		return id, t.progress()
	case finished && s.landed != 0 && s.endedAccepted:
		return id, hasLanded
	case !finished && len(j.queues[id]) > 0:
		return id, underWay // its submission has no answer yet
	}
	return id, hasStopped
}

func (t *task) progress() progress {
	switch {
	case t.landed() != nil && (t.endedAccepted || t.accepted()):
		return hasLanded
	case t.ended:
		return hasStopped
	case t.hasPassed(t.changeHash()):
		return isChecked
	}
	return underWay
}

// notePass remembers the task's change if it is checked now, since others may build on it from then on.
func (t *task) notePass() {
	if _, objection := t.passes(); objection == "" && !t.hasPassed(t.changeHash()) {
		sum, _ := t.changeHash().Sum()
		t.passed = append(t.passed, sum)
	}
}

func (t *task) hasPassed(change event.Hash) bool {
	sum, valid := change.Sum()
	return valid && slices.Contains(t.passed, sum)
}

// behind returns a dependency of the task that has not come so far, but for some tasks, or "".
func (j *Judge) behind(t *task, needed progress, but ...string) string {
	for _, dependency := range t.after {
		if id, reached := j.progressOf(dependency); reached < needed && !slices.Contains(but, id) {
			return id
		}
	}
	return ""
}

// tooEarly says why a task's call may not begin yet.
func (j *Judge) tooEarly(t *task) string {
	if j.grantFor(t).Land == grant.BeforeAccept {
		return j.overtakes(t)
	}
	if id := j.behind(t, isChecked); id != "" {
		return fmt.Sprintf("its dependency %s has neither passed its checks nor landed", id)
	}
	return ""
}

// overtakes says which dependency would not be in the workspace before the task's own change.
func (j *Judge) overtakes(t *task) string {
	var earlier []string
	if whole := t.whole(); whole != nil {
		earlier = whole.Tasks[:max(slices.Index(whole.Tasks, t.id), 0)]
	}
	if id := j.behind(t, hasLanded, earlier...); id != "" {
		return fmt.Sprintf("its dependency %s has not landed, and is not before it in a group", id)
	}
	return ""
}

// outOfOrder says which dependency of the task comes later than it among some tasks.
func (j *Judge) outOfOrder(t *task, order []string) string {
	later := order[slices.Index(order, t.id)+1:]
	for _, dependency := range t.after {
		for _, id := range j.thread(dependency) {
			if slices.Contains(later, id) {
				return fmt.Sprintf("%s comes before its dependency %s", t.id, id)
			}
		}
	}
	return ""
}

// blamesDependency holds a decision that gives a dependency as its reason.
func (j *Judge) blamesDependency(t *task, d *event.Decision) {
	var p event.Problem
	if d.Problem != nil {
		p = *d.Problem
	}
	switch {
	case d.Operation == await || p.Reason == "dependency":
		j.need(d.Operation == await && p == event.Problem{Status: "waiting", Reason: "dependency"}, finding.After, "an await, and nothing else, is waiting for a dependency")
		j.need(slices.ContainsFunc(t.after, func(id string) bool { return !j.landedBy(id, t.version) }), finding.After, "the task has no dependency that has yet to land")
	case p.Reason == dependencyStopped:
		j.need(p.Status == "cancelled" && j.behind(t, underWay) != "", finding.After, "no dependency of the task has stopped")
	}
}

// landedBy reports whether a dependency has landed, and has had no event since seq. A decision is made a moment
// before it is recorded, and a dependency may land in between.
func (j *Judge) landedBy(dependency string, seq event.Seq) bool {
	id, reached := j.progressOf(dependency)
	return reached == hasLanded && j.peek(id).version < seq
}

// misnamed says why the dependencies that a submission is recorded with are not those that it stands for.
func (j *Judge) misnamed(d *event.Received) string {
	names := d.Asked.Task.After
	if d.From == "" && len(names) <= maxAfter && len(d.After) <= len(names) {
		return j.misread(names, d.After)
	}
	origin := j.peek(d.From)
	if origin == nil || len(names) > 0 {
		return "its request has more in after than it may"
	}
	due := slices.DeleteFunc(slices.Clone(origin.after), func(dependency string) bool {
		_, reached := j.progressOf(dependency)
		return reached == hasStopped
	})
	if !slices.Equal(d.After, due) {
		return fmt.Sprintf("its request must come after %q, as its origin does", due)
	}
	return ""
}

// misread says why some ids are not what the sender's names stand for.
func (j *Judge) misread(names, ids []string) string {
	keys := make([]keyID, len(ids))
	for i, id := range ids {
		var known bool
		if keys[i], known = j.keyFor(id); !known {
			return fmt.Sprintf("its request comes after %.80q, which is no task", id)
		}
	}
	var named []string
	for _, name := range names {
		key := keyOf(j.e.Actor, name)
		i := slices.Index(keys, key)
		if _, isKey := j.keys[key]; i < 0 && !isKey {
			i = slices.IndexFunc(ids, func(id string) bool { return begins(id, name) })
		}
		if i < 0 {
			return fmt.Sprintf("its request names %.80q in after, and is not recorded as coming after that task", name)
		}
		if !slices.Contains(named, ids[i]) {
			named = append(named, ids[i])
		}
	}
	if !slices.Equal(ids, named) {
		return fmt.Sprintf("its request must come after %q, as it names them", named)
	}
	return ""
}

// keyFor returns the key with which a task was sent, even if its submission has no answer yet.
func (j *Judge) keyFor(id string) (keyID, bool) {
	if t := j.peek(id); t != nil {
		return keyOf(t.asker, t.spec.Key), true
	}
	for _, seq := range j.queues[id] {
		if r := j.requests[seq]; r != nil {
			return keyOf(r.actor, r.Asked.Task.Key), true
		}
	}
	return keyID{}, false
}
