package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

// ProductsOf returns the folder in which a build tool keeps its cache beside this file of a project, or "".
func ProductsOf(file string) string {
	if dir, name := path.Split(file); name == "Cargo.toml" {
		return dir + "target"
	}
	return ""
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
