package simulation

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// The modelled workers' part in groups, and in tasks that build on others.

// pile is a workspace with the changes that a task builds on.
type pile struct {
	top   *tree.Snapshot
	under []protocol.Layer
	// blobs holds what its layers cite.
	blobs protocol.ChangeRebased
}

// lay puts a task's change on a state, and attaches the evidence to data.
func (j job) lay(data protocol.Data, below *tree.Snapshot, piece work.Piece) (protocol.Layer, *tree.Snapshot, *protocol.Problem) {
	made := j.change(piece.Made.Hash)
	layer := protocol.Layer{Task: piece.Task, Change: piece.Made.Hash, Before: below.Hash()}
	merged, p := j.fit(below, made, piece.Made.MadeOn, piece.Made.Input, piece.Merge)
	if p != nil {
		return layer, below, p
	}
	if merged.Derivation == nil {
		layer.Proof = work.Attach(data, below.Proof(made))
	} else {
		layer.Merged, layer.Derivation, layer.Proof = j.cite(data, below, made, merged)
	}
	top := j.apply(below, merged.Change)
	layer.Candidate = top.Hash()
	return layer, top, nil
}

// layUnder leaves out a change that the workspace already holds.
func (j job) layUnder() (pile, *protocol.Problem) {
	laid := pile{top: j.folder()}
	for _, piece := range j.Effect.Under {
		layer, top, p := j.lay(&laid.blobs, laid.top, piece)
		_, lacks := laid.top.Apply(j.change(piece.Made.Hash).Reverse())
		switch {
		case p == nil:
			laid.top, laid.under = top, append(laid.under, layer)
		case p.Reason != protocol.ReasonNoChange && lacks != nil:
			return laid, p
		}
	}
	return laid, nil
}

// layers returns the pile's layers, and attaches their evidence to data.
func (p pile) layers(data protocol.Data) []protocol.Layer {
	for _, blob := range p.blobs.Inline {
		work.Attach(data, blob)
	}
	return p.under
}

func (j job) rebaseOn(below *tree.Snapshot, piece work.Piece) (*protocol.ChangeRebased, *tree.Snapshot) {
	rebased := &protocol.ChangeRebased{Change: piece.Made.Hash}
	layer, top, p := j.lay(rebased, below, piece)
	if rebased.Problem = p; p == nil {
		rebased.Before, rebased.Candidate, rebased.Proof, rebased.Merge = layer.Before, layer.Candidate, layer.Proof, layer.Merge
	}
	return rebased, top
}

// stack answers for every task of a group.
func (j job) stack() {
	top, trouble := j.folder(), j.trouble()
	whole := &protocol.Group{ID: j.Effect.Group.ID, Before: top.Hash()}
	absent := func(id protocol.TaskID) bool { return !slices.Contains(whole.Tasks, id) }
	var fitted []*protocol.ChangeRebased
	var parts []work.Part
	for _, member := range j.Effect.Members {
		rebased, higher := j.rebaseOn(top, member)
		if trouble != nil {
			rebased = &protocol.ChangeRebased{Change: member.Made.Hash, Problem: trouble}
		}
		said := event(protocol.KindChangeRebased, rebased)
		switch {
		case slices.ContainsFunc(member.After, absent), rebased.Problem != nil && len(fitted) > 0:
			said = event(protocol.KindGroupLeft, &protocol.GroupLeft{Group: whole.ID, Parting: protocol.PartingConflict, Message: "it does not fit"})
		case rebased.Problem == nil:
			top, fitted = higher, append(fitted, rebased)
			whole.Tasks, whole.Candidate = append(whole.Tasks, member.Task), top.Hash()
		}
		parts = append(parts, work.Part{Task: member.Task, Version: member.Version, Events: []work.Proposal{said}})
	}
	if len(fitted) > 1 {
		for _, rebased := range fitted {
			rebased.Group = whole
		}
	}
	j.answer(j.as, j.AnswerFor(parts), nil)
}

func (w *world) piled(hashes []protocol.Hash) (whole change.Change) {
	for _, hash := range hashes {
		whole = whole.Then(w.change(hash))
	}
	return whole
}

// locate returns the named state if the task's changes lead to it from the workspace, and otherwise the workspace.
func (j job) locate(named protocol.Hash) *tree.Snapshot {
	now, hashes := j.folder(), j.Worker.Pile
	if hashes == nil && j.Worker.ChangeHash != "" {
		hashes = []protocol.Hash{j.Worker.ChangeHash}
	}
	for ; len(hashes) > 0 && now.Hash() != named; hashes = hashes[1:] {
		if candidate, err := now.Apply(j.piled(hashes)); err == nil && candidate.Hash() == named {
			return candidate
		}
	}
	return now
}

// diesInGroup now and then crashes the workers in the middle of a group's landing.
func (j job) diesInGroup(a *record.Action) bool {
	dies := j.faulty && a.Group != 0 && j.chance(25)
	if dies {
		j.crashWorkers()
	}
	return dies
}
