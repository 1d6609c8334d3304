package worker

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
)

const (
	maxCacheBytes = 8 << 30 // all the caches of one worker
	sweepEvery    = 5 * time.Minute
	fillPatience  = 20 * time.Second
	sweptFile     = ".swept"
)

// everyone is the weight of a lock that is held alone.
const everyone = 1 << 30

// caches are the folders that keep build tools warm. Commands share one, and a fill or a sweep holds it alone.
type caches struct {
	dir     string
	log     *slog.Logger
	locks   sync.Map   // by name, a *semaphore.Weighted
	history sync.Mutex // held while any cache's history is rewritten
	due     sync.Mutex
	sweeps  sync.WaitGroup
}

func (c *caches) lock(name string) *semaphore.Weighted {
	lock, _ := c.locks.LoadOrStore(name, semaphore.NewWeighted(everyone))
	return lock.(*semaphore.Weighted)
}

// use waits for any fill of a cache, and then keeps fills and sweeps away until done is called.
func (c *caches) use(ctx context.Context, folder string) (done func(), err error) {
	if err := c.lock(filepath.Base(folder)).Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { c.release(folder, 1) }, nil
}

// tryUse is use without the wait. It returns nil during a fill.
func (c *caches) tryUse(folder string) (done func()) {
	if !c.lock(filepath.Base(folder)).TryAcquire(1) {
		return nil
	}
	return func() { c.release(folder, 1) }
}

// useAlone waits a while for the commands that use a cache to end, and lets no others begin. It returns nil if they do not.
func (c *caches) useAlone(ctx context.Context, folder string) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, fillPatience)
	defer cancel()
	if c.lock(filepath.Base(folder)).Acquire(ctx, everyone) != nil {
		return nil
	}
	return func() { c.release(folder, everyone) }
}

func (c *caches) release(folder string, weight int64) {
	now := time.Now()
	_ = os.Chtimes(folder, now, now) // a sweep spares the caches that were used last
	c.lock(filepath.Base(folder)).Release(weight)
	if c.sweepIsDue(now) {
		c.sweeps.Go(func() { c.sweep(maxCacheBytes) })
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
		if lock := c.lock(e.Name()); e.IsDir() && lock.TryAcquire(everyone) {
			size, err := sandbox.TrimCache(filepath.Join(c.dir, e.Name()), room)
			lock.Release(everyone)
			if room = max(room-size, 0); err != nil {
				c.log.Warn("cannot trim a cache", "cache", e.Name(), "error", err)
			}
		}
	}
}
