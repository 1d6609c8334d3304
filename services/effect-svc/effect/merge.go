package effect

import (
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// mayMerge reports whether a change may be merged. input is the patch or files that it was supplied as, if it was.
func (j job) mayMerge(mode protocol.MergeMode, input protocol.Hash) (bool, error) {
	switch {
	case mode == protocol.MergeNever:
		return false, nil
	case input == "" || mode == protocol.MergeLines:
		return true, nil
	}
	given, err := j.supplied(input)
	if err != nil {
		return false, err
	}
	// Files promise each path's whole text, which a merge would alter.
	return len(given.Files) == 0, nil
}

// mergeOnto merges c, which was made on the state madeOn, onto a pile. A conflict is no error. The error is a
// *change.MovedError if a file was edited after the workspace was read.
func (j job) mergeOnto(pile merge.Pile, c change.Change, madeOn protocol.Hash) (merge.Merged, error) {
	listing := pile.Top
	if madeOn != listing.Hash() {
		listing = j.listings.Find(madeOn)
	}
	merged, err := pile.Fit(c, j.Fetch, listing)
	if err != nil || merged.Derivation == nil {
		return merged, err
	}
	// Approvals stand on the derivation, so one that an auditor would refuse must never be recorded.
	if err := merge.VerifyDerivation(c, merged.Change, merged.Derivation, pile.Top.Lookup, merged.Contents); err != nil {
		return merge.Merged{}, fmt.Errorf("the merge could not be confirmed: %w", err)
	}
	return merged, nil
}

// keepForMerge keeps the listing of a state that a change starts from, so that a merge can tell what has been renamed.
func (j job) keepForMerge(state *tree.Snapshot, input protocol.Hash) {
	if allowed, _ := j.mayMerge(j.Merge, input); allowed {
		j.listings.Keep(state)
	}
}
