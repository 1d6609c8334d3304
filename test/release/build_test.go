//go:build release

package release

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// release is the full hash of a released commit.
type release string

func (r release) name() string { return string(r[:7]) }

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	t.Parallel()
	for _, r := range releases {
		t.Run(r.name(), func(t *testing.T) { test(t, r) })
	}
}

// source returns the folder of the release's files. Its path is the same in every run, so Go's build cache fits.
func (r release) source(t *testing.T) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	harness.Must(t, err)
	dir := filepath.Join(cache, "tenon-releases", string(r), "source")
	once(t, dir, func() error { return r.unpack(dir) })
	return dir
}

func (r release) unpack(dir string) error {
	if _, err := run("", "git", "cat-file", "-e", string(r)+"^{commit}"); err != nil {
		return fmt.Errorf("the release %s is not in this clone's history; in a shallow clone, run: git fetch --unshallow\n%w", r.name(), err)
	}
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	top, err := run("", "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	// The folder gets its name only when it is whole.
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "unpacking-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	archive := filepath.Join(scratch, "source.tar")
	if _, err := run(strings.TrimSpace(top), "git", "archive", "--prefix=source/", "-o", archive, string(r)); err != nil {
		return err
	}
	if _, err := run(scratch, "tar", "-xf", archive); err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, "source"), dir)
}

// binary returns the executable of one of the release's main packages, such as "cmd/tenon".
func (r release) binary(t *testing.T, pkg string) string {
	t.Helper()
	return r.build(t, path.Base(pkg), "./"+pkg)
}

// build compiles a package or a Go file within the release's module.
func (r release) build(t *testing.T, name, target string) string {
	t.Helper()
	source := r.source(t)
	binary := filepath.Join(filepath.Dir(source), "bin", name)
	once(t, binary, func() error {
		_, err := run(source, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, target)
		return err
	})
	return binary
}

// made holds the outcome of making each path, for this process.
var made sync.Map

func once(t *testing.T, path string, create func() error) {
	t.Helper()
	first, _ := made.LoadOrStore(path, sync.OnceValue(create))
	harness.Must(t, first.(func() error)())
}

// run runs a development tool, and returns its stdout.
func run(dir, tool string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(tool, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}

func mustRun(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	out, err := run(dir, tool, args...)
	harness.Must(t, err)
	return out
}

func readFile(t *testing.T, elem ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(elem...))
	harness.Must(t, err)
	return string(text)
}

// glob ends the test if nothing matches.
func glob(t *testing.T, elem ...string) []string {
	t.Helper()
	pattern := filepath.Join(elem...)
	paths, err := filepath.Glob(pattern)
	harness.Must(t, err)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths
}
