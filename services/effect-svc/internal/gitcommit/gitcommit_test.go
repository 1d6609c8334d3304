package gitcommit_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gitcommit"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestMain(m *testing.M) { Main(m) }

func commit(t *testing.T, dir string, from, to Files) (gitcommit.Result, error) {
	t.Helper()
	c, fetch := Change(t, from, to)
	return gitcommit.Commit(t.Context(), gitcommit.Request{Workspace: dir, Task: "t-1", Message: "Fix it", Change: c, Fetch: fetch})
}

// expectBranch compares the branch with what git itself would commit, given these files.
func expectBranch(t *testing.T, dir string, want Files) {
	t.Helper()
	got, tree := Git(t, dir, "ls-tree", "-r", "tenon/t-1"), Git(t, Repo(t, t.TempDir(), want), "ls-tree", "-r", "HEAD")
	if got != tree {
		t.Errorf("the branch holds\n%s\nwant\n%s", got, tree)
	}
}

func TestTheBranchHoldsTheChangeAndNothingElseIsTouched(t *testing.T) {
	from := Files{"edited": "1", "mode": "1", "gone": "1", "file": "1", "folder/a": "1", "link": Link("gone"), "staged": "1", "dirty": "1"}
	to := Files{"edited": "2", "mode": Mode(0o755, "1"), "file/a": "2", "folder": "2", "link": Link("mode"), "staged": "1", "dirty": "1", "-o\n\xff": "\x00", "empty": ""}
	dir, outside := Repo(t, t.TempDir(), from), t.TempDir()
	Git(t, Write(t, dir, Files{"staged": "2", "dirty": "2", "untracked": "2"}), "add", "staged")
	trap := Mode(0o755, "#!/bin/sh\n: >"+outside+"/${0##*/}\n")
	for _, hook := range []string{"pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change", "trap"} {
		Write(t, dir, Files{".git/hooks/" + hook: trap})
	}
	head := Git(t, dir, "rev-parse", "HEAD")
	for key, value := range map[string]string{"core.fsmonitor": dir + "/.git/hooks/trap", "gpg.program": dir + "/.git/hooks/trap", "commit.gpgSign": "true", "user.name": "reviewer"} {
		Git(t, dir, "config", key, value)
	}
	files, gitFiles := Read(t, dir), Read(t, dir+"/.git/.")

	result, err := commit(t, dir, from, to)
	Must(t, err)
	Expect(t, outside, nil)
	Expect(t, dir, files)
	now := Read(t, dir+"/.git/.")
	for name, was := range gitFiles {
		if now[name] != was {
			t.Errorf("%s changed", name)
		}
	}
	if len(gitFiles) == 0 || len(now) <= len(gitFiles) {
		t.Errorf(".git went from %d files to %d", len(gitFiles), len(now))
	}
	expectBranch(t, dir, to)
	if got, want := Git(t, dir, "log", "-1", "--format=%H %P %an %s", result.Branch), result.Commit+" "+head+" reviewer Fix it"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	if again, err := commit(t, dir, from, to); err != nil || again != result {
		t.Errorf("a retry gave %v, %v", again, err)
	}
	if _, err := commit(t, dir, nil, Files{"other": ""}); !errors.As(err, new(*gitcommit.RefusedError)) {
		t.Errorf("another change on that branch gave %v", err)
	}
}

func TestWhatIsCommitted(t *testing.T) {
	const auto = "* text=auto\n"
	for name, c := range map[string]struct{ head, from, to, want Files }{
		"not the user's edit to the same file": {
			Files{"a": "1\n2\n3\n4\n5\n"}, Files{"a": "user\n2\n3\n4\n5\n"}, Files{"a": "user\n2\n3\n4\nagent\n"}, Files{"a": "1\n2\n3\n4\nagent\n"},
		},
		"not the user's change of mode": {Files{"a": "1"}, Files{"a": Mode(0o755, "1")}, Files{"a": Mode(0o755, "2")}, Files{"a": "2"}},
		"line ends as git stores them": {
			Files{".gitattributes": auto, "a": "1\r\n"}, Files{"a": "1\r\n"}, Files{"a": "2\r\n", "b": "3\r\n"}, Files{".gitattributes": auto, "a": "2\n", "b": "3\n"},
		},
		"nothing for an untracked file that is removed": {Files{"a": "1"}, Files{"b": "1"}, Files{"c": "1"}, Files{"a": "1", "c": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := Repo(t, t.TempDir(), c.head)
			_, err := commit(t, dir, c.from, c.to)
			Must(t, err)
			expectBranch(t, dir, c.want)
		})
	}
}

