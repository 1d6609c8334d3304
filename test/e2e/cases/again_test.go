package cases

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// ackWait is that of the workers' queues.
const ackWait = 5 * time.Second

func TestASlowLiveCommandRunsOnce(t *testing.T) {
	s := harness.Start(t)
	dir := openShop(t, s, nil)
	done := make(chan harness.Outcome, 1)
	go func() {
		done <- s.Tenon(dir, "run", "--json", "--check", "true", "--accept", "auto", "--live",
			"--", "sh", "-c", fmt.Sprintf("echo line >> src/log; sleep %.0f", 3*ackWait.Seconds()))
	}()
	t.Parallel() // only now, so that the command sleeps while other tests run
	expectOneLine(t, s, dir, (<-done).Want(0).Result().Task)
}

func TestOneKeyTenTimesWhileASecondWorkerStarts(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	dir := openShop(t, s, nil)
	second := s.Command("", harness.Binary(t, "services/effect-svc"))
	second.Env = append(second.Env, "TENON_SERVER="+s.URL, "TENON_HTTP=127.0.0.1:0")
	harness.Must(t, second.Start())
	t.Cleanup(func() {
		_, _ = second.Process.Kill(), second.Wait()
		if second.ProcessState.Exited() {
			t.Errorf("the second worker did not stand by: %v", second.ProcessState)
		}
	})
	submit := func(line string) harness.Outcome {
		return s.Tenon(dir, "run", "--json", "--key", "once", "--check", "true", "--accept", "auto", "--live", "--", "sh", "-c", "echo "+line+" >> src/log; sleep 0.5")
	}
	results := atOnce(10, 0, func(int) harness.Outcome { return submit("line") })
	task := results[0].Task
	if slices.ContainsFunc(results, func(r protocol.Result) bool { return r.Task != task }) {
		t.Errorf("one key made several tasks: %v", results)
	}
	if fresh := slices.DeleteFunc(results, func(r protocol.Result) bool { return r.Replayed }); len(fresh) != 1 {
		t.Errorf("%d of the answers were not replays", len(fresh))
	}
	submit("another").Want(protocol.StatusConflict.ExitCode())
	expectOneLine(t, s, dir, task)
}

func expectOneLine(t *testing.T, s *harness.Stack, dir string, task protocol.TaskID) {
	t.Helper()
	log, starts := harness.ReadFiles(t, dir)["src/log"], s.Events(task, protocol.KindActionStarted)
	if log != "line\n" || len(starts) != 1 {
		t.Errorf("%d starts wrote %q", len(starts), log)
	}
}
