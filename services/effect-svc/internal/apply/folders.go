package apply

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// Folders are not state, so a crash between any two of these steps leaves at worst an empty one.

// newFolderMode is 755 whatever the umask, with group write and setgid if the parent has them.
func newFolderMode(parent fs.FileInfo) fs.FileMode {
	return 0o755 | parent.Mode()&(0o020|fs.ModeSetgid)
}

// parentOf returns the folder that holds path: empty, or ending in "/".
func parentOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

// makeFolders makes the folders above path.
func (w *workspace) makeFolders(path string) error {
	for {
		at, rest, err := w.reach(path)
		name, _, deeper := strings.Cut(rest, "/")
		if err != nil || !deeper {
			return err
		}
		parent, err := at.Stat(".")
		if err != nil {
			return err
		}
		if err := at.Mkdir(name, 0o755); errors.Is(err, fs.ErrExist) {
			return &change.MovedError{Paths: []string{path}}
		} else if err != nil {
			return err
		}
		w.made = append(w.made, at.dir+name)
		w.dirty[at.dir], w.dirty[at.dir+name+"/"] = true, true
		if err := errors.Join(setOwner(at, name, nil), at.Chmod(name, newFolderMode(parent))); err != nil {
			return err
		}
		crash.At("apply.folder")
	}
}

// removeEmptyTree removes a folder that is making way for a file. Any file left in it means that the workspace moved.
func (w *workspace) removeEmptyTree(path string) error {
	moved := &change.MovedError{Paths: []string{path}}
	at, rest, err := w.reach(path + "/")
	if err != nil {
		return err
	}
	if rest != "" {
		return moved
	}
	entries, err := fs.ReadDir(at.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			return &change.MovedError{Paths: []string{path + "/" + entry.Name()}}
		}
		if err := w.removeEmptyTree(path + "/" + entry.Name()); err != nil {
			return err
		}
	}
	return w.removeFolder(path, anyFolder)
}

var errKept = errors.New("the folder is kept")

func anyFolder(_, _ fs.FileInfo) bool { return true }

// ordinary reports whether makeFolders would give the folder the mode and the user that it has.
func ordinary(dir, parent fs.FileInfo) bool {
	user := uint32(os.Geteuid())
	if user == 0 {
		user = ownerOf(parent).uid
	}
	return dir.Mode() == fs.ModeDir|newFolderMode(parent) && ownerOf(dir).uid == user
}

// removeFolder removes path if it is an empty folder that may go.
func (w *workspace) removeFolder(path string, mayGo func(dir, parent fs.FileInfo) bool) error {
	at, name, err := w.reach(path)
	if err != nil || strings.Contains(name, "/") {
		return err
	}
	info, err := lstat(at, name)
	if info == nil {
		return err
	}
	parent, err := at.Stat(".")
	if err != nil {
		return err
	}
	if !info.IsDir() || !mayGo(info, parent) {
		return errKept
	}
	if err := at.Remove(name); err != nil {
		return err
	}
	w.dirty[at.dir] = true
	return nil
}

// prune removes the folders that the change has emptied, as git does. One with a mode or owner of its own stays,
// because an undo could not bring that back.
func (w *workspace) prune(c change.Change) {
	for _, f := range c {
		if f.After != nil {
			continue
		}
		for dir := parentOf(f.Path); dir != ""; dir = parentOf(dir[:len(dir)-1]) {
			if w.removeFolder(dir[:len(dir)-1], ordinary) != nil {
				break
			}
		}
	}
}

func (w *workspace) removeMadeFolders() {
	for _, dir := range slices.Backward(w.made) {
		_ = w.removeFolder(dir, anyFolder) // it stays if it holds anything
	}
}
