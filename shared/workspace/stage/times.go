package stage

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Build tools go by times, so a stage has those that the workspace would have with the change applied now.
// Only paths of the stage's state are dated, and no link lies on the way to those.

// timeOfChange returns a time later than any in the workspace.
func timeOfChange(req Request, now time.Time) time.Time {
	if len(req.Change) == 0 {
		return now
	}
	if newest := req.Base.Newest(); !now.After(newest) {
		return newest.Add(time.Second)
	}
	return now
}

// timeOf returns the time that a file of the stage is to have.
func (s *Stage) timeOf(name string) time.Time {
	if _, changed := s.change.Find(name); changed {
		return s.changedAt
	}
	return s.base.Time(name)
}

// setFileTimes dates the kept files whose time is wrong. Those that have just been written have theirs.
func (s *Stage) setFileTimes(written change.Change) error {
	for _, name := range slices.Concat(tree.OtherTimes(s.kept, s.base), s.change.Paths()) {
		if _, dated := written.Find(name); dated {
			continue
		}
		if err := s.setFileTime(name, s.timeOf(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) touch(paths []string) error {
	for _, name := range paths {
		if _, changed := s.change.Find(name); changed {
			continue
		}
		if err := s.setFileTime(name, s.changedAt.Add(-time.Millisecond)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) setFileTime(name string, at time.Time) error {
	if s.State.Lookup(name) == nil {
		return nil
	}
	s.dated[name] = true
	if err := tree.SetTime(filepath.Join(s.Dir, name), at); err != nil {
		return fmt.Errorf("set the time of %q: %w", name, err)
	}
	return nil
}

// stir notes that name has been made or removed, perhaps with the folders above it, which dates those.
func (s *Stage) stir(name string) {
	for dir := path.Dir(name); !s.stirred[dir]; dir = path.Dir(dir) {
		s.stirred[dir] = true
	}
}

// setFolderTimes comes last, since making anything in a folder dates it.
func (s *Stage) setFolderTimes() error {
	times := tree.OtherFolderTimes(s.base, s.kept)
	for dir := range s.stirred {
		if at, observed := s.base.FolderTime(dir); observed {
			times[dir] = at
		}
	}
	for _, f := range s.change {
		// A folder that the change makes or empties is itself a change in the one above.
		for dir := path.Dir(f.Path); ; dir = path.Dir(dir) {
			times[dir] = s.changedAt
			if dir == "." || s.base.Holds(dir) && s.State.Holds(dir) {
				break
			}
		}
	}
	for dir, at := range times {
		if dir != "." && (!s.State.Holds(dir) || s.State.Lookup(dir) != nil) {
			continue
		}
		dir = filepath.Join(s.Dir, dir)
		if info, err := os.Lstat(dir); err == nil && info.ModTime().Equal(at) {
			continue
		}
		if err := tree.SetTime(dir, at); err != nil {
			return fmt.Errorf("set the time of %q: %w", dir, err)
		}
	}
	return nil
}
