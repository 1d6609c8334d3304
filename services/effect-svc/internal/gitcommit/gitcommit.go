// Package gitcommit makes the branch tenon/TASK: HEAD, and one commit that holds an accepted change alone. For a task
// with a branch of its own, it converts the change as git would (stored.go), and adds the commits (landing.go).
//
// It uses git's plumbing in a private repository that shares the user's objects and refs, and where no hook or filter
// is defined. The user's index, HEAD and files are never touched, and of the files only attributes are read, so the
// change need not be applied first. Under root, git runs as the repository's owner, who then owns what it writes.
package gitcommit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

const (
	branchPrefix = "tenon/"
	trailer      = "Tenon-Change: "
)

var taskName = lazy.Regexp(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// RefusedError says why no commit can be made, and what to do. No branch was made or moved.
type RefusedError struct {
	Paths   []string // the files at fault, if any
	Problem string
}

func (e *RefusedError) Error() string {
	if len(e.Paths) == 0 {
		return "cannot commit: " + e.Problem
	}
	return "cannot commit " + change.Quote(e.Paths) + ": " + e.Problem
}

// Request names the change to commit.
type Request struct {
	Workspace string
	Task      string
	Message   string // the first line is the subject; if empty, the task's name
	Change    change.Change
	Fetch     change.Fetch // gives contents, before and after
	// Lock, if set, is kept open by the git that makes the branch, which goes on if this process dies.
	Lock *os.File
}

// Result is the branch that holds the change.
type Result struct {
	Branch string // tenon/TASK
	Commit string // its object id
	Parent string // empty for the first commit of a repository
	Tree   string
}

// Check says whether a commit can work in this workspace, with a *RefusedError if not. It starts no process.
func Check(workspace string) error {
	_, _, err := locate(workspace)
	return err
}

// Commit makes the branch. If it exists and holds this change, as after a crash, that is the result.
//
// Where a file had uncommitted edits before the change, the change alone is merged into HEAD's version.
// If the two cannot be told apart, the error is a *RefusedError that names the files.
func Commit(ctx context.Context, req Request) (Result, error) {
	if err := req.validate(); err != nil {
		return Result{}, err
	}
	repo, prefix, err := locate(req.Workspace)
	if err != nil {
		return Result{}, err
	}
	result := Result{Branch: branchPrefix + req.Task}
	if result.Commit, err = existing(ctx, repo, result.Branch, req.Change); err != nil {
		return Result{}, err
	}
	if result.Commit != "" {
		return result.described(ctx, repo)
	}
	b, err := newBuilder(ctx, repo, prefix, req.Fetch)
	if err != nil {
		return Result{}, err
	}
	defer b.close()
	if result.Commit, err = b.commit(ctx, req.Change, req.message()); err != nil {
		return Result{}, err
	}
	if result, err = result.described(ctx, repo); err != nil {
		return Result{}, err
	}
	// A crash here leaves objects that nothing refers to, which git collects.
	crash.At("commit.objects")
	if _, err := b.proxy.Holding(req.Lock).Run(ctx, nil, "update-ref", "--no-deref", "refs/heads/"+result.Branch, result.Commit, ""); err != nil {
		return Result{}, err
	}
	// A crash here leaves the branch, which a retry finds.
	crash.At("commit.branch")
	return result, nil
}

// described returns r with the parent and the tree of its commit.
func (r Result) described(ctx context.Context, repo gitrepo.Repo) (Result, error) {
	text, err := repo.Line(ctx, nil, "cat-file", "commit", r.Commit)
	header, _, _ := strings.Cut(text, "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		switch name, value, _ := strings.Cut(line, " "); {
		case name == "tree":
			r.Tree = value
		case name == "parent" && r.Parent == "":
			r.Parent = value
		}
	}
	return r, err
}

func (req Request) validate() error {
	if !taskName().MatchString(req.Task) {
		return fmt.Errorf("%q is not a task's name", req.Task)
	}
	for _, f := range req.Change {
		if change.InGit(f.Path) {
			return &RefusedError{[]string{f.Path}, "it is in .git; leave it out of the change"}
		}
	}
	return req.Change.Validate()
}

func (req Request) message() []byte {
	text := strings.TrimSpace(strings.ReplaceAll(req.Message, "\x00", ""))
	if text == "" {
		text = "Tenon task " + req.Task
	}
	return fmt.Appendf(nil, "%s\n\nTenon-Task: %s\n%s%s\n", text, req.Task, trailer, req.Change.Hash())
}

func locate(workspace string) (repo gitrepo.Repo, prefix string, err error) {
	dir, err := filepath.Abs(workspace)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return repo, "", err
	}
	repo, prefix, found := gitrepo.Find(dir)
	if !found {
		return repo, "", &RefusedError{Problem: "the workspace is not in a git repository; run git init there, or leave out --commit"}
	}
	if repo, err = asWriter(repo, "--commit"); err != nil {
		return repo, "", err
	}
	if prefixIsBranch(repo) {
		return repo, "", &RefusedError{Problem: "a branch named tenon is in the way of tenon/TASK; rename it with git branch -m"}
	}
	return repo, prefix, nil
}

// asWriter returns the repository as git must run in order to write to it, which flag has asked for.
func asWriter(repo gitrepo.Repo, flag string) (gitrepo.Repo, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return repo, &RefusedError{Problem: gitrepo.ErrNoGit.Error()}
	}
	var st unix.Stat_t
	objects := filepath.Join(repo.CommonDir, "objects")
	if err := errors.Join(unix.Stat(objects, &st), unix.Access(objects, unix.W_OK)); err != nil {
		return repo, &RefusedError{Problem: fmt.Sprintf("%q is not writable; run Tenon as its owner, or leave out %s", objects, flag)}
	}
	if os.Geteuid() == 0 && st.Uid != 0 {
		repo.As = &syscall.Credential{Uid: st.Uid, Gid: st.Gid}
	}
	return repo, nil
}

// prefixIsBranch looks in git's files, so that Check needs no process. What it misses, git refuses later.
func prefixIsBranch(repo gitrepo.Repo) bool {
	ref := path.Join("refs/heads", branchPrefix)
	if info, err := os.Lstat(filepath.Join(repo.CommonDir, ref)); err == nil {
		return !info.IsDir()
	}
	packed, _ := gitrepo.ReadSetting(filepath.Join(repo.CommonDir, "packed-refs"))
	return bytes.Contains(packed, []byte(" "+ref+"\n"))
}

// existing returns the commit of a branch that already holds the change, or "" if there is no such branch.
func existing(ctx context.Context, repo gitrepo.Repo, branch string, c change.Change) (string, error) {
	commit, err := repo.Resolve(ctx, "refs/heads/"+branch)
	if commit == "" {
		return "", err
	}
	text, err := repo.Line(ctx, nil, "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	if !strings.HasSuffix(text, "\n"+trailer+string(c.Hash())) {
		return "", &RefusedError{Problem: "the branch " + branch + " exists and holds something else; rename it with git branch -m"}
	}
	return commit, nil
}
