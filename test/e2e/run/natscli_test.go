//go:build natscli && linux

package run_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func startForNATS(t *testing.T) *harness.Stack {
	t.Parallel()
	if _, err := exec.LookPath("nats"); err != nil {
		t.Fatalf("%v; install it with: go install github.com/nats-io/natscli/nats@v0.5.0", err)
	}
	return harness.Start(t)
}

func TestTheStockCLI(t *testing.T) {
	s := startForNATS(t)
	dir := s.Workspace("notes", nil)
	command := func(args ...string) *exec.Cmd {
		cmd := s.Command("", "nats", args...)
		cmd.Env = append(cmd.Env, "NATS_URL="+s.URL, "NATS_NKEY="+s.KeyFile(protocol.Operator))
		return cmd
	}
	nats := func(args ...string) harness.Outcome { return s.Run(command(args...)).Want(0) }
	task := func(name string) string {
		return fmt.Sprintf(`{"key": %q, "files": {%[1]q: "done"}, "checks": [{"file": %[1]q, "contains": "done"}], "accept": "auto"}`, name)
	}

	requested := nats("req", "--timeout", "70s", "--raw", "tenon.req.task.run", task("requested")).Result()
	nats("pub", "tenon.pub.task.submit", task("published"))
	published := awaitKey(t, s, "published")
	if files := harness.ReadFiles(t, dir); requested.Status != protocol.StatusCompleted || published.Status != protocol.StatusCompleted || len(files) != 2 {
		t.Errorf("the tasks are %s and %s, and the workspace holds %v", requested.Status, published.Status, files)
	}

	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"stream", "ls"}, "TENON_EVENTS"},
		{[]string{"stream", "get", "TENON_EVENTS", "--last-for", protocol.EventSubject(requested.Task, protocol.KindTaskCreated)}, `"key":"requested"`},
	} {
		if out := nats(c.args...); !strings.Contains(out.Stdout, c.want) {
			t.Errorf("nats %v lacks %s:\n%s%s", c.args, c.want, out.Stdout, out.Stderr)
		}
	}
	awaitOnTerminal(t, command("stream", "view", "TENON_LEDGER"), `"kind":"task.created"`)
}

// awaitOnTerminal runs a pager until it shows text.
func awaitOnTerminal(t *testing.T, cmd *exec.Cmd, text string) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	defer screen.Close()
	harness.Must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	harness.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	harness.Must(t, errors.Join(cmd.Start(), terminal.Close()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()

	var shown string
	for lines := bufio.NewScanner(screen); !strings.Contains(shown, text); shown += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("%s never showed %s:\n%s", cmd, text, shown)
		}
	}
}

func TestTheReferenceRunExample(t *testing.T) {
	s := startForNATS(t)
	s.AddActor("reviewer")
	dir := harness.TempDir(t)
	cmd := s.Command("", "sh", filepath.Join(examples(t), "reference-run.sh"), dir)
	cmd.Env = append(cmd.Env, "NATS_URL="+s.URL)
	s.Run(cmd).Want(0)

	s.Down()
	s.Up()
	result := awaitKey(t, s, "tidy-notes")
	calls, edits := s.Events(result.Task, protocol.KindCallStarted), s.Events(result.Task, protocol.KindActionStarted)
	if text := harness.ReadFiles(t, dir)["notes.txt"]; result.Status != protocol.StatusCompleted || len(calls) != 1 || len(edits) != 1 || text != "Backups run every night.\n" {
		t.Errorf("after a restart the task is %s, with %d calls and %d edits, and the file holds %q", result.Status, len(calls), len(edits), text)
	}
}
