package tree_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

func TestAdmitRefusesWhatAScanWouldNotFind(t *testing.T) {
	const rules = "*.log\nbuild/\n.env\n"
	dir := Repo(t, t.TempDir(), Files{".gitignore": rules, "forced.log": "1", "src/a": "1"})
	base := scan(t, Write(t, dir, Files{".env": "secret", "src/x.log": "", "notes": ""}))
	ignore := Files{".gitignore": rules}
	for _, c := range []struct {
		name          string
		from, to      Files
		refused, says string
	}{
		{name: "a new file", to: Files{"new/deep/a": ""}},
		{name: "a tracked file that a pattern matches", from: Files{"forced.log": "1"}, to: Files{"forced.log": "2"}},
		{name: "a file named like an ignored folder", to: Files{"build": ""}},
		{name: "a rule that hides nothing yet", from: ignore, to: Files{".gitignore": rules + "*.tmp\n"}},
		{name: "a rule and the file that it allows", to: Files{"new/.gitignore": "!a.log\n", "new/a.log": ""}},
		{"a hook", nil, Files{".git/hooks/pre-commit": ""}, ".git/hooks/pre-commit", "never changes"},
		{"a new .git", nil, Files{"src/.Git/config": ""}, "src/.Git/config", "never changes"},
		{"over an ignored file", nil, Files{".env": "mine"}, ".env", "would ignore"},
		{"in an ignored folder", nil, Files{"src/build/a": ""}, "src/build/a", "would ignore"},
		{"a rule that hides a file", ignore, Files{".gitignore": rules + "notes\n"}, "notes", "would ignore"},
		{"a rule that reveals a file", ignore, Files{".gitignore": "*.log\n"}, ".env", "stop ignoring"},
		{"a file over a folder with ignored files", Files{"src/a": "1"}, Files{"src": ""}, "src/x.log", "in the way"},
	} {
		t.Run(c.name, func(t *testing.T) {
			steps, fetch := Change(t, c.from, c.to)
			_, err := base.Admit(t.Context(), steps, fetch)
			if c.refused == "" {
				Must(t, err)
				return
			}
			refusal, ok := errors.AsType[*tree.UnobservedError](err)
			if !ok || !slices.Equal(refusal.Paths, []string{c.refused}) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestApplyNamesEveryPathThatMoved(t *testing.T) {
	base := scan(t, Write(t, t.TempDir(), Files{"edited": "2", "mode": Mode(0o755, "1"), "added": "", "file": "", "folder/a": "", "same": "1"}))
	c, _ := Change(t, Files{"edited": "1", "mode": "1", "removed": "1", "same": "1"}, Files{"added": "", "file/a": "", "folder": ""})
	_, err := base.Apply(c)
	moved, ok := errors.AsType[*change.MovedError](err)
	if !ok || !slices.Equal(moved.Paths, []string{"added", "edited", "file", "folder", "mode", "removed"}) {
		t.Errorf("got %v", err)
	}
}
