package worker

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/sandbox"
)

const (
	maxCacheBytes = 8 << 30 // all the caches of one worker
	sweepEvery    = 5 * time.Minute
	sweptFile     = ".swept"
)

// caches are the folders that keep build tools warm, one for each workspace, actor and kind of command.
type caches struct {
	dir    string
	log    *slog.Logger
	locks  sync.Map // by name, a *sync.RWMutex that commands share and a sweep holds alone
	due    sync.Mutex
	sweeps sync.WaitGroup
}

func (c *caches) lock(name string) *sync.RWMutex {
	lock, _ := c.locks.LoadOrStore(name, new(sync.RWMutex))
	return lock.(*sync.RWMutex)
}

// use keeps sweeps away from a cache until done is called.
func (c *caches) use(folder string) (done func()) {
	lock := c.lock(filepath.Base(folder))
	lock.RLock()
	return func() {
		now := time.Now()
		_ = os.Chtimes(folder, now, now) // a sweep spares the caches that were used last
		lock.RUnlock()
		if c.sweepIsDue(now) {
			c.sweeps.Go(func() { c.sweep(maxCacheBytes) })
		}
	}
}

// sweepIsDue keeps its time in a file, because a background stack may never live as long as the interval.
func (c *caches) sweepIsDue(now time.Time) bool {
	c.due.Lock()
	defer c.due.Unlock()
	mark := filepath.Join(c.dir, sweptFile)
	info, err := os.Stat(mark)
	if err == nil && now.Sub(info.ModTime()).Abs() < sweepEvery {
		return false
	}
	return os.WriteFile(mark, []byte("\n"), 0o600) == nil
}

// sweep trims the caches that no command is using to room bytes in all.
func (c *caches) sweep(room int64) {
	entries, _ := os.ReadDir(c.dir)
	used := map[string]int64{}
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			used[e.Name()] = info.ModTime().UnixNano()
		}
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(used[b.Name()], used[a.Name()]) })
	for _, e := range entries {
		if lock := c.lock(e.Name()); e.IsDir() && lock.TryLock() {
			size, err := sandbox.TrimCache(filepath.Join(c.dir, e.Name()), room)
			lock.Unlock()
			if room = max(room-size, 0); err != nil {
				c.log.Warn("cannot trim a cache", "cache", e.Name(), "error", err)
			}
		}
	}
}
