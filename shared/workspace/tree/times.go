package tree

import (
	"iter"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Times are no part of a state, but build tools go by them. A candidate has its base's.

// Time returns when the scanned file or link at path was last modified.
func (s *Snapshot) Time(path string) time.Time {
	return time.Unix(0, s.scanned(path).Mtime)
}

// Newest returns the latest time of any observed file, link or folder.
func (s *Snapshot) Newest() time.Time { return time.Unix(0, s.view.newest()) }

func (r *record) newest() int64 {
	newest := r.Mtime
	for i := range r.Items {
		switch it := &r.Items[i]; {
		case it.Why != "":
		case it.Folder != nil:
			newest = max(newest, it.Folder.newest())
		default:
			newest = max(newest, it.Mtime)
		}
	}
	return newest
}

// FolderTimes yields each observed folder with its time. The top one is ".".
func (s *Snapshot) FolderTimes() iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) { s.view.folderTimes("", yield) }
}

func (r *record) folderTimes(dir string, yield func(string, time.Time) bool) bool {
	for i := range r.Items {
		if it := &r.Items[i]; it.Why == "" && it.Folder != nil && !it.Folder.folderTimes(dir+it.Name+"/", yield) {
			return false
		}
	}
	if dir == "" {
		dir = "."
	}
	return yield(strings.TrimSuffix(dir, "/"), time.Unix(0, r.Mtime))
}

// OtherTimes lists the files and links that both scans observed, but with different times.
func OtherTimes(a, b *Snapshot) []string { return otherTimes(nil, "", a.view, b.view) }

func otherTimes(paths []string, dir string, a, b *record) []string {
	for i := range a.Items {
		ours := &a.Items[i]
		switch theirs := b.find(ours.Name); {
		case ours.Why != "", theirs.Why != "", ours.Kind != theirs.Kind:
		case ours.Kind == kindFolder:
			paths = otherTimes(paths, dir+ours.Name+"/", ours.Folder, theirs.Folder)
		case ours.Mtime != theirs.Mtime:
			paths = append(paths, dir+ours.Name)
		}
	}
	return paths
}

// SetTime sets the time of a file or folder, or of a link itself.
func SetTime(path string, t time.Time) error {
	at := unix.NsecToTimespec(t.UnixNano())
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}
