package dispatch

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Busy reports whether any task is running, or any request waits for its answer.
func (d *Dispatcher) Busy() bool { return d.running > 0 || d.state.Pending.Len() > 0 }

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
