package merge

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Pile is a workspace with changes laid over it, one on another. It never changes.
type Pile struct {
	Workspace, Top *tree.Snapshot
	// Read returns a file of Top.
	Read func(path string) ([]byte, error)
}

// PileOn returns a workspace with nothing on it, whose files read gives.
func PileOn(workspace *tree.Snapshot, read func(path string) ([]byte, error)) Pile {
	return Pile{Workspace: workspace, Top: workspace, Read: read}
}

// Fit is [Onto] for the top of the pile. MadeOn is as in [Workspace].
func (p Pile) Fit(c change.Change, fetch change.Fetch, madeOn *tree.Snapshot) (Merged, error) {
	return Onto(c, fetch, Workspace{Now: p.Top, MadeOn: madeOn, read: p.Read})
}

// With returns the pile with one more change, whose new contents fetch gives.
func (p Pile) With(c change.Change, fetch change.Fetch) (Pile, error) {
	top, err := p.Top.Apply(c)
	return Pile{Workspace: p.Workspace, Top: top, Read: func(path string) ([]byte, error) {
		if f, changed := c.Find(path); changed && f.After != nil {
			return f.After.Content(fetch)
		}
		return p.Read(path)
	}}, err
}

// Whole returns all the changes as one, and a fetch of its new contents.
func (p Pile) Whole() (change.Change, change.Fetch) {
	whole := tree.Diff(p.Workspace, p.Top)
	paths := map[protocol.Hash]string{}
	for _, f := range whole {
		if f.After != nil {
			paths[f.After.Hash] = f.Path
		}
	}
	return whole, func(hash protocol.Hash) ([]byte, error) { return p.Read(paths[hash]) }
}

// Admit is [Pile.With] for a change that is to land. See [tree.Snapshot.Admit].
func (p Pile) Admit(ctx context.Context, c change.Change, fetch change.Fetch) (Pile, error) {
	higher, err := p.With(c, fetch)
	if err != nil {
		return p, err
	}
	whole, contents := c, fetch
	if p.Top != p.Workspace {
		whole, contents = higher.Whole()
	}
	_, err = p.Workspace.Admit(ctx, whole, contents)
	return higher, err
}
