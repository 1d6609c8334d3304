// Package worker is what effect-svc and verifier-svc both need: the loop that serves their work, readings of a
// workspace, stages, and contained commands whose output is fit to keep. It is not API.
//
// Each worker has a data folder of its own, so an agent's stages and caches are never a check's. Only the results of
// setup steps are shared, by the workers of one home.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
)

const (
	// linger is how long a worker that is shutting down still tries to report what it has done.
	linger      = 3 * time.Second
	standbyPoll = 100 * time.Millisecond
)

// host is what the jobs of one worker share.
type host struct {
	env       service.Env
	dir       string   // env.Dir, free of links
	private   []string // Tenon's own folders, free of links
	bus       *bus.Bus
	sandbox   *sandbox.Sandbox
	stages    *stage.Pool
	scanners  scanners
	checkouts checkouts
	caches    caches
	results   results
	load      *load
	holders   []Holder
	tidier    tidier
	started   time.Time
	lock      *os.File // on the data folder
}

// Serve gives each item to handle until ctx ends. At most slots jobs hold a [Job.Slot] at once.
// While another process serves from the same data folder, it waits as a standby.
func Serve(ctx context.Context, env service.Env, slots int, handle func(context.Context, *Job), holders ...Holder) error {
	lock, err := takeOver(ctx, env.Dir, env.Log)
	if lock == nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	h, err := open(env, slots)
	if err != nil {
		return err
	}
	defer h.caches.sweeps.Wait()
	h.holders, h.lock = holders, lock
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	h.caches.sweeps.Go(func() { h.keepDropping(ctx) })

	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(linger, end) })()
	if h.bus, err = bus.Dial(life, env); err != nil {
		return err
	}
	h.bus.Load, h.bus.Again = h.load.state, h.again
	go h.load.keepStating(life, h.bus.StateLoad)
	return h.bus.Serve(ctx, func(ctx context.Context, item *work.Item) {
		if item.Tidy != nil {
			h.tidy(ctx, item)
			return
		}
		if item.Worker == nil {
			env.Log.Error("this work is not for a worker", "work", item.ID)
			return
		}
		job := newJob(life, h, item)
		defer h.load.remove(item.ID)
		defer job.releaseCheckout()
		handle(ctx, job)
	})
}

// again takes a further copy of an item that is being handled.
func (h *host) again(item *work.Item) {
	if item.Tidy != nil {
		h.bus.Tidied(work.Tidied{Work: item.ID, Working: true})
	}
	h.load.again(item)
}

func open(env service.Env, slots int) (h *host, err error) {
	h = &host{
		env: env, load: newLoad(slots), tidier: tidier{purges: map[string][]Held{}}, started: time.Now(),
		sandbox: sandbox.New(sandbox.Options{Max: env.Containment, AllowNone: env.AllowUncontained}),
	}
	if h.dir, err = realPath(env.Dir); err != nil {
		return nil, err
	}
	h.private = []string{h.dir}
	if home, err := realPath(env.Home); env.Home != "" && err == nil {
		h.private = []string{home, h.dir}
	}
	h.results = results{dir: filepath.Join(h.private[0], "setup"), room: maxResultBytes}
	h.scanners.dir = filepath.Join(h.dir, "scans")
	h.checkouts.dir = filepath.Join(h.dir, "branches")
	h.caches.dir, h.caches.log = filepath.Join(h.dir, "warm"), env.Log
	h.caches.sweeps.Go(func() {
		// Earlier releases let agents and candidates write the caches in this folder.
		if err := sandbox.RemoveAll(filepath.Join(h.dir, "caches")); err != nil {
			env.Log.Warn("cannot remove an earlier release's caches", "error", err)
		}
	})
	if err := sandbox.RemoveAll(h.scratch()); err != nil {
		env.Log.Warn("cannot remove the private folders of commands that a crash cut off", "error", err)
	}
	h.stages, err = stage.NewPool(filepath.Join(h.dir, "stages"), stage.DefaultMaxBytes)
	return h, err
}

func (h *host) scratch() string { return filepath.Join(h.dir, "tmp") }

// Lock returns the file by which this worker holds its data folder. The next worker waits until every process that has
// it open has ended, so give it to one that would outlive a crash and must not act behind that worker's back.
func (j *Job) Lock() *os.File { return j.host.lock }

// takeOver locks the data folder. It returns no file and no error if ctx ends first.
func takeOver(ctx context.Context, dir string, log *slog.Logger) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, "worker.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return file, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("lock %s: %w", file.Name(), err), file.Close())
		case first:
			log.Info("another process serves from this data folder; waiting as its standby", "dir", dir)
		}
		select {
		case <-time.After(standbyPoll):
		case <-ctx.Done():
			return nil, file.Close()
		}
	}
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
