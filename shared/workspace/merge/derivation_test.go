package merge_test

import (
	"bytes"
	"io/fs"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/test/treetest"
)

// blobsOf has only what an auditor has: the contents of the two changes.
func blobsOf(merged merge.Merged, original change.Change) change.Fetch {
	return func(hash protocol.Hash) ([]byte, error) {
		if !slices.ContainsFunc(slices.Concat(original, merged.Change).Contents(), func(e *change.Entry) bool { return e.Hash == hash }) {
			return nil, fs.ErrNotExist
		}
		return merged.Contents(hash)
	}
}

var everyKind = trees{
	base:   files{"edited": page("e"), "moved": page("m"), "held": "1\n2\n3\n", "gone": "g", "other": page("m")},
	ours:   files{"edited": page("e", 1), "renamed": page("m"), "held": "0\n2\n4\n", "gone": "g", "other": page("m")},
	theirs: files{"edited": page("e", 9), "moved": page("m", 5), "held": "1\n2\n4\n", "new": "n", "other": page("m")},
}

func TestTheBytesOfADerivation(t *testing.T) {
	merged, _ := everyKind.onto(t, true)
	want := "tenon derivation 1\n" +
		"edited\x00edited\x00edited\x001\n8 8 1 1 0\n0\n" +
		"held\x00held\x00held\x001\n2 2 1 1 1\n6\n0\n2\n4\n" +
		"moved\x00moved\x00renamed\x000\n0\n"
	if string(merged.Derivation) != want {
		t.Errorf("got %q", merged.Derivation)
	}
}

func TestVerifyDerivationRefusesForgeries(t *testing.T) {
	merged, honest := everyKind.onto(t, true)
	original, blobs := treetest.Change(t, everyKind.base, everyKind.theirs)
	now := scan(t, everyKind.ours)
	without := func(name string) files {
		all := honest.With(nil)
		delete(all, name)
		return all
	}
	verify := func(result files, old, forged string) error {
		c, more := treetest.Change(t, everyKind.ours, result)
		derivation := bytes.Replace(merged.Derivation, []byte(old), []byte(forged), 1)
		return merge.VerifyDerivation(original, c, derivation, now.Lookup, func(hash protocol.Hash) ([]byte, error) {
			if blob, err := blobs(hash); err == nil {
				return blob, nil
			}
			return more(hash)
		})
	}
	treetest.Must(t, verify(honest, "", ""))
	for name, c := range map[string]struct {
		result      files
		old, forged string
	}{
		"a line is smuggled in":          {result: honest.With(files{"edited": page("e", 1, 9) + "more\n"})},
		"the workspace's edit is lost":   {result: honest.With(files{"edited": page("e", 9)})},
		"an edit is dropped":             {result: honest.With(files{"edited": page("e", 1)})},
		"a file is smuggled in":          {result: honest.With(files{"more": "x"})},
		"a mode is smuggled in":          {result: honest.With(files{"edited": treetest.Mode(0o755, page("e", 1, 9))})},
		"a step is dropped":              {result: without("new")},
		"a removal is dropped":           {result: honest.With(files{"gone": "g"})},
		"another file is removed":        {result: without("other")},
		"the workspace's text is untrue": {honest, "0\n2\n4\n", "9\n2\n4\n"},
		"a file is left out":             {honest.With(files{"renamed": page("m")}), "moved\x00moved\x00renamed\x000\n0\n", ""},
		"a file is named twice":          {honest.With(files{"other": page("m", 5)}), "moved\x00moved", "moved\x00moved\x00other\x000\n0\nmoved\x00moved"},
		"another spelling":               {honest, "8 8", "08 8"},
	} {
		if verify(c.result, c.old, c.forged) == nil {
			t.Errorf("%s, and it passes", name)
		}
	}
}
