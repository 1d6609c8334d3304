package gitcommit

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/change"
	"github.com/tenon-runtime/tenon/shared/gitrepo"
)

// The modes of git's trees.
const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
)

// blob is an entry of a git tree. The zero blob is an absent one.
type blob struct{ mode, id string }

// builder makes one commit.
type builder struct {
	repo    gitrepo.Repo
	prefix  string
	fetch   change.Fetch
	config  gitrepo.Config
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
	b := &builder{repo: repo, prefix: prefix, fetch: fetch, config: config, scratch: scratch, head: map[string]blob{}}
	b.repo.Env = environment(config, filepath.Join(scratch, "git", "index"))
	// Git may run as another user, who gets a folder of their own and cannot put anything in this one.
	err = os.Mkdir(filepath.Join(scratch, "git"), 0o700)
	if err == nil {
		err = b.share(filepath.Join(scratch, "git"))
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

func (b *builder) close() { _ = os.RemoveAll(b.scratch) }

func (b *builder) share(path string) error {
	if b.repo.As == nil {
		return nil
	}
	return os.Chown(path, int(b.repo.As.Uid), int(b.repo.As.Gid))
}

// file puts content where git can read it.
func (b *builder) file(content []byte) (string, error) {
	b.files++
	path := filepath.Join(b.scratch, strconv.Itoa(b.files))
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return "", err
	}
	return path, b.share(path)
}

// environment gives git a private index, an identity, durable writes, and no filter program.
func environment(config gitrepo.Config, index string) []string {
	name, email := config.Identity()
	env := []string{"GIT_INDEX_FILE=" + index, "GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email, "GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + email}
	settings := [][2]string{{"core.fsync", "objects,reference"}, {"core.safecrlf", "false"}, {"core.sparseCheckout", "false"}}
	for key := range config.Values {
		if strings.HasPrefix(key, "filter.") {
			settings = append(settings, [2]string{key, ""})
		}
	}
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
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
	if _, err := b.repo.Run(ctx, updates, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := b.repo.Line(ctx, nil, "write-tree", "--missing-ok") // a partial clone lacks blobs
	if err != nil {
		return "", err
	}
	if err := b.verify(ctx, tree, c, results); err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if b.parent != "" {
		args = append(args, "-p", b.parent)
	}
	return b.repo.Line(ctx, message, args...)
}

func (b *builder) readHead(ctx context.Context) (err error) {
	if b.parent, err = b.repo.Resolve(ctx, "HEAD^{commit}"); b.parent == "" {
		return err
	}
	if b.head, err = b.list(ctx, b.parent); err != nil {
		return err
	}
	_, err = b.repo.Run(ctx, nil, "read-tree", b.parent)
	return err
}

func (b *builder) list(ctx context.Context, tree string) (map[string]blob, error) {
	out, err := b.repo.Run(ctx, nil, "ls-tree", "-r", "-z", tree)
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
		return &RefusedError{wrong, "git forbids the name, or HEAD has a file or folder in its way; commit your own work first, or commit this by hand"}
	}
	return nil
}
