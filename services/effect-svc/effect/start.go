package effect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// start is what a call's proposer begins from: the workspace, and for a follow-up its origin's change laid over that.
type start struct {
	base *tree.Snapshot
	// readBase reads a file of base, however the workspace has moved since.
	readBase func(path string) ([]byte, error)

	// over is the origin's change, merged onto base. It is empty unless the task is a follow-up.
	over merge.Merged
	// state is base with that change made.
	state *tree.Snapshot
}

func startAt(base *tree.Snapshot) start { return start{base: base, readBase: base.Read, state: base} }

// read returns the content of a file of the start's state.
func (s start) read(path string) ([]byte, error) {
	if f, changed := s.over.Change.Find(path); changed && f.After != nil {
		return f.After.Content(s.over.Contents)
	}
	return s.readBase(path)
}

// withOld returns a fetch of both sides of c, given one that has its new contents.
func (s start) withOld(c change.Change, fresh change.Fetch) change.Fetch {
	oldPaths := map[protocol.Hash]string{}
	for _, f := range c {
		if f.Before != nil {
			oldPaths[f.Before.Hash] = f.Path
		}
	}
	return func(hash protocol.Hash) ([]byte, error) {
		if path, old := oldPaths[hash]; old {
			return s.readBase(path)
		}
		return fresh(hash)
	}
}

// begin reads the workspace, and lays the origin's change over it if the call has one.
func (c *call) begin(ctx context.Context) (start, error) {
	base, err := c.read(ctx)
	if err != nil {
		return start{}, err
	}
	c.done.State = base.Hash()
	s, origin := startAt(base), c.asked.Origin
	if origin == nil {
		return s, nil
	}
	if p := c.elsewhere(base, origin.Place, origin.Before, "if it belongs there, repeat your follow-up on this task"); p != nil {
		return s, p
	}
	taken, err := c.taken()
	if err != nil {
		return s, err
	}
	if s.over, err = c.mergeOnto(base, taken, origin.Before); err != nil {
		return s, err
	}
	s.state, err = base.Apply(s.over.Change)
	return s, err
}

// beginLasting is begin for a proposer that takes its time, while the workspace may move.
func (c *call) beginLasting(ctx context.Context) (start, error) {
	s, err := c.begin(ctx)
	if err != nil {
		return s, err
	}
	kept, err := c.originals.Keep(s.base)
	s.readBase = func(path string) ([]byte, error) { return kept.Read(c.Lasting(), path, c.Fetch) }
	s.over.Contents = s.withOld(s.over.Change, s.over.Contents)
	return s, err
}

// taken returns the files of the origin's change that the follow-up keeps.
func (c *call) taken() (change.Change, error) {
	whole, err := c.Change(c.asked.Origin.Change)
	if only := c.Spec.Only; len(only) > 0 {
		return slices.DeleteFunc(whole, func(f change.File) bool { return !pattern.AnyMatches(only, f.Path) }), err
	}
	return whole, err
}

// offerMerged makes the contents that a merge has made, and that are not in the record, available to a stage.
func (c *call) offerMerged(s start) error {
	if len(s.over.Change) == 0 {
		return nil
	}
	taken, err := c.taken()
	if err != nil {
		return err
	}
	merged := map[protocol.Hash][]byte{}
	for _, f := range s.over.Change {
		recorded, _ := taken.Find(f.Path)
		if f.After == nil || f.After.Equal(recorded.After) {
			continue
		}
		if merged[f.After.Hash], err = f.After.Content(s.over.Contents); err != nil {
			return err
		}
	}
	c.Offer(merged)
	return nil
}

// retry makes the origin's change the call's own, as it fits the workspace now.
func (c *call) retry(ctx context.Context) error {
	s, err := c.begin(ctx)
	if err != nil {
		return err
	}
	made := evidence{base: s.base, change: s.over.Change, contents: s.over.Contents, derivation: s.over.Derivation}
	if made.from, err = c.taken(); err != nil {
		return err
	}
	c.done.Report, c.done.Observation = protocol.ReportFailed, protocol.ObservationUnchanged
	if err := errors.Join(c.refuseNearMiss(s.base), c.refuseMerge(s, made.from)); err != nil {
		return err
	}
	c.done.Report = protocol.ReportSucceeded
	if len(made.change) == 0 {
		return protocol.Problemf(protocol.ReasonNoChange, "the workspace already holds this change")
	}
	if made.candidate, err = s.base.Admit(ctx, made.change, made.contents); err != nil {
		return err
	}
	return c.keep(made, nil)
}

// refuseMerge says why a retry cannot take a change that does not fit the workspace as it is.
func (c *call) refuseMerge(s start, taken change.Change) error {
	_, moved := s.base.Apply(taken)
	allowed, err := c.mayMerge(c.asked.Origin.Input)
	switch {
	case err != nil:
		return err
	case !allowed && moved != nil:
		return moved
	case len(s.over.Conflicts) > 0:
		return s.over.Problem()
	}
	return nil
}

// refuseMarkers refuses a follow-up's change that still holds the markers of a conflict. In a file that had markers
// before the change, they are text.
func refuseMarkers(made evidence) error {
	for _, f := range made.change {
		line, err := markerLine(f.After, made.contents)
		if err != nil {
			return err
		}
		if line == 0 {
			continue
		}
		if had, err := markerLine(f.Before, made.contents); err != nil {
			return err
		} else if had == 0 {
			place := fmt.Sprintf("%q, line %d", f.Path, line)
			return protocol.Problemf(protocol.ReasonBadPatch, "a conflict marker is left in %s; settle the conflict, and remove its markers", place).On([]string{f.Path})
		}
	}
	return nil
}

func markerLine(entry *change.Entry, fetch change.Fetch) (int, error) {
	if entry == nil || entry.Type != change.TypeFile {
		return 0, nil
	}
	content, err := entry.Content(fetch)
	return merge.HasMarkers(content), err
}
