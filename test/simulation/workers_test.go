package simulation

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

type workers struct {
	folders map[string]*tree.Snapshot
	// effects counts what really happened, by the event that asked for it.
	effects map[protocol.Seq]int
	// handling and proposals are lost in a crash.
	handling  map[string]bool
	proposals []*proposal
	nonces    int
}

type proposal struct{ send func() }

// job is a worker with one item.
type job struct {
	*world
	*work.Item
	as work.Principal
}

func (w *world) crashWorkers() {
	w.handling, w.proposals = map[string]bool{}, nil
	w.core.Dispatch.Hello(work.Principal(work.Effect))
	w.drain()
}

func (w *world) nonce() string {
	w.nonces++
	return fmt.Sprint("nonce", w.nonces)
}

// write returns the change that gives a path new text.
func (w *world) write(base *tree.Snapshot, path, text string) change.Change {
	w.blobs[protocol.HashOf([]byte(text))] = []byte(text)
	c, err := change.New(change.File{Path: path, Before: base.Lookup(path), After: change.FileEntry([]byte(text), 0o644)})
	if err != nil {
		w.Fatal(err)
	}
	return c
}

func (w *world) editByHand() {
	name := pick(w, "a", "b")
	w.folders[name], _ = w.folders[name].Apply(w.write(w.folders[name], pick(w, paths...), w.nonce()))
}

func (w *world) work(as work.Principal, item *work.Item) {
	if w.handling[item.ID] {
		return
	}
	j := job{w, item, as}
	switch item.Op {
	case work.OpCall:
		j.call()
	case work.OpCheck:
		j.check()
	case work.OpRebase:
		j.rebase()
	case work.OpLook:
		j.reply(event(protocol.KindStateObserved, &protocol.StateObserved{Action: item.Effect.Action.Seq, State: j.folder().Hash()}))
	default:
		j.action()
	}
}

func event(kind protocol.Kind, data protocol.Data) work.Proposal {
	return work.Proposal{Kind: kind, Data: data}
}

func (j job) folder() *tree.Snapshot { return j.folders[j.Worker.Workspace.Name] }

func (j job) reply(events ...work.Proposal) { j.answer(j.as, j.Answer(events...), nil) }

// propose sends events until there is a receipt, and then goes on, unless the worker has crashed meanwhile.
func (j job) propose(then func(*protocol.Problem), events ...work.Proposal) {
	p := &proposal{}
	p.send = func() {
		j.answer(j.as, j.Answer(events...), func(problem *protocol.Problem) {
			if i := slices.Index(j.proposals, p); i >= 0 && (problem == nil || problem.Reason != protocol.ReasonOverloaded) {
				j.proposals = slices.Delete(j.proposals, i, i+1)
				delete(j.handling, j.ID)
				then(problem)
			}
		})
	}
	j.handling[j.ID], j.proposals = true, append(j.proposals, p)
	p.send()
}

func (j job) conclude(events ...work.Proposal) { j.propose(func(*protocol.Problem) {}, events...) }

func (j job) stored(hash protocol.Hash) change.Change {
	c, err := change.Decode(j.blobs[hash])
	if err != nil {
		j.Fatal(err)
	}
	return c
}

func (j job) observed(base *tree.Snapshot, c change.Change) *protocol.ChangeObserved {
	candidate, _ := base.Apply(c)
	seen := &protocol.ChangeObserved{Before: base.Hash(), Candidate: candidate.Hash(), Paths: c.Paths(), Files: len(c)}
	seen.Change, seen.Proof = work.Attach(seen, c.Encode()), work.Attach(seen, base.Proof(c))
	j.blobs[seen.Change] = c.Encode()
	for _, f := range c {
		for _, side := range []*change.Entry{f.Before, f.After} {
			if side != nil {
				work.Attach(seen, j.blobs[side.Hash])
			}
		}
	}
	return seen
}

