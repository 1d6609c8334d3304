package agents_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/agents"
)

func TestFinalCommand(t *testing.T) {
	for given, want := range map[string]string{
		"/opt/claude --print task --output-format=json --permission-mode plan --bare": "/opt/claude --setting-sources user --verbose --print task --output-format=json --permission-mode plan --bare",
		"claude -- --bare":           "claude -p --dangerously-skip-permissions --setting-sources user --output-format stream-json --verbose -- --bare",
		"codex -m x exec --json fix": "codex -m x exec --ephemeral --skip-git-repo-check --json fix",
		"codex fix":                  "codex exec --json --ephemeral --skip-git-repo-check fix",
		"codex exec":                 "codex exec --json --ephemeral --skip-git-repo-check -- goal",
		"aider a.go":                 "aider --message=goal a.go",
		"aider -m fix":               "aider -m fix",
		"./mine claude":              "./mine claude",
	} {
		l := agents.Prepare(agents.Setup{Argv: strings.Fields(given), URL: "http://gw", Token: "run-token", Objective: "goal"})
		if got := strings.Join(l.Argv, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
		if !slices.ContainsFunc(l.Env, func(v string) bool { return strings.HasSuffix(v, "_API_KEY=run-token") }) {
			t.Errorf("%s has no token in %q", given, l.Env)
		}
	}
}

func TestKnownAgentsAreHandedTheFeedback(t *testing.T) {
	for _, name := range []string{"claude", "codex", "aider"} {
		l := agents.Prepare(agents.Setup{Argv: []string{name, "task"}, Home: "/home/a", Feedback: []byte("FAIL x")})
		if !strings.HasSuffix(string(l.Files[".tenon-feedback.md"]), "FAIL x") || !strings.Contains(strings.Join(l.Argv, " "), "/.tenon-feedback.md") {
			t.Errorf("%s: %q", name, l.Argv)
		}
	}
}

func TestOutput(t *testing.T) {
	for _, c := range []struct {
		agent, stdout, progress string
		ending                  agents.Ending
	}{
		{"claude", `{"type":"system","subtype":"init"}
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"a.go"}}]}}
{"type":"user","message":{"content":"a string"}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Fixed\u001b[2J it."}]}}
{"type":"result","result":"Fixed it."}`, "edit a.go|Fixed it.", agents.Ending{Words: "Fixed it."}},
		{"claude", `{"type":"result","is_error":true,"result":"API Error"}`, "", agents.Ending{Words: "API Error", Failure: "API Error"}},
		{"codex", `{"type":"item.started","item":{"type":"command_execution","command":"make\nmore"}}
{"type":"item.completed","item":{"type":"agent_message","text":"Trying."}}
{"type":"turn.failed","error":{"message":"429"}}`, "$ make …|Trying.", agents.Ending{Words: "Trying.", Failure: "429"}},
		{"sh", "\x1b[31mred\x1b[0m\r\n\n{\"type\":\"result\"}", `red|{"type":"result"}`, agents.Ending{Words: "red\n{\"type\":\"result\"}"}},
		{"sh", "first\n" + strings.Repeat("x\n", 10), "first" + strings.Repeat("|x", 10), agents.Ending{Words: "x" + strings.Repeat("\nx", 9)}},
	} {
		var progress []string
		o := agents.NewOutput([]string{c.agent}, func(line string) { progress = append(progress, line) })
		for piece := range slices.Chunk([]byte(c.stdout), 7) {
			_, _ = o.Stdout().Write(piece)
		}
		if ending := o.Finish(); ending != c.ending || strings.Join(progress, "|") != c.progress {
			t.Errorf("%s: %+v, %q", c.stdout, ending, progress)
		}
	}
}

func TestAnEndlessLineIsCut(t *testing.T) {
	o := agents.NewOutput([]string{"sh"}, nil)
	_, _ = io.WriteString(o.Stderr(), strings.Repeat("é", 5<<20))
	if words := o.Finish().Words; len(words) > 1000 || !strings.HasSuffix(words, "é…") {
		t.Errorf("%d bytes", len(words))
	}
}
