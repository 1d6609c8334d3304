package stage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Kept is a stage that a pool has on disk.
type Kept struct {
	Dir string // holds all of it
	// Workspace is the folder that it is a copy of. It is empty if an earlier release made the stage.
	Workspace string
	// Spare says that it was made only because another of its kind was in use.
	Spare bool
	// Idle is false while it is in use, and also if its last user died. Used is when that last changed.
	Idle bool
	Used time.Time
}

// List returns the stages in the pool. It locks none, so it makes no command take another.
func (p *Pool) List() ([]Kept, error) {
	entries, err := os.ReadDir(p.dir)
	var list []Kept
	for _, entry := range entries {
		if slotName().MatchString(entry.Name()) {
			u := readUsage(filepath.Join(p.dir, entry.Name()))
			owner, _ := os.ReadFile(filepath.Join(u.dir, ownerName))
			list = append(list, Kept{Dir: u.dir, Workspace: string(owner), Spare: !strings.HasSuffix(u.dir, "-0"), Idle: u.idle, Used: u.last})
		}
	}
	return list, err
}

// Drop removes a stage unless it is in use, and reports whether it did.
func (p *Pool) Drop(k Kept) (bool, error) { return p.remove(k.Dir) }

// Doom sees to it that nothing in a stage is used again. One that is in use goes when it is released.
func (p *Pool) Doom(k Kept) error {
	err := os.WriteFile(filepath.Join(k.Dir, doomedName), nil, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// DropDoomed removes a stage if it is doomed and not in use. It reports whether all that was doomed there has gone.
func (p *Pool) DropDoomed(k Kept) (bool, error) {
	if !(&slot{dir: k.Dir}).doomed() {
		return true, nil
	}
	return p.remove(k.Dir)
}

func (sl *slot) doomed() bool {
	_, err := os.Lstat(filepath.Join(sl.dir, doomedName))
	return !errors.Is(err, fs.ErrNotExist)
}
