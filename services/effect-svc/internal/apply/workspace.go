package apply

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

var errInjected = errors.New("injected failure")

// workspace is one Apply or Recover in progress.
type workspace struct {
	fetch change.Fetch
	id    protocol.Hash // of the change; it names the temporary files

	trail []folder         // the open folders, from the top down to the one last used
	dirty map[string]bool  // folders to sync
	made  []string         // folders that this run made, outer ones first
	was   map[string]*kept // what each replaced or removed file had, for taking it back
}

// folder is an open folder that was reached through no link.
type folder struct {
	*os.Root
	dir string // empty, or ends in "/"
}

func open(dir string, c change.Change, fetch change.Fetch) (*workspace, error) {
	top, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the workspace: %w", err)
	}
	return &workspace{fetch: fetch, id: c.Hash(), trail: []folder{{Root: top}}, dirty: map[string]bool{}, was: map[string]*kept{}}, nil
}

func (w *workspace) close() { w.leave(0) }

// leave closes all but the first keep folders of the trail.
func (w *workspace) leave(keep int) {
	for _, f := range w.trail[keep:] {
		_ = f.Close()
	}
	w.trail = w.trail[:keep]
}

// reach opens the deepest real folder above path, and returns the rest of the path: its last name, if all the
// folders exist. The result is valid until the next call.
func (w *workspace) reach(path string) (at folder, rest string, err error) {
	keep := 1
	for keep < len(w.trail) && strings.HasPrefix(path, w.trail[keep].dir) {
		keep++
	}
	w.leave(keep)
	for {
		at = w.trail[len(w.trail)-1]
		rest = path[len(at.dir):]
		name, _, deeper := strings.Cut(rest, "/")
		if !deeper {
			return at, rest, nil
		}
		inner, err := openFolder(at, name)
		if inner == nil {
			return at, rest, err
		}
		w.trail = append(w.trail, folder{inner, at.dir + name + "/"})
	}
}

// openFolder returns nil if name is not a folder. os.Root alone would follow a link that stays in the workspace.
func openFolder(at folder, name string) (*os.Root, error) {
	named, err := lstat(at, name)
	if named == nil || !named.IsDir() {
		return nil, err
	}
	inner, err := at.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := inner.Stat("."); err != nil || !os.SameFile(named, opened) {
		_ = inner.Close()
		if err == nil {
			err = &change.MovedError{Paths: []string{at.dir + name}}
		}
		return nil, err
	}
	return inner, nil
}

// lstat returns nil if nothing has that name.
func lstat(at folder, name string) (fs.FileInfo, error) {
	info, err := at.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

// reading is what stands at a path.
type reading struct {
	entry   *change.Entry // nil if no file or link is there; without a hash if neither side of the step has its size
	info    fs.FileInfo   // nil if nothing is there
	blocker string        // a path above that is not a folder, and is not absent either
	attrs   map[string][]byte
}

func (r reading) is(e *change.Entry) bool { return r.entry.Equal(e) }

// read finds what stands at the step's path, reading the whole content.
func (w *workspace) read(f change.File) (r reading, err error) {
	at, rest, err := w.reach(f.Path)
	if err != nil {
		return r, err
	}
	name, _, deeper := strings.Cut(rest, "/")
	info, err := lstat(at, name)
	if info == nil {
		return r, err
	}
	if deeper {
		return reading{blocker: at.dir + name}, nil
	}
	r.info = info
	switch size := info.Size(); {
	case info.IsDir():
	case info.Mode().Type() == fs.ModeSymlink:
		text, err := at.Readlink(name)
		r.entry = change.LinkEntry(text)
		return r, err
	case info.Mode().IsRegular() && (f.Before != nil && f.Before.Size == size || f.After != nil && f.After.Size == size):
		return readFile(at, name, info)
	default:
		r.entry = &change.Entry{}
	}
	return r, nil
}

func readFile(at folder, name string, named fs.FileInfo) (reading, error) {
	r := reading{entry: &change.Entry{}, info: named}
	file, err := at.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return r, err
	}
	defer func() { _ = file.Close() }()
	if opened, err := file.Stat(); err != nil || !os.SameFile(named, opened) {
		return r, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(file, named.Size()+1))
	if err != nil {
		return r, err
	}
	*r.entry = change.Entry{Type: change.TypeFile, Mode: named.Mode().Perm(), Hash: protocol.HashFromSum([sha256.Size]byte(hash.Sum(nil))), Size: size}
	r.attrs, err = readAttributes(file)
	return r, err
}

// confirm fails unless the step's path still holds what the step starts from.
func (w *workspace) confirm(f change.File) (reading, error) {
	found, err := w.read(f)
	if err == nil && !found.is(f.Before) {
		err = &change.MovedError{Paths: []string{f.Path}}
	}
	return found, err
}

// sync makes the names in every changed folder durable. A folder that is gone was synced away with its parent.
func (w *workspace) sync() error {
	if crash.Fails("apply.sync") {
		return errInjected
	}
	for dir := range w.dirty {
		at, rest, err := w.reach(dir)
		if err == nil && rest == "" {
			err = syncFolder(at)
		}
		if err != nil {
			return fmt.Errorf("sync the folder %q: %w", "./"+dir, err)
		}
	}
	// A crash here leaves all the files on one side, durably.
	crash.At("apply.synced")
	return nil
}

func syncFolder(at folder) error {
	file, err := at.OpenFile(".", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
