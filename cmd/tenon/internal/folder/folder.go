// Package folder finds the folder that the caller means to work in, and the paths and files in it.
package folder

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// A Folder is where the caller means to work.
type Folder struct {
	// Path is absolute and free of links.
	Path string
	// Named is set if the caller gave it with -C.
	Named bool
}

// Find returns dir, or with none the git root here, or else this folder.
func Find(dir string) (Folder, error) {
	if dir != "" {
		path, err := Real(dir, "dir")
		return Folder{Path: path, Named: true}, err
	}
	path, err := Real(".", "dir")
	if repo, _, found := gitrepo.Find(path); err == nil && found {
		path = repo.Top
	}
	return Folder{Path: path}, err
}

// Program returns a path such as ../agent.sh, typed here, as a command that starts in the folder must spell it.
func (f Folder) Program(typed string) string {
	if filepath.IsAbs(typed) || !strings.Contains(typed, "/") {
		return typed
	}
	if _, err := os.Stat(filepath.Join(f.Path, typed)); err == nil && filepath.IsLocal(typed) {
		return typed
	}
	path := WithoutLinks(Absolute(typed))
	if _, err := os.Stat(path); err != nil {
		return typed
	}
	if rel, err := filepath.Rel(f.Path, path); err == nil && filepath.IsLocal(rel) {
		return "./" + rel
	}
	return path
}

// Absolute returns path as an absolute one. An empty path stays empty.
func Absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

// ShortPath returns path as it is seen from the current folder.
func ShortPath(path string) string {
	if here, err := filepath.EvalSymlinks(Absolute(".")); err == nil {
		if rel, err := filepath.Rel(here, path); err == nil && len(rel) < len(path) {
			return rel
		}
	}
	return path
}

// WithoutLinks resolves the folders above path, as far as they exist. It leaves the last name as it is.
func WithoutLinks(path string) string {
	dir := filepath.Dir(path)
	if dir == path {
		return path
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		resolved = WithoutLinks(dir)
	}
	return filepath.Join(resolved, filepath.Base(path))
}

// Real returns the absolute path of a folder that exists, free of links. A complaint names field.
func Real(dir, field string) (string, error) {
	path, err := filepath.EvalSymlinks(Absolute(dir))
	if err != nil {
		return "", failure.Invalid(field, "there is no folder %s: %v", dir, err)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", failure.Invalid(field, "%s is not a folder", dir)
	}
	return path, nil
}
