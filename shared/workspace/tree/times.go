package tree

import (
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// Times are no part of a state, but build tools go by them. A candidate has its base's.

// Time returns when the scanned file or link at path was last modified.
func (s *Snapshot) Time(path string) time.Time {
	return time.Unix(0, s.Cursor().scanned(path).Mtime)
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

// OtherFolderTimes returns the time of each folder that want observed, unless have found it with that very time.
// The top one is ".".
func OtherFolderTimes(want, have *Snapshot) map[string]time.Time {
	times := map[string]time.Time{}
	otherFolderTimes(times, ".", want.view, have.view)
	return times
}

func otherFolderTimes(times map[string]time.Time, dir string, want, have *record) {
	if have == nil || have.Mtime != want.Mtime {
		times[path.Clean(dir)] = time.Unix(0, want.Mtime)
	}
	for i := range want.Items {
		if it := &want.Items[i]; it.Why == "" && it.Folder != nil {
			otherFolderTimes(times, dir+"/"+it.Name, it.Folder, have.find(it.Name).Folder)
		}
	}
}

// FolderTime returns the time of a folder, if the scan observed it. The top one is ".".
func (s *Snapshot) FolderTime(dir string) (time.Time, bool) {
	it := item{Folder: s.view}
	if dir != "." {
		it = s.Cursor().scanned(dir)
	}
	if it.Why != "" || it.Folder == nil {
		return time.Time{}, false
	}
	return time.Unix(0, it.Folder.Mtime), true
}

// OtherTimes lists the files and links that both scans observed, but with different times.
func OtherTimes(a, b *Snapshot) []string { return otherTimes(nil, "", a.view, b.view) }

func otherTimes(paths []string, dir string, a, b *record) []string {
	for i := range a.Items {
		ours := &a.Items[i]
		switch theirs := b.findNear(i, ours.Name); {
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
func SetTime(path string, t time.Time) error { return SetTimeAt(unix.AT_FDCWD, path, t) }

// SetTimeAt is [SetTime] for a name in an open folder.
func SetTimeAt(folder int, name string, t time.Time) error {
	at := unix.NsecToTimespec(t.UnixNano())
	return unix.UtimesNanoAt(folder, name, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}
