package stage

import (
	"golang.org/x/sys/unix"
)

func cloneFile(to, from int) error { return unix.IoctlFileClone(to, from) }
