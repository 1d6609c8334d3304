package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Cache keeps a job's build tools warm. What its commands write there is thrown away: only a fill, which runs the
// checks on the unchanged workspace, leaves anything for later ones.
type Cache struct {
	job    *Job
	checks []protocol.Check // what a fill runs
	agent  bool             // an agent never waits for a fill
	folder string           // empty if the workspace cannot be found

	// For the stage that is out:
	base    *tree.Snapshot
	made    *Made
	history history // with no State if the command starts cold
	done    func()
}

// A cache's folder holds its history, and these:
const (
	toolsName    = "tools"    // the cache as a command gets it
	productsName = "products" // what build tools left in the stage
	sourcesName  = "sources"  // the files that those were made from
)

// CheckCache returns the cache of a check's command.
func (j *Job) CheckCache(check protocol.Check) *Cache { return j.cache([]protocol.Check{check}) }

// AgentCache returns the cache of an agent, which is likely to run what its task's checks run.
func (j *Job) AgentCache(frozen []protocol.RequiredCheck) *Cache {
	var checks []protocol.Check
	for _, required := range frozen {
		if required.Run != "" {
			checks = append(checks, required.Check)
		}
	}
	c := j.cache(checks)
	c.agent = true
	return c
}

// cache names the folder for all that a submitter can choose of a fill, so that no task fills another kind's.
func (j *Job) cache(checks []protocol.Check) *Cache {
	workspace, err := j.Folder()
	if err != nil || len(checks) == 0 {
		return &Cache{job: j}
	}
	g := j.Grant
	key := fmt.Appendf(nil, "%q %q %q %q %t", j.Submitter, j.Directive, g.Env, g.Deps, g.Allows(protocol.CapRemote))
	if len(g.Net) > 0 {
		key = fmt.Appendf(key, " net %q", g.Net)
	}
	for _, step := range j.Setup {
		key = fmt.Appendf(key, " setup %q", step)
	}
	for _, check := range checks {
		key = fmt.Appendf(key, " %q", check.Run)
	}
	name := shortName(workspace) + "-" + fmt.Sprintf("%x", sha256.Sum256(key))
	return &Cache{job: j, checks: checks, folder: filepath.Join(j.host.caches.dir, name)}
}

// Stage is [Job.Stage] for a command that is to start from the cache, with what setup has made for it.
// Give it back with [Cache.Release].
func (c *Cache) Stage(ctx context.Context, base *tree.Snapshot, over change.Change, made *Made) (*stage.Stage, error) {
	c.base, c.made, c.history = base, made, history{}
	if err := c.hold(ctx); err != nil {
		return nil, err
	}
	st, err := c.stage(ctx, base, over)
	if err != nil {
		c.letGo()
	}
	return st, err
}

func (c *Cache) hold(ctx context.Context) (err error) {
	caches := &c.job.host.caches
	switch {
	case c.folder == "":
	case c.agent:
		c.done = caches.tryUse(c.folder)
	default:
		c.done, err = caches.use(ctx, c.folder)
	}
	if c.done != nil {
		c.history = caches.read(c.folder)
	}
	if c.history.State == "" {
		c.letGo() // a command that starts cold must not keep the first fill waiting
	}
	return err
}

func (c *Cache) letGo() {
	if c.done != nil {
		c.done()
		c.done = nil
	}
}

// stage returns a stage that suits the cache's products. It drops them from c.history if there is none.
func (c *Cache) stage(ctx context.Context, base *tree.Snapshot, over change.Change) (*stage.Stage, error) {
	req := stage.Request{Base: base, Change: over, Outputs: c.made.tree, Touch: func(st *stage.Stage) []string {
		stale, usable := c.staleSources(st)
		if !usable {
			c.history.Products = nil
		}
		return stale
	}}
	if c.history.Wanted { // the same stage has the same path, and still has its copies
		req.Purpose = filepath.Base(c.folder)
	}
	return c.job.acquire(ctx, req)
}

// Spec is [Job.InStage] with the cache.
func (c *Cache) Spec(st *stage.Stage) (sandbox.Spec, error) {
	spec, err := c.job.InStage(st)
	spec.Packages = c.made.packages
	// Go keeps a test's result only while its variables stay the same, and those name the run's folder.
	spec.RunID, spec.Cache = shortName(st.Dir)[:len(spec.RunID)], ownCache(st)
	err = errors.Join(err, sandbox.RemoveAll(spec.RunFolder()))
	warm := filepath.Join(c.folder, toolsName)
	if _, missing := os.Lstat(warm); c.history.State == "" || missing != nil {
		return spec, errors.Join(err, sandbox.RemoveAll(spec.Cache))
	}
	spec.Warm = warm
	for _, path := range c.history.Products {
		spec.Products = append(spec.Products, sandbox.Bind{Source: c.product(path), Target: path})
	}
	return spec, err
}

// ownCache is the folder that a command in a stage has as its cache.
func ownCache(st *stage.Stage) string { return filepath.Join(st.Copies, toolsName) }

// Release gives back the stage from [Cache.Stage], if it is still out, and notes what its command made of the cache.
func (c *Cache) Release(st *stage.Stage) {
	if st == nil || c.base == nil {
		return
	}
	defer c.letGo()
	workspace := c.base.Hash()
	if c.folder != "" && (c.history.Wanted || holdsAFile(ownCache(st)) || len(productsIn(st)) > 0) {
		c.warn(c.job.host.caches.update(c.folder, func(h history) history { return h.used(workspace) }))
	}
	if c.history.State == "" {
		c.warn(sandbox.RemoveAll(ownCache(st)))
	}
	c.job.Release(st)
	c.base = nil
}

func holdsAFile(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if found = err == nil && d.Type().IsRegular(); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// warn logs a failure that can only make a later command slower.
func (c *Cache) warn(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		c.job.host.env.Log.Warn("cannot keep a cache warm", "error", c.job.RedactText(err.Error()))
	}
}
