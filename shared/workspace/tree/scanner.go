package tree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// The limits of a scan.
const (
	maxNames     = 2_000_000 // names met in one workspace, not counting those inside ignored folders
	scanAttempts = 3
)

var errMoving = errors.New("files keep changing type while they are read; stop what is writing there, or have git ignore it")

// Scanner reads one folder again and again, opening only the files that have changed. It never follows a link
// below that folder, and is safe for concurrent use.
type Scanner struct {
	path      string
	cacheFile string

	dir     atomic.Pointer[string]
	load    sync.Once
	last    atomic.Pointer[record]
	unsaved atomic.Int64 // the work that a restart would repeat, in bytes read
	repos   repositories
}

// NewScanner returns a scanner of dir. If cacheFile is not empty, the scanner keeps there what it has learned,
// whenever that is worth the write, so that it is warm after a restart. Only Tenon may be able to write that file.
func NewScanner(dir, cacheFile string) *Scanner { return &Scanner{path: dir, cacheFile: cacheFile} }

// Scan reads a workspace: everything but .git and what git ignores. Outside a repository it starts no process.
func (s *Scanner) Scan(ctx context.Context) (*Snapshot, error) {
	return s.scan(ctx, &plan{mode: modeLive})
}

// ScanStage reads a stage that started as base, by the rules fixed when base was scanned. The stage's own .git and
// ignore files count for nothing, and the paths in skip are left out. It stops early, with change.ErrTooLarge, if
// the stage has grown by more than a change can hold.
func (s *Scanner) ScanStage(ctx context.Context, base *Snapshot, skip []string) (*Snapshot, error) {
	p := &plan{mode: modeStage, base: base, skip: map[string]bool{}}
	for _, path := range skip {
		p.skip[path] = true
	}
	return s.scan(ctx, p)
}

// Survey reads the part of a stage that could be kept in a reset to want. The rest is unobserved and is not
// opened: other names, files of another size or mode or with a second link, and folders whose mode is not FolderMode.
func (s *Scanner) Survey(ctx context.Context, want *Snapshot) (*Snapshot, error) {
	return s.scan(ctx, &plan{mode: modeSurvey, base: want})
}

// Adopt spares later scans from reading a stage that the caller has just filled with verified copies of want.
// Nothing else may have been able to write there since.
func (s *Scanner) Adopt(ctx context.Context, want *Snapshot) (*Snapshot, error) {
	return s.scan(ctx, &plan{mode: modeAdopt, base: want})
}

// mode is how a walk decides what it observes.
type mode uint8

const (
	modeLive   mode = iota // by the rules on disk
	modeStage              // by the rules of the base
	modeSurvey             // this and those below: only what the base holds
	modeAdopt
)

type plan struct {
	mode mode
	base *Snapshot
	skip map[string]bool
}

func (s *Scanner) scan(ctx context.Context, p *plan) (snapshot *Snapshot, err error) {
	s.load.Do(s.loadCache)
	for range scanAttempts {
		if snapshot, err = s.attempt(ctx, p); !errors.Is(err, errMoving) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", s.path, err)
	}
	s.last.Store(snapshot.view)
	s.saveCache(snapshot.view)
	return snapshot, nil
}

// resolve follows the links in the folder's own path, once.
func (s *Scanner) resolve() (string, error) {
	if dir := s.dir.Load(); dir != nil {
		return *dir, nil
	}
	dir, err := filepath.Abs(s.path)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		s.dir.Store(&dir)
	}
	return dir, err
}

func (s *Scanner) attempt(ctx context.Context, p *plan) (*Snapshot, error) {
	dir, err := s.resolve()
	if err != nil {
		return nil, err
	}
	fd, err := openAt(unix.AT_FDCWD, dir, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	w := &walker{plan: p, scanner: s, top: dir, start: time.Now(), cores: int64(runtime.GOMAXPROCS(0))}
	w.busy.Store(1)
	defer w.judge.close()
	at := place{fd: fd, old: s.last.Load()}
	if p.base != nil {
		at.base, at.rules = p.base.root, p.base.view
	}
	view, err := w.folder(ctx, at)
	if err != nil {
		return nil, err
	}
	return &Snapshot{dir: dir, root: view.node, view: view, gitDir: w.gitDir}, nil
}
