package taskdiff

import (
	"context"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// standIn names an empty file that stands for whatever else a folder holds. Without it, a change that moves the only
// known file out of a folder would seem to rename the folder.
const standIn = ".tenon-other-files"

// A stack is an earlier change, merged onto the files that a later one started from. It needs no workspace.
type stack struct {
	// base has the later change's files as they were before it, and the earlier one's other files as they were before that.
	base *tree.Snapshot
	// merged is the earlier change as it is made in base, which gives withEarlier.
	merged      merge.Merged
	withEarlier *tree.Snapshot
	contents    change.Fetch
}

func (d Diff) stackOn(ctx context.Context, earlier Diff) (s stack, err error) {
	if s.base, err = startOf(d.Files, earlier.Files); err != nil {
		return s, err
	}
	recorded := either(d.Files, d.Contents(ctx), earlier.Contents(ctx))
	if s.merged, err = merge.Onto(earlier.Files, recorded, merge.Workspace{Now: s.base, Contents: recorded}); err != nil {
		return s, err
	}
	s.contents = either(s.merged.Change, s.merged.Contents, recorded)
	s.withEarlier, err = s.base.Apply(s.merged.Change)
	return s, err
}

// startOf returns a state with the files that these changes start from. Of two that disagree, the first counts.
func startOf(changes ...change.Change) (*tree.Snapshot, error) {
	files, folders := map[string]*change.Entry{}, map[string]bool{}
	for _, c := range changes {
		for _, f := range c {
			if _, settled := files[f.Path]; settled {
				continue
			}
			if f.Before == nil || folders[f.Path] || underFile(files, f.Path) {
				files[f.Path] = nil
				continue
			}
			files[f.Path] = f.Before
			for folder := path.Dir(f.Path); folder != "."; folder = path.Dir(folder) {
				folders[folder] = true
			}
		}
	}
	var steps []change.File
	for name, entry := range files {
		steps = append(steps, change.File{Path: name, After: entry})
	}
	for folder := range folders {
		name := path.Join(folder, standIn)
		if _, taken := files[name]; !taken && !becomesFile(changes, folder) {
			steps = append(steps, change.File{Path: name, After: change.FileEntry(nil, 0o644)})
		}
	}
	all, err := change.New(steps...)
	if err != nil {
		return nil, err
	}
	return new(tree.Snapshot).Apply(all)
}

func underFile(files map[string]*change.Entry, name string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if files[folder] != nil {
			return true
		}
	}
	return false
}

// becomesFile reports whether a change puts a file in the place of a folder, or of one above it.
func becomesFile(changes []change.Change, folder string) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		for _, c := range changes {
			if f, ok := c.Find(folder); ok && f.After != nil {
				return true
			}
		}
	}
	return false
}

// either fetches the contents that c names with own, and any others with other.
func either(c change.Change, own, other change.Fetch) change.Fetch {
	named := map[protocol.Hash]bool{}
	for _, entry := range c.Contents() {
		named[entry.Hash] = true
	}
	return func(hash protocol.Hash) ([]byte, error) {
		if named[hash] {
			return own(hash)
		}
		return other(hash)
	}
}

// fetched gives contents that are not all in the record.
type fetched change.Fetch

func (f fetched) Blob(_ context.Context, _ protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	return f(hash)
}

// Since returns what d does beyond an earlier change. What the workspace did between the two is no part of that.
func (d Diff) Since(ctx context.Context, earlier Diff) (Diff, error) {
	s, err := d.stackOn(ctx, earlier)
	if err != nil {
		return Diff{}, err
	}
	withLater, err := s.base.Apply(d.Files)
	if err != nil {
		return Diff{}, err
	}
	return Diff{Files: tree.Diff(s.withEarlier, withLater), blobs: fetched(s.contents)}, nil
}

// ConflictsWith returns the files in which d would conflict, if an earlier change landed first. Those in which that
// one conflicts with what d started from are left out, since it cannot land as it is.
func (d Diff) ConflictsWith(ctx context.Context, earlier Diff) (paths []string, err error) {
	s, err := d.stackOn(ctx, earlier)
	if err != nil {
		return nil, err
	}
	merged, err := merge.Onto(d.Files, s.contents, merge.Workspace{Now: s.withEarlier, MadeOn: s.base, Contents: s.contents})
	if err != nil {
		return nil, err
	}
	blocked := s.merged.ConflictPaths()
	return slices.DeleteFunc(merged.ConflictPaths(), func(name string) bool { return slices.Contains(blocked, name) }), nil
}
