package cli_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

type arguments = map[string]any

// answer holds the fields of every tool's answer.
type answer struct {
	IsError                bool
	Task, From             protocol.TaskID
	Stranded               bool
	Status, Reason, Advice string
	Landed, Replayed       bool
	Paths, Protect, Chain  []string
	Write                  [][]string
	Checks                 []struct{ Verdict, Output string }
	Actor                  string
	Directives             []protocol.Directive
}

func connectMCP(t *testing.T, s *harness.Stack, dir string, flags ...string) (*mcp.ClientSession, func(string, arguments) answer) {
	t.Helper()
	transport := &mcp.CommandTransport{Command: s.Command(dir, "tenon", append([]string{"mcp"}, flags...)...)}
	transport.Command.Stderr = t.Output()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	harness.Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session, func(tool string, args arguments) (a answer) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
		harness.Must(t, err)
		if len(result.Content) == 0 {
			t.Fatalf("%s answered with no text", tool)
		}
		// A model reads the text, so that is what must hold the answer.
		text := result.Content[0].(*mcp.TextContent).Text
		t.Logf("%s: %s", tool, text)
		if json.Unmarshal([]byte(text), &a) != nil {
			a.Advice = text
		}
		a.IsError = result.IsError
		return a
	}
}

func files(path, text string) arguments {
	return arguments{"objective": "Finish the notes", "files": map[string]string{path: text}}
}

func TestAnAgentWorksThroughMCP(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("shop", map[string]string{
		"src/notes.txt": "draft\n", "src/notes_test.txt": "done\n",
		"tenon.yaml": "write: [src]\nprotect: ['**/*_test.txt']\nchecks:\n  - run: diff src/notes.txt src/notes_test.txt\n",
	})
	session, call := connectMCP(t, s, dir)
	expect := func(what string, holds bool) {
		t.Helper()
		if !holds {
			t.Fatalf("want: %s", what)
		}
	}

	var tools []string
	for tool, err := range session.Tools(t.Context(), nil) {
		harness.Must(t, err)
		tools = append(tools, tool.Name)
	}
	expect("no tool that approves", slices.Equal(tools, []string{"cancel", "delegate", "failed_checks", "grant", "propose", "wait"}))
	a := call("grant", nil)
	expect("an actor of its own that may run nothing", a.Actor == "mcp-shop" && len(a.Directives) == 1 &&
		!a.Directives[0].Grant.Allows(protocol.CapExecute) && !a.Directives[0].Grant.Allows(protocol.CapAcceptOwn))

	a = call("propose", files("Makefile", "test:\n"))
	expect("a denial with the path and the scope", a.IsError && a.Reason == "out_of_scope" && slices.Equal(a.Paths, []string{"Makefile"}) &&
		a.Write[0][0] == "src" && strings.Contains(a.Advice, "without the files"))
	a = call("propose", files("src/notes_test.txt", "draft\n"))
	expect("a denial with the pattern", a.IsError && a.Reason == "protected" && slices.Contains(a.Protect, "**/*_test.txt"))
	a = call("propose", files("src/notes.txt", "nearly\n"))
	expect("the failed check's output", a.IsError && a.Reason == "check_failed" && strings.Contains(a.Checks[0].Output, "< nearly"))
	a = call("failed_checks", arguments{"task": a.Task})
	expect("that output again", !a.IsError && strings.Contains(a.Checks[0].Output, "> done"))

	a = call("delegate", arguments{"objective": "Everything", "write": []string{"**"}})
	expect("no widening", a.IsError && a.Reason == "widening")
	a = call("delegate", arguments{"objective": "One file", "id": "notes", "write": []string{"src/notes.txt"}, "budget": arguments{"turns": 2}})
	expect("a child", !a.IsError && slices.Equal(a.Chain, []string{"root", "mcp-shop", "notes"}))
	a = call("propose", arguments{"objective": "x", "files": map[string]string{"src/notes.txt": "done\n"}, "accept": "auto"})
	expect("no way to choose who accepts", a.IsError && strings.Contains(a.Advice, "accept"))
	a = call("propose", arguments{"objective": "x"})
	expect("a complaint that there is no change", a.IsError && a.Status == "invalid")

	a = call("propose", files("src/notes.txt", "done\n"))
	expect("a wait for a person", !a.IsError && a.Reason == "approval_needed" && !a.Landed && strings.Contains(a.Advice, "tenon accept "+string(a.Task)))
	expect("that it still waits", call("wait", arguments{"task": a.Task, "seconds": 0.01}).Status == "waiting")
	s.Tenon(dir, "accept", "--as", "mcp-shop", string(a.Task)).Want(4)
	accept := s.Command(dir, "tenon", "accept", string(a.Task))
	harness.Must(t, accept.Start())
	a = call("wait", arguments{"task": a.Task, "seconds": harness.Patience.Seconds()})
	harness.Must(t, accept.Wait())
	expect("the change in the workspace", a.Status == "completed" && a.Landed && harness.ReadFiles(t, dir)["src/notes.txt"] == "done\n")

	a = call("cancel", arguments{"task": call("propose", files("src/more.txt", "more\n")).Task})
	expect("a withdrawn task", !a.IsError && a.Status == "cancelled")

	s.Tenon(dir, "directive", "revoke", "mcp-shop", "--reason", "enough").Want(0)
	_, call = connectMCP(t, s, dir)
	a = call("propose", files("src/more.txt", "more\n"))
	expect("that a new session does not undo the revocation", a.IsError && a.Status == "denied")

	s.AddActor("bot")
	_, call = connectMCP(t, s, dir, "--as", "bot")
	expect("the actor that was named", call("grant", nil).Actor == "bot")
	s.Tenon(dir, "mcp", "--server", s.URL).Want(2)
}

func TestAnAgentFollowsUpItsOwnTaskThroughMCP(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("shop", map[string]string{"src/notes.txt": "draft\n", "tenon.yaml": "write: [src]\nchecks:\n  - run: test -e src/more.txt\n"})
	_, call := connectMCP(t, s, dir)

	if a := call("propose", arguments{"files": map[string]string{"src/notes.txt": "done\n"}}); a.Status != "invalid" {
		t.Fatalf("a first proposal with no objective is %s", a.Status)
	}
	denied := call("propose", arguments{"objective": "Finish the notes", "files": map[string]string{"src/notes.txt": "done\n", "scratch.txt": "x\n"}})
	if denied.Reason != "out_of_scope" || !denied.Stranded {
		t.Fatalf("want a stranded denial, got %+v", denied)
	}
	failed := call("propose", arguments{"from": denied.Task, "only": []string{"src"}})
	if failed.Reason != "check_failed" || failed.From != denied.Task {
		t.Fatalf("want the rest of the change checked, got %+v", failed)
	}
	mended := call("propose", arguments{"from": failed.Task, "files": map[string]string{"src/more.txt": "more\n"}})
	if a := call("wait", arguments{"task": failed.Task}); !strings.Contains(a.Advice, string(mended.Task)) {
		t.Errorf("the advice for a replaced task is %q", a.Advice)
	}
	s.Tenon(dir, "accept", "--as", "mcp-shop", string(mended.Task)).Want(4)
	s.Tenon(dir, "accept", string(mended.Task)).Want(0)
	if got := harness.ReadFiles(t, dir); got["src/notes.txt"] != "done\n" || got["src/more.txt"] != "more\n" || got["scratch.txt"] != "" {
		t.Errorf("the workspace holds %q", got)
	}
}
