package book

import (
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// job is a piece of work that the record calls for.
type job struct {
	id      string
	to      work.Principal
	op      work.Op
	subject protocol.Seq
	request *record.Request
	abort   bool
	// early says that it can touch nothing before a receipt, so it need not wait for the disk.
	early bool

	// It is sent again at due, and then after twice the wait.
	due     time.Time
	wait    time.Duration
	refused bool
}

func newJob(to work.Principal, op work.Op, task protocol.TaskID, subject protocol.Seq) *job {
	return &job{id: string(op) + ":" + string(task) + ":" + strconv.FormatUint(uint64(subject), 10), to: to, op: op, subject: subject}
}

func pureJob(to work.Service, op work.Op, t *record.Task) *job {
	j := newJob(work.Principal(to), op, t.ID, t.Version)
	j.early = true
	return j
}

func requestJob(r *record.Request) *job {
	to := work.Authority
	if r.Verb == protocol.VerbTaskAccept || r.Verb == protocol.VerbTaskReject {
		to = work.Acceptance
	}
	j := newJob(work.Principal(to), work.OpRequest, r.Task, r.Seq)
	j.request, j.early = r, true
	return j
}

// worker returns the one principal of a service that may speak of a task.
func (b *Book) worker(s work.Service, t *record.Task) work.Principal {
	if s == work.Effect || s == work.Verifier {
		return s.On(b.Workspaces[t.Workspace].Host)
	}
	return work.Principal(s)
}

// authorized reports whether an action may start now. A rollback rides on its apply's authorisation.
func (b *Book) authorized(t *record.Task, a *record.Action, now time.Time) bool {
	return a.Kind == protocol.ActionRollback || a.Authorized > t.ResolvedAt && (a.Until == nil || now.Before(*a.Until)) &&
		!b.staleGrant(t) && !b.changedSince(a.Authorized, a.Chain, a.By, t.Submitter)
}

// owed returns the work that a task calls for. What needs its workspace to itself is returned apart.
func (b *Book) owed(t *record.Task, now time.Time) (jobs []*job, exclusive *job) {
	effect, halted := b.worker(work.Effect, t), t.Ended == nil && t.Halted(now) != nil
	stale := b.staleGrant(t)
	resolve := stale || t.Ended == nil && t.Change != nil && !t.Change.Scoped
	underWay := false
	if c := t.OpenCall(); c != nil && (c.Nonce != "" || !halted && !stale) {
		j := newJob(effect, work.OpCall, t.ID, c.Seq)
		j.abort, j.early = halted, c.Source == protocol.SourceSupplied
		jobs, underWay = append(jobs, j), true
	}
	for _, r := range t.Runs {
		if r.Done == nil && !halted {
			j := newJob(b.worker(work.Verifier, t), work.OpCheck, t.ID, r.Seq)
			j.early = r.Check.File != ""
			jobs, underWay = append(jobs, j), true
		}
	}
	switch a := t.LastAction(); {
	case a != nil && a.Unread:
		jobs, underWay = append(jobs, newJob(effect, work.OpLook, t.ID, a.Seq)), true
	case a == nil || !a.Open():
	case a.Started != nil || b.authorized(t, a, now):
		exclusive, underWay = newJob(effect, work.OpAct, t.ID, a.Seq), true
		exclusive.abort = halted && a.Kind == protocol.ActionLive
		exclusive.early = a.Kind == protocol.ActionApply && a.Started == nil // it acts only once its start is stored
	default:
		resolve = true
	}
	switch d := t.Decided(); {
	case resolve:
		jobs = append(jobs, pureJob(work.Authority, work.OpResolve, t))
	case underWay || t.Ended != nil:
	case d == nil || halted && t.Unresolved() == nil:
		jobs = append(jobs, pureJob(work.Scheduler, work.OpDecide, t))
	case d.Operation == protocol.OpAccept:
		jobs = append(jobs, pureJob(work.Acceptance, work.OpAccept, t))
	case d.Operation == protocol.OpRebase:
		exclusive = newJob(effect, work.OpRebase, t.ID, d.Seq)
	}
	return jobs, exclusive
}

// heldBack reports whether a request must wait for the decisions that are being made about its task. A client
// could otherwise slip a step in between a failed check and the stop that follows from it.
func heldBack(r *record.Request, jobs []*job) bool {
	for _, j := range jobs {
		if j.op == work.OpResolve && !submits(r.Verb) ||
			(j.op == work.OpDecide || j.op == work.OpAccept) && !submits(r.Verb) && r.Verb != protocol.VerbTaskCancel {
			return true
		}
	}
	return false
}
