package effect

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// folderIdentity is a folder's inode and its time of birth.
func folderIdentity(folder string) string {
	var st unix.Stat_t
	if unix.Stat(folder, &st) != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d.%09d", st.Ino, st.Btim.Sec, st.Btim.Nsec)
}
