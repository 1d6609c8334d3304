package book

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// Work that has no answer is sent again after firstWait, and then ever less often.
const (
	firstWait = 3 * time.Second
	lastWait  = 30 * time.Second
)

// Output is what the book has to say since it was last drained.
type Output struct {
	Lines    []Line
	Work     []Dispatch
	Answered []Answered
	// Touched lists the tasks whose result may have changed.
	Touched []protocol.TaskID

	errands []*job
}

// Dispatch is an item for a service. An Early one may be sent before the lines are stored.
type Dispatch struct {
	To    work.Principal
	Item  *work.Item
	Early bool
}

// desk is what is going on about one task. None of it is stored: it follows from the record.
type desk struct {
	task   *record.Task
	jobs   []*job
	blobs  map[protocol.Hash][]byte
	status protocol.Status
}

func (b *Book) desk(id protocol.TaskID) *desk {
	if b.desks[id] == nil {
		b.desks[id] = &desk{}
	}
	return b.desks[id]
}

// keep replaces the map, since items that have been handed out share it.
func (d *desk) keep(blobs ...[]byte) {
	kept := make(map[protocol.Hash][]byte, len(blobs)+len(d.blobs))
	if len(d.blobs) < 64 {
		maps.Copy(kept, d.blobs)
	}
	for _, blob := range blobs {
		kept[protocol.HashOf(blob)] = blob
	}
	d.blobs = kept
}

func (b *Book) job(task protocol.TaskID, id string) *job {
	if d := b.desks[task]; d != nil {
		if i := slices.IndexFunc(d.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
			return d.jobs[i]
		}
	}
	return b.errands[id]
}

// again has a job sent once more at the next drain, if it is still owed.
func (b *Book) again(task protocol.TaskID, id string) {
	if j := b.job(task, id); j != nil {
		b.repeat(task, j)
	}
}

func (b *Book) repeat(task protocol.TaskID, j *job) {
	if j.due = (time.Time{}); task != "" {
		b.touched.add(task)
	} else {
		b.out.errands = append(b.out.errands, j)
	}
}

// Hello sends a principal all its work again, since it has just started or reconnected.
func (b *Book) Hello(from work.Principal) {
	b.repeatAll(func(j *job) bool { return j.to == from })
}

// Tick notices work that has had no answer, and grants that have expired. Call it a few times a second.
func (b *Book) Tick(now time.Time) {
	b.repeatAll(func(j *job) bool { return !now.Before(j.due) })
	var expired []protocol.TaskID
	for id, d := range b.desks {
		if t := d.task; t != nil && t.Ended == nil && t.Grant.Expired(now) && d.status != protocol.StatusUnresolved {
			expired = append(expired, id)
		}
	}
	for _, id := range slices.Sorted(slices.Values(expired)) {
		b.touched.add(id)
	}
}

func (b *Book) repeatAll(chosen func(*job) bool) {
	type owed struct {
		task protocol.TaskID
		*job
	}
	var all []owed
	for id, d := range b.desks {
		for _, j := range d.jobs {
			if chosen(j) {
				all = append(all, owed{id, j})
			}
		}
	}
	for _, j := range b.errands {
		if chosen(j) {
			all = append(all, owed{"", j})
		}
	}
	slices.SortFunc(all, func(x, y owed) int { return cmp.Or(cmp.Compare(x.subject, y.subject), cmp.Compare(x.id, y.id)) })
	for _, o := range all {
		b.repeat(o.task, o.job)
	}
}

// Drain derives the work that is now owed, and returns all that has gathered.
func (b *Book) Drain(now time.Time) Output {
	now = b.draft(now, nil).now
	for len(b.touched.list) > 0 {
		for _, id := range b.touched.take() {
			b.refresh(id, now)
			b.out.Touched = append(b.out.Touched, id)
		}
	}
	for _, j := range b.out.errands {
		if b.errands[j.id] == j && j.due.IsZero() {
			b.send(j, &desk{}, now)
		}
	}
	out := b.out
	b.out = Output{}
	return out
}

func (b *Book) refresh(id protocol.TaskID, now time.Time) {
	d, t := b.desk(id), b.task(id)
	var jobs []*job
	if d.task = t; t != nil {
		var exclusive *job
		if jobs, exclusive = b.owed(t, now); b.steer(t, exclusive != nil) && exclusive != nil {
			jobs = append(jobs, exclusive)
		}
	}
	if queue := b.inbox.byTask[id]; len(queue) > 0 && !heldBack(queue[0], jobs) {
		jobs = append(jobs, requestJob(queue[0]))
	}
	for i, j := range jobs {
		if old := b.job(id, j.id); old != nil && old.abort == j.abort {
			jobs[i] = old
		}
		if jobs[i].due.IsZero() {
			b.send(jobs[i], d, now)
		}
	}
	for _, old := range d.jobs {
		if t != nil && t.Halted(now) != nil && b.abandoned(t, old) {
			old.abort = true
			b.send(old, d, now)
		}
	}
	d.jobs = jobs
	b.restate(id, d, now)
}

// abandoned reports whether a worker may be busy with a job that a halted task no longer needs.
func (b *Book) abandoned(t *record.Task, j *job) bool {
	r := run(t, j.subject)
	return j.op == work.OpCheck && (r == nil || r.Done == nil)
}

// restate keeps the count of running tasks, and clears the desk of a task that has come to rest.
func (b *Book) restate(id protocol.TaskID, d *desk, now time.Time) {
	if d.status == protocol.StatusRunning {
		b.running--
	}
	if d.status = ""; d.task != nil {
		d.status = b.view(d.task, now).Status()
	}
	if d.status == protocol.StatusRunning {
		b.running++
	} else if len(d.jobs) == 0 {
		if d.blobs = nil; d.task == nil || !(&Entry{Task: d.task}).Open() {
			delete(b.desks, id)
		}
	}
}

func (b *Book) send(j *job, d *desk, now time.Time) {
	j.wait = min(max(2*j.wait, firstWait), lastWait)
	j.due = now.Add(j.wait)
	b.out.Work = append(b.out.Work, Dispatch{To: j.to, Item: b.item(j, d, now), Early: j.early})
}

// Busy reports whether any task is running, or any request waits for its answer.
func (b *Book) Busy() bool { return b.running > 0 || len(b.inbox.bySeq) > 0 }

// Census is the book in numbers.
type Census struct {
	Tasks map[protocol.Status]int
	Work  map[work.Service]int
	Spent protocol.Spend
}

// Census counts the tasks by status, and the work that has no answer by service.
func (b *Book) Census() Census {
	c := Census{Tasks: maps.Clone(b.ended), Work: map[work.Service]int{}, Spent: b.directives[protocol.RootDirective].Pool.Spent}
	jobs := slices.Collect(maps.Values(b.errands))
	for _, d := range b.desks {
		if jobs = append(jobs, d.jobs...); d.task == nil {
			continue
		}
		if c.Tasks[d.status]++; d.task.Ended != nil {
			c.Tasks[d.task.Ended.Status]--
		}
	}
	for _, j := range jobs {
		service, _ := j.to.Service()
		c.Work[service]++
	}
	return c
}
