package mirror

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll removes a folder that commands wrote, read-only parts included.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	Unlock(dir)
	return os.RemoveAll(dir)
}

// Unlock gives the owner back the use of every folder in a tree, and returns
// the tree's size. No command may be running in it.
func Unlock(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the caller's next step reports what stays in the way
		}
		if info, err := d.Info(); err == nil {
			size += max(info.Size(), block)
			if d.IsDir() && info.Mode()&0o700 != 0o700 {
				_ = os.Chmod(path, 0o700)
			}
		}
		return nil
	})
	return size
}
