package dispatch

import (
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/fair"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// A job is sent once it holds a slot in each pool of its route, which it takes one after another:
//
//	an agent or a model call  one of each directive that states jobs, from the task's own upwards, then one of its worker's
//	a check's command         one of its worker's
//	brief work                a place in its service's window
//	a look at a wait's cause  a place in a second window, which it keeps until the next look is due
//
// A service works through what it is sent in order. The window keeps that short, so that a flood of work waits here,
// where others can pass it.
const (
	window             = 128
	windowPerWorkspace = 32
)

// A queued task is told of at most maxBehind others, out of the first maxExamined that hold what it waits for.
const (
	maxBehind   = 3
	maxExamined = 64
)

// pool names a number of slots: a directive's jobs, a worker's slots, or one of a service's two windows.
type pool struct {
	directive string
	worker    work.Principal
	window    work.Principal
	watches   bool
}

// slots is who holds a slot of each pool, and who waits for one.
type slots struct {
	queues map[pool]*fair.Queue[*job]
	// changed lists the pools that may have a slot to hand out.
	changed state.Set[pool]
}

// turnOf returns the kind of slot that a job takes, or "".
func turnOf(t *state.Task, j *job) protocol.Turn {
	switch {
	case j.op == work.OpCall && record.Generated(t.Call.Source):
		return protocol.TurnAgent
	case j.op == work.OpCheck && t.Run(j.subject).Check.Run != "":
		return protocol.TurnCheck
	default:
		return ""
	}
}

func (d *Dispatcher) routeOf(t *state.Task, j *job) (route []pool) {
	brief := []work.Op{work.OpRequest, work.OpResolve, work.OpDecide, work.OpAccept, work.OpCall, work.OpCheck}
	switch {
	case j.turn == protocol.TurnAgent:
		for _, id := range slices.Backward(t.Chain) {
			if d.state.Directives[id].Spec.Jobs > 0 {
				route = append(route, pool{directive: id})
			}
		}
		return append(route, pool{worker: j.to})
	case j.turn == protocol.TurnCheck:
		return []pool{{worker: j.to}}
	case slices.Contains(brief, j.op):
		return []pool{{window: j.to}}
	case j.op == work.OpWatch:
		return []pool{{window: j.to, watches: true}}
	default:
		return nil // a workspace has one of these at a time
	}
}

// enqueue brings a job's place in the queues in line with its task.
func (d *Dispatcher) enqueue(j *job) {
	t := j.owner.task
	turn := turnOf(t, j)
	// A call's start is on the record. That a check is running, only its worker can say.
	underWay := turn == protocol.TurnAgent && t.Call.Nonce != "" || turn == protocol.TurnCheck && j.reported
	switch {
	case underWay:
		j.turn = turn
		d.seat(j)
	case j.cleared && j.copies > 0:
	case turn == protocol.TurnCheck && d.state.GrantIsStale(t):
		d.leave(j) // it may be about to hear of a revocation
		j.cleared = false
	case j.spends(t) && d.secondsLeft(t).NoSeconds() != nil:
		j.turn, j.outOfSeconds = "", true // nothing will run, so it need not wait for a slot
		d.follow(j)
	default:
		j.turn, j.outOfSeconds = turn, false
		d.follow(j)
	}
}

// follow has a job wait along its route. It keeps its place if that is the route that it had.
func (d *Dispatcher) follow(j *job) {
	route := d.routeOf(j.owner.task, j)
	switch {
	case len(j.tickets) == 0, !slices.Equal(route, j.route):
		d.leave(j)
		j.route = route
		d.advance(j)
	case !j.cleared:
		j.tickets[len(j.tickets)-1].SetUrgent(d.placeOf(j).Urgent)
	}
}

// seat counts a job that is under way in each of its pools, even past a limit that has since been lowered.
func (d *Dispatcher) seat(j *job) {
	route := d.routeOf(j.owner.task, j)
	if j.cleared && slices.Equal(route, j.route) {
		return
	}
	d.leave(j)
	j.route, j.cleared = route, true
	for _, p := range route {
		d.poolQueue(p).Seat(d.join(j, p))
	}
}

// advance has a job wait for the next pool of its route. Past the last, it is cleared to be sent.
func (d *Dispatcher) advance(j *job) {
	j.cleared = len(j.tickets) == len(j.route)
	if !j.cleared {
		d.join(j, j.route[len(j.tickets)])
	}
}

func (d *Dispatcher) join(j *job, p pool) *fair.Ticket[*job] {
	ticket := d.poolQueue(p).Join(j, d.placeOf(j))
	j.tickets = append(j.tickets, ticket)
	d.slots.changed.Add(p)
	return ticket
}

// leave frees a job's slots, and ends its wait for any other.
func (d *Dispatcher) leave(j *job) {
	for i, ticket := range j.tickets {
		d.poolQueue(j.route[i]).Leave(ticket)
		d.slots.changed.Add(j.route[i])
	}
	j.route, j.tickets = nil, nil
}

func (d *Dispatcher) placeOf(j *job) fair.Place {
	if r := j.request; r != nil {
		return fair.Place{Actor: r.Actor, Since: uint64(r.Seq)} // an actor's requests keep their order
	}
	t := j.owner.task
	if j.op == work.OpWatch {
		return fair.Place{Actor: t.Submitter, Workspace: t.Workspace, Since: j.sentAs} // each is looked at in turn
	}
	// All that wait for the workspace wait for the task that has it.
	urgent := d.HasTurn(t)
	if j.turn == "" {
		// Someone waits for a reply, or a command runs on that a new grant may have to end.
		urgent = urgent || d.HasSlot(t) || len(d.state.Pending.About(t.ID)) > 0
	}
	return fair.Place{Actor: t.Submitter, Workspace: t.Workspace, Since: uint64(j.subject), Urgent: urgent}
}

func (d *Dispatcher) poolQueue(p pool) *fair.Queue[*job] {
	q := d.slots.queues[p]
	if q == nil {
		q = &fair.Queue[*job]{}
		if p.window != "" {
			q.PerWorkspace = windowPerWorkspace
		}
		d.slots.queues[p] = q
	}
	return q
}

func (d *Dispatcher) sizeOf(p pool) int {
	switch {
	case p.directive != "":
		return d.state.Directives[p.directive].Spec.Jobs
	case p.worker != "":
		return d.workerSlots(p.worker)
	default:
		return window
	}
}

// handOut gives each free slot to the job whose turn it is.
func (d *Dispatcher) handOut() {
	for pools := d.slots.changed.Take(); len(pools) > 0; pools = d.slots.changed.Take() {
		for _, p := range pools {
			q, size := d.poolQueue(p), d.sizeOf(p)
			for ticket := q.Next(size); ticket != nil; ticket = q.Next(size) {
				j := ticket.Value
				d.advance(j)
				if j.cleared && !j.owner.fresh {
					d.touched.Add(j.owner.id)
				}
			}
		}
	}
}

// HasSlot reports whether a task has been given a slot for its agent, or for one of its checks.
func (d *Dispatcher) HasSlot(t *state.Task) bool {
	w := d.tasks[t.ID]
	return w != nil && slices.ContainsFunc(w.jobs, func(j *job) bool { return j.turn != "" && j.cleared })
}

// queuedForSlot says what slot a task waits for, or returns nil. One that has a command running is not queued.
func (d *Dispatcher) queuedForSlot(t *state.Task) *protocol.Queued {
	w := d.tasks[t.ID]
	if w == nil || d.HasSlot(t) {
		return nil
	}
	for _, j := range w.jobs {
		if j.turn != "" && len(j.tickets) > 0 {
			return &protocol.Queued{For: j.turn, Behind: d.behind(t, j.route[len(j.tickets)-1])}
		}
	}
	return nil
}

// behind names some of the holders of a pool's slots. What other actors do in other workspaces is not told.
func (d *Dispatcher) behind(t *state.Task, p pool) []protocol.TaskID {
	ids, examined := []protocol.TaskID{}, 0
	for j := range d.poolQueue(p).Holders() {
		other := j.owner.task
		related := other.Submitter == t.Submitter || other.Workspace == t.Workspace
		if related && !slices.Contains(ids, other.ID) {
			ids = append(ids, other.ID)
		}
		examined++
		if len(ids) == maxBehind || examined == maxExamined {
			break
		}
	}
	return ids
}
