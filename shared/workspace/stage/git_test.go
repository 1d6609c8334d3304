package stage_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestAStageHasTheHistoryAndNoCredentials(t *testing.T) {
	origin := Repo(t, t.TempDir(), Files{"a": "1", "b": "1"})
	Git(t, origin, "commit", "--allow-empty", "-m", "second")
	Git(t, origin, "tag", "v1")
	for name, command := range map[string][]string{
		"a clone":           {"clone", origin},
		"a shallow clone":   {"clone", "--depth=1", "file://" + origin},
		"a shared clone":    {"clone", "--shared", origin},
		"a detached linked": {"worktree", "add", "--detach"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "work")
			Git(t, origin, append(command, dir)...)
			Git(t, dir, "config", "http.extraHeader", "Authorization: hunter2")
			Git(t, Write(t, dir, Files{"a": "staged", "b": "dirty", "c": "new"}), "add", "a")
			st := fresh(t, dir)
			for _, args := range [][]string{{"status", "--short"}, {"log", "--oneline"}, {"describe", "--tags"}, {"branch", "--show-current"}} {
				if got, want := Git(t, st.Dir, args...), Git(t, dir, args...); got != want {
					t.Errorf("git %s: got %q, want %q", args[0], got, want)
				}
			}
			if config := Git(t, st.Dir, "config", "--list"); strings.Contains(config, "hunter2") || strings.Contains(config, "remote.") {
				t.Errorf("the stage has the settings:\n%s", config)
			}
			head := Git(t, dir, "rev-parse", "HEAD")
			Git(t, st.Dir, "commit", "-am", "the agent's")
			expectChanged(t, st)
			if Git(t, dir, "rev-parse", "HEAD") != head {
				t.Error("a commit in the stage reached the workspace")
			}
		})
	}
}

func TestRepositoriesOfOtherShapesAreStaged(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := Write(t, t.TempDir(), Files{"a": "1"})
		Git(t, dir, "init", "--object-format="+format)
		if got := Git(t, fresh(t, dir).Dir, "status", "--short"); got != "?? a" {
			t.Errorf("%s with no commit: status %q", format, got)
		}
		Repo(t, dir, nil)
		Git(t, dir, "update-index", "--split-index")
		if got := Git(t, fresh(t, dir).Dir, "status", "--short"); got != "" {
			t.Errorf("%s with a split index: status %q", format, got)
		}
	}
}

func TestASubmodulesFilesAreStagedAndGitStillWorks(t *testing.T) {
	dir := Repo(t, t.TempDir(), nil)
	Git(t, dir, "submodule", "add", Repo(t, t.TempDir(), Files{"lib.c": "1"}), "module")
	Git(t, dir, "commit", "-m", "add the module")
	st := fresh(t, dir)
	Expect(t, st.Dir, Read(t, dir))
	if got := Git(t, st.Dir, "status", "--short"); got != "" {
		t.Errorf("status %q", got)
	}
	Write(t, st.Dir, Files{"module/lib.c": "2"})
	expectChanged(t, st, "module/lib.c")
}

func TestTheStageOfASubfolderShowsNothingBesideIt(t *testing.T) {
	dir := Repo(t, t.TempDir(), Files{"app/a": "1", "app/b": "1", "secrets": "hunter2"})
	st := fresh(t, Write(t, dir+"/app", Files{"a": "2"}))
	if got := Git(t, st.Dir, "status", "--short"); got != " M a" {
		t.Errorf("status %q", got)
	}
	show := exec.Command("git", "cat-file", "-e", Git(t, dir, "rev-parse", "HEAD:secrets"))
	show.Dir, show.Env = st.Dir, []string{"PATH=" + os.Getenv("PATH")}
	if show.Run() == nil {
		t.Error("the stage can read a file beside the workspace")
	}
}
