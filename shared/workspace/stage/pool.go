package stage

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// The limits of a pool.
const (
	DefaultMaxBytes = 8 << 30
	maxStages       = 256 // of one workspace at once, and idle in all
)

// A slot is a folder of the pool, named for its workspace and locked with flock while it is in use. It holds:
const (
	treeName   = "tree"   // the stage
	cacheName  = "cache"  // its scanner's cache
	seedName   = "seed"   // the history of a workspace that is a subfolder
	copiesName = "copies" // private copies of deps and caches
	usageName  = "usage"  // its size and whether it is in use; the mtime is its last use
	ownerName  = "owner"  // the folder of its workspace
	doomedName = "doomed" // if there, nothing in it may be used again
)

var slotName = lazy.Regexp(`^[0-9a-f]{12}-[0-9]+$`)

// Pool holds the stages of any number of workspaces. It is safe for concurrent use, and several processes may share
// its folder.
type Pool struct {
	dir      string
	maxBytes int64

	mayBeFull atomic.Bool // a stage has grown since the pool was last within its limits

	mu       sync.Mutex
	scanners map[string]*tree.Scanner
}

// NewPool opens a pool in dir, which it makes if need be. Whenever its stages take more than maxBytes, the idle
// ones that were used longest ago are removed. Stages in use are never removed, so they can exceed it.
func NewPool(dir string, maxBytes int64) (*Pool, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("make the folder for stages: %w", err)
	}
	p := &Pool{dir: dir, maxBytes: maxBytes, scanners: map[string]*tree.Scanner{}}
	p.mayBeFull.Store(true) // the limit may be lower than last time
	return p, nil
}

type slot struct {
	dir     string
	lock    *os.File
	scanner *tree.Scanner
	was     usage // when it was claimed
}

// claim locks the first free slot for a workspace and a purpose. Build caches are keyed by path, so the same one should
// come back.
func (p *Pool) claim(workspace, purpose string) (*slot, error) {
	for n := range maxStages {
		dir := filepath.Join(p.dir, fmt.Sprintf("%s-%d", protocol.HashOf([]byte(workspace+purpose)).Short(), n))
		if err := os.MkdirAll(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		sl, err := tryLock(dir)
		if err != nil {
			return nil, err
		}
		if sl == nil {
			continue
		}
		if sl.doomed() {
			if err := p.discard(sl); err != nil {
				return nil, err
			}
			continue
		}
		sl.scanner = p.scannerOf(sl, workspace)
		return sl, nil
	}
	return nil, fmt.Errorf("%d stages of this workspace are in use; wait for a task to end", maxStages)
}

func (p *Pool) scannerOf(sl *slot, workspace string) *tree.Scanner {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.scanners[sl.dir] == nil {
		p.scanners[sl.dir] = tree.NewScanner(sl.tree(), filepath.Join(sl.dir, cacheName))
		_ = os.WriteFile(filepath.Join(sl.dir, ownerName), []byte(workspace), 0o600) // without it, the stage goes sooner
	}
	return p.scanners[sl.dir]
}

// tryLock returns nil if the slot is in use, or has just been evicted.
func tryLock(dir string) (*slot, error) {
	lock, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	sl := &slot{dir: dir, lock: lock}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, lock.Close()
	} else if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	locked, lockedErr := lock.Stat()
	if named, err := os.Lstat(dir); err != nil || lockedErr != nil || !os.SameFile(locked, named) {
		return nil, sl.unlock()
	}
	return sl, nil
}

// unlock does not rely on closing, since a child between fork and exec would keep the lock.
func (sl *slot) unlock() error {
	return errors.Join(syscall.Flock(int(sl.lock.Fd()), syscall.LOCK_UN), sl.lock.Close())
}

func (sl *slot) tree() string { return filepath.Join(sl.dir, treeName) }

// begin marks the slot as in use by a tree of some size, and returns the size of all that it holds.
// If its last user died, a command of theirs may still be writing there, so what it could reach is dropped.
func (sl *slot) begin(size int64) (int64, error) {
	sl.was = readUsage(sl.dir)
	if !sl.was.idle {
		if err := removeAll(sl.dir, treeName, copiesName); err != nil {
			return 0, err
		}
	}
	if _, err := os.Lstat(filepath.Join(sl.dir, copiesName)); err == nil {
		size = max(size, sl.was.size)
	}
	return size, sl.writeUsage(size, false)
}

func (sl *slot) end(size int64) error { return sl.writeUsage(size, true) }

type usage struct {
	dir  string
	size int64
	idle bool
	last time.Time
}

// writeUsage writes in place and at a fixed width, so that another process never finds the file empty.
func (sl *slot) writeUsage(size int64, idle bool) error {
	file, err := os.OpenFile(filepath.Join(sl.dir, usageName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%20d %5t\n", size, idle)
	return errors.Join(err, file.Close())
}

// readUsage takes a slot whose file is missing or damaged for the oldest, and not idle.
func readUsage(dir string) usage {
	u := usage{dir: dir}
	file, err := os.Open(filepath.Join(dir, usageName))
	if err != nil {
		return u
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil {
		u.last = info.ModTime()
	}
	_, _ = fmt.Fscan(bufio.NewReaderSize(file, 64), &u.size, &u.idle)
	return u
}

// evict removes unlocked slots, oldest first, until the pool is within its limits.
func (p *Pool) evict() error {
	if !p.mayBeFull.Swap(false) {
		return nil
	}
	entries, err := os.ReadDir(p.dir)
	if err != nil {
		return err
	}
	var slots []usage
	var total int64
	for _, entry := range entries {
		if slotName().MatchString(entry.Name()) {
			u := readUsage(filepath.Join(p.dir, entry.Name()))
			slots, total = append(slots, u), total+u.size
		}
	}
	slices.SortFunc(slots, func(a, b usage) int { return a.last.Compare(b.last) })
	count := len(slots)
	for _, u := range slots {
		if total <= p.maxBytes && count <= maxStages {
			return err
		}
		removed, removeErr := p.remove(u.dir)
		if err = errors.Join(err, removeErr); removed {
			total, count = total-u.size, count-1
		}
	}
	p.mayBeFull.Store(true)
	return err
}

// remove deletes a slot unless it is in use.
func (p *Pool) remove(dir string) (bool, error) {
	sl, err := tryLock(dir)
	if sl == nil {
		return false, err
	}
	err = p.discard(sl)
	return err == nil, err
}

// discard deletes a slot that the caller has locked, and unlocks it.
func (p *Pool) discard(sl *slot) error {
	p.mu.Lock()
	delete(p.scanners, sl.dir)
	p.mu.Unlock()
	// The tree goes first: once the slot's own folder is gone, another process may make a new one of that name.
	err := removeAll(sl.dir, treeName, copiesName, seedName)
	if err == nil {
		err = os.RemoveAll(sl.dir)
	}
	return errors.Join(err, sl.unlock())
}
