package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tenon-runtime/tenon/shared/command/sandbox/mirror"
)

// TrimCache brings a cache folder within maxBytes, and returns its size. It
// removes whole tools' caches, largest first, because some tools cannot mend a
// partly removed one. Call it while no command uses the folder.
func TrimCache(dir string, maxBytes int64) (int64, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	var total int64
	sizes := map[string]int64{}
	for _, e := range entries {
		sizes[e.Name()] = mirror.Unlock(filepath.Join(dir, e.Name()))
		total += sizes[e.Name()]
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(sizes[b.Name()], sizes[a.Name()]) })
	for _, e := range entries {
		if total <= maxBytes {
			break
		}
		if err := RemoveAll(filepath.Join(dir, e.Name())); err != nil {
			return total, err
		}
		total -= sizes[e.Name()]
	}
	return total, nil
}
