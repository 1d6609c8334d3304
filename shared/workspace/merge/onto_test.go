package merge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
	"github.com/tenon-runtime/tenon/test/treetest"
)

type files = treetest.Files

// page returns twelve numbered lines, of which the given ones are edited.
func page(name string, edited ...int) string {
	var text strings.Builder
	for line := 1; line <= 12; line++ {
		verb := "is as it was"
		if slices.Contains(edited, line) {
			verb = "was edited"
		}
		fmt.Fprintf(&text, "line %d of %s %s\n", line, name, verb)
	}
	return text.String()
}

func scan(t *testing.T, all files) *tree.Snapshot {
	t.Helper()
	state, err := tree.NewScanner(treetest.Write(t, t.TempDir(), all), "").Scan(t.Context())
	treetest.Must(t, err)
	return state
}

type trees struct{ base, ours, theirs files }

// onto merges, and makes sure of what every merge promises: its change fits, and a clean one has a sound derivation.
func (c trees) onto(t *testing.T, listed bool) (merge.Merged, files) {
	t.Helper()
	original, fetch := treetest.Change(t, c.base, c.theirs)
	w := merge.Workspace{Now: scan(t, c.ours)}
	if listed {
		w.MadeOn = scan(t, c.base)
	}
	merged, err := merge.Onto(original, fetch, w)
	treetest.Must(t, err)
	_, err = w.Now.Apply(merged.Change)
	treetest.Must(t, err)
	fitted := merged.Change.Hash() == original.Hash()
	if wanted := len(merged.Conflicts) == 0 && !fitted; wanted != (merged.Derivation != nil) {
		t.Fatalf("conflicts %v, fitted %t, derivation %q", merged.Conflicts, fitted, merged.Derivation)
	}
	if merged.Derivation != nil {
		treetest.Must(t, merge.VerifyDerivation(original, merged.Change, merged.Derivation, w.Now.Lookup, blobsOf(merged, original)))
	}
	result := c.ours.With(nil)
	for _, step := range merged.Change {
		delete(result, step.Path)
		if step.After == nil {
			continue
		}
		content, err := step.After.Content(merged.Contents)
		treetest.Must(t, err)
		result[step.Path] = treetest.Mode(step.After.Mode, string(content))
		if step.After.Type == change.TypeLink {
			result[step.Path] = treetest.Link(string(content))
		}
	}
	return merged, result
}

