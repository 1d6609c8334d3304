package tree

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// gitTimeout bounds the reading of one repository's settings, which a fifo in place of a file would stall for ever.
const gitTimeout = time.Minute

// Git is what a scan learned of a repository: one that holds the workspace, or one inside it.
type Git struct {
	Repo     gitrepo.Repo
	Dir      string // where in the workspace its rules start: empty, or a path that ends in "/"
	Prefix   string // Dir's place in the repository: empty, or a path that ends in "/"
	Config   gitrepo.Config
	Index    gitrepo.Index // with paths that start at Dir
	Excludes []byte        // the user's and the repository's own ignore patterns
	Ignored  bool          // the patterns match Prefix itself, so only tracked files are observed
}

// Repositories returns the workspace's repositories, each before those inside it. The caller must not alter them.
func (s *Snapshot) Repositories() []Git { return s.view.repositories(nil) }

func (r *record) repositories(list []Git) []Git {
	if r.repo != nil {
		list = append(list, r.repo.Git)
	}
	for i := range r.Items {
		if it := &r.Items[i]; it.Why == "" && it.Folder != nil {
			list = it.Folder.repositories(list)
		}
	}
	return list
}

// repository is all that decides ignoring in one repository, but for the workspace's own ignore files.
type repository struct {
	Git
	scope   *scope
	sources map[string]stamp // the files that all this was read from
}

// path turns a path in the workspace into one in the repository.
func (r *repository) path(path string) string { return r.Prefix + path[len(r.Dir):] }

// disowns reports whether the repository ignores the whole workspace, which is therefore a plain folder.
func (r *repository) disowns() bool { return r.Ignored && len(r.Index.Entries) == 0 }

// tracked is the part of an index that lies below one folder.
type tracked struct {
	entries []gitrepo.Entry
	skip    int // the length of the folder's path in each
	next    int // the entry after the last that was found
}

// trackedIn returns what the scope's repository tracks below a folder of the workspace.
func (s *scope) trackedIn(dir string) tracked {
	if s == nil {
		return tracked{}
	}
	dir = dir[len(s.repo.Dir):]
	all := tracked{entries: s.repo.Index.Entries}
	entries := all.from(dir)
	count := sort.Search(len(entries), func(i int) bool { return !strings.HasPrefix(entries[i].Path, dir) })
	return tracked{entries: entries[:count], skip: len(dir)}
}

// from returns the entries that do not sort before name.
func (t *tracked) from(name string) []gitrepo.Entry {
	return t.entries[sort.Search(len(t.entries), func(i int) bool { return t.entries[i].Path[t.skip:] >= name }):]
}

// has reports whether the item, or anything in it, is tracked. No pattern hides such a one, so git need not be asked.
func (t *tracked) has(it *item) bool {
	isNext := func() bool { return t.next < len(t.entries) && t.entries[t.next].Path[t.skip:] == it.Name }
	if !isNext() {
		t.next = len(t.entries) - len(t.from(it.Name))
	}
	if isNext() {
		t.next++
		return true
	}
	if it.Kind != kindFolder {
		return false
	}
	inside := it.Name + "/"
	rest := t.from(inside)
	return len(rest) > 0 && strings.HasPrefix(rest[0].Path[t.skip:], inside)
}

// scope is the chain of ignore files in force in a folder. A nil scope ignores nothing.
type scope struct {
	repo     *repository
	parent   *scope
	dir      string // as the repository spells it
	patterns []byte
	id       scopeID
}

// scopeID is equal for equal rules.
type scopeID [sha256.Size]byte

// enter returns the rules inside dir. A nested repository answers to none of the rules around it.
func (s *scope) enter(dir string, repo *repository, patterns []byte) *scope {
	if repo != nil {
		s = repo.scope
	}
	if s == nil {
		return nil
	}
	return s.with(s.repo.path(dir), patterns)
}

func (s *scope) with(dir string, patterns []byte) *scope {
	if len(patterns) == 0 {
		return s
	}
	id := sha256.Sum256(slices.Concat(s.id[:], []byte(dir), []byte{0}, patterns))
	return &scope{repo: s.repo, parent: s, dir: dir, patterns: patterns, id: id}
}

