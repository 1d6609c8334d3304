package effect

import (
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

func (j job) serveRebase() {
	if j.Group != nil {
		j.serveGroup()
		return
	}
	var rebased *protocol.ChangeRebased
	err := j.Guard(func() error {
		return worker.Again(func() (err error) {
			rebased, err = j.rebase()
			return err
		})
	})
	if j.Lasting().Err() != nil {
		return
	}
	if err != nil {
		rebased = j.notRebased(j.Made, err)
	}
	j.Send(work.Proposal{Kind: protocol.KindChangeRebased, Data: rebased})
}

func (j job) notRebased(made *record.Change, err error) *protocol.ChangeRebased {
	if errors.Is(err, errHeld) {
		err = protocol.Problemf(protocol.ReasonNoChange, "%v", errHeld)
	}
	rebased := &protocol.ChangeRebased{Problem: j.Problem(unfit(err), protocol.ReasonWorkerError)}
	if made != nil {
		rebased.Change = made.Hash
	}
	return rebased
}

// rebase holds the task's change, as it was made, against the workspace as it is now.
func (j job) rebase() (*protocol.ChangeRebased, error) {
	now, err := j.read(j.Lasting())
	if err != nil {
		return nil, err
	}
	asItIs := &protocol.ChangeRebased{Before: now.Hash(), Candidate: now.Hash()}
	if j.Made == nil { // a live command that a person said took effect, and whose change nobody saw
		asItIs.Change, err = j.Cite(asItIs, change.Change{}.Encode())
		return asItIs, err
	}
	if j.Reconciled {
		asItIs.Change = j.Made.Hash
		return asItIs, nil
	}
	pile, under, err := j.layUnder(j.Lasting(), merge.PileOn(now, now.Read))
	if err != nil {
		return nil, err
	}
	rebased, _, err := j.rebaseOn(pile, work.Piece{Task: j.Task, Made: j.Made, Merge: j.Merge})
	if err != nil {
		return nil, err
	}
	j.noteMoved(rebased, j.Made, pile.Top)
	rebased.Under, err = j.recordUnder(rebased, under)
	return rebased, err
}

// rebaseOn holds one task's change against a pile, and returns the pile with it.
func (j job) rebaseOn(below merge.Pile, piece work.Piece) (*protocol.ChangeRebased, merge.Pile, error) {
	if moved := j.elsewhere(below.Top, piece.Made.Place, piece.Made.Before, retryThere(piece.Task)); moved != nil {
		return nil, below, moved
	}
	l, err := j.lay(j.Lasting(), below, piece)
	if err != nil {
		return nil, below, err
	}
	rebased := &protocol.ChangeRebased{}
	layer, err := j.recordLayer(rebased, l)
	rebased.Change, rebased.Before, rebased.Candidate, rebased.Proof, rebased.Merge = layer.Change, layer.Before, layer.Candidate, layer.Proof, layer.Merge
	rebased.Renamed = j.Paths(slices.DeleteFunc(l.merged.Change.Paths(), func(path string) bool {
		_, own := l.made.Find(path)
		return own
	}))
	return rebased, l.pile, err
}

// noteMoved says in which files a state differs from the last one that a change was held against.
func (j job) noteMoved(rebased *protocol.ChangeRebased, made *record.Change, now *tree.Snapshot) {
	if last := j.listings.Find(made.Before); last != nil {
		rebased.Moved = j.Paths(tree.Diff(last, now).Paths())
	}
	j.listings.Keep(now)
}

// unfit blames the workspace for a path that is no longer observed. The change could land when it was made, so it is
// stale, and not out of scope.
func unfit(err error) error {
	if unobserved, ok := errors.AsType[*tree.UnobservedError](err); ok {
		return protocol.Problemf(protocol.ReasonWorkspaceMoved, "the workspace has changed: %v", unobserved).On(unobserved.Paths)
	}
	return err
}
