// Package originals keeps the files that a call began from readable while the workspace moves on. A change is recorded
// with both sides of each file, and the agent has by then overwritten its stage's copy.
//
// What git holds is read from git. The rest is copied into one file that has no name, so nothing outlasts the worker.
package originals

import (
	"context"
	"errors"
	"maps"
	"os"
	"runtime"
	"sort"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Past these a file is not copied, and can be read only while the workspace still has it.
const (
	maxFileBytes  = 8 << 20
	maxStateBytes = 256 << 20
)

const maxWorkspaces = 16

// Store is safe for concurrent use.
type Store struct {
	dir string

	mu    sync.Mutex
	packs map[string]*pack // by workspace
}

// New returns a store that takes its room from the disk of dir.
func New(dir string) *Store { return &Store{dir: dir, packs: map[string]*pack{}} }

// pack holds contents one after another. Its file is closed when no [State] refers to it any more.
type pack struct {
	mu      sync.Mutex
	file    *os.File
	size    int64
	offsets map[protocol.Hash]int64
	latest  protocol.Hash // the last state that it was filled from
}

// State reads the files of one state.
type State struct {
	base *tree.Snapshot
	pack *pack
}

// Keep makes sure of the files of base. The error is a *change.MovedError if one has changed since the scan.
func (s *Store) Keep(base *tree.Snapshot) (State, error) {
	p := s.packOf(base.Dir())
	return State{base, p}, p.fill(s.dir, base)
}

func (s *Store) packOf(workspace string) *pack {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.packs[workspace]; p != nil && !p.overgrown() {
		return p
	}
	if len(s.packs) == maxWorkspaces {
		clear(s.packs)
	}
	s.packs[workspace] = &pack{offsets: map[protocol.Hash]int64{}}
	return s.packs[workspace]
}

// Sizes returns the bytes that are kept, by workspace.
func (s *Store) Sizes() map[string]int64 {
	s.mu.Lock()
	packs := maps.Clone(s.packs)
	s.mu.Unlock()
	sizes := map[string]int64{}
	for workspace, p := range packs {
		p.mu.Lock()
		sizes[workspace] = p.size
		p.mu.Unlock()
	}
	return sizes
}

// Drop lets go of a workspace's copies. A call that is under way keeps those that it has.
func (s *Store) Drop(workspace string) {
	s.mu.Lock()
	delete(s.packs, workspace)
	s.mu.Unlock()
	runtime.GC() // closes the file, and so frees its room, now and not minutes later
}

func (p *pack) overgrown() bool {
	if !p.mu.TryLock() {
		return false // one workspace's copying must not hold up another's
	}
	defer p.mu.Unlock()
	return p.size > 2*maxStateBytes
}

func (p *pack) fill(dir string, base *tree.Snapshot) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest == base.Hash() {
		return nil
	}
	room, repos, files := int64(maxStateBytes), base.Repositories(), base.Cursor()
	for path, entry := range base.Files() {
		if _, _, tracked := inGitAt(files, base, repos, path); tracked || entry.Size > min(maxFileBytes, room) {
			continue
		}
		room -= entry.Size
		if _, held := p.offsets[entry.Hash]; held {
			continue
		}
		content, err := base.Read(path)
		if err != nil {
			return err
		}
		if err := p.add(dir, entry.Hash, content); err != nil {
			return err
		}
	}
	p.latest = base.Hash()
	return nil
}

func (p *pack) add(dir string, hash protocol.Hash, content []byte) (err error) {
	if p.file == nil {
		if p.file, err = os.CreateTemp(dir, "originals-"); err != nil {
			return err
		}
		if err := os.Remove(p.file.Name()); err != nil {
			return err
		}
	}
	if _, err := p.file.WriteAt(content, p.size); err != nil {
		return err
	}
	p.offsets[hash] = p.size
	p.size += int64(len(content))
	return nil
}

func (p *pack) read(entry *change.Entry) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset, held := p.offsets[entry.Hash]
	if !held {
		return nil, os.ErrNotExist
	}
	content := make([]byte, entry.Size)
	_, err := p.file.ReadAt(content, offset)
	return content, err
}

// inGit returns the object that git made of the very file at path. The checkout of a branch has no other files.
func inGit(base *tree.Snapshot, repos []tree.Git, path string) (repo gitrepo.Repo, id string, found bool) {
	return inGitAt(base.Cursor(), base, repos, path)
}

// inGitAt is inGit for one of many paths, with a cursor of base.
func inGitAt(files *tree.Cursor, base *tree.Snapshot, repos []tree.Git, path string) (repo gitrepo.Repo, id string, found bool) {
	for _, g := range repos {
		name, inside := strings.CutPrefix(path, g.Dir)
		entries := g.Index.Entries
		i, listed := sort.Find(len(entries), func(i int) int { return strings.Compare(name, entries[i].Path) })
		if inside && listed && (base.Source() != nil || files.Indexed(path, entries[i].Stat)) {
			return g.Repo, entries[i].ID, true
		}
	}
	return repo, "", false
}

// Read is [tree.Snapshot.Read] that also finds a file which the workspace has lost. Its last resort is recorded, the
// ledger's blobs, which have what a landed change replaced, even where git stores the file in another form.
func (s State) Read(ctx context.Context, path string, recorded change.Fetch) ([]byte, error) {
	content, err := s.base.Read(path)
	if _, moved := errors.AsType[*change.MovedError](err); !moved {
		return content, err
	}
	entry := s.base.Lookup(path)
	copied := func(protocol.Hash) ([]byte, error) { return s.pack.read(entry) }
	tracked := func(protocol.Hash) ([]byte, error) {
		repo, id, found := inGit(s.base, s.base.Repositories(), path)
		if !found {
			return nil, os.ErrNotExist
		}
		return repo.Run(ctx, nil, "cat-file", "blob", id)
	}
	for _, fetch := range []change.Fetch{copied, tracked, recorded} {
		if content, err := entry.Content(fetch); err == nil {
			return content, nil
		}
	}
	return nil, err
}
