package checkout

import (
	"context"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/workspaces"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/patch"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// A candidate is the workspace as it is now with a task's change merged in: what a follow-up starts from.
type candidate struct {
	workspace, state *tree.Snapshot
	// change leads from the one to the other.
	change    change.Change
	contents  change.Fetch
	conflicts []Conflict
}

func readCandidate(ctx context.Context, conn *connection.Conn, r protocol.Result) (*candidate, error) {
	if err := refuse(r); err != nil {
		return nil, err
	}
	diff, err := taskdiff.Open(ctx, conn, r.Task, r.Change)
	if err != nil {
		return nil, err
	}
	now, merged, err := workspaces.NewReader(conn).Merge(ctx, r, diff)
	if err != nil {
		return nil, failure.WithNext(err, "tenon diff "+string(r.Task))
	}
	c := &candidate{workspace: now, change: merged.Change, contents: merged.Contents, conflicts: []Conflict{}}
	for _, conflict := range merged.Conflicts {
		id := protocol.HashOf([]byte(conflict.Path + "\x00" + conflict.Why)).Short()
		c.conflicts = append(c.conflicts, Conflict{Path: conflict.Path, Message: conflict.String(), id: id})
	}
	c.state, err = now.Apply(merged.Change)
	return c, err
}

// refuse spares a person from editing a change that no follow-up could take.
func refuse(r protocol.Result) error {
	live := slices.ContainsFunc(r.Actions, func(a protocol.ActionResult) bool { return a.Kind == protocol.ActionLive })
	var why string
	next := r.Task
	switch {
	case r.ReplacedBy != "":
		why, next = "has been replaced by "+string(r.ReplacedBy)+"; go on from that one", r.ReplacedBy
	case r.Change == "":
		why = "has no change to go on from; it is " + string(r.Status)
	case r.Landed, live:
		why = "has its change in the workspace already; edit it there"
	default:
		return nil
	}
	return failure.WithNext(protocol.Problemf(protocol.ReasonOutOfTurn, "%s %s", r.Task, why), "tenon show "+string(next))
}

func (c *candidate) conflictIDs() (ids []string) {
	for _, conflict := range c.conflicts {
		ids = append(ids, conflict.id)
	}
	return slices.Compact(ids)
}

// read returns the candidate's file at a path, or nil.
func (c *candidate) read(name string) (*patch.File, error) {
	if step, changed := c.change.Find(name); changed {
		return taskdiff.File(step.After, c.contents)
	}
	return readFrom(c.workspace, name)
}

// readFrom returns a scanned folder's file at a path, or nil.
func readFrom(scanned *tree.Snapshot, name string) (*patch.File, error) {
	return taskdiff.File(scanned.Lookup(name), func(protocol.Hash) ([]byte, error) { return scanned.Read(name) })
}
