package propose

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// ticks lets a test write fences inside a Go string.
func ticks(text string) string { return strings.ReplaceAll(text, "'", "`") }

func TestParse(t *testing.T) {
	const diff = "--- a/a.go\n+++ b/a.go\n@@ -1 +1 @@\n-x\n+y\n"
	file := func(path, text, words string) Proposal {
		return Proposal{Files: map[string][]byte{path: []byte(ticks(text))}, Words: words}
	}
	for reply, want := range map[string]Proposal{
		"Sure.\n\nFILE: a.go\n'''go\nx\n'''\n\nDone.":             file("a.go", "x\n", "Sure.\n\nDone."),
		"### **File:** './a b.go' (new file)\n\n~~~\nx\n~~~":      file("a b.go", "x\n", ""),
		"**src/__init__.py**\n'''python\n'''":                     file("src/__init__.py", "", ""),
		"FILE: __init__.py\n'''python\n'''":                       file("__init__.py", "", ""),
		"1. FILE: a.go\n   '''\n   x\n     y\n   '''":             file("a.go", "x\n  y\n", ""),
		"'''go\nFILE: a.go\nx\n'''":                               file("a.go", "x\n", ""),
		"''''\nFILE: a.go\n'''\nx\n'''\n''''":                     file("a.go", "x\n", ""),
		"FILE: a.md\n'''md\n'''sh\nls\n'''\nDELETE: b\n'''":       file("a.md", "'''sh\nls\n'''\nDELETE: b\n", ""),
		"FILE: a.md\n''''\n'''\nls\n'''\n''''":                    file("a.md", "'''\nls\n'''\n", ""),
		"FILE: a.go\n'''\nx\n'''\nRun:\n'''\ngo test\n'''":        file("a.go", "x\n", "Run:"),
		"<think>\nDELETE: b\n</think>\nFILE: a.go\n'''\nx\n'''":   file("a.go", "x\n", ""),
		"FILE: a.patch\n'''diff\n" + diff + "'''":                 file("a.patch", diff, ""),
		"DELETE: 'old.go'\nDelete: nothing else.":                 {Remove: []string{"old.go"}, Words: "Delete: nothing else."},
		"'''diff\n" + diff + "'''\nDone.":                         {Diff: []byte(diff), Words: "Done."},
		"Here:\n" + diff + "\nDone.":                              {Diff: []byte(diff), Words: "Here:\nDone."},
		"FILE: a.go\n'''diff\n@@ -1 +1 @@\n-x\n+y\n'''":           {Diff: []byte(diff)},
		"'''\n" + diff + " '''\n'''":                              {Diff: []byte(diff + " ```\n")},
		"FILE: a.go\n'''\nx\n'''\nSee also:\nREADME.md\nfor why.": file("a.go", "x\n", "See also:\nREADME.md\nfor why."),
	} {
		for _, text := range []string{ticks(reply), strings.ReplaceAll(ticks(reply), "\n", "\r\n")} {
			got, err := parse(text)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("%q: %v\n%s", text, err, diff)
			}
		}
	}
}

func TestParseTakesAllOrNothing(t *testing.T) {
	const good = "FILE: ok.go\n'''\nx\n'''\n"
	for reply, want := range map[string]string{
		"I cannot help.":                                  "no file and no diff",
		"'''go\nx\n'''":                                   "no `FILE: path` line",
		good + "FILE: a.go\n'''\nx":                       "never closed",
		good + "FILE: a.go\nx":                            "no fenced block",
		good + good:                                       "twice",
		good + "DELETE: src/../../b":                      "not a path inside",
		good + "FILE: /etc/x\n'''\n'''":                   "not a path inside",
		good + "'''diff\n-x\n+y\n'''":                     "name its file",
		good + "FILE: a.md\n'''\na\n'''\nls\n'''\nb\n'''": "longer fence",
	} {
		got, err := parse(ticks(reply))
		if _, typed := errors.AsType[*NoProposalError](err); !typed || !strings.Contains(err.Error(), want) || len(got.Files) > 0 {
			t.Errorf("%q: %v", reply, err)
		}
	}
}
