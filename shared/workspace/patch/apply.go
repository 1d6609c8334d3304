package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// Apply works out what patch does to the files that read gives. It returns the
// edits, sorted by path, and each repair that it made, in words. A path that
// ends up as it began has no edit.
//
// read returns the file or link at a path without following a link. For a
// folder, or where there is nothing, it returns nil (or fs.ErrNotExist). It is
// asked about a path's parents first, and never about a path below a link or a
// file, outside the workspace or in .git. Apply cannot list a folder: when an
// edit puts a file in the place of one, the caller must see that it is empty.
//
// The error is an [*Error], an [*EscapeError], or wraps what read returned.
func Apply(patch []byte, read func(path string) (*File, error)) (edits []Edit, repaired []string, err error) {
	a := &applier{
		read: read, before: map[string]*File{}, after: map[string]*File{}, displaced: map[string]bool{},
		bytesLeft: maxResultBytes, stepsLeft: maxSearchSteps,
	}
	sections, err := parse(patch, &a.repairs)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range sections {
		if err := a.section(s); err != nil {
			return nil, nil, err
		}
	}
	if edits, err = a.edits(); err != nil {
		return nil, nil, err
	}
	return edits, a.repairs.words(), nil
}

type applier struct {
	read   func(string) (*File, error)
	before map[string]*File // what was read
	after  map[string]*File // what was written; nil for a removal
	// displaced holds paths written over a file that a later section must
	// still remove or rename, as when two files swap names.
	displaced map[string]bool
	repairs   repairs
	bytesLeft int
	stepsLeft int
}

// parents lists the folders above path, outermost first.
func parents(path string) []string {
	var list []string
	for i := range len(path) {
		if path[i] == '/' {
			list = append(list, path[:i])
		}
	}
	return list
}

// original returns what path held before the patch.
func (a *applier) original(path string) (*File, error) {
	for _, parent := range parents(path) {
		if f, err := a.readOnce(parent); f != nil || err != nil {
			return nil, err
		}
	}
	return a.readOnce(path)
}

