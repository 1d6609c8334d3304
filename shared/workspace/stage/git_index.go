package stage

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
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

// writeIndex writes g's entries. It dates the index no later than any probable file, which makes git read those.
func (s *Stage) writeIndex(g *privateGit) error {
	entries := slices.Clone(g.Index.Entries)
	var oldestProbable time.Time
	for i, entry := range entries {
		entries[i].Stat = gitrepo.Stat{Size: entry.Stat.Size}
		name := g.Dir + entry.Path
		if s.State.Lookup(name) == nil {
			continue
		}
		var st unix.Stat_t
		if err := unix.Lstat(s.Dir+"/"+name, &st); err != nil {
			return &os.PathError{Op: "lstat", Path: name, Err: err}
		}
		if s.owner != nil {
			st.Uid, st.Gid = s.owner.UID, s.owner.GID
		}
		copied := gitrepo.StatOf(&st)
		like := likenessOf(entry, copied, s.State.Indexed(name, entry.Stat), g.Index.Written)
		if like != unlike {
			entries[i].Stat = copied
		}
		if at := copied.Mtime.Time(); like == probable && (oldestProbable.IsZero() || at.Before(oldestProbable)) {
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

// ownerIsKnown reports whether the stage's files have the worker's own group. A user namespace hides any other, and
// git must then go by times and sizes alone.
func (s *Stage) ownerIsKnown() (bool, error) {
	var st unix.Stat_t
	err := unix.Stat(s.Dir, &st)
	return int(st.Gid) == os.Getegid(), err
}
