package batch_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.Scripts(t, "testdata")
}

func TestACrashLeavesTheWholeBatchOrNoneOfIt(t *testing.T) {
	t.Parallel()
	s := harness.Split(t, harness.Tags("crashpoints"))
	s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	// Several times what a commit would otherwise hold.
	const count = 60
	spec := protocol.BatchSpec{ID: "night", Tasks: make([]protocol.BatchTask, count)}
	spec.Drive, spec.Objective = protocol.DriveManual, strings.Repeat("x", 60_000)
	body, err := json.Marshal(spec)
	harness.Must(t, err)
	// The request is sent once, so nothing but the ledger can complete it.
	crashAt := func(point string) {
		s.Kill(work.Ledger)
		s.Start(work.Ledger, "TENON_CRASH_AT="+point)
		conn := s.Conn("owner")
		harness.Must(t, conn.PublishRequest(protocol.VerbBatchSubmit.Subject(), conn.NewInbox(), body))
		harness.Eventually(t, "the ledger crashes at "+point, func() bool { return !s.Running(work.Ledger) })
		s.Start(work.Ledger)
	}

	before := len(s.Events(""))
	crashAt("journal.append.before:1")
	if added := len(s.Events("")) - before; added != 0 {
		t.Fatalf("a crash before the commit left %d events", added)
	}

	crashAt("journal.append.after:1")
	if requests := len(s.Events("", protocol.KindRequestReceived)); requests < count+1 {
		t.Fatalf("a crash after the commit left %d requests of %d", requests, count+1)
	}
	harness.Eventually(t, "each task is created", func() bool {
		list, err := s.Client("owner").List(t.Context(), protocol.TaskListRequest{Directive: "night"})
		return err == nil && len(list.Tasks) == count
	})
	again, err := s.Client("owner").SubmitBatch(t.Context(), spec)
	harness.Must(t, err)
	if len(again.Tasks) != count || !again.Tasks[count-1].Replayed {
		t.Errorf("sent again, the batch gave %+v", again)
	}
}

func TestABatchFindsTheCachesOfItsParent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	owner := s.Client("owner")
	var task protocol.TaskSpec
	task.Agent = []string{"sh", "-c", `mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/used"; test -e "$XDG_CACHE_HOME/built" && echo warm > notes.txt`}
	task.Checks = []protocol.Check{{Run: `mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/built"`}}
	harness.Eventually(t, "the cache is warm", func() bool {
		result, err := owner.Run(t.Context(), task)
		return err == nil && result.Reason == protocol.ReasonApprovalNeeded
	})

	spec := protocol.BatchSpec{ID: "night", Tasks: make([]protocol.BatchTask, 1)}
	spec.Agent, spec.Checks = task.Agent, task.Checks
	batch, err := owner.SubmitBatch(t.Context(), spec)
	harness.Must(t, err)
	result, err := owner.Wait(t.Context(), batch.Tasks[0].Task)
	if err != nil || result.Reason != protocol.ReasonApprovalNeeded {
		t.Errorf("the batch's agent started cold: %s, %v", result.Message, err)
	}
}
