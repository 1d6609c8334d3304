package verifier

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

const (
	pass         = protocol.VerdictPass
	fail         = protocol.VerdictFail
	inconclusive = protocol.VerdictInconclusive
	broken       = protocol.VerdictError
)

func TestExitCodesKeepTheVerdictsApart(t *testing.T) {
	declared := &protocol.ExitMap{Pass: []int{3}, Fail: []int{0, 200}, Inconclusive: []int{5}}
	for _, c := range []struct {
		exit     *int
		declared *protocol.ExitMap
		want     protocol.Verdict
	}{
		{new(0), nil, pass}, {new(1), nil, fail}, {new(125), nil, fail}, {new(126), nil, broken}, {new(139), nil, broken},
		{nil, nil, broken}, {nil, declared, broken},
		{new(3), declared, pass}, {new(0), declared, fail}, {new(200), declared, fail}, {new(5), declared, inconclusive},
		{new(1), declared, broken},
	} {
		if got := verdictOf(c.exit, c.declared); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOnlyAFailureBeforeKeepsThePass(t *testing.T) {
	for before, want := range map[protocol.Verdict]protocol.Verdict{fail: pass, pass: inconclusive, broken: inconclusive, inconclusive: inconclusive} {
		if got, message := weighBefore(before, "why"); got != want || (message == "") != (want == pass) {
			t.Errorf("%s before: got %s, %q", before, got, message)
		}
	}
}

func scan(t *testing.T, files, links map[string]string) *tree.Snapshot {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	for name, text := range links {
		must(t, os.Symlink(text, filepath.Join(dir, name)))
	}
	state, err := tree.NewScanner(dir, "").Scan(t.Context())
	must(t, err)
	return state
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileChecks(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	must(t, os.WriteFile(outside, []byte("done"), 0o644))
	state := scan(t,
		map[string]string{"docs/a": "one\ndone\n", "crlf": "\ufeffone\r\ndone\r\n", "wide": "\xff\xfed\x00o\x00"},
		map[string]string{"link": "docs/a", "folder": "docs", "docs/up": "../link", "out": outside, "parent": "..", "loop": "loop"})
	s := subject{workspace: state, state: state}
	for _, c := range []struct {
		check protocol.Check
		want  protocol.Verdict
		says  string
	}{
		{protocol.Check{File: "./docs/a"}, pass, ""},
		{protocol.Check{File: "docs/a", Contains: "done", Lacks: "draft"}, pass, ""},
		{protocol.Check{File: "docs/a", Contains: "draft"}, fail, "does not contain"},
		{protocol.Check{File: "docs/a", Lacks: "done"}, fail, "contains"},
		{protocol.Check{File: "gone", Lacks: "done"}, fail, "does not exist"},
		{protocol.Check{File: "docs"}, fail, "is a folder"},
		{protocol.Check{File: "crlf", Contains: "one\ndone\n"}, pass, ""},
		{protocol.Check{File: "crlf", Lacks: "one\ndone"}, fail, "contains"},
		{protocol.Check{File: "wide", Lacks: "do"}, inconclusive, "UTF-16"},
		{protocol.Check{File: "link", Lacks: "done"}, fail, "contains"},
		{protocol.Check{File: "folder/up", Contains: "done"}, pass, ""},
		{protocol.Check{File: "out", Contains: "done"}, fail, "absolute"},
		{protocol.Check{File: "parent/x"}, fail, "leaves the workspace"},
		{protocol.Check{File: "loop"}, fail, "loops"},
	} {
		got, message, err := s.readFile(c.check, nil)
		if err != nil || got != c.want || !strings.Contains(message, c.says) {
			t.Errorf("%s: got %s, %q, %v", c.check.Title(), got, message, err)
		}
	}
}

func TestFileCheckRefusesOtherBytesThanTheStateNames(t *testing.T) {
	c := change.Change{{Path: "new", After: change.FileEntry([]byte("draft"), 0o644)}}
	s, _ := lay(scan(t, nil, nil), c)
	wrong := func(protocol.Hash) ([]byte, error) { return []byte("done!"), nil }
	if verdict, _, err := s.readFile(protocol.Check{File: "new", Contains: "done"}, wrong); err == nil {
		t.Errorf("got %s from a damaged blob", verdict)
	}
}

func TestWithoutTheChange(t *testing.T) {
	before, after := scan(t, map[string]string{"a": "old"}, nil), scan(t, map[string]string{"a": "new"}, nil)
	c := tree.Diff(before, after)
	staged, _ := lay(before, c)
	for name, s := range map[string]subject{"staged": staged, "landed": {workspace: after, state: after}} {
		if s.state.Hash() != after.Hash() || s.without(c).state.Hash() != before.Hash() {
			t.Errorf("a %s change was not taken out", name)
		}
	}
}
