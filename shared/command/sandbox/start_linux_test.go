//go:build amd64 || arm64

package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/test/harness"
)

func init() {
	actors["starter"] = func(args []string) error {
		for range 16 {
			go func() {
				for {
					_, _ = sandboxes[full].Run(context.Background(), Spec{Argv: []string{"./absent"}, Dir: args[0], Timeout: time.Minute})
					fmt.Println("ran")
				}
			}()
		}
		time.Sleep(5 * time.Minute)
		return nil
	}
}

// Two children that wait for their id maps could outlive a killed worker together. See starting.
func TestOnlyOneChildAtATimeWaitsForItsIDMaps(t *testing.T) {
	harness.Slow(t)
	w := worldAt(t, full)
	worker := exec.Command(w.actor, "act", "starter", w.Dir)
	worker.Env, worker.SysProcAttr = []string{"TMPDIR=" + w.root, "GOMAXPROCS=8"}, &syscall.SysProcAttr{Setpgid: true}
	out, err := worker.StdoutPipe()
	must(t, err)
	must(t, worker.Start())
	pid := worker.Process.Pid
	defer func() { _, _ = syscall.Kill(-pid, syscall.SIGKILL), worker.Wait() }()
	lines := bufio.NewScanner(out)
	for range 300 {
		if !lines.Scan() {
			t.Fatal("the worker ended")
		}
		must(t, syscall.Kill(pid, syscall.SIGSTOP))
		must(t, unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WSTOPPED, nil))
		waiting := 0
		for _, child := range children(pid) {
			if ids, err := os.ReadFile(fmt.Sprintf("/proc/%d/uid_map", child)); err == nil && len(ids) == 0 {
				waiting++
			}
		}
		if waiting > 1 {
			t.Fatalf("%d children wait at once", waiting)
		}
		must(t, syscall.Kill(pid, syscall.SIGCONT))
	}
}
