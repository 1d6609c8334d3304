package harness

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

// process is a long-running program. Its stdout and its log are files, so that no descendant can hold up its exit.
type process struct {
	t      testing.TB
	name   string
	cmd    *exec.Cmd
	stdout string
	exited chan struct{}
}

func (u *user) launch(name string, argv, env []string) *process {
	u.t.Helper()
	stdout, err := os.Create(u.path("logs", name+".out"))
	Must(u.t, err)
	defer func() { _ = stdout.Close() }()
	log, err := os.OpenFile(u.path("logs", name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	Must(u.t, err)
	defer func() { _ = log.Close() }()

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = u.path("user"), slices.Concat(u.env, env), stdout, log
	Must(u.t, cmd.Start())
	p := &process{t: u.t, name: name, cmd: cmd, stdout: stdout.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// firstLine waits for the line that a program prints when it is ready.
func (p *process) firstLine() (line []byte) {
	p.t.Helper()
	Eventually(p.t, p.name+" is ready", func() (whole bool) {
		alive := p.running()
		printed, _ := os.ReadFile(p.stdout)
		if line, _, whole = bytes.Cut(printed, []byte("\n")); !whole && !alive {
			p.t.Fatalf("%s ended before it was ready: %s", p.name, p.cmd.ProcessState)
		}
		return whole
	})
	return line
}

// stop asks for a shutdown, which must be clean.
func (p *process) stop() {
	if !p.running() {
		return
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		if !p.cmd.ProcessState.Success() {
			p.t.Errorf("%s did not shut down cleanly: %s", p.name, p.cmd.ProcessState)
		}
	case <-time.After(Patience):
		p.t.Errorf("%s ignored SIGTERM", p.name)
		p.kill()
	}
}

func (p *process) kill() {
	if p.running() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

func logEnd(t testing.TB, path string) {
	const shown = 8 << 10
	if text, _ := os.ReadFile(path); len(text) > 0 {
		t.Logf("the end of %s:\n%s", path, text[max(0, len(text)-shown):])
	}
}
