package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

// folder maps names to contents, in which each letter is a line. One that begins with "+" is executable.
type folder map[string]string

func textOf(letters string) string {
	return strings.Join(strings.Split(strings.TrimPrefix(letters, "+"), ""), "\n") + "\n"
}

func (f folder) entry(name string) Entry {
	letters, there := f[name]
	if !there {
		return absent
	}
	mode, text := uint64(0o644), textOf(letters)
	if letters[0] == '+' {
		mode = 0o755
	}
	return file{"f", mode, int64(len(text)), sha256.Sum256([]byte(text))}.entry()
}

func (f folder) proof() []byte {
	node := nodeHeader
	for _, name := range slices.Sorted(maps.Keys(f)) {
		node += fmt.Sprintf("%s %s\x00", f.entry(name), name)
	}
	return proofOf(node)
}

func (f folder) changeTo(after folder) (steps []Step) {
	both := maps.Clone(f)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if f.entry(name) != after.entry(name) {
			steps = append(steps, Step{name, f.entry(name), after.entry(name)})
		}
	}
	return steps
}

// mergeIn reads a derivation, in which "|" stands for NUL and ";" for LF.
func mergeIn(t testing.TB, base, theirs, ours folder, derivation string) ([]Step, error) {
	workspace, err := ParseProof(ours.proof())
	if err != nil {
		t.Fatal(err)
	}
	text := derivationHeader + strings.NewReplacer("|", "\x00", ";", "\n").Replace(derivation)
	return Merge(base.changeTo(theirs), []byte(text), workspace, func(sum event.Sum) ([]byte, error) {
		for _, f := range []folder{base, theirs, ours} {
			for _, letters := range f {
				if content := []byte(textOf(letters)); sha256.Sum256(content) == sum {
					return content, nil
				}
			}
		}
		return nil, errors.New("is missing")
	})
}

