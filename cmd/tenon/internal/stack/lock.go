package stack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tenon-runtime/tenon/shared/platform/home"
)

// lockFile holds the lock until it is closed in every process that has it.
type lockFile struct{ *os.File }

func lockPath(h *home.Home) string { return filepath.Join(h.RunDir(), "stack.lock") }

// tryLock returns nil if another has the lock.
func tryLock(h *home.Home) (*lockFile, error) {
	f, err := os.OpenFile(lockPath(h), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return &lockFile{f}, nil
	}
	_ = f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, fmt.Errorf("cannot lock %s (%w); keep Tenon's home on a local disk", f.Name(), err)
}

// guards reports whether the lock is still the home's. It is not once the home has been removed.
func (l *lockFile) guards(h *home.Home) bool {
	there, err := os.Stat(lockPath(h))
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	held, err := l.Stat()
	return err != nil || os.SameFile(held, there)
}
