package harness

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Patience bounds every wait. It is generous, because it only matters when a test fails.
const Patience = 5 * time.Minute

// user is a private account on this machine: its folders, its environment and its tenon.
type user struct {
	t      testing.TB
	root   string
	binary string
	env    []string
}

func newUser(t testing.TB, c config) *user {
	t.Helper()
	if c.binary == "" {
		c.binary = Binary(t, "cmd/tenon", c.tags...)
	}
	u := &user{t: t, root: TempDir(t), binary: c.binary}
	for _, dir := range []string{"user", "tmp", "logs"} {
		Must(t, os.Mkdir(u.path(dir), 0o755))
	}
	u.env = append([]string{
		pathWith(u.binary),
		"HOME=" + u.path("user"), "TMPDIR=" + u.path("tmp"), "TENON_HOME=" + u.path("home"), "TENON_ALLOW_UNCONTAINED=1",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GORACE=atexit_sleep_ms=0 log_path=" + u.path("logs", "race"),
	}, c.env...)
	t.Cleanup(u.reportRaces)
	return u
}

func pathWith(binary string) string {
	return "PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH")
}

// Use makes binary the user's tenon from now on. A stack that is running stays as it is.
func (u *user) Use(binary string) {
	u.env[slices.Index(u.env, pathWith(u.binary))] = pathWith(binary)
	u.binary = binary
}

func (u *user) path(elem ...string) string { return filepath.Join(u.root, filepath.Join(elem...)) }

func (u *user) reportRaces() {
	reports, _ := filepath.Glob(u.path("logs", "race.*"))
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		u.t.Errorf("the race detector reported:\n%s", text)
	}
}

// Env returns the environment that programs get.
func (u *user) Env() []string { return slices.Clone(u.env) }

// Command prepares a program to run in dir, for a test that needs its input, its signals or another environment.
// The program "tenon" is the built one.
func (u *user) Command(dir, program string, args ...string) *exec.Cmd {
	if program == "tenon" {
		program = u.binary
	}
	// Not the test's context, which has ended by the time of the audit.
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, u.Env(), 10*time.Second
	if dir == "" {
		cmd.Dir = u.path("user")
	}
	return cmd
}

// KeyFile returns the path of an actor's seed.
func (u *user) KeyFile(actor string) string { return u.path("home", "actors", actor+".nk") }

// Tenon runs tenon in dir, or in the user's own folder if dir is empty. Any goroutine may call it.
func (u *user) Tenon(dir string, args ...string) Outcome {
	u.t.Helper()
	return u.Run(u.Command(dir, "tenon", args...))
}

// Git runs git in dir, where it must succeed, and returns its output.
func (u *user) Git(dir string, args ...string) string {
	u.t.Helper()
	return u.Run(u.Command(dir, "git", args...)).Want(0).Stdout
}

// Repo makes dir a git repository with all its files committed.
func (u *user) Repo(dir string) {
	u.t.Helper()
	u.Git(dir, "init", "-q", "-b", "main")
	u.Git(dir, "add", "-A")
	u.Git(dir, "commit", "-q", "--allow-empty", "-m", "Start")
}

// Run runs a prepared command to its end.
func (u *user) Run(cmd *exec.Cmd) Outcome {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		u.t.Errorf("%s: %v", cmd, err)
	}
	return Outcome{Stdout: stdout.String(), Stderr: stderr.String(), Exit: cmd.ProcessState.ExitCode(), t: u.t, command: cmd.String()}
}

// audit exports the ledger and fails the test unless the auditor finds it sound. An export that fails is kept.
func (u *user) audit() {
	dir, err := os.MkdirTemp("", "tenon-export-")
	Must(u.t, err)
	for _, step := range []string{"export", "audit"} {
		if out := u.Tenon("", step, dir); out.Exit != 0 {
			u.t.Errorf("at the end of the test, tenon %s %s exited %d:\n%s%s", step, dir, out.Exit, out.Stdout, out.Stderr)
			_ = os.Remove(dir) // if it is empty
			return
		}
	}
	Must(u.t, os.RemoveAll(dir))
}

// Outcome is how a command ended. Exit is -1 after a signal.
type Outcome struct {
	Stdout, Stderr string
	Exit           int

	t       testing.TB
	command string
}

// Want ends the test unless the command exited with code.
func (o Outcome) Want(code int) Outcome {
	o.t.Helper()
	if o.Exit != code {
		o.t.Fatalf("%.2000s\nexited %d, want %d\n[stdout]\n%s[stderr]\n%s", o.command, o.Exit, code, o.Stdout, o.Stderr)
	}
	return o
}

// JSON decodes stdout, which must be one JSON value.
func (o Outcome) JSON(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.Stdout), into); err != nil {
		o.t.Fatalf("%.2000s\ndid not print JSON: %v\n[stdout]\n%s[stderr]\n%s", o.command, err, o.Stdout, o.Stderr)
	}
}

// Result decodes stdout as a task's result. A refusal gives its status, reason and message.
func (o Outcome) Result() (result protocol.Result) {
	o.t.Helper()
	o.JSON(&result)
	return result
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done reports true, and ends the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// TempDir is like [testing.T.TempDir], but its path is short enough to hold a socket and has no links in it, and it
// is removed even if it holds read-only folders.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "tenon-")
	Must(t, err)
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		if err := os.RemoveAll(dir); err != nil {
			t.Errorf("removing the test's folder: %v", err)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	Must(t, err)
	return resolved
}
