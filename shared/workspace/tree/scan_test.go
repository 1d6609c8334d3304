package tree_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestMain(m *testing.M) { Main(m) }

func scan(t testing.TB, dir string) *tree.Snapshot {
	t.Helper()
	return rescan(t, tree.NewScanner(dir, ""))
}

func rescan(t testing.TB, s *tree.Scanner) *tree.Snapshot {
	t.Helper()
	state, err := s.Scan(t.Context())
	Must(t, err)
	return state
}

func expectObserved(t *testing.T, state *tree.Snapshot, want ...string) {
	t.Helper()
	slices.Sort(want)
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(maps.Collect(state.Files())))); diff != "" {
		t.Fatalf("observed (-want +got):\n%s", diff)
	}
}

// age lets files become old enough for a scanner to trust their stamps. No call can set a ctime back.
func age() { time.Sleep(50 * time.Millisecond) }

func TestObservesWhatGitDoesNotIgnore(t *testing.T) {
	dir := Repo(t, t.TempDir(), Files{
		".gitignore":     "\uFEFF*.log\r\n!keep.log\r\n/top\r\nbuild/\r\n\\#*\r\ndoc/**/*.pdf\r\n",
		"sub/.gitignore": "!sub.log\n*.tmp",
		"forced.log":     "", "build/forced": "",
	})
	files := Files{".git/info/exclude": "private\n", ".venv/.gitignore": "*\n", "l/build": Link("../build")}
	for _, name := range []string{
		"a.log", "keep.log", "top", "sub/top", "sub/sub.log", "sub/x.tmp", "x.tmp", "build/out", "build/keep.log", "sub/build", "#x",
		"doc/a/b/c.pdf", "doc/a/b/c.md", "private", ".venv/bin/python", ":(top)x", "*", "-n", "new\nline", "new\nline.log", "\xff\xfe", " ", `back\slash`,
	} {
		files[name] = name
	}
	Write(t, dir, files)
	expectObserved(t, scan(t, dir), gitrepo.Fields([]byte(Git(t, dir, "ls-files", "-z", "--cached", "--others", "--exclude-standard")))...)
}

