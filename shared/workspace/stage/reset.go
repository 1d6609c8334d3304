package stage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// worthAdopting is the number of copies past which one more walk costs less than reading them again.
const worthAdopting = 200

// reset makes the stage hold s.State and nothing else. Files that are already right are not touched.
func (s *Stage) reset(ctx context.Context, req Request) error {
	have, err := s.sweep(ctx)
	if err != nil {
		return err
	}
	s.kept, s.dated = have, map[string]bool{}
	missing := tree.Diff(have, s.State)
	if err := s.fill(ctx, req, missing); err != nil {
		return err
	}
	if err := s.setFileTimes(missing); err != nil {
		return err
	}
	if len(missing) >= worthAdopting {
		clear(s.stirred)
		clear(s.dated)
		s.kept, err = s.slot.scanner.Adopt(ctx, s.State)
		return err
	}
	for _, f := range missing {
		s.dated[f.Path] = true
		s.stir(f.Path)
	}
	return nil
}

// sweep removes all that could not be kept in a reset to s.State, and returns the rest.
func (s *Stage) sweep(ctx context.Context) (*tree.Snapshot, error) {
	if err := errors.Join(os.MkdirAll(s.Dir, tree.FolderMode), os.Chmod(s.Dir, tree.FolderMode)); err != nil {
		return nil, err
	}
	have, err := s.slot.scanner.Survey(ctx, s.State)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, u := range have.Unobserved() {
		paths = append(paths, u.Path)
		s.stir(u.Path)
	}
	return have, removeAll(s.Dir, paths...)
}

// placeEmptyFolders lets a command write into a folder that the workspace has, though no state holds it.
func (s *Stage) placeEmptyFolders() error {
	folders := slices.DeleteFunc(s.State.EmptyFolders(), func(dir string) bool {
		return slices.ContainsFunc(s.Deps, func(dep Dep) bool { return strings.HasPrefix(dir+"/", dep.Path+"/") })
	})
	if len(folders) == 0 {
		return nil
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	made := map[string]bool{".": true}
	for _, dir := range folders {
		s.stir(dir)
		if err := makeFolders(root, dir, made); err != nil {
			return err
		}
	}
	return nil
}

// makeFolders makes dir and those above it, whatever the umask. made holds the folders known to exist.
func makeFolders(root *os.Root, dir string, made map[string]bool) error {
	if made[dir] {
		return nil
	}
	if err := makeFolders(root, path.Dir(dir), made); err != nil {
		return err
	}
	made[dir] = true
	if err := root.Mkdir(dir, tree.FolderMode); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return root.Chmod(dir, tree.FolderMode)
}

// removeAll removes paths below dir, even if a command has made their folders read-only.
func removeAll(dir string, paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range paths {
		err := root.RemoveAll(name)
		if errors.Is(err, fs.ErrPermission) {
			unlockFolders(root, name)
			err = root.RemoveAll(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unlockFolders opens name and the folders below it to their owner. What it cannot open, the removal will report.
func unlockFolders(root *os.Root, name string) {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() || root.Chmod(name, 0o700) != nil {
		return
	}
	folder, err := root.Open(name)
	if err != nil {
		return
	}
	names, _ := folder.Readdirnames(-1)
	_ = folder.Close()
	for _, inner := range names {
		unlockFolders(root, name+"/"+inner)
	}
}
