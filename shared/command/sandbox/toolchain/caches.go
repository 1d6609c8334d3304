package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"
)

// ProductsOf returns the folder in which a build tool keeps its cache beside this file of a project, or "".
func ProductsOf(file string) string {
	if dir, name := path.Split(file); name == "Cargo.toml" {
		return dir + "target"
	}
	return ""
}

// TempCaches names the caches that the tools in these deps keep in the temp folder, for a command with this user id.
func TempCaches(deps []string, uid int) []string {
	for _, dep := range deps {
		if _, err := os.Lstat(filepath.Join(dep, ".bin", "jest")); err == nil {
			return []string{"jest_" + strconv.FormatInt(int64(uid), 36)}
		}
	}
	return nil
}

// steering are the paths in a cache folder that tell a tool what to run. They are settings, and save no work.
var steering = []string{
	"cargo/config", "cargo/config.toml", "cargo/bin",
	"gradle/init.gradle", "gradle/init.gradle.kts", "gradle/init.d", "gradle/gradle.properties",
}

// Preserve readies a cache folder, which no command is using, to be the start of many runs.
func Preserve(cache string) error {
	root, err := os.OpenRoot(cache)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range steering {
		err = errors.Join(err, root.RemoveAll(name))
	}
	// Go dates each entry that it uses, unless that is under an hour old. Every run would then get a copy of its own.
	later := time.Now().AddDate(10, 0, 0)
	_ = filepath.WalkDir(filepath.Join(cache, caches["GOCACHE"]), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			_ = os.Chtimes(path, later, later)
		}
		return nil
	})
	return err
}
