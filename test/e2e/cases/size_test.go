package cases

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestOneEditInAHugeRepository(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	files := map[string]string{".gitignore": "node_modules/\n"}
	for i := range sourceFiles {
		files[fmt.Sprintf("src/p%d/f%d", i/100, i)] = strings.Repeat(fmt.Sprintf("%9d\n", i), 400)
	}
	for i := range ignoredFiles {
		files[fmt.Sprintf("node_modules/m%d/f%d", i/100, i)] = ""
	}
	dir, library := openShop(t, s, files), harness.TempDir(t)
	harness.WriteFiles(t, library, map[string]string{"lib.c": "library\n"})
	s.Repo(library)
	s.Git(dir, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib")

	const usable = "test -f node_modules/m0/f0 && grep -q library vendor/lib/lib.c"
	edit := func(n int) protocol.Result {
		return s.Tenon(dir, "run", "--json", "--write", "src", "--deps", "node_modules", "--check", usable, "--accept", "auto",
			"--", "sh", "-c", fmt.Sprintf("%s && echo %d > src/tea", usable, n)).Want(0).Result()
	}
	start := time.Now()
	first := edit(0)
	t.Logf("the first run took %v", time.Since(start))
	started := harness.Data[protocol.CallStarted](t, s.Events(first.Task, protocol.KindCallStarted)[0])
	if want := []string{".git", "node_modules", "vendor/lib/.git"}; !slices.Equal(started.Unobserved, want) {
		t.Errorf("not observed: %q, want %q", started.Unobserved, want)
	}

	edit(1) // by now the scanners have saved what they learned
	before, start := bytesIn(t, s.Home), time.Now()
	for n := range runs {
		if got := edit(n + 2); !slices.Equal(got.Changed, []string{"src/tea"}) {
			t.Fatalf("changed %q", got.Changed)
		}
	}
	took, grown := time.Since(start)/runs, (bytesIn(t, s.Home)-before)/runs
	t.Logf("a later run took %v and stored %d bytes", took, grown)
	if sources := int64(sourceFiles * 4000); grown > min(sources/4, 1<<20) {
		t.Errorf("each run stored %d bytes, of a tree of %d", grown, sources)
	}
}

// bytesIn counts blocks, not lengths: the index grows by holes of 16 MiB, whenever its timer says to save.
func bytesIn(t *testing.T, dir string) (total int64) {
	t.Helper()
	harness.Must(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // a file may go while the stack runs
			total += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	}))
	return total
}
