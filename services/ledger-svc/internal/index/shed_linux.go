package index

import (
	"os"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// shed lets go of the file's mapped pages, which would otherwise make the process's memory grow with history. They
// stay in the kernel's cache for as long as it has room. The open transaction keeps the mapping in its place.
func (x *Index) shed() {
	_ = x.view(func(tx *bolt.Tx) error {
		// A file that was cut short claims more than is mapped, and the advice would wipe whatever lies beyond.
		if file, err := os.Stat(x.db.Path()); err == nil && tx.Size() <= file.Size() {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, x.db.Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
		}
		return nil
	})
}
