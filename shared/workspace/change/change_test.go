package change_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

var one, two = change.FileEntry([]byte("1"), 0o644), change.FileEntry([]byte("2"), 0o7)

func TestAnyBytesInAPathSurviveEncoding(t *testing.T) {
	c, err := change.New(
		change.File{Path: "a/b", After: one},
		change.File{Path: "a.b", Before: one, After: two},
		change.File{Path: "a", Before: change.LinkEntry("x")},
		change.File{Path: " - \n\xff", After: two},
		change.File{Path: "same", Before: one, After: one},
	)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{" - \n\xff", "a", "a.b", "a/b"}, c.Paths()); diff != "" {
		t.Error(diff)
	}
	decoded, err := change.Decode(c.Encode())
	if diff := cmp.Diff(c, decoded); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if c.Reverse().Hash() == c.Hash() || c.Reverse().Reverse().Hash() != c.Hash() {
		t.Error("reversing twice, and only that, should give the change back")
	}
}

func TestDecodeRefusesEveryOtherSpelling(t *testing.T) {
	const header = "tenon change 1\n"
	hash := one.Hash.Hex()
	add := func(path string) string { return "- f:644:1:" + hash + " " + path + "\x00" }
	if _, err := change.Decode([]byte(header + add("a"))); err != nil {
		t.Fatal(err)
	}
	for name, body := range map[string]string{
		"cut short":      strings.TrimSuffix(add("a"), "\x00"),
		"out of order":   add("b") + add("a"),
		"repeated":       add("a") + add("a"),
		"inside a file":  add("a") + add("a.b") + add("a/b"),
		"absolute":       add("/a"),
		"dot dot":        add("src/../b"),
		"no path":        add(""),
		"long name":      add(strings.Repeat("n", 256)),
		"no step":        "- - a\x00",
		"setuid":         "- f:4755:1:" + hash + " a\x00",
		"leading zero":   "- f:644:01:" + hash + " a\x00",
		"negative size":  "- f:644:-1:" + hash + " a\x00",
		"capitals":       "- f:644:1:" + strings.ToUpper(hash) + " a\x00",
		"short hash":     "- f:644:1:ab a\x00",
		"unknown type":   "- p:644:1:" + hash + " a\x00",
		"link with mode": "- l:644:1:" + hash + " a\x00",
	} {
		if _, err := change.Decode([]byte(header + body)); !errors.Is(err, change.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := change.Decode([]byte("tenon change 2\n")); !errors.Is(err, change.ErrInvalid) {
		t.Errorf("a later version: got %v", err)
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		files int
		size  int64
		fits  bool
	}{
		{4, change.MaxFileBytes, true}, {5, change.MaxFileBytes, false}, {1, change.MaxFileBytes + 1, false}, {change.MaxFiles + 1, 1, false},
	} {
		steps := make(change.Change, c.files)
		for i := range steps {
			steps[i] = change.File{Path: fmt.Sprintf("%06d", i), Before: &change.Entry{Type: change.TypeFile, Hash: one.Hash, Size: c.size}}
		}
		if err := steps.Validate(); c.fits && err != nil || !c.fits && !errors.Is(err, change.ErrTooLarge) {
			t.Errorf("%d files of %d bytes: got %v", c.files, c.size, err)
		}
	}
}

func TestContentRefusesADamagedBlob(t *testing.T) {
	_, err := one.Content(func(protocol.Hash) ([]byte, error) { return []byte("2"), nil })
	if err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestThenGivesTheStepFromTheFirstStateToTheLast(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	state := func() (entries [4]*change.Entry) {
		for i := range entries {
			if text := random.IntN(3); text > 0 {
				entries[i] = change.FileEntry([]byte{byte(text)}, 0o644)
			}
		}
		return entries
	}
	between := func(from, to [4]*change.Entry) change.Change {
		var files []change.File
		for i := range from {
			files = append(files, change.File{Path: string(rune('a' + i)), Before: from[i], After: to[i]})
		}
		c, err := change.New(files...)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	for range 500 {
		a, b, c := state(), state(), state()
		if got, want := between(a, b).Then(between(b, c)), between(a, c); got.Hash() != want.Hash() {
			t.Fatalf("got %s, want %s", got.Encode(), want.Encode())
		}
	}
}
