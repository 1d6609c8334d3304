package authority

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// changeScope holds what the task's change would write against a grant.
func (f facts) changeScope(g protocol.Effective) *protocol.Problem {
	c, p := f.storedChange(f.Task.Change.Written())
	if p != nil {
		return p
	}
	return grant.Scope(g, c)
}

// unmergeable notices a supersession that has ruled out merges since the change was merged.
func unmergeable(c *record.Change, g protocol.Effective) *protocol.Problem {
	if c.Merged == "" || g.Merge != protocol.MergeNever {
		return nil
	}
	return protocol.Problemf(protocol.ReasonWorkspaceMoved, "files of the change have moved, and the grant now has merge: never").On(c.Paths)
}

func (f facts) storedChange(hash protocol.Hash) (change.Change, *protocol.Problem) {
	c, err := change.Decode(f.Blobs[hash])
	if err != nil || protocol.HashOf(f.Blobs[hash]) != hash {
		return nil, protocol.Problemf(protocol.ReasonWorkerError, "the change %s is missing from the record, or damaged; submit the task again", hash.Short())
	}
	return c, nil
}