// repositories remembers each repository of a workspace until a file that it was read from changes.
type repositories struct {
	mu    sync.Mutex
	known map[string]*repository
}

// current returns the repository whose rules start at dir, or nil if it has no say there.
func (rs *repositories) current(ctx context.Context, git gitrepo.Repo, dir, prefix string) (r *repository, err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r = rs.known[dir]
	if r != nil && (r.Repo.Top != git.Top || r.Repo.GitDir != git.GitDir || r.Repo.CommonDir != git.CommonDir || r.Prefix != prefix) {
		r = nil
	}
	if r == nil || r.outdated(maps.Keys(r.sources)) {
		if r, err = readRepository(ctx, git, dir, prefix, r); err != nil {
			return nil, err
		}
		if rs.known == nil {
			rs.known = map[string]*repository{}
		}
		rs.known[dir] = r
	}
	if r.disowns() {
		return nil, nil
	}
	return r, nil
}

// outdated reports whether any of these sources has changed.
func (r *repository) outdated(sources iter.Seq[string]) bool {
	for path := range sources {
		if stampAt(path) != r.sources[path] {
			return true
		}
	}
	return false
}

// stampAt follows links, as git does for its settings. A missing file has a stamp of its own.
func stampAt(path string) stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil || kindOf(&st) != kindFile {
		return stamp{Size: -1}
	}
	return stampOf(&st)
}

// currentConfig spares a process when only the index or the patterns have changed. r may be nil.
func (r *repository) currentConfig(ctx context.Context, git gitrepo.Repo) (gitrepo.Config, error) {
	if r == nil || r.outdated(slices.Values(r.Config.Files)) {
		return git.Config(ctx)
	}
	return r.Config, nil
}

func readRepository(ctx context.Context, git gitrepo.Repo, dir, prefix string, last *repository) (*repository, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	start := time.Now()
	config, err := last.currentConfig(ctx, git)
	if err != nil {
		return nil, err
	}
	index, err := git.ReadIndex(ctx, prefix, config)
	if err != nil {
		return nil, err
	}
	r := &repository{Git: Git{Repo: git, Dir: dir, Prefix: prefix, Config: config, Index: index}, sources: map[string]stamp{}}
	files, err := r.readPatterns()
	if err != nil {
		return nil, err
	}
	// A file that has changed since start is not settled, so these stamps may be taken last.
	for _, path := range slices.Concat(files, config.Files, []string{filepath.Join(git.GitDir, "index")}) {
		r.sources[path] = stampAt(path).settled(start)
	}
	if prefix != "" {
		var j judge
		defer j.close()
		self := &item{Name: strings.TrimSuffix(prefix, "/"), Kind: kindFolder}
		err = j.askIn(ctx, r.scope, "", []*item{self})
		r.Ignored = self.Verdict == matched
	}
	return r, err
}

// readPatterns reads the ignore files that lie outside the workspace, and returns their paths.
func (r *repository) readPatterns() ([]string, error) {
	files := []string{r.Config.ExcludesFile, filepath.Join(r.Repo.CommonDir, "info", "exclude")}
	for _, file := range files {
		patterns, err := gitrepo.ReadSetting(file)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what git ignores: %w", err)
		}
		r.Excludes = append(append(r.Excludes, bytes.TrimPrefix(patterns, []byte("\uFEFF"))...), '\n')
	}
	r.scope = &scope{repo: r, id: sha256.Sum256(fmt.Appendf(nil, "%q %q %t %s", r.Dir, r.Prefix, r.Config.On("core.ignorecase"), r.Excludes))}
	for above, rest := "", r.Prefix; rest != ""; {
		file := filepath.Join(r.Repo.Top, above, ignoreFile)
		patterns, err := gitrepo.ReadTreeSetting(file)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what git ignores: %w", err)
		}
		files, r.scope = append(files, file), r.scope.with(above, patterns)
		name, below, _ := strings.Cut(rest, "/")
		above, rest = above+name+"/", below
	}
	return files, nil
}
