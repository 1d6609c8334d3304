package taskfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const sample = `key: fix-1
objective: |
  Fix the café 🙂
write: [src]
checks:
  - run: go test ./...
  - file: notes.txt
    lacks: "[S1]"
    timeout: soon
accept: auto
tries: 3
agent: [claude, -p]
`

const sampleJSON = "{\n\t\"key\": \"fix-1\",\n\t\"objective\": \"Fix the caf\\u00e9 \\ud83d\\ude42\\n\",\n\t\"write\": [\"src\"],\n" +
	"\t\"checks\": [\n\t\t{\"run\": \"go test .\\/...\"},\n\t\t{\"file\": \"notes.txt\", \"lacks\": \"[S1]\",\n\n\t\t\"timeout\": \"soon\"}],\n" +
	"\t\"accept\": \"auto\", \"tries\": 3, \"model\": null, \"agent\": [\"claude\", \"-p\"]\n}"

func mustRead(t *testing.T, text string) (protocol.TaskSpec, Lines) {
	t.Helper()
	spec, lines, err := Task(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return spec, lines
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	want := protocol.TaskSpec{Key: "fix-1", Objective: "Fix the café 🙂\n", Tries: 3}
	want.Write, want.Accept, want.Agent = []string{"src"}, []string{"auto"}, []string{"claude", "-p"}
	want.Checks = []protocol.Check{{Run: "go test ./..."}, {File: "notes.txt", Lacks: "[S1]", Timeout: "soon"}}
	for _, text := range []string{sample, sampleJSON} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16, "\n\n" + text + "\n\n"} {
			got, _ := mustRead(t, saved)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%q:\n%s", saved, diff)
			}
		}
	}
}

