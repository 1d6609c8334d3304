package cli_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestAnAgentProposesABatchThroughMCP(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	_, call := connectMCP(t, s, dir)
	second := arguments{"objective": "Go on", "after": []string{"1"}, "patch": "--- a/new.txt\n+++ b/new.txt\n@@ -1 +1 @@\n-one\n+two\n"}
	for range 2 {
		if a := call("propose", arguments{"id": "pair", "tasks": []arguments{files("new.txt", "one\n"), second}}); a.IsError {
			t.Fatalf("the batch is refused: %+v", a)
		}
	}
	list, err := s.Client("owner").List(t.Context(), protocol.TaskListRequest{Directive: "pair"})
	harness.Must(t, err)
	if len(list.Tasks) != 2 {
		t.Fatalf("want two tasks, got %+v", list.Tasks)
	}
	third := files("new.txt", "three\n")
	third["after"] = []string{"pair/2"}
	a := call("propose", third)
	// Named last to first, each must wait for the next.
	s.Tenon(dir, "accept", string(a.Task), string(list.Tasks[0].Task), string(list.Tasks[1].Task)).Want(0)
	if text := harness.ReadFiles(t, dir)["new.txt"]; text != "three\n" {
		t.Errorf("the file holds %q", text)
	}
	if a := call("grant", nil); len(a.Directives) != 1 {
		t.Errorf("want only the agent's own directive, got %+v", a.Directives)
	}
}
