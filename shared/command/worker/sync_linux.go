package worker

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncDisk flushes the file system that holds a file. For a tree of many files, that is far quicker than a sync of each.
func syncDisk(file *os.File) error { return unix.Syncfs(int(file.Fd())) }