func TestRepositoriesOfOtherShapes(t *testing.T) {
	t.Run("no commit yet", func(t *testing.T) {
		dir := t.TempDir()
		Git(t, dir, "init")
		_, err := commit(t, dir, nil, Files{"a": "1"})
		Must(t, err)
		expectBranch(t, dir, Files{"a": "1"})
	})
	t.Run("a subfolder of a linked worktree", func(t *testing.T) {
		dir, linked := Repo(t, t.TempDir(), Files{"a": "1", "app/a": "1"}), t.TempDir()
		Git(t, dir, "worktree", "add", "--detach", linked)
		_, err := commit(t, linked+"/app", Files{"a": "1"}, Files{"a": "2"})
		Must(t, err)
		expectBranch(t, dir, Files{"a": "1", "app/a": "2"})
	})
	t.Run("a sparse checkout", func(t *testing.T) {
		dir := Repo(t, t.TempDir(), Files{"far/a": "1", "app/a": "1"})
		Git(t, dir, "sparse-checkout", "set", "--cone", "--sparse-index", "app")
		_, err := commit(t, dir, Files{"app/a": "1"}, Files{"app/a": "2"})
		Must(t, err)
		expectBranch(t, dir, Files{"far/a": "1", "app/a": "2"})
	})
}

func TestRefusalsSayWhyAndMakeNoBranch(t *testing.T) {
	dir, outside := Repo(t, t.TempDir(), Files{"a": "1\n", ".gitattributes": "*.bin filter=big\n", "folder/a": ""}), t.TempDir()
	Git(t, dir, "config", "filter.big.clean", ": >"+outside+"/ran")
	Repo(t, dir+"/nested", Files{"a": "1"})
	for says, c := range map[string][2]Files{
		`"a": the change cannot be separated`:         {{"a": "user\n"}, {"a": "agent\n"}},
		`"untracked": the change cannot be separated`: {{"untracked": "1"}, {"untracked": "2"}},
		`"x.bin": it needs a git filter`:              {nil, {"x.bin": "1"}},
		`"nested/a": it is in a submodule`:            {{"nested/a": "1"}, {"nested/a": "2"}},
		`"git~1/x": git forbids the name`:             {nil, {"git~1/x": "1"}},
		`"folder/a": git forbids the name, or HEAD`:   {nil, {"folder": "1"}},
	} {
		if _, err := commit(t, dir, c[0], c[1]); !errors.As(err, new(*gitcommit.RefusedError)) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
	if branches := Git(t, dir, "branch", "--list", "tenon/*"); branches != "" {
		t.Errorf("made %s", branches)
	}
	Expect(t, outside, nil)

	Git(t, dir, "branch", "tenon")
	Git(t, dir, "pack-refs", "--all")
	for says, workspace := range map[string]string{"run git init": outside, "a branch named tenon": dir} {
		if _, err := commit(t, workspace, nil, Files{"b": ""}); !errors.As(err, new(*gitcommit.RefusedError)) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %s", err, says)
		}
	}
}

func TestWhatGitWritesBelongsToTheRepositorysOwner(t *testing.T) {
	dir, owner := Repo(t, t.TempDir(), Files{"a": "1"}), os.Geteuid()
	if owner == 0 {
		owner = 1234
		Must(t, os.Chmod(filepath.Dir(dir), 0o755))
		Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Lchown(path, owner, owner))
		}))
	}
	_, err := commit(t, dir, Files{"a": "1"}, Files{"a": "2"})
	Must(t, err)
	Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != owner {
			t.Errorf("%s has another owner", path)
		}
		return err
	}))
}
