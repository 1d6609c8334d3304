package agents_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// goesOn waits until a task has completed, with nobody acting.
func (w world) goesOn(task protocol.TaskID) {
	w.t.Helper()
	owner := w.Client("owner")
	harness.Eventually(w.t, "the task goes on", func() bool {
		result, err := owner.Get(w.t.Context(), task)
		harness.Must(w.t, err)
		if result.Status != protocol.StatusRunning && result.Status != protocol.StatusWaiting {
			w.want(result, "")
		}
		return result.Status == protocol.StatusCompleted
	})
}

func (w world) tenonWith(env []string, dir string, args ...string) protocol.Result {
	cmd := w.Command(dir, "tenon", append([]string{args[0], "--json"}, args[1:]...)...)
	cmd.Env = append(cmd.Env, env...)
	return w.Run(cmd).Result()
}

func TestAVariableThatARestartLostIsHandedOverOrWaitedFor(t *testing.T) {
	w := start(t)
	token := []string{"TOKEN=made-up-token"}
	var dirs, tasks []string
	for i := range 3 {
		dir := w.Workspace(fmt.Sprint("w", i), map[string]string{"notes.txt": "draft\n"})
		result := w.tenonWith(token, dir, "run", "--env", "TOKEN", "--env", "NEVER_SET", "--check", `test -n "$TOKEN"`, "--", "sh", "-c", "echo done >notes.txt")
		w.want(result, protocol.ReasonApprovalNeeded)
		harness.WriteFiles(t, dir, map[string]string{"moved.txt": "moved\n"})
		dirs, tasks = append(dirs, dir), append(tasks, string(result.Task))
	}
	w.Down()
	w.Up()

	w.want(w.tenonWith(token, "", "accept", tasks[0]), "")
	for _, task := range tasks[1:] {
		waiting := w.tenonWith(nil, "", "accept", task)
		if w.want(waiting, protocol.ReasonEnvironmentNeeded, "needs $TOKEN,"); waiting.Next != "tenon accept "+task {
			t.Errorf("next is %q", waiting.Next)
		}
	}
	w.want(w.tenonWith(token, "", "accept", tasks[1]), "")
	w.wantNotes(dirs[2], "draft\n")

	w.Down()
	w.Up(token...)
	w.goesOn(protocol.TaskID(tasks[2]))
	for _, dir := range dirs {
		w.wantNotes(dir, "done\n")
	}
	w.wantUnrecorded("made-up-token")
}

func TestATaskWaitsForAWorkspaceThatIsAway(t *testing.T) {
	w := start(t)
	dir := w.workspace()
	checked := w.run(reviewed(w.shellTask("echo done >notes.txt")), protocol.ReasonApprovalNeeded)
	harness.Must(t, os.Rename(dir, dir+".away"))
	w.approve(checked, protocol.ReasonWorkspaceUnavailable, dir, "put it back")
	spec := w.shellTask("echo done >other.txt")
	spec.Checks, spec.Budget = []protocol.Check{{File: "other.txt"}}, &protocol.Budget{Turns: new(protocol.Amount(1))}
	unbegun := w.run(spec, protocol.ReasonWorkspaceUnavailable)

	harness.Must(t, os.Rename(dir+".away", dir))
	w.goesOn(checked.Task)
	w.goesOn(unbegun.Task)
	w.wantNotes(dir, "done\n")
}

func TestATaskWaitsForAFileToRestAndYieldsItsTurn(t *testing.T) {
	w := start(t)
	dir, signals := w.workspace(), harness.TempDir(t)
	// Until the saving stops, each run of the check sees the file saved again.
	ctx, stop := context.WithCancel(t.Context())
	var saver sync.WaitGroup
	defer saver.Wait()
	defer stop()
	saver.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			_ = os.WriteFile(filepath.Join(dir, "editor.log"), fmt.Append(nil, n), 0o644)
			_ = os.Mkdir(filepath.Join(signals, fmt.Sprint(n)), 0o755)
			time.Sleep(200 * time.Millisecond)
		}
		_ = os.Mkdir(filepath.Join(signals, "stopped"), 0o755)
	})
	submit := func(file string) protocol.Result {
		spec := w.shellTask("echo done >" + file)
		spec.Read = []string{signals}
		spec.Checks = []protocol.Check{{Run: fmt.Sprintf(
			`cd %q; n=$(ls | wc -l); until [ -e stopped ] || [ $(ls | wc -l) -gt $((n+1)) ]; do sleep 0.05; done`, signals)}}
		return w.run(spec, protocol.ReasonWorkspaceMoving, "editor.log")
	}
	first, second := submit("notes.txt"), submit("other.txt")
	if checks := len(w.Events(first.Task, protocol.KindCheckCompleted)); checks > 4 || !slices.Equal(first.Paths, []string{"editor.log"}) {
		t.Errorf("%d checks, and the paths %q", checks, first.Paths)
	}

	stop()
	w.goesOn(first.Task)
	w.goesOn(second.Task)
	w.wantNotes(dir, "done\n")
}
