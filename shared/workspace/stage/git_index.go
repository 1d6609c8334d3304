package stage

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// An index notes how each file looked when it last equalled its entry. git reset --hard rewrites, without reading it,
// every file that looks otherwise, and so resets its mode and passes it through filters. Every copy looks otherwise,
// so a stage's index gets the looks of the copies.

// likeness is what is known of a stage's file against its entry.
type likeness uint8

const (
	unlike   likeness = iota // git would take it for edited in the workspace too
	probable                 // it has the entry's time and size, which an edit can leave as they were
	certain
)

// likenessOf judges the copy of a file. indexed says that it is a copy of the very file which the entry describes.
func likenessOf(entry gitrepo.Entry, copied gitrepo.Stat, indexed bool, indexWritten time.Time) likeness {
	switch {
	case indexed && entry.Stat.Mtime.Time().Before(indexWritten):
		return certain
	case entry.Flags != 0: // git never reads such a file, so it would not find out
		return unlike
	case copied.Mtime.Seconds == entry.Stat.Mtime.Seconds && copied.Size == entry.Stat.Size:
		return probable
	}
	return unlike
}

// entriesAtOnce is how many files one core looks at in a row.
const entriesAtOnce = 1024

// writeIndex writes g's entries. It dates the index no later than any probable file, which makes git read those.
func (s *Stage) writeIndex(g *privateGit) error {
	entries := slices.Clone(g.Index.Entries)
	likes := make([]likeness, len(entries))
	var parts errgroup.Group
	parts.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < len(entries); first += entriesAtOnce {
		parts.Go(func() (err error) {
			state, kept := s.State.Cursor(), s.kept.Cursor()
			for i := first; i < min(first+entriesAtOnce, len(entries)) && err == nil; i++ {
				likes[i], err = s.restat(g, &entries[i], state, kept)
			}
			return err
		})
	}
	if err := parts.Wait(); err != nil {
		return err
	}
	var oldestProbable time.Time
	for i, entry := range entries {
		if at := entry.Stat.Mtime.Time(); likes[i] == probable && (oldestProbable.IsZero() || at.Before(oldestProbable)) {
			oldestProbable = at
		}
	}
	data, err := gitrepo.EncodeIndex(entries, g.Config)
	if err != nil {
		return err
	}
	file := filepath.Join(s.Dir, g.gitDir, "index")
	if err := os.WriteFile(file, data, 0o644); err != nil || oldestProbable.IsZero() || oldestProbable.After(time.Now()) {
		return err
	}
	return os.Chtimes(file, time.Time{}, oldestProbable)
}

// restat gives an entry the looks of its copy in the stage, unless git is to take that for edited.
func (s *Stage) restat(g *privateGit, entry *gitrepo.Entry, state, kept *tree.Cursor) (likeness, error) {
	original, name := *entry, g.Dir+entry.Path
	entry.Stat = gitrepo.Stat{Size: original.Stat.Size}
	if !state.Has(name) {
		return unlike, nil
	}
	copied, err := s.looks(name, kept)
	if err != nil {
		return unlike, err
	}
	like := likenessOf(original, copied, state.Indexed(name, original.Stat), g.Index.Written)
	if like != unlike {
		entry.Stat = copied
	}
	return like, nil
}

// looks returns what git in the sandbox will see of a file. The reset has just looked at those that it left alone.
func (s *Stage) looks(name string, kept *tree.Cursor) (gitrepo.Stat, error) {
	looks, known := kept.Stat(name)
	if !known || s.dated[name] || s.owner == nil {
		var st unix.Stat_t
		if err := unix.Lstat(s.Dir+"/"+name, &st); err != nil {
			return looks, &os.PathError{Op: "lstat", Path: name, Err: err}
		}
		looks = gitrepo.StatOf(&st)
	}
	if s.owner != nil {
		looks.UID, looks.GID = s.owner.UID, s.owner.GID
	}
	return looks, nil
}

// ownerIsKnown reports whether the stage's files have the worker's own group. A user namespace hides any other, and
// git must then go by times and sizes alone.
func (s *Stage) ownerIsKnown() (bool, error) {
	var st unix.Stat_t
	err := unix.Stat(s.Dir, &st)
	return int(st.Gid) == os.Getegid(), err
}
