package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Work that has no answer is sent again after firstWait, and then ever less often.
const (
	firstWait = 3 * time.Second
	lastWait  = 30 * time.Second
	// A worker answers a watch only once the cause of the wait has passed, so each sending is one look.
	watchEvery = 2 * time.Second
)

func (d *Dispatcher) send(j *job, w *taskWork, now time.Time) Work {
	j.wait = min(max(2*j.wait, firstWait), lastWait)
	if j.op == work.OpWatch {
		j.wait = watchEvery
	}
	j.due = now.Add(j.wait)
	return Work{To: j.to, Item: d.item(j, w, now), Early: j.early}
}

// find returns a job that is owed, or nil.
func (d *Dispatcher) find(task protocol.TaskID, id string) *job {
	if w := d.tasks[task]; w != nil && w.job(id) != nil {
		return w.job(id)
	}
	return d.taskless[id]
}

// Resend has a job sent once more, with the present facts, if it is still owed.
func (d *Dispatcher) Resend(task protocol.TaskID, id string) {
	if j := d.find(task, id); j != nil {
		d.resend(task, j)
	}
}

func (d *Dispatcher) resend(task protocol.TaskID, j *job) {
	j.due = time.Time{}
	if task != "" {
		d.touched.Add(task)
	} else {
		d.unsent = append(d.unsent, j)
	}
}

// RefusedBefore notes that an answer to a job was not admitted, and reports whether that has happened to it before.
func (d *Dispatcher) RefusedBefore(task protocol.TaskID, id string) bool {
	j := d.find(task, id)
	if j == nil {
		return false
	}
	before := j.refused
	j.refused = true
	return before
}

// Hello sends a principal all its work again, since it has just started or reconnected.
func (d *Dispatcher) Hello(from work.Principal) {
	d.resendWhere(func(j *job) bool { return j.to == from })
}

// Tick notices work that has had no answer, and grants that have expired. Call it a few times a second.
func (d *Dispatcher) Tick(now time.Time) {
	d.resendWhere(func(j *job) bool { return !now.Before(j.due) })
	d.touchWhere(func(w *taskWork) bool {
		return w.task.Ended == nil && w.task.Grant.Expired(now) && w.status != protocol.StatusUnresolved
	})
}

// resendWhere resends the chosen jobs, oldest first.
func (d *Dispatcher) resendWhere(chosen func(*job) bool) {
	type taskJob struct {
		task protocol.TaskID
		*job
	}
	var list []taskJob
	for task, j := range d.allJobs {
		if chosen(j) {
			list = append(list, taskJob{task, j})
		}
	}
	slices.SortFunc(list, func(a, b taskJob) int { return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.id, b.id)) })
	for _, tj := range list {
		d.resend(tj.task, tj.job)
	}
}

// allJobs yields each job that is owed, with its task.
func (d *Dispatcher) allJobs(yield func(protocol.TaskID, *job) bool) {
	for id, w := range d.tasks {
		for _, j := range w.jobs {
			if !yield(id, j) {
				return
			}
		}
	}
	for _, j := range d.taskless {
		if !yield("", j) {
			return
		}
	}
}
