package gitcommit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

const attributesFile = ".gitattributes"

// add returns what git add would store, by path in the repository, for the files that c keeps, as side leaves them.
// Git is shown those files in a scratch tree, over an index that holds HEAD: what it converts depends on both.
func (b *builder) add(ctx context.Context, c, side change.Change) (map[string]blob, error) {
	var paths []string
	for _, f := range side {
		if step, _ := c.Find(f.Path); f.After != nil && step.After != nil {
			paths = append(paths, b.prefix+f.Path)
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	git := b.proxy
	git.Top = b.newPath()
	if err := b.layOut(git.Top, side, paths); err != nil {
		return nil, err
	}
	if err := b.resetIndex(ctx); err != nil {
		return nil, err
	}
	list := []byte(strings.Join(paths, "\x00") + "\x00")
	if err := b.refuseFiltered(ctx, git, c, list); err != nil {
		return nil, err
	}
	if _, err := git.Run(ctx, list, "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	tree, err := git.Line(ctx, nil, "write-tree", "--missing-ok")
	if err != nil {
		return nil, err
	}
	all, err := b.list(ctx, tree)
	added := map[string]blob{}
	for _, name := range paths {
		added[name] = all[name]
	}
	return added, err
}

// layOut writes the files at these paths into a new folder, with the attributes that are in force for them.
func (b *builder) layOut(top string, side change.Change, paths []string) error {
	if err := os.Mkdir(top, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range withAttributes(paths) {
		entry, content, err := b.read(side, name)
		if err == nil && entry != nil {
			err = write(root, name, entry, content)
		}
		if err != nil {
			return err
		}
	}
	return b.share(top)
}

// withAttributes adds the attributes file of each folder above the paths.
func withAttributes(paths []string) []string {
	all := slices.Clone(paths)
	for _, dir := range paths {
		for dir != "." {
			dir = path.Dir(dir)
			all = append(all, path.Join(dir, attributesFile))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// read returns a file as side leaves it. One that side does not touch is an attributes file of the user's.
func (b *builder) read(side change.Change, name string) (*change.Entry, []byte, error) {
	inWorkspace, inside := strings.CutPrefix(name, b.prefix)
	if f, touched := side.Find(inWorkspace); inside && touched {
		if f.After == nil {
			return nil, nil, nil
		}
		content, err := f.After.Content(b.fetch)
		return f.After, content, err
	}
	content, err := gitrepo.ReadTreeSetting(filepath.Join(b.repo.Top, name))
	if content == nil {
		return nil, nil, err
	}
	return change.FileEntry(content, 0o600), content, err
}

func write(root *os.Root, name string, entry *change.Entry, content []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if entry.Type == change.TypeLink {
		return root.Symlink(string(content), name)
	}
	const readable fs.FileMode = 0o600
	return errors.Join(root.WriteFile(name, content, readable), root.Chmod(name, readable|entry.Mode&0o100))
}

// refuseFiltered refuses the listed files that git would pass through a filter.
func (b *builder) refuseFiltered(ctx context.Context, git gitrepo.Repo, c change.Change, list []byte) error {
	out, err := git.Run(ctx, list, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	var filtered []string
	for answer := range slices.Chunk(gitrepo.Fields(out), 3) {
		f, _ := c.Find(answer[0][len(b.prefix):])
		if value := answer[2]; value != "unspecified" && value != "unset" && f.After.Type == change.TypeFile {
			filtered = append(filtered, f.Path)
		}
	}
	if len(filtered) > 0 {
		return &RefusedError{filtered, "it needs a git filter, such as LFS, and Tenon runs none outside the sandbox; commit it by hand"}
	}
	return nil
}
