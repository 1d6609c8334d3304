package apply

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// parallelSyncs lets the file system commit many temporary files together.
const parallelSyncs = 16

// step moves each file from before to after, and returns those that it moved. It syncs no folder.
func (w *workspace) step(c change.Change) (made change.Change, err error) {
	if err := w.inspect(c); err != nil {
		return nil, err
	}
	temps := map[string]string{} // by the path that each is to become
	defer w.discard(temps)
	if err := w.prepare(c, temps); err != nil {
		return nil, err
	}
	// A crash here leaves every file as it was, and the temporary files.
	crash.At("apply.prepared")

	// Removals go first, since a file may be making way for a folder, or a folder for a file.
	for _, f := range c {
		if f.After == nil {
			if err := w.remove(f); err != nil {
				return made, failed(f, err)
			}
			made = append(made, f)
			// A crash here leaves some files removed, and the rest as they were.
			crash.At("apply.removed")
		}
	}
	for _, f := range c {
		if f.After != nil {
			if err := w.replace(f, temps[f.Path]); err != nil {
				return made, failed(f, err)
			}
			made = append(made, f)
			delete(temps, f.Path)
			// A crash here leaves some files whole and new, and the rest whole and old.
			crash.At("apply.renamed")
		}
	}
	// A crash here leaves every file new, though a power cut could still undo any rename.
	crash.At("apply.swapped")
	return made, nil
}

func failed(f change.File, err error) error {
	if _, moved := errors.AsType[*change.MovedError](err); moved || err == nil {
		return err
	}
	return fmt.Errorf("cannot write %q: %w; make it and its folder writable, with room on the disk", f.Path, err)
}

// inspect finds every moved path before anything is written, and notes what each old file must pass on.
func (w *workspace) inspect(c change.Change) error {
	var moved []string
	for _, f := range c {
		found, err := w.read(f)
		if err != nil {
			return failed(f, err)
		}
		_, leaving := c.Find(found.blocker)
		switch {
		case !found.is(f.Before), found.blocker != "" && !leaving:
			moved = append(moved, f.Path)
		case f.Before == nil:
		case found.info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeSticky) != 0:
			return fmt.Errorf("%q has a setuid, setgid or sticky bit, which an undo could not restore; change it by hand", f.Path)
		default:
			w.was[f.Path] = &kept{owner: ownerOf(found.info), attrs: found.attrs}
		}
	}
	if len(moved) > 0 {
		return &change.MovedError{Paths: moved}
	}
	return nil
}

// tempName can be worked out again after a crash. No change can hold its own, since it depends on the change's hash.
func (w *workspace) tempName(path string) string {
	return ".tenon-" + protocol.HashOf([]byte(string(w.id) + path)).Hex()[:24]
}

// prepare writes each new content beside its place, or in the nearest folder that exists yet.
func (w *workspace) prepare(c change.Change, temps map[string]string) (err error) {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	defer func() { err = errors.Join(err, syncs.Wait()) }()
	for i, f := range c {
		if f.After == nil {
			continue
		}
		content, err := f.After.Content(w.fetch)
		if err != nil {
			return err
		}
		at, _, err := w.reach(f.Path)
		if err != nil {
			return failed(f, err)
		}
		name := w.tempName(f.Path)
		temps[f.Path], w.dirty[at.dir] = at.dir+name, true
		file, err := writeTemp(at, name, f.After, content, w.was[f.Path])
		if err != nil {
			return failed(f, err)
		}
		// A crash here leaves every file as it was, and temporary files that may be cut short.
		crash.At("apply.temp")
		sync := func() error { return failed(f, errors.Join(file.Sync(), file.Close())) }
		switch {
		case file == nil: // a link is made durable with its folder
		case i == len(c)-1:
			return sync()
		default:
			syncs.Go(sync)
		}
	}
	return nil
}

// writeTemp returns the open file, not yet synced, or nil for a link.
func writeTemp(at folder, name string, e *change.Entry, content []byte, old *kept) (*os.File, error) {
	if e.Type == change.TypeLink {
		if err := at.Symlink(string(content), name); err != nil {
			return nil, err
		}
		return nil, setOwner(at, name, old)
	}
	file, err := at.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(content)
	// The mode is set last, since an access list carries one of its own.
	if err = errors.Join(err, setOwner(at, name, old), old.writeAttributes(file), file.Chmod(e.Mode)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (w *workspace) remove(f change.File) error {
	if _, err := w.confirm(f); err != nil {
		return err
	}
	at, name, err := w.reach(f.Path)
	if err != nil {
		return err
	}
	w.dirty[at.dir] = true
	return at.Remove(name)
}

func (w *workspace) replace(f change.File, temp string) error {
	if err := w.makeFolders(f.Path); err != nil {
		return err
	}
	found, err := w.confirm(f)
	if err != nil {
		return err
	}
	if found.info != nil && found.info.IsDir() {
		if err := w.removeEmptyTree(f.Path); err != nil {
			return err
		}
	}
	if crash.Fails("apply.rename") {
		return errInjected
	}
	at, _, err := w.reach(temp)
	if err != nil {
		return err
	}
	w.dirty[parentOf(f.Path)] = true
	return at.Rename(temp[len(at.dir):], f.Path[len(at.dir):])
}

func (w *workspace) discard(temps map[string]string) {
	for _, temp := range temps {
		if at, name, err := w.reach(temp); err == nil && !strings.Contains(name, "/") {
			_ = at.Remove(name) // one that stays is observed, like any stray file
		}
	}
}

// removeStaleTemps removes path's temporary file from whichever folder above it an earlier attempt chose.
// That attempt may have changed any of these folders without a sync.
func (w *workspace) removeStaleTemps(path string) error {
	if _, _, err := w.reach(path); err != nil {
		return err
	}
	name := w.tempName(path)
	for _, at := range w.trail {
		w.dirty[at.dir] = true
		info, err := lstat(at, name)
		if info != nil {
			err = at.Remove(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
