package worker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/command/sandbox/toolchain"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Fill runs the check on the unchanged workspace and keeps what it builds, if that is due. It gives no verdict.
func (c *Cache) Fill(ctx context.Context, workspace *tree.Snapshot) {
	if c.folder == "" {
		return
	}
	// What a fill under way leaves decides whether another is due.
	if done, err := c.job.host.caches.use(ctx, c.folder); err == nil {
		done()
		c.warn(c.fillIfDue(ctx, workspace, true))
	}
}

// FillAhead is a fill for the next task, once this job has answered. Nothing can cancel it on the task's behalf any
// more, so it has no network, and can have no effect.
func (c *Cache) FillAhead(ctx context.Context) {
	if c.folder == "" || c.job.NoSeconds() != nil {
		return
	}
	h := c.job.host.caches.read(c.folder)
	if !h.Wanted {
		return
	}
	// Whether a check's cache is worth filling again shows only when the next check finds the workspace at rest.
	filledBefore := h.State != ""
	mayNeedNetwork := grant.Networked(c.job.Grant)
	if !c.agent && (filledBefore || mayNeedNetwork) {
		return
	}
	c.warn(c.job.Guard(func() error {
		return Again(func() error {
			workspace, err := c.job.Scan(ctx)
			if err != nil {
				return err
			}
			return c.fillIfDue(ctx, workspace, false)
		})
	}))
}

func (c *Cache) fillIfDue(ctx context.Context, workspace *tree.Snapshot, attended bool) error {
	caches := &c.job.host.caches
	if !caches.read(c.folder).due(workspace.Hash()) {
		return nil
	}
	if c.made = c.job.Kept(ctx, Subject{Workspace: workspace}); c.made == nil {
		return nil // a fill is not worth a download
	}
	defer c.made.Close()
	done := caches.useAlone(ctx, c.folder)
	if done == nil {
		return nil // the cache serves as it is
	}
	defer done()
	if c.history = caches.read(c.folder); !c.history.due(workspace.Hash()) {
		return nil
	}
	// The only stage whose writes are kept. It must never hold a change.
	st, err := c.stage(ctx, workspace, nil)
	if err != nil {
		return err
	}
	defer c.job.Release(st)
	return c.fill(ctx, st, attended)
}

func (c *Cache) fill(ctx context.Context, st *stage.Stage, attended bool) error {
	spec, err := c.Spec(st)
	if err != nil {
		return err
	}
	spec.Warm, spec.Products = "", nil
	if attended {
		watchers := c.job.Watchers("cache")
		_, _ = io.WriteString(watchers, "warming it with a run on the unchanged workspace\n")
		_ = watchers.Close()
	} else {
		spec.Remote, spec.Net = false, nil
	}
	// A crash from here on leaves a cache that was never filled.
	if err := c.moveInto(st); err != nil {
		return err
	}
	passed := true
	for _, check := range c.checks {
		spec.Argv = []string{"/bin/sh", "-c", check.Run}
		ran := c.job.runUncharged(ctx, spec, c.job.Allow(check.Timeout.Or(protocol.DefaultCheckTimeout), 0))
		if ran.Err != nil {
			return errors.Join(ran.Err, sandbox.RemoveAll(spec.Cache))
		}
		passed = passed && ran.Report() == protocol.ReportSucceeded
	}
	return c.keep(st, history{
		Wanted: true, State: st.State.Hash(), Folder: c.job.host.sandbox.WorkFolder(spec), Partial: !passed && c.history.State == "",
	})
}

// moveInto moves the cache to a stage, for a fill to add to.
func (c *Cache) moveInto(st *stage.Stage) error {
	err := c.job.host.caches.update(c.folder, func(history) history { return history{Wanted: true} })
	if err := errors.Join(err, sandbox.RemoveAll(ownCache(st)), os.MkdirAll(st.Copies, 0o700)); err != nil {
		return err
	}
	if c.history.State != "" {
		err = moveIfThere(filepath.Join(c.folder, toolsName), ownCache(st))
	}
	for _, path := range c.history.Products {
		err = errors.Join(err, moveIfThere(c.product(path), filepath.Join(st.Dir, path)))
	}
	return errors.Join(err, sandbox.RemoveAll(filepath.Join(c.folder, toolsName)), sandbox.RemoveAll(filepath.Join(c.folder, productsName)))
}

// keep takes what a fill has left in its stage.
func (c *Cache) keep(st *stage.Stage, filled history) (err error) {
	tools := filepath.Join(c.folder, toolsName)
	if err := errors.Join(os.Chmod(ownCache(st), 0o700), os.Rename(ownCache(st), tools)); err != nil {
		return err
	}
	if filled.Products, err = c.keepProducts(st); err != nil {
		return err
	}
	if filled.Bytes, err = sandbox.TrimCache(c.folder, maxCacheBytes); err != nil {
		return err
	}
	if err := toolchain.Preserve(tools); err != nil {
		return err
	}
	return c.job.host.caches.update(c.folder, func(history) history { return filled })
}

func moveIfThere(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil // a sweep has taken it
}
