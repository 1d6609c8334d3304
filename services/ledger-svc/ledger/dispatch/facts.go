package dispatch

import (
	"cmp"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// item gathers the facts that a job's service needs.
func (d *Dispatcher) item(j *job, w *taskWork, now time.Time) *work.Item {
	t := w.task
	it := &work.Item{ID: j.id, Op: j.op, Now: now, Abort: j.abort, OutOfSeconds: j.outOfSeconds, Basis: work.Basis{Epoch: d.state.Epoch}}
	it.For, _ = j.to.Service()
	if j.early {
		it.Basis.Boot = d.boot
	}
	if t != nil {
		it.Task, it.Basis.Task = t.ID, t.Version
	}
	if j.request != nil {
		it.Request = j.request.Seq
	}
	switch it.For {
	case work.Authority:
		it.Authority = authorityFacts(d.state, t, w.origin, j.request)
		it.Needs = authorityNeeds(t, w.origin, j.request)
		it.Blobs = atHand(w.blobs, it.Needs)
	case work.Scheduler:
		it.Scheduler = &work.SchedulerFacts{
			Task: forScheduler(&t.Task), Left: d.state.Left(t, budget.Spent), After: d.dependencies.of[t.ID].Holds, Queue: d.candidates(t, now),
		}
	case work.Acceptance:
		it.Acceptance = acceptanceFacts(d.state, t, j)
	case work.Effect:
		it.Worker, it.Blobs = workerFacts(d.state, t), w.blobs
		d.addBranch(it.Worker, t)
		it.Effect = effectFacts(d.state, t, j)
		d.addPieces(it.Effect, t, j)
	case work.Verifier:
		it.Worker, it.Blobs = workerFacts(d.state, t), w.blobs
		d.addBranch(it.Worker, t)
		it.Verifier = verifierFacts(t, j)
	case work.Ledger:
	}
	return it
}

func atHand(kept map[protocol.Hash][]byte, needs []protocol.Hash) (blobs map[protocol.Hash][]byte) {
	for _, hash := range needs {
		if blob, ok := kept[hash]; ok {
			blobs = map[protocol.Hash][]byte{hash: blob}
		}
	}
	return blobs
}

func acceptanceFacts(s *state.State, t *state.Task, j *job) *work.AcceptanceFacts {
	if j.request == nil {
		return &work.AcceptanceFacts{Task: forAcceptance(&t.Task)}
	}
	facts := &work.AcceptanceFacts{Task: &t.Task, Request: j.request}
	if s.Actors[j.request.Actor] != nil {
		facts.Key = s.Actors[j.request.Actor].Key
	}
	return facts
}

func workerFacts(s *state.State, t *state.Task) *work.WorkerFacts {
	facts := &work.WorkerFacts{
		Submitter: t.Submitter, Directive: granting(s, t), Grant: t.Grant, Workspace: s.Workspaces[t.Workspace],
		Shell: t.Spec.Shell, FollowUp: t.Origin != nil, Shells: t.Shells, Lent: t.Lent, Unset: t.Unset,
		Left: s.Left(t, budget.Spent), Setup: t.Spec.Setup,
	}
	if t.Change != nil {
		facts.ChangeHash, facts.Pile = t.Change.Written(), pileOf(s, t)
	}
	return facts
}

// granting returns the lowest directive above a task that is not a batch's. Those add nothing that a command could use.
func granting(s *state.State, t *state.Task) string {
	d := s.Directives[t.Directive()]
	for d.Spec.Batch {
		d = s.Directives[d.Spec.Parent]
	}
	return d.Spec.ID
}

// pileOf returns the changes that lead from the workspace to a task's subject, if its own is not the only one.
func pileOf(s *state.State, t *state.Task) (pile []protocol.Hash) {
	if t.Group != nil {
		for _, member := range s.Members(t.Group) {
			pile = append(pile, member.Change.Written())
		}
		return pile
	}
	if len(t.Change.Under) == 0 {
		return nil
	}
	for _, layer := range t.Change.Under {
		pile = append(pile, cmp.Or(layer.Merged, layer.Change))
	}
	return append(pile, t.Change.Written())
}

// addPieces adds the changes of other tasks that a call or a rebase lays over the workspace.
func (d *Dispatcher) addPieces(facts *work.EffectFacts, t *state.Task, j *job) {
	switch {
	case j.op == work.OpRebase && t.Group != nil:
		facts.Group = t.Group
		for _, member := range d.state.Members(t.Group) {
			piece := pieceOf(&member.Task)
			piece.After = d.dependencies.of[member.ID].Unlanded
			facts.Members = append(facts.Members, piece)
		}
	case j.op == work.OpRebase, j.op == work.OpCall:
		for _, below := range d.dependencies.of[t.ID].Under {
			facts.Under = append(facts.Under, pieceOf(below))
		}
	}
}

func pieceOf(t *record.Task) work.Piece {
	return work.Piece{Task: t.ID, Version: t.Version, Made: withoutLists(t.Change), Merge: t.MergeMode()}
}

func effectFacts(s *state.State, t *state.Task, j *job) *work.EffectFacts {
	facts := &work.EffectFacts{Spec: t.Spec, Merge: t.MergeMode()}
	facts.Spec.Checks, facts.Spec.Accept = nil, nil // those are for the other services
	switch j.op {
	case work.OpCall:
		facts.Call = callFacts(s, t)
	case work.OpRebase:
		landed := t.Landed()
		facts.Reconciled = landed != nil && landed.Reconciled != ""
		facts.Made = withoutLists(t.Change)
	case work.OpWatch:
		facts.Made = withoutLists(t.Change)
		facts.Wait = &work.WaitFacts{Trouble: *t.Decision.Problem, Since: t.Decision.At, Rest: t.Decision.Rest}
	default:
		facts.Made = withoutLists(t.Change)
		facts.Action = t.Action(j.subject)
		facts.Landed = t.Action(facts.Action.Of)
		facts.Commits = commitFacts(s, t)
		if p := facts.Action.Publish; p != nil {
			facts.Forge = new(s.Forges[p.To.Forge()])
		}
	}
	return facts
}

// withoutLists leaves out of a change what only people read.
func withoutLists(c *record.Change) *record.Change {
	if c != nil {
		c = new(*c)
		c.Paths, c.Renamed, c.Warnings, c.Moved, c.Under = nil, nil, nil, nil, nil
	}
	return c
}

func callFacts(s *state.State, t *state.Task) *work.CallFacts {
	facts := &work.CallFacts{Call: *t.Call, Origin: t.Origin}
	if !record.Generated(t.Call.Source) {
		return facts // no proposer runs
	}
	facts.Checks, facts.Models = t.Checks, map[string]protocol.Model{}
	for name, model := range s.Models {
		if grant.AllowsModel(t.Grant, name) {
			facts.Models[name] = model
		}
	}
	return facts
}

// verifierFacts returns nil for a run that the task has dropped, whose item only calls it off.
func verifierFacts(t *state.Task, j *job) *work.VerifierFacts {
	run := t.Run(j.subject)
	if run == nil {
		return nil
	}
	facts := &work.VerifierFacts{Run: *run}
	if t.Group != nil {
		facts.Group = len(t.Group.Tasks)
	}
	return facts
}
