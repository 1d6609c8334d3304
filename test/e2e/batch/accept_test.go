package batch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

type answer struct {
	Directive string
	Tasks     []protocol.Result
}

func answerOf(out harness.Outcome) (a answer) {
	out.JSON(&a)
	return a
}

func (a answer) ids() (ids []string) {
	for _, r := range a.Tasks {
		ids = append(ids, string(r.Task))
	}
	return ids
}

func TestSeveralTasksAreAcceptedInOneCommand(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	var ids []string
	for i := range 5 {
		spec := protocol.TaskSpec{Workspace: "shop", Proposer: protocol.Proposer{Agent: []string{"touch", fmt.Sprint(i)}}}
		r, err := s.Client("owner").Run(t.Context(), spec)
		harness.Must(t, err)
		ids = append(ids, string(r.Task))
	}
	s.Tenon(dir, "accept", ids[0], "t-00000000").Want(2)
	s.Tenon(dir, "accept", ids[0], ids[1], "--only", "0").Want(2)
	if approvals := s.Events("", protocol.KindApprovalRecorded); len(approvals) > 0 {
		t.Fatalf("a command that was refused approved %d tasks", len(approvals))
	}

	s.Tenon(dir, "cancel", ids[1]).Want(10)
	alone := s.Tenon(dir, "accept", ids[1])
	given := []string{ids[2], ids[1], ids[0]}
	got := answerOf(s.Tenon(dir, "accept", "--json", given[0], given[1], given[2], given[0]).Want(alone.Exit))
	if !slices.Equal(got.ids(), given) || got.Tasks[0].Status != protocol.StatusCompleted || got.Tasks[2].Status != protocol.StatusCompleted {
		t.Errorf("got %+v, want %v with the first and the last completed", got.Tasks, given)
	}
	if approvals := s.Events("", protocol.KindApprovalRecorded); len(approvals) != 2 || string(approvals[0].Task) != ids[2] {
		t.Errorf("the approvals are not those given, in order: %v", approvals)
	}

	text := s.Tenon(dir, "accept", ids[3], ids[4]).Want(0).Stdout
	if lines := strings.Split(strings.TrimSpace(text), "\n"); len(lines) != 2 || !strings.HasPrefix(lines[1], ids[4]+"  completed") {
		t.Errorf("want one line for each task, got:\n%s", text)
	}
}
