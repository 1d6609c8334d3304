package stage_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestMain(m *testing.M) { Main(m) }

func scan(t testing.TB, dir string) *tree.Snapshot {
	t.Helper()
	state, err := tree.NewScanner(dir, "").Scan(t.Context())
	Must(t, err)
	return state
}

func newPool(t testing.TB, maxBytes int64) *stage.Pool {
	t.Helper()
	pool, err := stage.NewPool(t.TempDir(), maxBytes)
	Must(t, err)
	return pool
}

func acquire(t testing.TB, pool *stage.Pool, req stage.Request) *stage.Stage {
	t.Helper()
	st, err := pool.Acquire(t.Context(), req)
	Must(t, err)
	t.Cleanup(func() { Must(t, st.Release()) })
	return st
}

func fresh(t *testing.T, dir string) *stage.Stage {
	t.Helper()
	return acquire(t, newPool(t, stage.DefaultMaxBytes), stage.Request{Base: scan(t, dir)})
}

func expectChanged(t *testing.T, st *stage.Stage, want ...string) {
	t.Helper()
	c, _, err := st.Change(t.Context())
	if err != nil || !slices.Equal(c.Paths(), want) {
		t.Fatalf("changed %q, %v; want %q", c.Paths(), err, want)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAReusedStageKeepsNothingOfItsLastUser(t *testing.T) {
	files := Files{".gitignore": "*.o\n", "kept": "1", "edited": "1", "mode": "1", "setuid": "1", "twin": "1", "file": "1", "folder/a": "1", "locked/a": "1", "link": Link("kept")}
	pool, req := newPool(t, stage.DefaultMaxBytes), stage.Request{Base: scan(t, Repo(t, t.TempDir(), files))}
	outside := Write(t, t.TempDir(), Files{"a": "outside"})
	first := acquire(t, pool, req)
	at := func(name string) string { return filepath.Join(first.Dir, name) }
	kept, err := os.Stat(at("kept"))
	Must(t, err)
	Must(t, errors.Join(os.Remove(at("file")), os.Remove(at("link")), os.RemoveAll(at("folder")), os.Link(at("twin"), outside+"/twin")))
	Write(t, first.Dir, Files{
		"edited": "2", "mode": Mode(0o600, "1"), "file/a": "", "folder": Link(outside), "link": Link("mode"), "x.o": "", "cache/deep/a": "", ".git/hooks/pre-commit": "",
	})
	Must(t, errors.Join(syscall.Mkfifo(at("pipe"), 0o644), os.Chmod(at("setuid"), 0o644|os.ModeSetuid),
		os.Chmod(at("cache/deep"), 0), os.Chmod(at("locked"), 0o500), os.Chmod(first.Dir, 0o500)))
	Must(t, first.Release())

	second := acquire(t, pool, req)
	Write(t, outside, Files{"twin": "2"})
	Expect(t, first.Dir, files)
	Expect(t, outside, Files{"a": "outside", "twin": "2"})
	expectChanged(t, second)
	if info, err := os.Stat(at("setuid")); err != nil || info.Mode() != 0o644 || exists(at("pipe")) || exists(at("cache")) || exists(at(".git/hooks")) {
		t.Error("something was left behind")
	}
	if now, err := os.Stat(at("kept")); err != nil || !now.ModTime().Equal(kept.ModTime()) || !os.SameFile(kept, now) {
		t.Error("a file that was right was copied again")
	}
}

func TestAStageIsReadByTheRulesOfItsBase(t *testing.T) {
	dir := Repo(t, t.TempDir(), Files{".gitignore": "*.o\n", "a": "1"})
	st := fresh(t, Write(t, dir, Files{"old.o": "", "untracked": ""}))
	Expect(t, st.Dir, Files{".gitignore": "*.o\n", "a": "1", "untracked": ""})
	Write(t, st.Dir, Files{
		".gitignore": "hidden\n", "hidden": "", "new/x.o": "", "new/.gitignore": "*\n", "new/b": "", ".git/info/exclude": "*\n", "new/.git/HEAD": "",
	})
	expectChanged(t, st, ".gitignore", "hidden", "new/.gitignore", "new/b")
}

func TestAToolsNewCacheFolderIsNoPartOfTheChange(t *testing.T) {
	cache := func(dir string) Files {
		return Files{dir + "/CACHEDIR.TAG": "", dir + "/.gitignore": "*\n", dir + "/v/a": "1"}
	}
	st := fresh(t, Repo(t, t.TempDir(), Files{"src/a": "1"}))
	Write(t, st.Dir, cache(".pytest_cache").With(cache("src")))
	expectChanged(t, st, "src/.gitignore", "src/CACHEDIR.TAG", "src/v/a")
}

func TestEmptyFoldersAreThereToWriteIn(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"conf.d/sites", "replaced/inner"} {
		Must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	c, fetch := Change(t, nil, Files{"replaced": Link("conf.d")})
	st := acquire(t, newPool(t, stage.DefaultMaxBytes), stage.Request{Base: scan(t, dir), Change: c, Fetch: fetch})
	Must(t, os.WriteFile(st.Dir+"/conf.d/sites/a", nil, 0o644))
	expectChanged(t, st, "conf.d/sites/a", "replaced")
	if exists(st.Dir + "/conf.d/inner") {
		t.Error("a folder was made through a link")
	}
}

func TestAWorkspaceThatMovesIsNeverCopiedAsItWas(t *testing.T) {
	dir := Write(t, t.TempDir(), Files{"a": "1"})
	req := stage.Request{Base: scan(t, dir)}
	Write(t, dir, Files{"a": "2"})
	pool := newPool(t, stage.DefaultMaxBytes)
	if _, err := pool.Acquire(t.Context(), req); !errors.As(err, new(*change.MovedError)) {
		t.Fatalf("got %v", err)
	}
	Expect(t, acquire(t, pool, stage.Request{Base: scan(t, dir)}).Dir, Files{"a": "2"})
}

func TestAHugeNewFileIsRefusedUnread(t *testing.T) {
	st := fresh(t, t.TempDir())
	Must(t, os.Truncate(Write(t, st.Dir, Files{"huge": ""})+"/huge", 1<<40))
	if _, _, err := st.Change(t.Context()); !errors.Is(err, change.ErrTooLarge) || !strings.Contains(err.Error(), `"huge"`) {
		t.Errorf("got %v", err)
	}
}

func TestManyFilesAreCopiedAndThenWatched(t *testing.T) {
	files := Files{}
	for i := range 300 {
		files[fmt.Sprintf("d%d/f%d", i%7, i)] = fmt.Sprint(i % 10)
	}
	st := fresh(t, Write(t, t.TempDir(), files))
	Expect(t, st.Dir, files)
	Write(t, st.Dir, Files{"d0/f0": "x"})
	expectChanged(t, st, "d0/f0")
}

func TestThePoolDropsTheOldestIdleStagesPastItsSize(t *testing.T) {
	pool := newPool(t, 5<<19)
	use := func() *stage.Stage {
		return acquire(t, pool, stage.Request{Base: scan(t, Write(t, t.TempDir(), Files{"a": strings.Repeat("x", 1<<20)}))})
	}
	busy, old, recent := use(), use(), use()
	Must(t, errors.Join(old.Release(), recent.Release()))
	if !exists(busy.Dir) || exists(old.Dir) || !exists(recent.Dir) {
		t.Errorf("kept: busy %t, old %t, recent %t", exists(busy.Dir), exists(old.Dir), exists(recent.Dir))
	}
}

func TestAnIdleStageDoesNotKeepWhatACommandGrew(t *testing.T) {
	st := fresh(t, Write(t, t.TempDir(), Files{"a": "1", "b": "1"}))
	Write(t, st.Dir, Files{"a": strings.Repeat("x", 1<<20), "new": ""})
	Must(t, st.Release())
	if files := Read(t, st.Dir); len(files) != 1 || files["b"] != "1" {
		t.Errorf("%d files are left", len(files))
	}
}

func TestStagesInUseAreApartEvenAcrossPools(t *testing.T) {
	req, dir := stage.Request{Base: scan(t, Write(t, t.TempDir(), Files{"a": "1"}))}, t.TempDir()
	for range 2 {
		pool, err := stage.NewPool(dir, 0)
		Must(t, err)
		st := acquire(t, pool, req)
		Expect(t, st.Dir, Files{"a": "1"})
		Write(t, st.Dir, Files{"a": dir})
		defer Expect(t, st.Dir, Files{"a": dir})
	}
}
