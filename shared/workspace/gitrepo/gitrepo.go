// Package gitrepo finds git repositories, and runs git so that no program which a repository names is started.
// It is not public API.
//
// Under a user's settings, git runs only the few commands that read, with fsmonitor and transports off. Every other
// command runs in a private repository, where git reads no setting that Tenon did not write. So a hook, a filter, or
// whatever a later git adds, is never defined where it could fire.
package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// MaxSettingBytes bounds a file of settings, such as an ignore file.
const MaxSettingBytes = 16 << 20

// ErrNoGit means that a repository was found and git was not.
var ErrNoGit = errors.New("this is a git repository, and git is not on the worker's PATH; install git")

var errNotPrivate = errors.New("this command may run only in a private repository")

// Repo locates a repository. Its paths are absolute.
type Repo struct {
	Top       string // the working tree
	GitDir    string // holds HEAD and the index
	CommonDir string // holds objects, refs and config; differs from GitDir in a linked worktree

	Env []string            // added to git's environment
	As  *syscall.Credential // the user that git runs as, if not this one

	private bool // Tenon wrote all its settings
	held    []*os.File
}

// At returns the repository whose working tree starts at dir. It starts no process.
func At(dir string) (Repo, bool) {
	gitDir := filepath.Join(dir, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return Repo{}, false
	}
	if !info.IsDir() {
		gitDir = pointer(gitDir, "gitdir: ")
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "HEAD")); gitDir == "" || err != nil {
		return Repo{}, false
	}
	repo := Repo{Top: dir, GitDir: gitDir, CommonDir: gitDir}
	if common := pointer(filepath.Join(gitDir, "commondir"), ""); common != "" {
		repo.CommonDir = common
	}
	return repo, true
}

// Find returns the nearest repository at or above dir, which must be absolute and free of links. The prefix is
// dir's place in it: empty, or a path that ends in "/".
func Find(dir string) (repo Repo, prefix string, found bool) {
	for {
		if repo, found = At(dir); found {
			return repo, prefix, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return Repo{}, "", false
		}
		dir, prefix = parent, filepath.Base(dir)+"/"+prefix
	}
}

// pointer reads a file that holds the path of a folder, and returns "" if it holds none.
func pointer(file, label string) string {
	data, err := ReadSetting(file)
	path, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), label)
	if err != nil || !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return path
}

// ReadSetting reads one of git's small files. One that is missing, or is not a regular file, is empty.
func ReadSetting(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist), errors.Is(err, syscall.ENOTDIR), err == nil && !info.Mode().IsRegular():
		return nil, nil
	case err != nil:
		return nil, err
	case info.Size() > MaxSettingBytes:
		return nil, fmt.Errorf("%q is over %d MiB; shorten it", path, MaxSettingBytes>>20)
	}
	return os.ReadFile(path)
}

// ReadTreeSetting reads a .gitignore or a .gitattributes. Git does not follow one that is a link.
func ReadTreeSetting(path string) ([]byte, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	return ReadSetting(path)
}

// readers are the commands that may run under a user's settings. As Tenon calls them, they write nothing and
// convert no content, so they reach no hook or filter.
var readers = []string{"cat-file", "check-attr", "config", "for-each-ref", "ls-files", "rev-parse", "symbolic-ref"}

// Command prepares git. Naming the repository outright also lets git read one that another user owns.
func (r Repo) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{
		"--git-dir", r.GitDir, "--work-tree", r.Top, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=",
	}, args...)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = r.Top, r.environment(), r.held
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.As}
	if !r.private && !slices.Contains(readers, args[0]) {
		cmd.Err = errNotPrivate
	}
	return cmd
}

func (r Repo) environment() []string {
	env := []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_NO_REPLACE_OBJECTS=1"}
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	if r.private {
		env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	return append(env, r.Env...)
}

// With returns the repository with more NAME=value pairs in git's environment.
func (r Repo) With(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Holding returns the repository with a file that git keeps open until it ends, and with it any lock on that file.
func (r Repo) Holding(file *os.File) Repo {
	r.held = []*os.File{file}
	return r
}

// Run runs git on this input and returns its output.
func (r Repo) Run(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := r.Stream(ctx, input, &out, args...)
	return out.Bytes(), err
}

// Line runs git on this input and returns its output without the final newline.
func (r Repo) Line(ctx context.Context, input []byte, args ...string) (string, error) {
	out, err := r.Run(ctx, input, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Stream runs git on this input and writes its output to out.
func (r Repo) Stream(ctx context.Context, input []byte, out io.Writer, args ...string) error {
	var complaint bytes.Buffer
	cmd := r.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = out, &complaint
	if len(input) > 0 {
		cmd.Stdin = bytes.NewReader(input)
	}
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return ErrNoGit
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return fmt.Errorf("git %s failed in %q (%w): %.500q; see that git status works there", args[0], r.Top, err, bytes.TrimSpace(complaint.Bytes()))
	}
}

// Resolve returns the object that a revision names, or "" if it names none.
func (r Repo) Resolve(ctx context.Context, revision string) (string, error) {
	id, err := r.Line(ctx, nil, "rev-parse", "--quiet", "--verify", revision)
	if ExitCode(err) == 1 {
		return "", nil
	}
	return id, err
}

// ExitCode returns the status with which git failed, or -1 if err holds none.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}

// Fields splits the output of a command that was given -z.
func Fields(out []byte) []string {
	fields := strings.Split(string(out), "\x00")
	return fields[:len(fields)-1]
}
