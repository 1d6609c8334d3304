package effect

import (
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

func (j job) serveRebase() {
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
		rebased = &protocol.ChangeRebased{Problem: j.Problem(unfit(err), protocol.ReasonWorkerError)}
		if j.Made != nil {
			rebased.Change = j.Made.Hash
		}
	}
	j.Send(work.Proposal{Kind: protocol.KindChangeRebased, Data: rebased})
}

// rebase holds the task's change, as it was made, against the workspace as it is now.
func (j job) rebase() (*protocol.ChangeRebased, error) {
	now, err := j.read(j.Lasting())
	if err != nil {
		return nil, err
	}
	rebased := &protocol.ChangeRebased{Before: now.Hash(), Candidate: now.Hash()}
	if j.Made == nil { // a live command that a person said took effect, and whose change nobody saw
		rebased.Change, err = j.Cite(rebased, change.Change{}.Encode())
		return rebased, err
	}
	rebased.Change = j.Made.Hash
	if j.Reconciled {
		return rebased, nil
	}
	if moved := j.elsewhere(now, j.Made.Place, j.Made.Before, j.retryThere()); moved != nil {
		return nil, moved
	}
	c, err := j.Change(j.Made.Hash)
	if err != nil {
		return nil, err
	}
	merged, err := j.fit(now, c)
	if err != nil {
		return nil, err
	}
	candidate, err := now.Admit(j.Lasting(), merged.Change, merged.Contents)
	if err != nil {
		return nil, err
	}
	rebased.Candidate = candidate.Hash()
	if last := j.listings.Find(j.Made.Before); last != nil {
		rebased.Moved = j.Paths(tree.Diff(last, now).Paths())
	}
	j.listings.Keep(now)

	if merged.Derivation == nil {
		rebased.Proof, err = j.Cite(rebased, now.Proof(c))
		return rebased, err
	}
	// A merge records the workspace's text, which cannot be searched for secrets without their values.
	if err := j.NeedsEnvironment(); err != nil {
		return nil, err
	}
	rebased.Renamed = j.Paths(slices.DeleteFunc(merged.Change.Paths(), func(path string) bool {
		_, own := c.Find(path)
		return own
	}))
	blobs, err := j.store(rebased, evidence{base: now, change: merged.Change, contents: merged.Contents, from: c, derivation: merged.Derivation})
	rebased.Merged, rebased.Derivation, rebased.Proof = blobs.change, blobs.derivation, blobs.proof
	return rebased, err
}

// fit returns the task's change as it is to be made now: merged, if it may be and has to be.
func (j job) fit(now *tree.Snapshot, c change.Change) (merge.Merged, error) {
	allowed, err := j.mayMerge(j.Made.Input)
	if err != nil || !allowed {
		return merge.Merged{Change: c, Contents: j.Fetch}, err
	}
	merged, err := j.mergeOnto(now, c, j.Made.MadeOn)
	switch {
	case err != nil:
		return merged, err
	case len(merged.Conflicts) > 0:
		return merged, merged.Problem()
	case len(merged.Change) == 0 && len(c) > 0:
		return merged, protocol.Problemf(protocol.ReasonNoChange, "the workspace already holds this change")
	}
	return merged, nil
}

// unfit blames the workspace for a path that is no longer observed. The change could land when it was made, so it is
// stale, and not out of scope.
func unfit(err error) error {
	if unobserved, ok := errors.AsType[*tree.UnobservedError](err); ok {
		return protocol.Problemf(protocol.ReasonWorkspaceMoved, "the workspace has changed: %v", unobserved).On(unobserved.Paths)
	}
	return err
}
