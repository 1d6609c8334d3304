package tree

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// These calls name one entry of an open folder, and never follow a link.

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Uninterrupted repeats a call that a signal cut short, as happens on network and FUSE file systems.
func Uninterrupted[T any](call func() (T, error)) (T, error) {
	for {
		if result, err := call(); !errors.Is(err, unix.EINTR) {
			return result, err
		}
	}
}

func openAt(folder int, name string, flags int) (int, error) {
	fd, err := Uninterrupted(func() (int, error) {
		return unix.Openat(folder, name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	})
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		return fd, errMoving
	}
	return fd, err
}

func statAt(folder int, name string, st *unix.Stat_t) error {
	_, err := Uninterrupted(func() (int, error) { return 0, unix.Fstatat(folder, name, st, unix.AT_SYMLINK_NOFOLLOW) })
	return err
}

// readNames returns the folder's names in order, stopping once it has more than limit.
func readNames(folder, limit int) ([]string, error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	var names []string
	for len(names) <= limit {
		n, err := Uninterrupted(func() (int, error) { return unix.ReadDirent(folder, buffer[:]) })
		if err != nil {
			return nil, err
		}
		if n == 0 {
			break
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// readFile hands use the content of the regular file that st describes.
func readFile(ctx context.Context, folder int, name string, st *unix.Stat_t, use func(io.Reader) error) error {
	fd, err := openAt(folder, name, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	// An editor may have saved over the file since: describe the one that is open.
	if err := unix.Fstat(fd, st); err != nil {
		return err
	}
	if kindOf(st) != kindFile {
		return errMoving
	}
	return use(io.LimitReader(readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := Uninterrupted(func() (int, error) { return unix.Read(fd, p) })
		if n == 0 && err == nil {
			err = io.EOF
		}
		return max(n, 0), err
	}), st.Size))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func readLink(folder int, name string) (string, error) {
	var text [change.MaxPathBytes + 1]byte
	n, err := Uninterrupted(func() (int, error) { return unix.Readlinkat(folder, name, text[:]) })
	if errors.Is(err, unix.EINVAL) {
		err = errMoving
	}
	return string(text[:max(n, 0)]), err
}

func digest(content io.Reader) (protocol.Hash, int64, error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha256.New()
	size, err := io.CopyBuffer(hash, content, buffer[:])
	return protocol.HashFromSum([sha256.Size]byte(hash.Sum(nil))), size, err
}
