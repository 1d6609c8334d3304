package gitcommit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// The modes of git's trees.
const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
)

const forbidden = "git forbids the name, or HEAD has a file or folder in its way; commit your own work first, or commit this by hand"

// blob is an entry of a git tree. The zero blob is an absent one.
type blob struct{ mode, id string }

func (b blob) isFile() bool { return b.mode == modeFile || b.mode == modeExecutable }

// builder makes one commit.
type builder struct {
	repo    gitrepo.Repo // the user's, which is only read
	proxy   gitrepo.Repo // writes to it
	prefix  string
	fetch   change.Fetch
	scratch string
	files   int // made in scratch

	parent string          // empty if there is no commit yet
	head   map[string]blob // by path in the repository
}

func newBuilder(ctx context.Context, repo gitrepo.Repo, prefix string, fetch change.Fetch) (*builder, error) {
	config, err := repo.Config(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "tenon-commit-")
	if err != nil {
		return nil, err
	}
	b := &builder{repo: repo, prefix: prefix, fetch: fetch, scratch: scratch, head: map[string]blob{}}
	b.proxy, err = repo.Proxy(scratch, filepath.Join(scratch, "git"), config, settings(config))
	// Git may run as another user, who gets folders of their own and cannot put anything in this one.
	if err == nil {
		err = b.share(b.proxy.GitDir)
	}
	if err == nil {
		err = os.Chmod(scratch, 0o711)
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// settings gives git an identity, the user's conversions, and durable writes.
func settings(config gitrepo.Config) gitrepo.Settings {
	return slices.Concat(config.Identity(), config.Conversions(), config.Only("attr.tree"), gitrepo.Settings{
		{Name: "core.attributesfile", Value: config.AttributesFile},
		{Name: "core.safecrlf", Value: "false"},
		{Name: "core.fsync", Value: "objects,reference"},
	})
}

func (b *builder) close() { _ = os.RemoveAll(b.scratch) }

// share gives a file or a folder to the user that git runs as. A folder goes last, so that they cannot alter it first.
func (b *builder) share(top string) error {
	if b.repo.As == nil {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	for _, path := range slices.Backward(paths) {
		err = errors.Join(err, os.Lchown(path, int(b.repo.As.Uid), int(b.repo.As.Gid)))
	}
	return err
}

// newPath returns an unused path in the scratch folder.
func (b *builder) newPath() string {
	b.files++
	return filepath.Join(b.scratch, strconv.Itoa(b.files))
}

// file puts content where git can read it.
func (b *builder) file(content []byte) (string, error) {
	path := b.newPath()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return "", err
	}
	return path, b.share(path)
}

func (b *builder) commit(ctx context.Context, c change.Change, message []byte) (string, error) {
	if err := b.readHead(ctx); err != nil {
		return "", err
	}
	if err := b.checkPlaces(c); err != nil {
		return "", err
	}
	results, err := b.resolve(ctx, c)
	if err != nil {
		return "", err
	}
	var updates []byte
	for i, f := range c {
		path := b.prefix + f.Path
		if old, ok := b.head[path]; results[i] != (blob{}) {
			updates = fmt.Appendf(updates, "%s %s\t%s\x00", results[i].mode, results[i].id, path)
		} else if ok {
			updates = fmt.Appendf(updates, "0 %s\t%s\x00", old.id, path)
		}
	}
	if err := b.resetIndex(ctx); err != nil {
		return "", err
	}
	if _, err := b.proxy.Run(ctx, updates, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := b.proxy.Line(ctx, nil, "write-tree", "--missing-ok") // a partial clone lacks blobs
	if err != nil {
		return "", err
	}
	if err := b.verify(ctx, tree, c, results); err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree}
	if b.parent != "" {
		args = append(args, "-p", b.parent)
	}
	return b.proxy.Line(ctx, message, args...)
}

func (b *builder) readHead(ctx context.Context) (err error) {
	if b.parent, err = b.repo.Resolve(ctx, "HEAD^{commit}"); b.parent == "" {
		return err
	}
	b.head, err = b.list(ctx, b.parent)
	return err
}

// resetIndex makes the private index hold HEAD.
func (b *builder) resetIndex(ctx context.Context) error {
	_, err := b.proxy.Run(ctx, nil, "read-tree", cmp.Or(b.parent, "--empty"))
	return err
}

func (b *builder) list(ctx context.Context, tree string) (map[string]blob, error) {
	out, err := b.proxy.Run(ctx, nil, "ls-tree", "-r", "-z", tree)
	blobs := map[string]blob{}
	for _, line := range gitrepo.Fields(out) {
		about, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 3 {
			blobs[path] = blob{mode: fields[0], id: fields[2]}
		}
	}
	return blobs, err
}

// checkPlaces refuses files that belong to another repository.
func (b *builder) checkPlaces(c change.Change) error {
	var foreign []string
	for _, f := range c {
		for dir := filepath.Dir(b.prefix + f.Path); dir != "."; dir = filepath.Dir(dir) {
			if _, nested := gitrepo.At(filepath.Join(b.repo.Top, dir)); nested || b.head[dir].mode == "160000" {
				foreign = append(foreign, f.Path)
				break
			}
		}
	}
	if len(foreign) > 0 {
		return &RefusedError{foreign, "it is in a submodule or a nested repository; commit it there by hand"}
	}
	return nil
}

// verify makes sure that the tree is HEAD's with these results and nothing else. update-index silently skips a
// name that git forbids, and silently drops a file or folder that is in the way.
func (b *builder) verify(ctx context.Context, tree string, c change.Change, results []blob) error {
	got, err := b.list(ctx, tree)
	if err != nil {
		return err
	}
	var wrong []string
	for i, f := range c {
		if got[b.prefix+f.Path] != results[i] {
			wrong = append(wrong, f.Path)
		}
		delete(b.head, b.prefix+f.Path)
	}
	for path, old := range b.head {
		if got[path] != old {
			wrong = append(wrong, path)
		}
	}
	if len(wrong) > 0 {
		return &RefusedError{wrong, forbidden}
	}
	return nil
}
