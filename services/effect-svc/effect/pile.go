package effect

import (
	"context"
	"errors"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
)

// laid is a task's change on top of a pile, before any of it is recorded.
type laid struct {
	piece work.Piece
	// made is the change as it was made, and merged as it lies there.
	made        change.Change
	merged      merge.Merged
	below, pile merge.Pile
}

// errHeld says that there is nothing left to change.
var errHeld = errors.New("the workspace already holds this change")

// lay puts a task's change on a pile: merged, if it may be and has to be.
func (j job) lay(ctx context.Context, below merge.Pile, piece work.Piece) (l laid, err error) {
	l = laid{piece: piece, below: below}
	if l.made, err = j.Change(piece.Made.Hash); err != nil {
		return l, err
	}
	l.merged = merge.Merged{Change: l.made, Contents: j.Fetch}
	allowed, err := j.mayMerge(piece.Merge, piece.Made.Input)
	if allowed {
		l.merged, err = j.mergeOnto(below, l.made, piece.Made.MadeOn)
	}
	switch {
	case err != nil:
		return l, err
	case len(l.merged.Conflicts) > 0:
		return l, l.merged.Problem()
	case len(l.merged.Change) == 0 && len(l.made) > 0:
		return l, errHeld
	}
	l.pile, err = below.Admit(ctx, l.merged.Change, l.merged.Contents)
	return l, err
}

// recordLayer stores, with data, what an auditor needs in order to follow a change onto its pile.
func (j job) recordLayer(data protocol.Data, l laid) (layer protocol.Layer, err error) {
	layer = protocol.Layer{Task: l.piece.Task, Change: l.piece.Made.Hash, Before: l.below.Top.Hash(), Candidate: l.pile.Top.Hash()}
	if l.merged.Derivation == nil {
		layer.Proof, err = j.Cite(data, l.below.Top.Proof(l.made))
		return layer, err
	}
	// A merge records the workspace's text, which cannot be searched for secrets without their values.
	if err := j.NeedsEnvironment(); err != nil {
		return layer, err
	}
	blobs, err := j.store(data, evidence{base: l.below.Top, change: l.merged.Change, contents: l.merged.Contents, from: l.made, derivation: l.merged.Derivation})
	layer.Merged, layer.Derivation, layer.Proof = blobs.change, blobs.derivation, blobs.proof
	return layer, err
}

// layUnder puts on a pile the changes that the task builds on.
func (j job) layUnder(ctx context.Context, pile merge.Pile) (merge.Pile, []laid, error) {
	var under []laid
	for _, piece := range j.Under {
		l, err := j.lay(ctx, pile, piece)
		if err == nil {
			pile, under = l.pile, append(under, l)
			continue
		}
		// It has landed since this work was handed out, or someone has made the same edits.
		if _, gone := pile.Top.Apply(l.made.Reverse()); errors.Is(err, errHeld) || len(l.made) > 0 && gone == nil {
			continue
		}
		if p, conflict := errors.AsType[*protocol.Problem](unfit(err)); conflict && p.Reason == protocol.ReasonWorkspaceMoved {
			err = protocol.Problemf(p.Reason, "it builds on %s, which no longer fits the workspace or the other changes below this one: %s", piece.Task, p.Message).At("after")
		}
		return pile, nil, err
	}
	return pile, under, nil
}

func (j job) recordUnder(data protocol.Data, under []laid) (layers []protocol.Layer, err error) {
	for _, l := range under {
		layer, err := j.recordLayer(data, l)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}
