package cli_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	ctrlC  = "\x03"
	prompt = "Accept this change?"
)

// A terminal runs tenon on a real pseudo-terminal, which turns Ctrl-C into a signal as the user's does.
type terminal struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	closed   chan struct{}

	mu    sync.Mutex
	shown strings.Builder
}

func onTerminal(t *testing.T, cmd *exec.Cmd, env ...string) *terminal {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	harness.Must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	harness.Must(t, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	harness.Must(t, err)
	slave, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	defer slave.Close()

	cmd.Env = append(append(cmd.Env, "TERM=xterm", "NO_COLOR="), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	harness.Must(t, cmd.Start())
	term := &terminal{t: t, cmd: cmd, keyboard: master, closed: make(chan struct{})}
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(term, master) // it ends with EIO, once the command has gone
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if master.Close(); t.Failed() {
			t.Logf("the terminal shows:\n%s", term.screen())
		}
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.Write(p)
}

func (term *terminal) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.String()
}

// after types keys once the terminal shows text.
func (term *terminal) after(text, keys string) *terminal {
	term.t.Helper()
	harness.Eventually(term.t, "the terminal shows "+text, func() bool {
		select {
		case <-term.closed:
			term.t.Fatalf("tenon ended without showing %q", text)
		default:
		}
		return strings.Contains(term.screen(), text)
	})
	_, err := term.keyboard.WriteString(keys)
	harness.Must(term.t, err)
	return term
}

// ends waits for the exit code, and returns all that was shown, which must hold each of texts.
func (term *terminal) ends(code int, texts ...string) string {
	term.t.Helper()
	_ = term.cmd.Wait()
	<-term.closed
	if got := term.cmd.ProcessState.ExitCode(); got != code {
		term.t.Fatalf("tenon exited %d, want %d", got, code)
	}
	for _, text := range texts {
		if !strings.Contains(term.screen(), text) {
			term.t.Errorf("the terminal does not show %q", text)
		}
	}
	return term.screen()
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddActor("reviewer")
	workspaces := 0
	// run starts an agent in a workspace of its own, and returns a way to ask how that ended.
	run := func(t *testing.T, agent string, flags []string, env ...string) (*terminal, func(protocol.Reason, string) protocol.Result) {
		workspaces++
		name := fmt.Sprint("shop", workspaces)
		dir := s.Workspace(name, map[string]string{"notes.txt": "draft\n"})
		term := onTerminal(t, s.Command(dir, "tenon", append(append([]string{"run"}, flags...), "--", "sh", "-c", agent)...), env...)
		return term, func(reason protocol.Reason, notes string) protocol.Result {
			t.Helper()
			list, err := s.Client("owner").List(t.Context(), protocol.TaskListRequest{Workspace: name})
			harness.Must(t, err)
			if got := harness.ReadFiles(t, dir)["notes.txt"]; list.Tasks[0].Reason != reason || got != notes {
				t.Errorf("the task is %s (%s) and notes.txt holds %q; want %q and %q", list.Tasks[0].Status, list.Tasks[0].Reason, got, reason, notes)
			}
			return list.Tasks[0]
		}
	}
	const edit = "echo done > notes.txt"

	t.Run("yes lands the change that was shown, in colour", func(t *testing.T) {
		term, want := run(t, edit, nil)
		term.after(prompt, "perhaps\ny\n").ends(0, "\x1b[31m-draft", "\x1b[32m+done", "tenon undo")
		want("", "done\n")
	})
	t.Run("no rejects it, with the reason", func(t *testing.T) {
		term, want := run(t, edit, nil)
		term.after(prompt, "n\n").after("Why", "too terse\n").ends(10, "too terse")
		if r := want(protocol.ReasonRejected, "draft\n"); !strings.Contains(r.Message, "too terse") {
			t.Errorf("the record says %q", r.Message)
		}
	})
	t.Run("r has the agent revise it, and asks again", func(t *testing.T) {
		term, want := run(t, `if grep -qs louder "$TENON_FEEDBACK"; then sed -i s/done/DONE/ notes.txt; else `+edit+"; fi", nil)
		term.after("r revises", "r\n").after("What should the agent change?", "\nr\nlouder\n").after("+DONE", "y\n").ends(0, "tenon undo")
		if r := want("", "DONE\n"); r.Comment != "louder" {
			t.Errorf("the record has the comment %q", r.Comment)
		}
	})
	for name, key := range map[string]string{"Enter": "\n", "Ctrl-C": ctrlC, "Ctrl-D": "\x04"} {
		t.Run(name+" at the prompt loses nothing", func(t *testing.T) {
			term, want := run(t, edit, nil)
			term.after(prompt, key).ends(3, "still waiting", "tenon accept")
			want(protocol.ReasonApprovalNeeded, "draft\n")
		})
	}
	t.Run("output and progress show while the agent runs, and Ctrl-C cancels", func(t *testing.T) {
		term, want := run(t, edit+"; echo thinking; sleep 600", nil)
		term.after("thinking", "").after("the agent is working", ctrlC).ends(10, "cancelled")
		want(protocol.ReasonCancelled, "draft\n")
	})
	t.Run("someone who may not approve is not asked", func(t *testing.T) {
		term, _ := run(t, edit, []string{"--accept", "reviewer"})
		if screen := term.ends(3, "reviewer"); strings.Contains(screen, prompt) {
			t.Error("it asked")
		}
	})
	t.Run("an agent cannot steer the terminal, and NO_COLOR leaves no colour", func(t *testing.T) {
		const hostile = `printf 'a\033[2J\033]0;title\007b\342\200\256c\n' | tee notes.txt "$(printf 'x\033[8m\ny')"`
		term, _ := run(t, hostile, nil, "NO_COLOR=1")
		screen := term.after(prompt, "\n").ends(3, "+a<U+001B>[2J", "b<U+202E>c", "x<U+001B>[8m<U+000A>y")
		if rest := strings.ReplaceAll(screen, "\r\x1b[K", ""); strings.ContainsAny(rest, "\x1b\a\u202e") {
			t.Errorf("control characters got through: %q", rest)
		}
	})
}
