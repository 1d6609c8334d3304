package stage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Git LFS copies an object that it lacks from lfs/objects beside any folder that git borrows objects from.
// It misreads a relative path in the alternates file, so its filter is told of that folder by a variable.
const (
	lentLFS    = "lent/0/lfs/objects"
	lfsPrelude = `export GIT_ALTERNATE_OBJECT_DIRECTORIES="$(git rev-parse --git-dir)/lent/0/objects"; `
)

// maxPointerBytes is the limit that Git LFS sets for a pointer.
const maxPointerBytes = 1024

var pointerLine = lazy.Regexp(`(?m)^oid sha256:([0-9a-f]{64})$`)

// lfsObjects returns the repository's folder of LFS objects, or "" if it has none.
func lfsObjects(git tree.Git) string {
	storage := cmp.Or(git.Config.Values["lfs.storage"], "lfs")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(git.Repo.CommonDir, storage)
	}
	return realObjectFolder(filepath.Join(storage, "objects"))
}

// copyLFSObjects gives the seed, from the folder store, the objects that its pointers name.
func copyLFSObjects(ctx context.Context, seed gitrepo.Repo, store string) error {
	sizes, err := seed.Run(ctx, nil, "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return err
	}
	var small []byte
	for line := range strings.Lines(string(sizes)) {
		id, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, _ := strconv.Atoi(size); n < maxPointerBytes {
			small = append(small, id+"\n"...)
		}
	}
	contents, err := seed.Run(ctx, small, "cat-file", "--batch")
	if err != nil {
		return err
	}
	for _, match := range pointerLine().FindAllSubmatch(contents, -1) {
		id := string(match[1])
		name := filepath.Join(id[:2], id[2:4], id)
		err := copyFile(filepath.Join(store, name), filepath.Join(seed.GitDir, "lfs", "objects", name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it may never have been fetched
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