func (a *applier) readOnce(path string) (*File, error) {
	if f, ok := a.before[path]; ok {
		return f, nil
	}
	f, err := a.read(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && f != nil && f.Mode.IsDir() {
		f, err = nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	a.before[path] = f
	return f, nil
}

func (a *applier) current(path string) (*File, error) {
	if f, ok := a.after[path]; ok {
		return f, nil
	}
	return a.original(path)
}

func (a *applier) section(s *section) error {
	from, to, err := a.paths(s)
	if err == nil {
		err = a.change(s, from, to)
	}
	if bad, ok := errors.AsType[*Error](err); ok {
		if bad.Path == "" {
			bad.Path = from
		}
		if bad.Line == 0 {
			bad.Line = s.line
		}
	}
	return err
}

func (a *applier) change(s *section, from, to string) error {
	old, err := a.source(s, from)
	if err != nil {
		return err
	}
	mode, err := resultMode(s, old)
	if err != nil {
		return err
	}
	data, err := a.content(s, to, old)
	if err != nil {
		return err
	}
	if s.deleted {
		if len(data) > 0 && !s.unseen {
			return &Error{Cause: "the patch deletes the file but does not remove all its lines; list every one"}
		}
		a.remove(from)
		return nil
	}
	if s.renamed {
		a.remove(from)
	}
	return a.write(to, &File{Mode: mode, Data: data}, old == nil || from != to)
}

// source returns the file that a section starts from, or nil for a new one.
func (a *applier) source(s *section, path string) (*File, error) {
	moved := s.renamed || s.copied
	switch {
	case s.created && (s.deleted || moved), s.deleted && moved:
		return nil, &Error{Cause: "the header does more than one of create, delete, rename and copy"}
	case s.created:
		return nil, nil
	case len(s.hunks) == 0 && s.binary == nil && s.newMode == 0 && !s.deleted && !moved:
		return nil, &Error{Cause: `no "@@" hunk follows the header; the patch may have been cut short`}
	}
	f, err := a.current(path)
	if err != nil {
		return nil, err
	}
	// As in git, renames and copies read the tree as it was before the patch.
	if was := a.before[path]; was != nil && (moved || s.deleted && a.displaced[path]) {
		if s.renamed && f != nil && f != was && !a.displaced[path] {
			return nil, &Error{Cause: "the file is edited and later renamed; put its hunks under the rename"}
		}
		return was, nil
	}
	if f != nil {
		return f, nil
	}
	if err := a.checkParents(path); err != nil {
		return nil, err
	}
	if h := s.hunks; len(h) == 1 && len(h[0].side('-')) == 0 && h[0].oldStart == 0 && !s.deleted && !moved {
		return nil, nil // a new file whose header lacks /dev/null
	}
	return nil, &Error{Cause: `there is no such file; paths start at the workspace's root, and a new file starts with "--- /dev/null"`}
}

func (a *applier) content(s *section, path string, old *File) ([]byte, error) {
	var data []byte
	if old != nil {
		data = old.Data
	}
	switch {
	case s.binary != nil && len(s.hunks) > 0:
		return nil, &Error{Cause: "the file has both binary data and text hunks"}
	case s.binary != nil:
		return s.applyBinary(data, old != nil, a.bytesLeft)
	case len(s.hunks) > 0:
		return a.applyText(path, data, s.hunks)
	}
	return data, nil
}

// resultMode changes only what git's modes can say: the type, and whether a file is executable.
func resultMode(s *section, old *File) (fs.FileMode, error) {
	if old == nil {
		if s.newMode&modeType == modeLink {
			return fs.ModeSymlink | 0o777, nil
		}
		old = &File{Mode: 0o644}
	}
	for _, mode := range []uint32{s.oldMode, s.newMode} {
		if mode != 0 && (mode&modeType == modeLink) != old.IsLink() {
			return 0, &Error{Cause: "the patch takes a link for a file, or a file for a link; to change the type, delete it and create it again"}
		}
	}
	switch executable := s.newMode&0o100 != 0; {
	case s.newMode == 0 || old.IsLink() || executable == (old.Mode&0o100 != 0):
		return old.Mode, nil
	case executable:
		return old.Mode | 0o100 | old.Mode&0o044>>2, nil
	}
	return old.Mode &^ 0o111, nil
}

func (a *applier) remove(path string) {
	if a.displaced[path] {
		delete(a.displaced, path)
		return
	}
	a.after[path] = nil
}

func (a *applier) write(path string, f *File, fresh bool) error {
	if a.bytesLeft -= len(f.Data); a.bytesLeft < 0 {
		return errTooLarge()
	}
	if f.IsLink() && (len(f.Data) == 0 || len(f.Data) >= MaxPathBytes || bytes.IndexByte(f.Data, 0) >= 0) {
		return &Error{Path: path, Cause: "the text of the link is not a path"}
	}
	if fresh {
		there, err := a.current(path)
		if err != nil {
			return err
		}
		if a.after[path] != nil {
			return errExists(path)
		}
		if there != nil {
			a.displaced[path] = true
		}
	}
	a.after[path] = f
	return nil
}

func errTooLarge() error {
	return &Error{Cause: fmt.Sprintf("the patch produces more than %d MiB; split it", maxResultBytes>>20)}
}

func errExists(path string) error {
	return &Error{Path: path, Cause: "the patch creates this file, but it already exists; write hunks against its present content"}
}

// checkParents refuses a path below a link or a file.
func (a *applier) checkParents(path string) error {
	for _, parent := range parents(path) {
		switch f, err := a.current(parent); {
		case err != nil:
			return err
		case f.IsLink():
			return &EscapeError{Path: path, Cause: "lies beyond the symbolic link " + parent}
		case f != nil:
			return &Error{Path: path, Cause: parent + " is a file, not a folder"}
		}
	}
	return nil
}

func (a *applier) edits() ([]Edit, error) {
	var edits []Edit
	for _, path := range slices.Sorted(maps.Keys(a.after)) {
		f, was := a.after[path], a.before[path]
		if a.displaced[path] {
			return nil, errExists(path)
		}
		if f != nil {
			if err := a.checkParents(path); err != nil {
				return nil, err
			}
		}
		if f != was && (f == nil || was == nil || f.Mode != was.Mode || !bytes.Equal(f.Data, was.Data)) {
			edits = append(edits, Edit{Path: path, File: f})
		}
	}
	return edits, nil
}
