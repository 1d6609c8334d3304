package dispatch

import (
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// worthWatching is for how long a task that waits for its workspace keeps a background stack from going idle.
const worthWatching = 12 * time.Hour

// Busy reports whether any task is running or may soon go on by itself, or any request waits for its answer.
func (d *Dispatcher) Busy() bool { return d.active > 0 || d.state.Pending.Len() > 0 }

func watchesWorkspace(t *state.Task, now time.Time) bool {
	d := t.Decided()
	waits := d != nil && d.Operation == protocol.OpWait
	return waits && d.Problem.Reason != protocol.ReasonEnvironmentNeeded && now.Sub(d.At) < worthWatching
}

// Census is the ledger in numbers.
type Census struct {
	Tasks map[protocol.Status]int
	Work  map[work.Service]int
	Spent protocol.Spend
}

// Census counts the tasks by status, and the work that has no answer by service.
func (d *Dispatcher) Census() Census {
	c := Census{Tasks: d.state.Ended(), Work: map[work.Service]int{}, Spent: d.state.Directives[protocol.RootDirective].Pool.Spent}
	for _, w := range d.tasks {
		if w.task == nil {
			continue
		}
		c.Tasks[w.status]++
		if w.task.Ended != nil {
			c.Tasks[w.task.Ended.Status]-- // it is being undone or reconciled, and counts by its status now
		}
	}
	for _, j := range d.allJobs {
		service, _ := j.to.Service()
		c.Work[service]++
	}
	return c
}
