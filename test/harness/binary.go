package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	module = "github.com/tenon-runtime/tenon"
	// keepBinaries is how long a binary that no test has asked for stays on disk.
	keepBinaries = 30 * time.Minute
	// listing prints each package's build id and, for this module's packages, their folders and files.
	listing = `{{.BuildID}}{{if and .Module .Module.Main}}{{$dir := .Dir}}	{{.Dir}}` +
		`{{range .GoFiles}}	{{$dir}}/{{.}}{{end}}{{range .EmbedFiles}}	{{$dir}}/{{.}}{{end}}{{end}}`
)

// builds holds this process's builds, by package and tags.
var builds sync.Map

// Binary returns the path of a main package's executable, such as that of "cmd/tenon". Test packages share one build.
// It has the race detector if the test has. A test that asks for one is [Slow].
func Binary(t testing.TB, pkg string, tags ...string) string {
	t.Helper()
	Slow(t)
	pkg = path.Join(module, strings.TrimPrefix(pkg, module))
	flags := []string{"-buildvcs=false", "-tags=" + strings.Join(tags, ",")}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	once, _ := builds.LoadOrStore(fmt.Sprint(pkg, flags), sync.OnceValues(func() (string, error) { return build(pkg, flags) }))
	binary, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", pkg, err)
	}
	return binary
}

// Root returns the folder that holds this module.
func Root(t testing.TB) string {
	t.Helper()
	out, err := goTool("list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(out)
}

// build names the binary's folder after its content. A binary is therefore never rewritten, which would make a
// running stack give way to it.
func build(pkg string, flags []string) (string, error) {
	shelf, err := openShelf()
	if err != nil {
		return "", err
	}
	defer func() { _ = shelf.Close() }()
	listed, err := goTool(slices.Concat([]string{"list", "-export", "-deps", "-f", listing}, flags, []string{pkg})...)
	if err != nil {
		return "", err
	}
	// go test caches a result until a file that the test itself looked at has changed.
	for line := range strings.Lines(listed) {
		for _, source := range strings.Split(strings.TrimSpace(line), "\t")[1:] {
			_, _ = os.Stat(source)
		}
	}
	dir := filepath.Join(shelf.Name(), fmt.Sprintf("%.12x", sha256.Sum256([]byte(listed))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.Chtimes(dir, time.Time{}, time.Now()); err != nil {
		return "", err
	}
	prune(shelf)
	return link(dir, pkg, flags)
}

func link(dir, pkg string, flags []string) (string, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	binary := filepath.Join(dir, path.Base(pkg))
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if _, err := goTool(slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary + ".new"}, flags, []string{pkg})...); err != nil {
		return "", err
	}
	return binary, os.Rename(binary+".new", binary)
}

// openShelf opens the folder of built binaries. Its name can be guessed, so it must be this user's own.
func openShelf() (*os.File, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("tenon-test-binaries-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return nil, fmt.Errorf("%s is not this user's own folder; remove it, or set TMPDIR", dir)
	}
	return os.Open(dir)
}

func prune(shelf *os.File) {
	entries, _ := shelf.Readdir(0)
	for _, entry := range entries {
		if time.Since(entry.ModTime()) > keepBinaries {
			_ = os.RemoveAll(filepath.Join(shelf.Name(), entry.Name()))
		}
	}
}

func goTool(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}
