// Package tree is the state of a workspace: a Merkle hash of each observed file's path, type, permission bits and
// content or link text. It is not public API.
//
// A Scanner reads a folder into a Snapshot. Snapshots never change, share structure, and are safe for concurrent use.
//
//	base, err := scanner.Scan(ctx)
//	candidate, err := base.Admit(ctx, c, fetch) // *change.MovedError, *UnobservedError
//	proof := base.Proof(c)                      // lets an auditor derive both hashes
package tree

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// Snapshot is one state of a workspace, with the rules that decided what was observed.
type Snapshot struct {
	dir  string
	root *node
	view *record // what the scan found on disk; a candidate keeps its base's

	gitDir string
	source *Source
}

// Hash returns the state.
func (s *Snapshot) Hash() protocol.Hash { return s.root.sum() }

// Dir returns the folder that was scanned, as an absolute path free of links.
func (s *Snapshot) Dir() string { return s.dir }

// GitDir returns the git folder of the repository in which Scan found Dir, or "" if it found none.
func (s *Snapshot) GitDir() string { return s.gitDir }

// Size returns how many files and links are observed, and their bytes.
func (s *Snapshot) Size() (files int, bytes int64) {
	if s.root == nil {
		return 0, 0
	}
	return s.root.files, s.root.bytes
}

// Lookup returns a copy of the entry at path, or nil if no file or link is observed there.
func (s *Snapshot) Lookup(path string) *change.Entry {
	entry, _ := s.root.at(path)
	return clone(entry)
}

// Holds reports whether anything is observed at or below path.
func (s *Snapshot) Holds(path string) bool {
	entry, folder := s.root.at(path)
	return entry != nil || folder != nil
}

// Files yields every observed file and link, folder by folder.
func (s *Snapshot) Files() iter.Seq2[string, change.Entry] {
	return func(yield func(string, change.Entry) bool) { s.root.walk("", yield) }
}

// Read returns the content, or link text, that the snapshot has at path. It reads the scanned folder, so for a
// path that a candidate changes use Entry.Content instead. The error wraps fs.ErrNotExist if nothing is observed
// there, and is a *change.MovedError if the folder no longer holds those bytes.
func (s *Snapshot) Read(path string) ([]byte, error) {
	entry := s.Lookup(path)
	if entry == nil {
		return nil, fmt.Errorf("%q is not an observed file: %w", path, fs.ErrNotExist)
	}
	if entry.Size > change.MaxFileBytes {
		return nil, fmt.Errorf("%w: %q is over %d MiB", change.ErrTooLarge, path, change.MaxFileBytes>>20)
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	content := sink(make([]byte, 0, entry.Size))
	if err := Copy(&content, root, path, *entry); err != nil {
		return nil, err
	}
	return content, nil
}

type sink []byte

func (s *sink) Write(data []byte) (int, error) {
	*s = append(*s, data...)
	return len(data), nil
}

// Apply returns the state that c makes of s, at a cost that depends only on the folders that c touches. If s does
// not hold what c starts from, or a file and a folder would collide, the error is a *change.MovedError.
// It does no I/O and knows nothing of ignored paths: use Admit for a change that is to land.
func (s *Snapshot) Apply(c change.Change) (*Snapshot, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	var moved []string
	root := s.root.apply("", c, &moved)
	if len(moved) > 0 {
		slices.Sort(moved)
		return nil, &change.MovedError{Paths: slices.Compact(moved)}
	}
	return &Snapshot{dir: s.dir, root: root, view: s.view, gitDir: s.gitDir, source: s.source}, nil
}

func (n *node) apply(dir string, steps change.Change, moved *[]string) *node {
	if len(steps) == 0 {
		return n
	}
	parts := split(dir, steps)
	children := slices.DeleteFunc(slices.Clone(n.list()), func(c child) bool {
		_, touched := parts[c.name]
		return touched
	})
	for name, p := range parts {
		entry, folder := n.find(name)
		folder = folder.apply(dir+name+"/", p.below, moved)
		if p.own != nil {
			if !entry.Equal(p.own.Before) {
				*moved = append(*moved, dir+name)
			}
			entry = p.own.After
		}
		switch {
		case entry != nil && folder != nil:
			*moved = append(*moved, dir+name)
		case entry != nil:
			children = append(children, child{name: name, entry: *entry})
		case folder != nil:
			children = append(children, child{name: name, folder: folder})
		}
	}
	slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.name, b.name) })
	return newNode(children)
}

// Diff returns the change from one state to another. It can be past the limits of a change: Validate tells.
func Diff(from, to *Snapshot) change.Change {
	c := diff(nil, "", from.root, to.root)
	slices.SortFunc(c, func(a, b change.File) int { return strings.Compare(a.Path, b.Path) })
	return c
}

func diff(c change.Change, dir string, from, to *node) change.Change {
	if from == to || from != nil && to != nil && from.hash == to.hash {
		return c
	}
	compare := func(name string) {
		before, fromFolder := from.find(name)
		after, toFolder := to.find(name)
		if !before.Equal(after) {
			c = append(c, change.File{Path: dir + name, Before: clone(before), After: clone(after)})
		}
		if fromFolder != toFolder {
			c = diff(c, dir+name+"/", fromFolder, toFolder)
		}
	}
	for _, old := range from.list() {
		compare(old.name)
	}
	for _, added := range to.list() {
		if entry, folder := from.find(added.name); entry == nil && folder == nil {
			compare(added.name)
		}
	}
	return c
}

func clone(e *change.Entry) *change.Entry {
	if e == nil {
		return nil
	}
	return new(*e)
}
