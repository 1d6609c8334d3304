package tree

import (
	"time"

	"golang.org/x/sys/unix"
)

// Stamp tells one version of a file from another. No process can set a ctime. The zero Stamp vouches for nothing.
type Stamp = stamp

// StampOf returns the stamp of the file that st describes, if that can vouch for what is read after now.
func StampOf(st *unix.Stat_t, now time.Time) Stamp { return stampOf(st).settled(now) }

// stamp tells one version of a file from another. No process can set a ctime. The zero stamp vouches for nothing.
type stamp struct {
	Device, Inode      uint64
	Ctime, Mtime, Size int64
}

func stampOf(st *unix.Stat_t) stamp {
	return stamp{Device: uint64(st.Dev), Inode: st.Ino, Ctime: st.Ctim.Nano(), Mtime: st.Mtim.Nano(), Size: st.Size} //nolint:unconvert // Dev is narrower on macOS.
}

// How far a file's clock may lag: a few kernel ticks, or two seconds where times have no fraction.
const (
	fineTick   = 30 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// settled returns the stamp if it can vouch for what is read after now, and else the zero stamp: a file changed
// in this tick of the clock could change again and keep its ctime.
func (s stamp) settled(now time.Time) stamp {
	tick := fineTick
	if s.Ctime%int64(10*time.Millisecond) == 0 {
		tick = coarseTick
	}
	if s.Ctime >= now.Add(-tick).UnixNano() {
		return stamp{}
	}
	return s
}
