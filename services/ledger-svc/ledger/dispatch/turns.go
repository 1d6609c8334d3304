package dispatch

import (
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/turn"
)

// folder is where a task lands: a workspace's files, or one branch there. Two names for one folder share its queue.
type folder struct{ host, path, branch string }

func (d *Dispatcher) jobsOf(id protocol.TaskID, t *state.Task, now time.Time) (jobs []*job) {
	if t != nil {
		holds := d.dependencies.of[id].Holds
		o := owedBy(d.state, t, holds, d.landingOf(t, now), now)
		jobs = o.jobs
		need := turn.Need{Exclusive: o.exclusive != nil, WaitsForPerson: t.WaitsForPerson() && !overruled(t, holds)}
		for _, other := range d.queue(t).Update(&t.Task, need) {
			d.touched.Add(other)
		}
		if o.exclusive != nil && d.HasTurn(t) {
			jobs = append(jobs, o.exclusive)
		}
	}
	return d.withRequest(id, jobs)
}

func (d *Dispatcher) folderOf(t *state.Task) folder {
	workspace := d.state.Workspaces[t.Workspace]
	return folder{workspace.Host, workspace.Path, t.Spec.Branch}
}

func (d *Dispatcher) queue(t *state.Task) *turn.Queue {
	at := d.folderOf(t)
	q := d.queues[at]
	if q == nil {
		q = &turn.Queue{}
		d.queues[at] = q
	}
	return q
}

// HasTurn reports whether a task has its workspace to itself.
func (d *Dispatcher) HasTurn(t *state.Task) bool { return d.queue(t).Holder == t.ID }

// View returns a task as it stands now.
func (d *Dispatcher) View(t *state.Task, now time.Time) view.Task {
	v := view.Task{Task: t, Folder: d.state.Workspaces[t.Workspace]}
	if t.Ended != nil && !t.Busy() {
		return v
	}
	aboutToStop := t.Ended == nil && t.Grant.Expired(now) && !t.Stuck()
	own := d.dependencies.of[t.ID]
	v.Outdated = d.state.GrantIsStale(t) || aboutToStop || overruled(t, own.Holds)
	v.Awaited = awaited(t, own)
	if call := t.OpenCall(); call != nil && call.Nonce == "" && own.Start != nil && own.Stop == nil && t.Halted(now) == nil {
		v.Held, v.Awaited = own.Start, own.Awaited
	}
	q := d.queue(t)
	if q.Waits(t.ID) && t.Group == nil && !turn.Occupies(&t.Task) {
		v.Queued = &protocol.Queued{For: protocol.TurnLanding, Behind: []protocol.TaskID{q.Holder}}
	}
	if q.Stalls(t.ID) {
		// The holder may have moved on since it was last looked at.
		if holder := d.state.Held(q.Holder); holder != nil && holder.WaitsForPerson() {
			v.Blocker, v.Blocking = holder.ID, holder
		}
	}
	if v.Queued == nil {
		v.Queued = d.queuedForSlot(t)
	}
	return v
}

// Places numbers, from 1 in each queue, the tasks that wait for their workspace or branch.
func (d *Dispatcher) Places() map[protocol.TaskID]int {
	places := map[protocol.TaskID]int{}
	for _, q := range d.queues {
		place := 0
		for id := range q.Waiting() {
			place++
			places[id] = place
		}
	}
	return places
}

// resumeTurn gives a task back the workspace that it had before a restart.
func (d *Dispatcher) resumeTurn(t *state.Task) {
	if turn.Occupies(&t.Task) || turn.Holds(&t.Task) {
		d.queue(t).Update(&t.Task, turn.Need{})
	}
}
