package folder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// maxWalked bounds the entries that are listed in a folder outside git.
const maxWalked = 50_000

// Ignored lists the paths in the folder that git ignores. A folder stands for all that is in it.
func (f Folder) Ignored(ctx context.Context) ([]string, error) {
	repo, prefix, found := gitrepo.Find(f.Path)
	if !found {
		return nil, nil
	}
	out, err := repo.Run(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, path := range gitrepo.Fields(out) {
		if inside, ok := strings.CutPrefix(path, prefix); ok && inside != "" {
			paths = append(paths, strings.TrimSuffix(inside, "/"))
		}
	}
	return paths, nil
}

// Files lists what is in the folder and is not ignored. If that cannot be had whole, it lists nothing, and leaves the
// matter to the worker: with a part missing, a good pattern could pass for a near miss.
func (f Folder) Files() []string {
	repo, prefix, inGit := gitrepo.Find(f.Path)
	if !inGit {
		return walk(f.Path)
	}
	out, err := repo.Run(context.Background(), nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil
	}
	var files []string
	for _, name := range gitrepo.Fields(out) {
		if name, inside := strings.CutPrefix(name, prefix); inside {
			files = append(files, strings.TrimSuffix(name, "/"))
		}
	}
	return files
}

func walk(dir string) (files []string) {
	walked := 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		walked++
		switch {
		case err != nil:
			return err
		case walked > maxWalked:
			return errors.New("too many files")
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir():
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return files
}
