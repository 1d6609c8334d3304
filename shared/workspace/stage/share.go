package stage

import (
	"crypto/sha256"
	"io"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// worthSharing is the size up to which a file takes one block at most, and is as cheap to copy.
const worthSharing = 4 << 10

// sharer gives a stage's files the blocks of the workspace's, on a file system that copies a block when either side
// writes it. Each file is still an inode of its own, so that no write, mode or time can reach the other.
type sharer struct {
	refused atomic.Bool // by the file system, which is then not asked again
}

// share reports whether it has given the empty file to the content that entry names, from the file of that name in an
// open folder. If not, to is still empty.
func (s *sharer) share(to descriptor, folder int, name string, entry change.Entry) (bool, error) {
	if entry.Size <= worthSharing || s.refused.Load() {
		return false, nil
	}
	from, found := openSized(folder, name, entry.Size)
	if !found {
		return false, nil
	}
	defer func() { _ = unix.Close(from) }()
	if cloneFile(int(to), from) != nil {
		s.refused.Store(true)
	} else if holds(to, entry) { // what is read is the stage's own file, which an edit of the workspace no longer reaches
		return true, nil
	}
	return false, unix.Ftruncate(int(to), 0)
}

// openSized finds nothing but a file of that size. The copy that follows says what is wrong.
func openSized(folder int, name string, size int64) (fd int, found bool) {
	var st unix.Stat_t
	if unix.Fstatat(folder, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size != size {
		return 0, false
	}
	fd, err := unix.Openat(folder, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	return fd, err == nil
}

func holds(file descriptor, entry change.Entry) bool {
	sum := sha256.New()
	_, err := io.Copy(sum, io.NewSectionReader(file, 0, entry.Size+1))
	return err == nil && protocol.HashFromSum([sha256.Size]byte(sum.Sum(nil))) == entry.Hash
}

func (d descriptor) ReadAt(data []byte, offset int64) (int, error) {
	n, err := unix.Pread(int(d), data, offset)
	if err == nil && n < len(data) {
		err = io.EOF
	}
	return max(n, 0), err
}
