package stage

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/shared/gitrepo"
	"github.com/tenon-runtime/tenon/shared/tree"
)

// seed returns a repository in dir with one commit: the workspace's folder as HEAD has it. The real history of a
// subfolder is not offered, because its objects would show the rest of the repository, which no grant covers.
func seed(ctx context.Context, git tree.Git, dir string) (gitrepo.Repo, error) {
	repo := gitrepo.Repo{Top: dir, GitDir: dir, CommonDir: dir}
	folder, err := git.Repo.Resolve(ctx, "HEAD:"+git.Prefix)
	if err != nil {
		return repo, err
	}
	done := filepath.Join(dir, "made-from")
	if was, err := os.ReadFile(done); err == nil && string(was) == folder+"\n" {
		return repo, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return repo, err
	}
	if err := gitrepo.Init(dir, map[string][]byte{"HEAD": []byte("ref: refs/heads/main\n"), "config": config(git.Config)}); err != nil {
		return repo, err
	}
	if folder != "" {
		if err := commitFolder(ctx, git.Repo, repo, folder); err != nil {
			return repo, err
		}
	}
	return repo, os.WriteFile(done, []byte(folder+"\n"), 0o644)
}

func commitFolder(ctx context.Context, from, to gitrepo.Repo, folder string) error {
	name := filepath.Join(to.GitDir, "objects", "pack", "pack-"+folder+".pack")
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	pack, err := os.Create(name)
	if err != nil {
		return err
	}
	err = from.Stream(ctx, []byte(folder+"\n"), pack, "pack-objects", "--revs", "--stdout", "--quiet", "--window=0")
	if err := errors.Join(err, pack.Close()); err != nil {
		return err
	}
	if _, err := to.Run(ctx, nil, "index-pack", name); err != nil {
		return err
	}
	commit, err := to.Line(ctx, nil, "commit-tree", "--no-gpg-sign", "-m", "The workspace's folder at HEAD", folder)
	if err != nil {
		return err
	}
	if _, err := to.Run(ctx, nil, "update-ref", "HEAD", commit); err != nil {
		return err
	}
	_, err = to.Run(ctx, nil, "read-tree", commit)
	return err
}