func TestScalars(t *testing.T) {
	got, _ := mustRead(t, `---
key: 0123
expires: 2027-01-01T00:00:00Z
agent: [sleep, 5, null, ~, 0x10, no]
commit: yes
tries: "2"
write: []
budget: {tokens: 1_000_000, usd: .5, turns: unlimited, seconds: 1e3}
checks:
  - &base {run: true, timeout: 1m, exit: {pass: 0, fail: [1, 2]}}
  - {<<: *base, run: "! false"}
  - {file: 1e3, contains: 1.10}
---
`)
	amount := func(a protocol.Amount) *protocol.Amount { return &a }
	exit := &protocol.ExitMap{Pass: []int{0}, Fail: []int{1, 2}}
	want := protocol.TaskSpec{Key: "0123", Commit: true, Tries: 2}
	want.Expires, want.Write = "2027-01-01T00:00:00Z", []string{}
	want.Agent = []string{"sleep", "5", "null", "~", "0x10", "no"}
	want.Budget = &protocol.Budget{Tokens: amount(1e6), USD: amount(0.5), Turns: amount(protocol.Unlimited), Seconds: amount(1000)}
	want.Checks = []protocol.Check{{Run: "true", Timeout: "1m", Exit: exit}, {Run: "! false", Timeout: "1m", Exit: exit}, {File: "1e3", Contains: "1.10"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func mergeBomb() string {
	text := "checks:\n  - &a0 {run: x}\n"
	for i := range 12 {
		text += fmt.Sprintf("  - &a%d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

func TestComplaints(t *testing.T) {
	for _, c := range []struct {
		text, field string
		line        int
		says        string
	}{
		{"key: a\nprotcet: [x]\n", "protcet", 2, `did you mean "protect"?`},
		{"checks:\n  - run: a\n  - run: b\n    failsBefore: true\n", "checks[1].failsBefore", 4, `did you mean "fails_before"?`},
		{"protected: [x]", "protected", 1, `did you mean "protect"?`},
		{"\ncolour: red", "colour", 2, "the fields here are: accept, after, agent"},
		{"{\n\t\"key\": \"a\",\n\t\"Tries\": 1}", "Tries", 3, `did you mean "tries"?`},
		{"write: [a]\nkey: k\nwrite: [b]\n", "write", 3, "twice, first on line 1"},
		{"{\"key\": \"a\",\n\"key\": \"b\"}", "key", 2, "twice"},
		{"key: a\ntries: many\n", "tries", 2, "whole number"},
		{"tries: 010", "tries", 1, "whole number"},
		{"tries: 1.5", "tries", 1, "whole number"},
		{"tries: 99999999999999999999", "tries", 1, "whole number"},
		{"budget:\n  tokens: 1,000\n", "budget.tokens", 2, "a number"},
		{"commit: maybe", "commit", 1, "true or false"},
		{"agent: claude -p hi", "agent", 1, "a list of words"},
		{"checks:\n  - make test\n", "checks[0]", 2, "run: make test"},
		{"checks:\n  - file: a\n    lacks: [S1]\n", "checks[0].lacks", 3, "quotes"},
		{"key: a\nwrite:\n", "write", 2, "no value"},
		{"checks:\n  - {file: a, contains: null}", "checks[0].contains", 2, "no value"},
		{`{"write": [null]}`, "write[0]", 1, "want text"},
		{"checks:\n  - run: ! grep x y\n", "", 2, "quotes"},
		{"checks:\n  - run: !grep x y\n", "", 2, "quotes"},
		{"key: a\nprotect:\n  - **/*_test.go\n", "", 3, "pattern that starts with *"},
		{"checks:\n\t- run: a\n", "", 2, "spaces, not tabs"},
		{"key: a\nobjective: fix: this\n", "", 2, "quotes"},
		{"{\n\"key\": \"a\"\n\"tries\": 1}", "", 3, "not valid JSON"},
		{"key: a\n---\nkey: b\n", "", 3, "second document"},
		{"```yaml\nkey: a\n```\n", "", 1, "code fence"},
		{"{\n// why\n\"key\": \"a\"}", "", 2, "comments"},
		{"- key: a\n", "", 1, "must hold fields"},
		{"", "", 1, "empty"},
		{"# nothing\n\n", "", 1, "empty"},
		{"key: a\nobjective: caf\xe9\n", "", 2, "UTF-8"},
		{strings.Repeat("#", MaxBytes+1), "", 0, "larger than"},
		{mergeBomb(), "checks[5]", 7, "aliases"},
		{"objective: &a " + strings.Repeat("x", 1<<20) + "\nagent: [*a, *a, *a, *a]", "agent[2]", 2, "aliases"},
		{"checks:\n  - &a {<<: *a}", "checks[0].<<", 2, "nested"},
	} {
		_, _, err := Task(strings.NewReader(c.text))
		bad, ok := errors.AsType[*protocol.Invalid](err)
		if !ok || bad.Field != c.field || bad.Line != c.line || !strings.Contains(bad.Message, c.says) {
			t.Errorf("%.60q: got %v; want field %q, line %d and %q", c.text, err, c.field, c.line, c.says)
		}
	}
}

func TestDirective(t *testing.T) {
	got, _, err := Directive(strings.NewReader("id: nightly\nholder: bot\nquorum: 2\n"))
	if err != nil || got.ID != "nightly" || got.Holder != "bot" || got.Quorum != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, _, err := Directive(strings.NewReader("agent: [x]")); err == nil {
		t.Error("a directive took a task's field")
	}
}

func TestLocate(t *testing.T) {
	for _, text := range []string{sample, sampleJSON} {
		spec, lines := mustRead(t, text)
		if err := lines.Locate(spec.Validate()); !strings.HasPrefix(fmt.Sprint(err), "line 9: checks[1].timeout: ") {
			t.Errorf("got %v", err)
		}
		lines.Forget("write")
		for field, want := range map[string]int{"checks[0].name": 6, "checks[2].run": 0, "timeout": 0, "write[0]": 0, "": 0} {
			if bad, _ := errors.AsType[*protocol.Invalid](lines.Locate(&protocol.Invalid{Field: field})); bad.Line != want {
				t.Errorf("%q is on line %d, want %d", field, bad.Line, want)
			}
		}
	}
	if err := Lines(nil).Locate(nil); err != nil {
		t.Errorf("no error became %v", err)
	}
}

func FuzzTask(f *testing.F) {
	for _, seed := range []string{sample, sampleJSON, "checks: [&a {run: x}, {<<: *a}]", strings.Repeat("[", 20_000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _, err := Task(strings.NewReader(text))
		if _, ok := errors.AsType[*protocol.Invalid](err); err != nil && !ok {
			t.Fatalf("untyped error: %v", err)
		}
	})
}