func TestADerivationGivesOneChange(t *testing.T) {
	type f = folder
	for name, c := range map[string]struct {
		base, theirs, ours folder
		derivation         string
		want               folder
	}{
		"two edits":             {f{"a": "abcde"}, f{"a": "XbcdeY"}, f{"a": "abZde"}, "a|a|a|2;0 0 1 1 0;5 5 0 1 0;0;", f{"a": "XbZdeY"}},
		"lines that have moved": {f{"a": "abc"}, f{"a": "ac"}, f{"a": "ZZabc"}, "a|a|a|1;1 3 1 0 0;0;", f{"a": "ZZac"}},
		"an edit that is there": {f{"a": "abc"}, f{"a": "Xbc"}, f{"a": "XbZ"}, "a|a|a|1;0 0 1 1 1;6;X;b;Z;", f{"a": "XbZ"}},
		"a step that is there":  {f{"a": "a"}, f{"a": "X", "b": "Y"}, f{"a": "X"}, "", f{"a": "X", "b": "Y"}},
		"a mode and a content":  {f{"a": "a"}, f{"a": "+a"}, f{"a": "Z"}, "a|a|a|0;0;", f{"a": "+Z"}},
		"our rename":            {f{"a": "a"}, f{"a": "X"}, f{"b": "a"}, "a|a|b|0;0;", f{"b": "X"}},
		"their rename":          {f{"a": "a"}, f{"b": "a"}, f{"a": "Z"}, "a|b|a|0;0;", f{"b": "Z"}},
		"the same rename":       {f{"a": "a"}, f{"b": "X"}, f{"b": "a"}, "a|b|b|0;0;", f{"b": "X"}},
		"the same addition":     {f{}, f{"a": "X"}, f{"a": "X"}, "|a|a|0;0;", f{"a": "X"}},
		"a removal":             {f{"a": "a"}, f{}, f{"a": "a"}, "a||a|0;0;", f{}},
	} {
		if got, err := mergeIn(t, c.base, c.theirs, c.ours, c.derivation); err != nil || !slices.Equal(got, c.ours.changeTo(c.want)) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestADerivationCannotAddDropOrMove(t *testing.T) {
	type f = folder
	for name, c := range map[string]struct {
		base, theirs, ours folder
		derivation, err    string
	}{
		"a dropped edit":            {f{"a": "abcde"}, f{"a": "XbcdY"}, f{"a": "abZde"}, "a|a|a|1;0 0 1 1 0;0;", "not all"},
		"a dropped first edit":      {f{"a": "abcde"}, f{"a": "XbcdY"}, f{"a": "abZde"}, "a|a|a|1;4 4 1 1 0;0;", "not one that"},
		"no edits at all":           {f{"a": "abc"}, f{"a": "Xbc"}, f{"a": "abZ"}, "a|a|a|0;0;", "no edits"},
		"edits that touch":          {f{"a": "abc"}, f{"a": "XYc"}, f{"a": "abcZ"}, "a|a|a|2;0 0 1 1 0;1 1 1 1 0;0;", "not one that"},
		"another line above":        {f{"a": "ab"}, f{"a": "aXb"}, f{"a": "aZb"}, "a|a|a|1;1 2 0 1 0;0;", "other lines"},
		"another line below":        {f{"a": "ab"}, f{"a": "aXb"}, f{"a": "aZb"}, "a|a|a|1;1 1 0 1 0;0;", "other lines"},
		"another removed line":      {f{"a": "abc"}, f{"a": "ac"}, f{"a": "aZc"}, "a|a|a|1;1 1 1 0 0;0;", "other lines"},
		"a removal called present":  {f{"a": "abc"}, f{"a": "ac"}, f{"a": "abcZ"}, "a|a|a|1;1 1 1 0 1;0;", "other lines"},
		"edits that change places":  {f{"a": "abcdef"}, f{"a": "aXcdYf"}, f{"a": "defabc"}, "a|a|a|2;1 4 1 1 0;4 1 1 1 0;0;", "other lines"},
		"a copy called a rename":    {f{"a": "a"}, f{"a": "X"}, f{"a": "a", "b": "a"}, "a|a|b|0;0;", "the workspace has"},
		"a rename over a file":      {f{"a": "a"}, f{"b": "a"}, f{"a": "Z", "b": "Z"}, "a|b|a|0;0;", "the workspace has"},
		"a rename onto a step":      {f{"a": "a", "b": "a"}, f{"a": "X", "b": "Y"}, f{"b": "a"}, "a|a|b|0;0;", "no edit and no rename"},
		"two edits as a rename":     {f{"a": "a", "b": "b"}, f{"a": "X", "b": "Y"}, f{"a": "a"}, "a|b|a|0;0;", "does not remove"},
		"one edit in two files":     {f{"a": "a"}, f{"a": "X"}, f{"b": "a", "c": "a"}, "a|a|b|0;0;a|a|c|0;0;", "shares a path"},
		"a file of no step":         {f{"a": "a"}, f{"a": "X"}, f{"a": "a", "b": "b"}, "b||b|0;0;", "does not remove"},
		"a removal of other lines":  {f{"a": "a"}, f{}, f{"a": "Z"}, "a||a|0;0;", "another content"},
		"a removal of a script":     {f{"a": "a"}, f{}, f{"a": "+a"}, "a||a|0;0;", "executable"},
		"another addition":          {f{}, f{"a": "X"}, f{"a": "Z"}, "|a|a|0;0;", "no edits"},
		"a text beside a step":      {f{"a": "abc"}, f{"a": "Xbc"}, f{"a": "abZ"}, "a|a|a|1;0 0 1 1 0;6;a;b;Z;", "not needed"},
		"a number spelt otherwise":  {f{"a": "a"}, f{}, f{"a": "a"}, "a||a|00;0;", "malformed"},
		"more edits than there are": {f{"a": "a"}, f{}, f{"a": "a"}, "a||a|99999999;0;", "malformed"},
	} {
		if got, err := mergeIn(t, c.base, c.theirs, c.ours, c.derivation); err == nil || !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: got %v, %v; want %q", name, got, err, c.err)
		}
	}
}

// No line here is there twice, so just one merge makes both edits.
func FuzzMerge(f *testing.F) {
	f.Add("a|a|a|2;0 0 1 1 0;5 5 0 1 0;0;")
	base, theirs, ours := folder{"a": "abcde"}, folder{"a": "XbcdeY"}, folder{"a": "abZde"}
	f.Fuzz(func(t *testing.T, derivation string) {
		steps, err := mergeIn(t, base, theirs, ours, derivation)
		if err != nil {
			return
		}
		if _, _, err := Derive(ours.proof(), steps); err == nil && !slices.Equal(steps, ours.changeTo(folder{"a": "XbZdeY"})) {
			t.Errorf("%q gives %v", derivation, steps)
		}
	})
}
