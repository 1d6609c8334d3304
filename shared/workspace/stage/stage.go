// Package stage keeps private, reusable copies of workspaces, in which agents and checks run. It is not public API.
//
//	pool, err := stage.NewPool(dir, stage.DefaultMaxBytes)
//	st, err := pool.Acquire(ctx, stage.Request{Base: snapshot})
//	defer st.Release()
//	… run a command in st.Dir, showing it st.Deps and st.Lent; end all its processes …
//	c, contents, err := st.Change(ctx)
//
// Agents and checks must never share a pool.
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Request says what a stage must hold.
type Request struct {
	Base   *tree.Snapshot // from a Scan of the workspace
	Change change.Change  // laid over Base; may be empty
	Fetch  change.Fetch   // gives the contents that Change writes

	// Deps are ignored paths of the workspace, or doublestar patterns for them, that the command may read.
	// Those that do not exist are left out.
	Deps []string
	// Outputs are shown like deps, and in place of those.
	Outputs Outputs

	// Purpose sets apart stages that should come back to the same kind of command, with their path and their copies.
	Purpose string
	// Touch, if set, is shown the stage's files. Those that it returns become newer than anything built before,
	// though older than the changed ones.
	Touch func(*Stage) []string
	// Owner is who the command will see as the owner of this process's files, if that is someone else.
	Owner *Owner
}

// Owner is a user and a group.
type Owner struct{ UID, GID uint32 }

// Stage is a folder that belongs to one caller until Release.
type Stage struct {
	Dir    string         // absolute and free of links
	State  *tree.Snapshot // what Dir held when it was handed out: Base with Change applied
	Deps   []Dep          // for the sandbox to show; the stage leaves their places free
	Lent   []Dep          // links in Dir to host folders that the command must be able to read
	Copies string         // a folder that stays with the stage, for the sandbox's copies of deps and caches

	// kept is the stage as its reset last read it. Since then the files in dated have been written or given a time,
	// and the folders in stirred may have gained or lost a name.
	kept           *tree.Snapshot
	dated, stirred map[string]bool

	base      *tree.Snapshot
	change    change.Change
	changedAt time.Time // the time of each file that the change writes
	owner     *Owner
	size      int64 // on disk, with the copies
	pool      *Pool
	slot      *slot
	ready     time.Time
}

// Acquire returns a stage that holds exactly the requested state: it has read each file that it kept, and verified
// each that it wrote. It never waits for another stage.
//
// The error is a *change.MovedError if Change does not fit Base or the workspace no longer holds a file that had to
// be copied (scan again and retry), and a *DepError if a dep cannot be granted.
func (p *Pool) Acquire(ctx context.Context, req Request) (*Stage, error) {
	want, err := req.Base.Apply(req.Change)
	if err != nil {
		return nil, err
	}
	deps, err := ResolveDeps(want, req.Deps)
	if err != nil {
		return nil, err
	}
	deps = append(req.Outputs.Spare(deps), req.Outputs.Made...)
	sl, err := p.claim(req.Base.Folder(), req.Purpose)
	if err != nil {
		return nil, fmt.Errorf("make a stage in %q: %w", p.dir, err)
	}
	s := &Stage{
		Dir: sl.tree(), State: want, Deps: deps, Copies: filepath.Join(sl.dir, copiesName),
		base: req.Base, change: req.Change, changedAt: timeOfChange(req, time.Now()), owner: req.Owner, pool: p, slot: sl,
		stirred: map[string]bool{},
	}
	if err := s.prepare(ctx, req); err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the stage: %w", err), s.Release())
	}
	s.ready = time.Now()
	return s, nil
}

func (s *Stage) prepare(ctx context.Context, req Request) (err error) {
	if s.size, err = s.slot.begin(footprint(s.State)); err != nil {
		return err
	}
	// Git lists the refs while the stage is walked.
	repos, gathered := s.gatherGit(ctx)
	if err := cmp.Or(s.reset(ctx, req), gathered()); err != nil {
		return err
	}
	if req.Touch != nil {
		if err := s.touch(req.Touch(s)); err != nil {
			return err
		}
	}
	for _, g := range repos {
		if err := s.writeGit(g); err != nil {
			return err
		}
	}
	if err := s.placeEmptyFolders(); err != nil {
		return err
	}
	return s.setFolderTimes()
}