func TestListsWhatIsNotObserved(t *testing.T) {
	dir := Repo(t, t.TempDir(), Files{".gitignore": "node_modules/\n"})
	Write(t, dir, Files{"node_modules/a/b": "", "src/.GIT/config": ""})
	Must(t, syscall.Mkfifo(filepath.Join(dir, "src/pipe"), 0o644))
	want := []tree.Unobserved{{".git", tree.WhyGit}, {"node_modules", tree.WhyIgnored}, {"src/.GIT", tree.WhyGit}, {"src/pipe", tree.WhySpecial}}
	if diff := cmp.Diff(want, scan(t, dir).Unobserved()); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnreadableFileIsListedAndNotObserved(t *testing.T) {
	dir := Write(t, t.TempDir(), Files{"secret": Mode(0, "x")})
	state := scan(t, dir)
	if os.Geteuid() == 0 {
		expectObserved(t, state, "secret")
	} else if got := state.Unobserved(); !slices.Equal(got, []tree.Unobserved{{"secret", tree.WhyUnreadable}}) {
		t.Errorf("got %v", got)
	}
}

func TestAWarmScanFollowsTheRulesAsTheyChange(t *testing.T) {
	t.Parallel()
	dir := Repo(t, t.TempDir(), Files{".gitignore": "a\n"})
	Write(t, dir, Files{"d/a": "", "d/b": "", "d/c": ""})
	s := tree.NewScanner(dir, "")
	expect := func(want ...string) {
		t.Helper()
		age()
		expectObserved(t, rescan(t, s), append(want, ".gitignore")...)
	}
	expect("d/b", "d/c")
	Write(t, dir, Files{".gitignore": "b\n"})
	expect("d/a", "d/c")
	Git(t, dir, "add", "-f", "d/b")
	expect("d/a", "d/b", "d/c")
	Write(t, dir, Files{".git/info/exclude": "c\n"})
	expect("d/a", "d/b")
	Git(t, dir, "config", "core.excludesFile", Write(t, t.TempDir(), Files{"ignore": "a\n"})+"/ignore")
	expect("d/b")
	Must(t, os.RemoveAll(filepath.Join(dir, ".git")))
	expect("d/a", "d/b", "d/c")
}

func TestAFileIsJudgedOnceItIsNoLongerTracked(t *testing.T) {
	t.Parallel()
	dir := Repo(t, t.TempDir(), Files{".gitignore": "*.log\nbuild/\n", "a.log": "", "build/kept": "", "build.x": "", "d/B.LOG": ""})
	Write(t, dir, Files{"build/out": "", "build/kep": "", "d/C.LOG": ""})
	s := tree.NewScanner(dir, "")
	expect := func(want ...string) {
		t.Helper()
		age()
		expectObserved(t, rescan(t, s), append(want, ".gitignore", "build.x", "d/B.LOG")...)
	}
	expect("a.log", "build/kept", "d/C.LOG")
	Git(t, dir, "rm", "--cached", "a.log", "build/kept")
	expect("d/C.LOG")
	Git(t, dir, "add", "-f", "build/out")
	Git(t, dir, "config", "core.ignoreCase", "true")
	expect("build/out")
}

func TestASnapshotOutlastsLaterScans(t *testing.T) {
	t.Parallel()
	dir := Write(t, t.TempDir(), Files{"d/a": "1", "e/.git": ""})
	s := tree.NewScanner(dir, "")
	first := rescan(t, s)
	then := first.Time("d/a")
	Must(t, errors.Join(os.Rename(dir+"/d", dir+"/f"), os.Rename(dir+"/e", dir+"/d")))
	expectObserved(t, rescan(t, s), "f/a")
	if got := first.Unobserved(); !first.Time("d/a").Equal(then) || then.Unix() == 0 || !slices.Equal(got, []tree.Unobserved{{"e/.git", tree.WhyGit}}) {
		t.Errorf("the first snapshot now has the time %v, and leaves out %v", first.Time("d/a"), got)
	}
}

func TestEachRepositoryHasItsOwnRules(t *testing.T) {
	library := Repo(t, t.TempDir(), Files{".gitignore": "*.o\n", "lib.c": ""})
	dir := Repo(t, t.TempDir(), Files{".gitignore": "*.log\n", "app/main.c": ""})
	Git(t, dir, "submodule", "add", library, "module")
	Git(t, dir, "clone", library, "nested")
	Write(t, dir, Files{
		"module/x.o": "", "module/x.log": "", "nested/x.o": "", "nested/x.log": "", "app/x.log": "", "app/x.o": "", "scratch.log/x.log": "",
	})
	expectObserved(t, scan(t, dir), ".gitignore", ".gitmodules", "app/main.c", "app/x.o",
		"module/.gitignore", "module/lib.c", "module/x.log", "nested/.gitignore", "nested/lib.c", "nested/x.log")

	t.Run("a subfolder answers to the rules above it", func(t *testing.T) {
		expectObserved(t, scan(t, dir+"/app"), "main.c", "x.o")
	})
	t.Run("an ignored folder is a plain one", func(t *testing.T) {
		expectObserved(t, scan(t, dir+"/scratch.log"), "x.log")
	})
	t.Run("a linked worktree", func(t *testing.T) {
		linked := filepath.Join(t.TempDir(), "linked")
		Git(t, dir, "worktree", "add", linked)
		expectObserved(t, scan(t, Write(t, linked, Files{"x.log": ""})), ".gitignore", "app/main.c")
	})
}

func TestGitIsNeededOnlyInARepository(t *testing.T) {
	repo := Repo(t, t.TempDir(), nil)
	t.Setenv("PATH", "")
	expectObserved(t, scan(t, Write(t, t.TempDir(), Files{".gitignore": "a\n", "a": ""})), ".gitignore", "a")
	if _, err := tree.NewScanner(repo, "").Scan(t.Context()); !errors.Is(err, gitrepo.ErrNoGit) {
		t.Errorf("got %v", err)
	}
}

func TestAScanRunsNoProgramThatTheRepositoryNames(t *testing.T) {
	dir, outside := Repo(t, t.TempDir(), Files{"a": ""}), t.TempDir()
	Write(t, dir, Files{".git/monitor": Mode(0o755, "#!/bin/sh\n: >"+outside+"/ran\n")})
	Git(t, dir, "config", "core.fsmonitor", dir+"/.git/monitor")
	scan(t, dir)
	Expect(t, outside, nil)
}

func TestALinkIsItsText(t *testing.T) {
	outside := Write(t, t.TempDir(), Files{"secret": "1"})
	dir := Write(t, t.TempDir(), Files{"out": Link(outside), "loop": Link("loop"), "up": Link("..")})
	state := scan(t, dir)
	expectObserved(t, state, "loop", "out", "up")
	if text, err := state.Read("out"); err != nil || string(text) != outside {
		t.Errorf("read %q, %v", text, err)
	}
	if _, err := state.Read("out/secret"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("read through the link: %v", err)
	}
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	dir := Write(t, t.TempDir(), Files{"d/a": "old"})
	path, then := filepath.Join(dir, "d/a"), time.Unix(1e9, 0)
	Must(t, os.Chtimes(path, then, then))
	age()
	s := tree.NewScanner(dir, "")
	before := rescan(t, s)
	Must(t, os.WriteFile(path, []byte("new"), 0))
	Must(t, os.Chtimes(path, then, then))
	age()
	if got := tree.Diff(before, rescan(t, s)).Paths(); !slices.Equal(got, []string{"d/a"}) {
		t.Errorf("changed: %q", got)
	}
	if _, err := before.Read("d/a"); !errors.As(err, new(*change.MovedError)) {
		t.Errorf("the old state gave the new bytes: %v", err)
	}
}

func TestTheCacheFileNeverChangesTheAnswer(t *testing.T) {
	t.Parallel()
	dir := Write(t, t.TempDir(), Files{"big": strings.Repeat("x", 5<<20), "d/a": "1", "d/b": "1"})
	cache := filepath.Join(t.TempDir(), "cache")
	age()
	rescan(t, tree.NewScanner(dir, cache))
	saved, err := os.ReadFile(cache)
	Must(t, err)
	want := scan(t, Write(t, dir, Files{"d/a": "2", "d/c": "3"})).Hash()
	damaged := strings.Replace(string(saved), change.FileEntry([]byte("1"), 0).Hash.Hex(), strings.Repeat("0", 64), 2)
	for name, content := range map[string]string{"old": string(saved), "cut short": string(saved[:len(saved)/2]), "damaged": damaged, "empty": ""} {
		Must(t, os.WriteFile(cache, []byte(content), 0o600))
		if got := rescan(t, tree.NewScanner(dir, cache)).Hash(); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
