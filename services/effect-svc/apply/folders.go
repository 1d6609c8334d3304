package apply

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/change"
	"github.com/tenon-runtime/tenon/shared/crash"
)

// Folders are not state, so a crash between any two of these steps leaves at worst an empty one.

// folderMode is the mode of a new folder, whatever the umask. It also takes group write and setgid from its parent.
const folderMode fs.FileMode = 0o755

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
		if err := at.Mkdir(name, folderMode); errors.Is(err, fs.ErrExist) {
			return &change.MovedError{Paths: []string{path}}
		} else if err != nil {
			return err
		}
		w.made = append(w.made, at.dir+name)
		w.dirty[at.dir], w.dirty[at.dir+name+"/"] = true, true
		if err := errors.Join(setOwner(at, name, nil), at.Chmod(name, folderMode|parent.Mode()&(0o020|fs.ModeSetgid))); err != nil {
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
	return w.removeFolder(path, 0)
}

var errKept = errors.New("the folder is kept")

// removeFolder removes path if it is an empty folder that has all the permission bits in need.
func (w *workspace) removeFolder(path string, need fs.FileMode) error {
	at, name, err := w.reach(path)
	if err != nil || strings.Contains(name, "/") {
		return err
	}
	info, err := lstat(at, name)
	if info == nil {
		return err
	}
	if !info.IsDir() || info.Mode()&need != need {
		return errKept
	}
	if err := at.Remove(name); err != nil {
		return err
	}
	w.dirty[at.dir] = true
	return nil
}

// prune removes the folders that the change has emptied, as git does. A private folder stays, because an undo
// would bring it back open to all.
func (w *workspace) prune(c change.Change) {
	for _, f := range c {
		if f.After != nil {
			continue
		}
		for dir := parentOf(f.Path); dir != ""; dir = parentOf(dir[:len(dir)-1]) {
			if w.removeFolder(dir[:len(dir)-1], folderMode) != nil {
				break
			}
		}
	}
}

func (w *workspace) removeMadeFolders() {
	for _, dir := range slices.Backward(w.made) {
		_ = w.removeFolder(dir, 0) // it stays if it holds anything
	}
}