// lend makes a link in the stage through which a command can read a host folder, wherever that lies.
func (s *Stage) lend(hostDir, link string) error {
	s.Lent = append(s.Lent, Dep{Host: hostDir, Path: link})
	link = filepath.Join(s.Dir, link)
	if err := os.MkdirAll(filepath.Dir(link), tree.FolderMode); err != nil {
		return err
	}
	return os.Symlink(hostDir, link)
}

// CountCopies tells the pool how many bytes the folder Copies now holds.
func (s *Stage) CountCopies(bytes int64) { s.size = footprint(s.State) + bytes }

// Scan reads the stage as it is now, by the rules that were fixed when Base was scanned. Deps are left out.
func (s *Stage) Scan(ctx context.Context) (*tree.Snapshot, error) {
	skip := make([]string, len(s.Deps))
	for i, dep := range s.Deps {
		skip[i] = dep.Path
	}
	return s.slot.scanner.ScanStage(ctx, s.State, skip)
}

// Change returns the difference from Base (not from State) to the stage as it is now. Call it once every process
// of the command has ended. The error wraps change.ErrTooLarge past the limits of a change.
//
// Until Release, the Fetch gives every content that the change names, before and after. The old ones come from
// the workspace, so it returns a *change.MovedError for a file that has been edited there since Base.
func (s *Stage) Change(ctx context.Context) (change.Change, change.Fetch, error) {
	now, err := s.Scan(ctx)
	if err != nil {
		return nil, nil, err
	}
	c := tree.Diff(s.base, now)
	if err := c.Validate(); err != nil {
		return nil, nil, err
	}
	readers := map[protocol.Hash]func() ([]byte, error){}
	for _, f := range c {
		if f.Before != nil && readers[f.Before.Hash] == nil {
			readers[f.Before.Hash] = func() ([]byte, error) { return s.base.Read(f.Path) }
		}
		if f.After != nil {
			readers[f.After.Hash] = func() ([]byte, error) { return now.Read(f.Path) }
		}
	}
	return c, func(hash protocol.Hash) ([]byte, error) {
		if read := readers[hash]; read != nil {
			return read()
		}
		return nil, fmt.Errorf("the change names no blob %s: %w", hash.Short(), fs.ErrNotExist)
	}, nil
}

// Release returns the stage to the pool, and evicts idle stages while the pool is over its size.
// Every process of the command must have ended. A second call does nothing.
func (s *Stage) Release() error {
	sl := s.slot
	if sl == nil {
		return nil
	}
	if sl.doomed() {
		s.slot = nil
		return s.pool.discard(sl)
	}
	var err error
	if s.worthSweeping() {
		if _, err = s.sweep(context.Background()); err != nil {
			err = removeAll(sl.dir, treeName) // what cannot be swept is not worth keeping
		}
	}
	s.slot = nil
	if err == nil {
		err = sl.end(s.size)
	}
	if s.size > sl.was.size {
		s.pool.mayBeFull.Store(true)
	}
	return errors.Join(err, sl.unlock(), s.pool.evict())
}

// SweepOnRelease has the disk that a command took freed at once, however brief the command was.
func (s *Stage) SweepOnRelease() { s.ready = time.Time{} }

// worthSweeping says whether to free at once the disk that a command took. The next reset does so in any case, and
// in a large tree the walk would cost more than a brief command did.
func (s *Stage) worthSweeping() bool {
	files, _ := s.State.Size()
	return files < largeTree || time.Since(s.ready) > briefUse
}

const (
	largeTree = 1000
	briefUse  = time.Second
)

// footprint estimates the disk that a state takes: on average, each file wastes half a block and has an inode.
func footprint(state *tree.Snapshot) int64 {
	files, bytes := state.Size()
	return bytes + int64(files)*(5<<9) + 64<<10
}