func (j job) call() {
	call, base := j.Effect.Call, j.folder()
	end := func(report protocol.Report, reason protocol.Reason) {
		j.conclude(event(protocol.KindCallCompleted, &protocol.CallCompleted{
			Call: call.Seq, Report: report, Observation: protocol.ObservationUnavailable, Problem: protocol.Problemf(reason, "it ended"),
		}))
	}
	give := func(path, text string) {
		c := j.write(base, path, text)
		if len(c) == 0 {
			end(protocol.ReportSucceeded, protocol.ReasonNoChange)
			return
		}
		seen := j.observed(base, c)
		seen.Call = call.Seq
		done := &protocol.CallCompleted{Call: call.Seq, Report: protocol.ReportSucceeded, Observation: protocol.ObservationChanged, State: base.Hash()}
		j.conclude(event(protocol.KindCallCompleted, done), event(protocol.KindChangeObserved, seen))
	}
	switch {
	case call.Nonce != "":
		end(protocol.ReportNone, protocol.ReasonInterrupted)
	case call.Source == protocol.SourceSupplied:
		var supplied protocol.Proposer
		if err := work.Decode(j.blobs[call.Input], &supplied); err != nil {
			j.Fatal(err)
		}
		for path, text := range supplied.Files {
			give(path, text)
		}
	default:
		j.runAgent(base, func(p *protocol.Problem) {
			if p != nil {
				end(protocol.ReportFailed, p.Reason)
			} else {
				give(pick(j.world, paths...), j.nonce())
			}
		})
	}
}

func (j job) runAgent(base *tree.Snapshot, then func(*protocol.Problem)) {
	call := j.Effect.Call.Seq
	compiled := &protocol.ContextCompiled{Call: call, Items: []protocol.ContextItem{}}
	receipt := &protocol.ModelCompleted{Call: call, Attempt: 1, HTTPStatus: 200, Complete: true, Usage: pick(j.world, &protocol.Usage{Input: 300, Output: 100}, nil)}
	receipt.Reply = work.Attach(receipt, []byte("{}"))
	j.propose(func(p *protocol.Problem) {
		if p != nil {
			return
		}
		j.propose(func(p *protocol.Problem) {
			if p != nil {
				then(p)
				return
			}
			j.propose(func(*protocol.Problem) { then(nil) }, event(protocol.KindModelCompleted, receipt))
		}, event(protocol.KindModelRequested, &protocol.ModelRequested{Call: call, Attempt: 1, Model: "m", API: protocol.APIOpenAI, Tokens: 500}))
	}, event(protocol.KindCallStarted, &protocol.CallStarted{Call: call, Nonce: j.nonce(), State: base.Hash()}), event(protocol.KindContextCompiled, compiled))
}

func (j job) check() {
	if j.Abort {
		return
	}
	run, now := j.Verifier.Run, j.folder()
	if now.Hash() != run.State && j.Worker.ChangeHash != "" {
		if candidate, err := now.Apply(j.stored(j.Worker.ChangeHash)); err == nil {
			now = candidate
		}
	}
	done := &protocol.CheckCompleted{Check: run.Seq, Name: run.Check.Title(), Verdict: protocol.VerdictPass, State: now.Hash()}
	switch {
	case now.Hash() != run.State:
		done.Verdict, done.Reason, done.Message = protocol.VerdictError, protocol.ReasonStateMismatch, "the state is gone"
	case run.Check.File != "":
		done.Verdict, done.Message = protocol.VerdictFail, "there is no such file"
	case j.chance(12):
		done.Verdict, done.Message, done.Exit = protocol.VerdictFail, "it failed", new(1)
	case j.chance(3):
		done.Verdict, done.Reason, done.Message = protocol.VerdictError, protocol.ReasonCheckError, "it crashed"
	default:
		done.Exit = new(0)
	}
	j.reply(event(protocol.KindCheckCompleted, done))
}

