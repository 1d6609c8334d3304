package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// WriteFiles writes text files under dir, by their relative paths.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	Must(t, os.MkdirAll(dir, 0o755))
	for name, text := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

// ReadFiles returns the regular files under dir, by their relative paths, leaving out .git.
func ReadFiles(t testing.TB, dir string) map[string]string {
	t.Helper()
	files, tree := map[string]string{}, os.DirFS(dir)
	Must(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		files[path] = string(text)
		return err
	}))
	return files
}
