package dispatch

import (
	"maps"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// loadLasts is for how long a silent worker is believed to keep slots for work that is no longer owed.
const loadLasts = 3 * time.Second

// load is what a worker last said that it has in hand.
type load struct {
	work.Load
	at time.Time
	// jobs are those of it that were owed.
	jobs []*job
}

// Load takes in what a worker has in hand, and calls off its commands whose budget of seconds is spent by now.
func (d *Dispatcher) Load(now time.Time, from work.Principal, stated work.Load) {
	for _, j := range d.loads[from].jobs {
		d.setRan(j, 0)
	}
	l := load{Load: stated, at: now}
	for _, r := range stated.Running {
		j := d.find(r.Task, r.Work)
		if j == nil || j.to != from {
			continue
		}
		l.jobs = append(l.jobs, j)
		d.setRan(j, max(r.Ran, 0))
		j.reported = true
		if !j.cleared {
			d.touched.Add(r.Task) // an earlier run of the ledger sent it
		}
	}
	d.loads[from] = l
	d.slots.changed.Add(pool{worker: from})
	for _, j := range l.jobs {
		if t := j.owner.task; j.spends(t) && d.secondsLeft(t).NoSeconds() != nil {
			j.outOfSeconds = true
			d.resend(t.ID, j)
		}
	}
}

// workerSlots returns how many slots a worker has for work that is owed. It keeps one for a while after an answer or
// an abort, to fill a cache or to end a command.
func (d *Dispatcher) workerSlots(worker work.Principal) int {
	l := d.loads[worker]
	slots := work.CheckSlots
	if service, _ := worker.Service(); service == work.Effect {
		slots = work.AgentSlots
	}
	if l.Slots > 0 {
		slots = l.Slots
	}
	for _, r := range l.Running {
		if r.Slot && d.find(r.Task, r.Work) == nil {
			slots--
		}
	}
	return slots
}

// expireLoads frees the slots that silent workers kept.
func (d *Dispatcher) expireLoads(now time.Time) {
	for _, worker := range slices.Sorted(maps.Keys(d.loads)) {
		if l := d.loads[worker]; len(l.Running) > 0 && now.Sub(l.at) >= loadLasts {
			l.Running = nil
			d.loads[worker] = l
			d.slots.changed.Add(pool{worker: worker})
		}
	}
}

// spends reports whether a job's time counts against the budget of seconds.
func (j *job) spends(t *state.Task) bool {
	return turnOf(t, j) != "" || j.op == work.OpAct && t.Action(j.subject).Kind == protocol.ActionLive
}

// setRan notes for how long a job's commands have run. The record has that only once the job is answered.
func (d *Dispatcher) setRan(j *job, ran time.Duration) {
	more := ran - j.ran
	if more == 0 {
		return
	}
	j.ran = ran
	j.owner.ran += more
	for _, id := range j.owner.task.Chain {
		d.ran[id] += more
	}
}

// secondsLeft returns what remains of a task's budget, with the commands that are running counted in.
func (d *Dispatcher) secondsLeft(t *state.Task) budget.Left {
	own := budget.Add(t.Carried(), t.Pool.Spent)
	left := budget.Tighten(budget.Left{}, t.Spec.Budget, budget.WithRunning(own, d.tasks[t.ID].ran))
	for _, id := range t.Chain {
		above := d.state.Directives[id]
		left = budget.Tighten(left, above.Spec.Budget, budget.WithRunning(above.Pool.Spent, d.ran[id]))
	}
	return left
}