func (j job) rebase() {
	now, rebased := j.folder(), &protocol.ChangeRebased{}
	if j.Worker.ChangeHash == "" {
		j.blobs[change.Change{}.Hash()] = change.Change{}.Encode()
		rebased.Change = work.Attach(rebased, change.Change{}.Encode())
	} else {
		rebased.Change = j.Worker.ChangeHash
	}
	c := j.stored(rebased.Change)
	if candidate, err := now.Apply(c); j.Effect.Reconciled {
		rebased.Before, rebased.Candidate = now.Hash(), now.Hash()
	} else if err != nil {
		rebased.Problem = protocol.Problemf(protocol.ReasonWorkspaceMoved, "%v", err)
	} else {
		rebased.Before, rebased.Candidate, rebased.Proof = now.Hash(), candidate.Hash(), work.Attach(rebased, now.Proof(c))
	}
	j.reply(event(protocol.KindChangeRebased, rebased))
}

func (j job) action() {
	a, before := j.Effect.Action, j.folder()
	if a.Started != nil {
		j.resume(a)
		return
	}
	var c change.Change
	switch a.Kind {
	case protocol.ActionLive:
		c = j.write(before, pick(j.world, paths...), j.nonce())
	case protocol.ActionApply:
		c = j.stored(a.Change)
	default:
		c = j.stored(a.Change).Reverse()
	}
	if _, err := before.Apply(c); err != nil || a.Kind == protocol.ActionApply && before.Hash() != a.Before {
		j.reply(event(protocol.KindActionRefused, &protocol.Refused{Action: a.Seq, Problem: *protocol.Problemf(protocol.ReasonStateMismatch, "it moved")}))
		return
	}
	j.propose(func(p *protocol.Problem) {
		if p != nil {
			return
		}
		a.Started = &protocol.ActionStarted{State: before.Hash()}
		// A live command is judged by the whole workspace, so one that moved meanwhile cannot be called unchanged.
		if a.Kind == protocol.ActionLive && j.folder() != before {
			j.complete(a, protocol.ReportFailed, protocol.ObservationUnavailable, protocol.ReasonEffectUnknown)
			return
		}
		after, err := j.folder().Apply(c)
		if err != nil {
			j.complete(a, protocol.ReportFailed, protocol.ObservationUnchanged, protocol.ReasonApplyFailed)
			return
		}
		j.folders[j.Worker.Workspace.Name] = after
		j.effects[a.Seq]++
		if a.Kind != protocol.ActionLive {
			j.complete(a, protocol.ReportSucceeded, protocol.ObservationChanged, "")
			return
		}
		seen := j.observed(before, c)
		seen.Action = a.Seq
		j.complete(a, pick(j.world, protocol.ReportSucceeded, protocol.ReportFailed), protocol.ObservationChanged, protocol.ReasonEffectUnknown,
			event(protocol.KindChangeObserved, seen))
	}, event(protocol.KindActionStarted, &protocol.ActionStarted{Action: a.Seq, Nonce: j.nonce(), State: before.Hash()}))
}

// resume can tell what became of a known step, and nothing of a live command.
func (j job) resume(a *record.Action) {
	j.propose(func(p *protocol.Problem) {
		switch {
		case p != nil:
		case a.Kind == protocol.ActionLive:
			j.complete(a, protocol.ReportNone, protocol.ObservationUnavailable, protocol.ReasonEffectUnknown)
		case j.effects[a.Seq] > 0:
			j.complete(a, protocol.ReportSucceeded, protocol.ObservationChanged, "")
		default:
			j.complete(a, protocol.ReportFailed, protocol.ObservationUnchanged, protocol.ReasonInterrupted)
		}
	}, event(protocol.KindActionResumed, &protocol.ActionResumed{Action: a.Seq, Nonce: j.nonce()}))
}

func (j job) complete(a *record.Action, report protocol.Report, seen protocol.Observation, reason protocol.Reason, more ...work.Proposal) {
	done := &protocol.ActionCompleted{Action: a.Seq, Report: report, Observation: seen, Effect: record.EffectOf(a.Kind, report, seen), Before: a.Started.State}
	if seen != protocol.ObservationUnavailable {
		done.After = j.folder().Hash()
	}
	if a.Kind == protocol.ActionLive && report == protocol.ReportSucceeded {
		done.Exit = new(0)
	}
	if done.Effect != protocol.EffectObserved {
		done.Problem = protocol.Problemf(reason, "it was not observed")
	}
	j.conclude(append([]work.Proposal{event(protocol.KindActionCompleted, done)}, more...)...)
}
