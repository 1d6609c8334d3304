package stage

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// maxObjectFolders bounds a chain of borrowed object folders.
const maxObjectFolders = 32

// privateGit is the git folder that a stage gets for one of the workspace's repositories.
// A stage's path depends on the sandbox, so every path that it holds is relative.
type privateGit struct {
	tree.Git
	gitDir string // relative to the stage

	settings gitrepo.Settings
	files    map[string][]byte // by path in gitDir
	lent     []Dep             // the same
}

// gatherGit plans for each repository of the workspace a fresh git folder that borrows its objects. They are ready to be
// written once wait returns. Git is run only in the workspace's repositories and the seed, never in the stage.
func (s *Stage) gatherGit(ctx context.Context) (repos []*privateGit, wait func() error) {
	for _, git := range s.base.Repositories() {
		if s.hasRoomFor(git.Dir) {
			repos = append(repos, &privateGit{Git: git, gitDir: placeOf(git, repos), files: map[string][]byte{}})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, g := range repos {
		group.Go(func() error {
			cores <- struct{}{}
			defer func() { <-cores }()
			return s.gather(ctx, g)
		})
	}
	return repos, group.Wait
}

// hasRoomFor reports whether the stage can have a folder at dir: no file, link or dep takes its place.
func (s *Stage) hasRoomFor(dir string) bool {
	for above := range prefixes(strings.TrimSuffix(dir, "/")) {
		if s.State.Lookup(above) != nil || slices.ContainsFunc(s.Deps, func(dep Dep) bool { return dep.Path == above }) {
			return false
		}
	}
	return true
}

// placeOf keeps a submodule's git folder inside its parent's if the workspace does, so that it outlives its files.
func placeOf(git tree.Git, earlier []*privateGit) string {
	for _, parent := range slices.Backward(earlier) {
		name, inside := strings.CutPrefix(git.Repo.GitDir, filepath.Join(parent.Repo.GitDir, "modules")+"/")
		place := path.Join(parent.gitDir, "modules", name)
		taken := slices.ContainsFunc(earlier, func(g *privateGit) bool { return g.gitDir == place })
		if inside && filepath.IsLocal(name) && !taken && git.Repo.GitDir == git.Repo.CommonDir {
			return place
		}
	}
	return git.Dir + ".git"
}

// gather reads all that g will hold, but for its index.
func (s *Stage) gather(ctx context.Context, g *privateGit) error {
	source, lfs := g.Repo, lfsObjects(g.Git)
	if g.Prefix != "" {
		var err error
		if source, err = seed(ctx, g.Git, s.base.Source(), lfs, filepath.Join(s.slot.dir, seedName)); err != nil {
			return err
		}
		lfs = realObjectFolder(filepath.Join(source.GitDir, "lfs", "objects"))
	}
	g.borrow(objectFolders(nil, filepath.Join(source.CommonDir, "objects")), lfs)
	g.addSettings()
	if err := g.addFilters(ctx, s.base); err != nil {
		return err
	}
	if err := g.addHistory(ctx, source); err != nil {
		return err
	}
	// A checkout is detached, and its branch may have moved on, or not exist yet.
	if from := s.base.Source(); from != nil && g.Prefix == "" {
		g.files["HEAD"] = []byte("ref: refs/heads/" + from.Branch + "\n")
		g.files["refs/heads/"+from.Branch] = []byte(from.Commit + "\n")
	}
	return g.addPatterns(s.Deps)
}

// borrow lets g read these objects. New ones go to folders of its own.
func (g *privateGit) borrow(objects []string, lfs string) {
	var alternates []byte
	for i, folder := range objects {
		link := fmt.Sprintf("lent/%d/objects", i)
		g.lent = append(g.lent, Dep{Host: folder, Path: link})
		alternates = fmt.Appendf(alternates, "../%s\n", link)
	}
	g.files["objects/info/alternates"] = alternates
	if lfs != "" {
		g.lent = append(g.lent, Dep{Host: lfs, Path: lentLFS})
	}
}

// fromTop returns the path from g's working tree to a name in its git folder.
func (g *privateGit) fromTop(name string) string { return relative(g.Dir, path.Join(g.gitDir, name)) }

// relative returns the path from one place in the stage to another.
func relative(from, to string) string {
	rel, _ := filepath.Rel("/"+from, "/"+to) // it cannot fail for absolute paths
	return rel
}

func (s *Stage) writeGit(g *privateGit) error {
	s.stir(g.Dir + ".git")
	if err := s.makeTop(g); err != nil {
		return err
	}
	exact, err := s.ownerIsKnown()
	if err != nil {
		return err
	}
	if !exact {
		g.set("core.checkstat", "minimal")
	}
	g.files["config"] = g.settings.Encode()
	if err := gitrepo.Init(filepath.Join(s.Dir, g.gitDir), g.files); err != nil {
		return err
	}
	for _, lent := range g.lent {
		if err := s.lend(lent.Host, path.Join(g.gitDir, lent.Path)); err != nil {
			return err
		}
	}
	return s.writeIndex(g)
}

// makeTop makes g's working tree, which may hold no file, and points it at a git folder that lies elsewhere.
func (s *Stage) makeTop(g *privateGit) error {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := makeFolders(root, path.Clean(g.Dir), map[string]bool{".": true}); err != nil {
		return err
	}
	if g.gitDir == g.Dir+".git" {
		return nil
	}
	g.set("core.worktree", relative(g.gitDir, g.Dir))
	return root.WriteFile(g.Dir+".git", []byte("gitdir: "+g.fromTop(".")+"\n"), 0o644)
}

// objectFolders adds dir, and the folders that it borrows from in turn, to found.
func objectFolders(found []string, dir string) []string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || slices.Contains(found, dir) || len(found) == maxObjectFolders {
		return found
	}
	found = append(found, dir)
	alternates, _ := gitrepo.ReadSetting(filepath.Join(dir, "info", "alternates"))
	for line := range strings.Lines(string(alternates)) {
		other := strings.TrimSuffix(line, "\n")
		if !filepath.IsAbs(other) {
			other = filepath.Join(dir, other)
		}
		if other = realObjectFolder(other); other != "" {
			found = objectFolders(found, other)
		}
	}
	return found
}

// realObjectFolder follows the links in dir. The command will be allowed to read the result, so it is "" unless it
// is at least named as a folder of objects.
func realObjectFolder(dir string) string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || filepath.Base(dir) != "objects" {
		return ""
	}
	return dir
}
