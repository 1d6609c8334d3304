//go:build !linux

package worker

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncDisk flushes the file system that holds a file, with all others.
func syncDisk(*os.File) error { return unix.Sync() }
