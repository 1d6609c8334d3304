package effect

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// folderIdentity is a folder's inode, which a new folder may reuse, and its time of birth where that is kept.
func folderIdentity(folder string) string {
	var st unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, folder, 0, unix.STATX_INO|unix.STATX_BTIME, &st) != nil {
		return ""
	}
	if st.Mask&unix.STATX_BTIME == 0 {
		st.Btime = unix.StatxTimestamp{}
	}
	return fmt.Sprintf("%d@%d.%09d", st.Ino, st.Btime.Sec, st.Btime.Nsec)
}
