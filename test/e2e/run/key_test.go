package run_test

import (
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// The runs also race to start the stack and to register the workspace.
func TestEightRunsWithOneKey(t *testing.T) {
	t.Parallel()
	s, dir := harness.Start(t), harness.TempDir(t)
	s.Down()
	outcomes := make([]harness.Outcome, 8)
	var runs sync.WaitGroup
	for i := range outcomes {
		runs.Go(func() {
			outcomes[i] = s.Tenon(dir, "run", "--json", "--key", "once", "--check", "test -s log.txt", "--accept", "auto",
				"--", "sh", "-c", "echo ran >> log.txt")
		})
	}
	runs.Wait()

	tasks, fresh := map[protocol.TaskID]bool{}, 0
	for _, out := range outcomes {
		result := out.Want(0).Result()
		if tasks[result.Task] = true; !result.Replayed {
			fresh++
		}
	}
	if log := harness.ReadFiles(t, dir)["log.txt"]; len(tasks) != 1 || fresh != 1 || log != "ran\n" {
		t.Errorf("got the tasks %v, %d that were not replayed, and the file %q", tasks, fresh, log)
	}
	s.Tenon("", "down").Want(0)
	s.Up()
	for _, kind := range []protocol.Kind{protocol.KindTaskCreated, protocol.KindCallStarted, protocol.KindActionStarted} {
		if n := len(s.Events("", kind)); n != 1 {
			t.Errorf("the ledger holds %d %s", n, kind)
		}
	}
}
