package conflicts_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/conflicts"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// record holds blobs, and the waiting tasks that cite them, newest first.
type record struct {
	blobs map[protocol.Hash][]byte
	tasks []protocol.Result
}

func (r *record) Blob(_ context.Context, _ protocol.TaskID, hash protocol.Hash) ([]byte, error) {
	if data, ok := r.blobs[hash]; ok {
		return data, nil
	}
	return nil, errors.New("no such blob")
}

// An edit is a path, and its lines before and after with spaces between them. No lines means no file.
type edit [3]string

func (r *record) wait(t *testing.T, workspace string, edits ...edit) {
	t.Helper()
	entry := func(lines string) *change.Entry {
		if lines == "" {
			return nil
		}
		text := []byte(strings.ReplaceAll(lines, " ", "\n") + "\n")
		r.blobs[protocol.HashOf(text)] = text
		return change.FileEntry(text, 0o644)
	}
	var files []change.File
	for _, e := range edits {
		files = append(files, change.File{Path: e[0], Before: entry(e[1]), After: entry(e[2])})
	}
	c, err := change.New(files...)
	if err != nil {
		t.Fatal(err)
	}
	r.blobs[c.Hash()] = c.Encode()
	id := protocol.TaskID(fmt.Sprint("t-", len(r.tasks)))
	r.tasks = slices.Insert(r.tasks, 0, protocol.Result{Task: id, Status: protocol.StatusWaiting, Workspace: workspace, Change: c.Hash()})
}

func TestOnlyEditsThatDoNotMergeConflict(t *testing.T) {
	const text = "a b c d e f g"
	for name, c := range map[string]struct {
		earlier, later []edit
		want           []string
	}{
		"the same line":       {[]edit{{"f", text, "A b c d e f g"}}, []edit{{"f", text, "X b c d e f g"}}, []string{"f"}},
		"lines apart":         {[]edit{{"f", text, "A b c d e f g"}}, []edit{{"f", text, "a b c d e f G"}}, nil},
		"the same edit":       {[]edit{{"f", text, "A b c d e f g"}}, []edit{{"f", text, "A b c d e f g"}}, nil},
		"an edit and removal": {[]edit{{"f", text, ""}}, []edit{{"f", text, "A b c d e f g"}}, []string{"f"}},
		"both add it":         {[]edit{{"f", "", "one"}}, []edit{{"f", "", "two"}}, []string{"f"}},
		"a line that the workspace changed between them": {
			[]edit{{"f", text, "A b c d e f g"}}, []edit{{"f", "a b c d e f G", "a b c d e f H"}}, nil,
		},
		"a rename, an edit, and a new file beside it": {
			[]edit{{"src/f", text, ""}, {"lib/f", "", text}}, []edit{{"src/f", text, "A b c d e f g"}, {"src/new", "", "x"}}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := &record{blobs: map[protocol.Hash][]byte{}}
			r.wait(t, "shop", c.earlier...)
			r.wait(t, "shop", c.later...)
			r.wait(t, "another", edit{"f", text, "Z b c d e f g"})
			found := conflicts.Find(t.Context(), r, r.tasks, nil)
			want := map[protocol.TaskID][]conflicts.Conflict{}
			if c.want != nil {
				want["t-0"], want["t-1"] = []conflicts.Conflict{{Task: "t-1", Paths: c.want}}, []conflicts.Conflict{{Task: "t-0", Paths: c.want}}
			}
			if found.Partial || fmt.Sprint(found.Of) != fmt.Sprint(want) {
				t.Errorf("found %+v, want %+v", found, want)
			}
		})
	}
}

func TestASearchSaysWhenItLeavesPairsOut(t *testing.T) {
	r := &record{blobs: map[protocol.Hash][]byte{}}
	for i := range 40 {
		r.wait(t, "shop", edit{"f", "a", fmt.Sprint(i)})
	}
	found, told := conflicts.Find(t.Context(), r, r.tasks, nil), 0
	for _, of := range found.Of {
		told += len(of)
	}
	if !found.Partial || told != 2*500 {
		t.Errorf("%d conflicts were told, and Partial is %t", told, found.Partial)
	}
}
