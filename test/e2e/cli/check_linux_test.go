package cli_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestCheckOnATerminal(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const offer = "Run the checks now?"
	start := func(t *testing.T, workspace string, args ...string) *terminal {
		dir := s.Workspace(workspace, map[string]string{"Makefile": "test:\n\t@echo all is well\n"})
		return onTerminal(t, s.Command(dir, "tenon", args...))
	}
	wantCancelled := func(t *testing.T, workspace string, count int) {
		t.Helper()
		list, err := s.Client("owner").List(t.Context(), protocol.TaskListRequest{Workspace: workspace})
		harness.Must(t, err)
		if len(list.Tasks) != count || count > 0 && list.Tasks[0].Status != protocol.StatusCancelled {
			t.Errorf("want %d cancelled tasks, got %+v", count, list.Tasks)
		}
	}

	t.Run("init runs the checks on Enter", func(t *testing.T) {
		start(t, "yes", "init").after(offer, "\n").ends(0, "all is well", "1 check passed", "tenon run -- AGENT")
		wantCancelled(t, "yes", 1)
	})
	for name, keys := range map[string]string{"no": "n\n", "ctrl-c": ctrlC} {
		t.Run("init runs nothing on "+name, func(t *testing.T) {
			if screen := start(t, name, "init").after(offer, keys).ends(0, "tenon check"); strings.Contains(screen, "all is well") {
				t.Error("the checks ran")
			}
			wantCancelled(t, name, 0)
		})
	}
	const slow = "echo $((6 * 7)) tests; sleep 600"
	t.Run("Ctrl-C ends the checks and their task", func(t *testing.T) {
		start(t, "slow", "check", "--check", slow).after("42 tests", ctrlC).ends(10, "interrupted")
		wantCancelled(t, "slow", 1)
	})
	t.Run("so does a terminal that closes", func(t *testing.T) {
		term := start(t, "closed", "check", "--check", slow).after("42 tests", "")
		harness.Must(t, term.cmd.Process.Signal(syscall.SIGHUP))
		term.ends(10)
		wantCancelled(t, "closed", 1)
	})
}
