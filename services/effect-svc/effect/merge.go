package effect

import (
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// mayMerge reports whether a change may be merged. input is the patch or files that it was supplied as, if it was.
func (j job) mayMerge(input protocol.Hash) (bool, error) {
	switch {
	case j.Grant.Merge == protocol.MergeNever:
		return false, nil
	case input == "" || j.Spec.Merge == protocol.MergeLines:
		return true, nil
	}
	given, err := j.supplied(input)
	if err != nil {
		return false, err
	}
	// Files promise each path's whole text, which a merge would alter.
	return len(given.Files) == 0, nil
}

// mergeOnto merges c, which was made on the state madeOn, onto the workspace. A conflict is no error. The error is a
// *change.MovedError if a file was edited after now was read.
func (j job) mergeOnto(now *tree.Snapshot, c change.Change, madeOn protocol.Hash) (merge.Merged, error) {
	workspace := merge.Workspace{Now: now, MadeOn: now}
	if madeOn != now.Hash() {
		workspace.MadeOn = j.listings.Find(madeOn)
	}
	merged, err := merge.Onto(c, j.Fetch, workspace)
	if err != nil || merged.Derivation == nil {
		return merged, err
	}
	// Approvals stand on the derivation, so one that an auditor would refuse must never be recorded.
	if err := merge.VerifyDerivation(c, merged.Change, merged.Derivation, now.Lookup, merged.Contents); err != nil {
		return merge.Merged{}, fmt.Errorf("the merge could not be confirmed: %w", err)
	}
	return merged, nil
}

// keepForMerge keeps the listing of a state that a change starts from, so that a merge can tell what has been renamed.
func (j job) keepForMerge(state *tree.Snapshot, input protocol.Hash) {
	if allowed, _ := j.mayMerge(input); allowed {
		j.listings.Keep(state)
	}
}