func TestOnto(t *testing.T) {
	a, b := page("a"), page("b")
	executable := func(text string) string { return treetest.Mode(0o755, text) }
	link := treetest.Link
	marked := func(ours, theirs string) string {
		return "<<<<<<< workspace\n" + ours + "=======\n" + theirs + ">>>>>>> change\n"
	}
	for name, c := range map[string]struct {
		base, ours, theirs, want files
		conflicts                string
		unlisted                 bool
	}{
		"another file":   {base: files{"a": a}, ours: files{"a": a, "b": b}, theirs: files{"a": "new"}, want: files{"a": "new", "b": b}},
		"edits apart":    {base: files{"a": a}, ours: files{"a": page("a", 1)}, theirs: files{"a": page("a", 9)}, want: files{"a": page("a", 1, 9)}},
		"the same edit":  {base: files{"a": a}, ours: files{"a": page("a", 1)}, theirs: files{"a": page("a", 1)}, want: files{"a": page("a", 1)}},
		"an edit, there": {base: files{"a": a}, ours: files{"a": page("a", 1, 9)}, theirs: files{"a": page("a", 9), "b": b}, want: files{"a": page("a", 1, 9), "b": b}},
		"one line": {base: files{"a": "0\n1\n"}, ours: files{"a": "0\n2\n"}, theirs: files{"a": "0\n3\n"},
			want: files{"a": "0\n" + marked("2\n", "3\n")}, conflicts: "a:2"},
		"binary": {base: files{"a": "\x00" + a}, ours: files{"a": "\x00" + page("a", 2)}, theirs: files{"a": "\x00" + page("a", 9)},
			want: files{"a": "\x00" + page("a", 2)}, conflicts: "a"},

		"both add the same":      {ours: files{"a": treetest.Mode(0o664, a)}, theirs: files{"a": a}, want: files{"a": treetest.Mode(0o664, a)}},
		"both add, one empty":    {ours: files{"a": ""}, theirs: files{"a": a}, want: files{"a": a}},
		"both add, differently":  {ours: files{"a": "1\n"}, theirs: files{"a": "2\n"}, want: files{"a": marked("1\n", "2\n")}, conflicts: "a:1"},
		"both add, one to run":   {ours: files{"a": a}, theirs: files{"a": executable(a)}, want: files{"a": a}, conflicts: "a"},
		"both remove":            {base: files{"a": a}, theirs: files{"b": "b"}, want: files{"b": "b"}},
		"edit against removal":   {base: files{"a": a}, theirs: files{"a": b}, want: files{"a": b}, conflicts: "a"},
		"removal against edit":   {base: files{"a": a}, ours: files{"a": b}, want: files{"a": b}, conflicts: "a"},
		"removal against chmod":  {base: files{"a": a}, ours: files{"a": executable(a)}, want: files{"a": executable(a)}, conflicts: "a"},
		"removal against umask":  {base: files{"a": a}, ours: files{"a": treetest.Mode(0o664, a)}},
		"chmod against an edit":  {base: files{"a": a}, ours: files{"a": b}, theirs: files{"a": executable(a)}, want: files{"a": executable(b)}},
		"modes merge bit by bit": {base: files{"a": a}, ours: files{"a": treetest.Mode(0o664, a)}, theirs: files{"a": executable(a)}, want: files{"a": treetest.Mode(0o775, a)}},

		"both move a link":    {base: files{"l": link("x")}, ours: files{"l": link("y")}, theirs: files{"l": link("z")}, want: files{"l": link("y")}, conflicts: "l"},
		"link against edit":   {base: files{"a": a}, ours: files{"a": b}, theirs: files{"a": link("x")}, want: files{"a": b, "a~change": link("x")}, conflicts: "a"},
		"file against folder": {ours: files{"a/b": b}, theirs: files{"a": a}, want: files{"a/b": b, "a~change": a}, conflicts: "a"},
		"folder against file": {ours: files{"a": a}, theirs: files{"a/b": b}, want: files{"a/b": b, "a~workspace": a}, conflicts: "a"},

		"we rename":           {base: files{"a": a}, ours: files{"z": page("a", 1)}, theirs: files{"a": page("a", 9)}, want: files{"z": page("a", 1, 9)}},
		"we rename, unlisted": {base: files{"a": a}, ours: files{"z": a}, theirs: files{"a": b}, want: files{"a": b, "z": a}, conflicts: "a", unlisted: true},
		"a copy is no rename": {base: files{"a": a, "z": a}, ours: files{"z": a}, theirs: files{"a": b, "z": a}, want: files{"a": b, "z": a}, conflicts: "a"},
		"they rename":         {base: files{"a": a}, ours: files{"a": page("a", 1)}, theirs: files{"z": page("a", 9)}, want: files{"z": page("a", 1, 9)}, unlisted: true},
		"both rename alike":   {base: files{"a": a}, ours: files{"z": page("a", 1)}, theirs: files{"z": page("a", 9)}, want: files{"z": page("a", 1, 9)}},
		"both rename apart":   {base: files{"a": a}, ours: files{"y": a}, theirs: files{"z": page("a", 9)}, want: files{"y": page("a", 9), "z": page("a", 9)}, conflicts: "z"},
		"rename and removal":  {base: files{"a": a}, theirs: files{"z": a}, want: files{"z": a}, conflicts: "z"},
		"removal and rename":  {base: files{"a": a}, ours: files{"z": a}, want: files{"z": a}, conflicts: "z"},
		"rename onto an addition": {base: files{"a": "1\n"}, ours: files{"a": "1\n", "z": "2\n"}, theirs: files{"z": "1\n"},
			want: files{"z": marked("2\n", "1\n")}, conflicts: "z:1"},
		"we rename its folder": {base: files{"d/a": a}, ours: files{"e/a": page("a", 1)}, theirs: files{"d/a": a, "d/b": b},
			want: files{"e/a": page("a", 1), "e/b": b}, conflicts: "d/b"},
		"they rename its folder": {base: files{"d/a": a}, ours: files{"d/a": a, "d/b": b}, theirs: files{"e/a": a},
			want: files{"e/a": a, "e/b": b}, conflicts: "d/b"},
		"we remove its folder": {base: files{"d/a": a}, theirs: files{"d/a": a, "d/b": b}, want: files{"d/b": b}},
	} {
		t.Run(name, func(t *testing.T) {
			merged, got := trees{c.base, c.ours, c.theirs}.onto(t, !c.unlisted)
			if diff := cmp.Diff(c.want.With(nil), got); diff != "" {
				t.Errorf("files (-want +got):\n%s", diff)
			}
			var places []string
			for _, conflict := range merged.Conflicts {
				places = append(places, conflict.Place())
			}
			if got := strings.Join(places, " "); got != c.conflicts {
				t.Errorf("conflicts %v, want %q", merged.Conflicts, c.conflicts)
			}
			if p := merged.Problem(); (p != nil) != (c.conflicts != "") || p != nil && !strings.Contains(p.Message, c.conflicts+" (") {
				t.Errorf("the problem is %v", p)
			}
		})
	}
}
