// Package dispatch hands out the work that the record calls for, and hands it out again until it is answered.
// Nothing here is stored: all of it follows from the state.
//
// What a task is owed is in owed.go, and what each service is told of it in facts.go.
package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/turn"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Work is an item for a service. An Early one may be sent before the lines that came out with it are stored.
type Work struct {
	To    work.Principal
	Item  *work.Item
	Early bool
}

// Dispatcher knows what has been handed out. It is not safe for concurrent use.
type Dispatcher struct {
	state *state.State
	boot  string

	tasks  map[protocol.TaskID]*taskWork
	queues map[folder]*turn.Queue
	// landings holds the work of the latest group in each folder.
	landings     map[folder]landing
	dependencies dependencies
	// touched lists the tasks to look at again. An id can stand there before its task exists.
	touched state.Set[protocol.TaskID]
	// taskless is the work that belongs to no task, by its id, and unsent the part of that to send now.
	taskless  map[string]*job
	unsent    []*job
	questions uint64 // asked in this run
	active    int    // tasks that may go on with nobody acting
}

// taskWork is what is going on about one task.
type taskWork struct {
	task *state.Task // nil until it has been created
	// origin is the task that its first pending request follows up, or nil.
	origin *state.Task
	jobs   []*job
	// blobs are small ones, to send along with the work that needs them. Items share the map, so it is never changed.
	blobs  map[protocol.Hash][]byte
	status protocol.Status
	active bool
}

// New derives the work that a state calls for. Boot tells this run of the ledger from all others.
func New(s *state.State, boot string) *Dispatcher {
	d := &Dispatcher{
		state: s, boot: boot,
		tasks: map[protocol.TaskID]*taskWork{}, queues: map[folder]*turn.Queue{}, taskless: map[string]*job{},
		landings: map[folder]landing{}, dependencies: newDependencies(),
	}
	for _, t := range slices.SortedFunc(s.AllHeld(), func(a, b *state.Task) int { return cmp.Compare(a.Created, b.Created) }) {
		if !t.Open() {
			continue
		}
		d.resumeTurn(t)
		d.touched.Add(t.ID)
	}
	for _, r := range s.Pending.All() {
		d.received(r)
	}
	return d
}

// Notice takes in what a batch of events has changed.
func (d *Dispatcher) Notice(written state.Written) {
	if written.Task != "" {
		d.touched.Add(written.Task)
	}
	if written.AuthorityChanged {
		d.touchWhere(func(w *taskWork) bool { return d.state.GrantIsStale(w.task) || w.task.OpenAction() != nil })
	}
	for _, r := range written.Received {
		d.received(r)
	}
	for _, r := range written.Answered {
		if r.Task != "" {
			d.touched.Add(r.Task)
		} else {
			delete(d.taskless, requestJob(r).id)
		}
	}
}

func (d *Dispatcher) received(r *record.Request) {
	if r.Task != "" {
		d.touched.Add(r.Task)
	} else {
		d.addTaskless(requestJob(r))
	}
}

func (d *Dispatcher) addTaskless(j *job) {
	d.taskless[j.id] = j
	d.unsent = append(d.unsent, j)
}

// touchWhere has the chosen tasks looked at again, in an order that can be repeated.
func (d *Dispatcher) touchWhere(chosen func(*taskWork) bool) {
	var ids []protocol.TaskID
	for id, w := range d.tasks {
		if w.task != nil && chosen(w) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		d.touched.Add(id)
	}
}

// Drain returns the work to send now, and the tasks whose result may have changed.
func (d *Dispatcher) Drain(now time.Time) (out []Work, touched []protocol.TaskID, err error) {
	// Looking at one task can touch others, which wait behind it.
	for ids := d.touched.Take(); len(ids) > 0; ids = d.touched.Take() {
		for _, id := range ids {
			t, err := d.state.Task(id)
			if err != nil {
				return nil, nil, err
			}
			if d.workOf(id).origin, err = d.originOf(id); err != nil {
				return nil, nil, err
			}
			if err := d.followDependencies(id, t); err != nil {
				return nil, nil, err
			}
			out = d.refresh(out, id, t, now)
		}
		touched = append(touched, ids...)
	}
	for _, j := range d.unsent {
		if d.taskless[j.id] == j && j.due.IsZero() {
			out = append(out, d.send(j, &taskWork{}, now))
		}
	}
	d.unsent = nil
	return out, touched, nil
}

func (d *Dispatcher) originOf(id protocol.TaskID) (*state.Task, error) {
	var from protocol.TaskID
	if pending := d.state.Pending.About(id); len(pending) > 0 {
		from = pending[0].From
	}
	return d.state.Task(from)
}

// refresh brings a task's work in line with its record, and appends to out what must be sent.
func (d *Dispatcher) refresh(out []Work, id protocol.TaskID, t *state.Task, now time.Time) []Work {
	w := d.workOf(id)
	w.task = t
	jobs := d.jobsOf(id, t, now)
	for i, j := range jobs {
		if sent := w.job(j.id); sent != nil && sent.abort == j.abort {
			jobs[i] = sent
		}
		if jobs[i].due.IsZero() {
			out = append(out, d.send(jobs[i], w, now))
		}
	}
	for _, old := range w.jobs {
		if t != nil && t.Halted(now) != nil && abandoned(t, old) {
			old.abort = true
			out = append(out, d.send(old, w, now))
		}
	}
	w.jobs = jobs
	d.updateStatus(id, w, now)
	return out
}

// updateStatus keeps the count of active tasks, and lets go of a task that has come to rest.
func (d *Dispatcher) updateStatus(id protocol.TaskID, w *taskWork, now time.Time) {
	if w.active {
		d.active--
	}
	w.status, w.active = "", false
	if w.task != nil {
		w.status = d.View(w.task, now).Status()
		w.active = w.status == protocol.StatusRunning || watchesWorkspace(w.task, now)
	}
	switch {
	case w.active:
		d.active++
	case len(w.jobs) > 0:
	case w.task != nil && w.task.Open():
		w.blobs = nil
	default:
		delete(d.tasks, id)
	}
}

func (d *Dispatcher) workOf(id protocol.TaskID) *taskWork {
	if d.tasks[id] == nil {
		d.tasks[id] = &taskWork{}
	}
	return d.tasks[id]
}

func (w *taskWork) job(id string) *job {
	if i := slices.IndexFunc(w.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return w.jobs[i]
	}
	return nil
}
