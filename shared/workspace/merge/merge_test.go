package merge

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// lines makes a text with one line for each word.
func lines(words string) string {
	var text strings.Builder
	for word := range strings.FieldsSeq(words) {
		text.WriteString(word + "\n")
	}
	return text.String()
}

func ofWords(base, ours, theirs string) triple {
	return triple{lines(base), lines(ours), lines(theirs)}
}

func TestCleanMerges(t *testing.T) {
	for name, c := range map[string]struct {
		triple
		want  string
		edits []Edit
	}{
		"apart":           {ofWords("a b c", "x a b c", "a b C D"), lines("x a b C D"), []Edit{{Base: 2, Ours: 3, Removed: 1, Added: 2}}},
		"the same edit":   {ofWords("a b c d", "a c d e", "a c d"), lines("a c d e"), []Edit{{Base: 1, Ours: 1, Removed: 1, Present: true}}},
		"bytes stay":      {triple{"a\r\n\xe9\nc", "A\r\n\xe9\nc", "a\r\n\xe9\nC"}, "A\r\n\xe9\nC", []Edit{{Base: 2, Ours: 2, Removed: 1, Added: 1}}},
		"binary, ours":    {triple{"\x00a", "\x00b", "\x00a"}, "\x00b", nil},
		"binary, theirs":  {triple{"\x00a", "\x00a", "\x00b"}, "\x00b", []Edit{{Removed: 1, Added: 1}}},
		"binary, as both": {triple{"\x00a", "\x00b", "\x00b"}, "\x00b", []Edit{{Removed: 1, Added: 1, Present: true}}},
	} {
		got, err := c.merge()
		if err != nil || !reflect.DeepEqual(got, Result{Text: []byte(c.want), Edits: c.edits}) {
			t.Errorf("%s: got %q, %v, %v, %v", name, got.Text, got.Conflicts, got.Edits, err)
		}
		if err := c.verify(c.want, c.edits); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestConflictsNameTheirPlaceInOurs(t *testing.T) {
	got, err := ofWords("a b c d e f g h", "new a B c d e f h", "a X c d e f G h end").merge()
	want := "new\na\n<<<<<<< workspace\nB\n=======\nX\n>>>>>>> change\nc\nd\ne\nf\n<<<<<<< workspace\n=======\nG\n>>>>>>> change\nh\nend\n"
	if err != nil || string(got.Text) != want || got.Edits != nil || !slices.Equal(got.Conflicts, []Conflict{{3, 1}, {8, 0}}) {
		t.Errorf("got %q, %v, %v, %v", got.Text, got.Conflicts, got.Edits, err)
	}
}

func TestHasMarkers(t *testing.T) {
	for text, want := range map[string]int{
		"":                                0,
		"Title\n=======\n":                0,
		"<<<<<<< HEAD\n>>>>>>> changes\n": 0,
		" <<<<<<< workspace\n":            0,
		"a\r\n<<<<<<< workspace\r\n":      2,
		"a\n=======\n>>>>>>> change":      3,
	} {
		if got := HasMarkers([]byte(text)); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestLinesLimits(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"an early NUL":   {strings.Repeat("x", binaryProbe-1) + "\x00", ErrBinary},
		"a late NUL":     {strings.Repeat("x", binaryProbe) + "\x00", nil},
		"too many bytes": {strings.Repeat("x", MaxBytes+1), ErrTooLarge},
		"too many lines": {strings.Repeat("\n", MaxLines) + "x", ErrTooLarge},
	} {
		for _, in := range []triple{{c.text, "a", "b"}, {"a", c.text, "b"}, {"a", "b", c.text}} {
			if _, err := in.merge(); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestASpentBudgetNeverGivesAnotherMerge(t *testing.T) {
	base := strings.Repeat("a\nb\n", 70)
	c := triple{"u\n" + base + "v\n", "u\nb\n" + base[:100] + "a\n" + base[100:] + "x\ny\n", "b\n" + base + "a\ny\nz\n"}
	want, _ := c.merge()
	for steps := budget(0); ; steps += 1 + steps/20 {
		got, err := mergeWithin(steps, []byte(c.base), []byte(c.ours), []byte(c.theirs))
		if errors.Is(err, ErrTooLarge) {
			continue
		}
		if steps == 0 || err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with %d steps: got %q, %v", steps, got.Text, err)
		}
		return
	}
}

func TestALongSearchThatGitSettlesOtherwiseIsRefused(t *testing.T) {
	a, b := strings.Repeat("a\n", maxSettledLines/4+1), strings.Repeat("b\n", maxSettledLines/4+1)
	if _, err := (triple{a + b, b + a, a + b + "c\n"}).merge(); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestVerifyRefusesForgeries(t *testing.T) {
	c := ofWords("a b c d e", "x a b c d e", "a new b c e")
	add, remove := Edit{Base: 1, Ours: 2, Added: 1}, Edit{Base: 3, Ours: 4, Removed: 1}
	if err := c.verify(lines("x a new b c e"), []Edit{add, remove}); err != nil {
		t.Fatal(err)
	}
	for name, forged := range map[string]struct {
		merged string
		edits  []Edit
		says   string
	}{
		"a smuggled line":           {"x a new b c e evil", []Edit{add, remove}, "merged text"},
		"a dropped line of ours":    {"a new b c e", []Edit{add, remove}, "merged text"},
		"the first edit left out":   {"x a b c e", []Edit{remove}, "no edit states"},
		"the last edit left out":    {"x a new b c d e", []Edit{add}, "no edit states"},
		"a moved line":              {"new x a b c e", []Edit{{Base: 1, Added: 1}, remove}, "other lines"},
		"another line removed":      {"x a new b d e", []Edit{add, {Base: 3, Ours: 3, Removed: 1}}, "does not find"},
		"an addition as present":    {"x a b c e", []Edit{{Base: 1, Ours: 2, Added: 1, Present: true}, remove}, "does not find"},
		"a removal as present":      {"x a new b c d e", []Edit{add, {Base: 3, Ours: 4, Removed: 1, Present: true}}, "other lines"},
		"the same, one line down":   {"x a new b c d e", []Edit{add, {Base: 3, Ours: 5, Removed: 1, Present: true}}, "other lines"},
		"an edit twice":             {"x a new new b c e", []Edit{add, add, remove}, "touches"},
		"edits out of order":        {"x a new b c e", []Edit{add, remove, add}, "out of order"},
		"a negative count":          {"x a b c d e", []Edit{{Removed: -1}}, "out of range"},
		"a count beyond every text": {"x a b c d e", []Edit{{Added: 1 << 30}}, "out of range"},
	} {
		if err := c.verify(lines(forged.merged), forged.edits); err == nil || !strings.Contains(err.Error(), forged.says) {
			t.Errorf("%s: got %v, want %q", name, err, forged.says)
		}
	}
}

// Each byte of the input becomes one of a few lines, so that lines repeat.
func FuzzLines(f *testing.F) {
	f.Add("abcabc", "abcbc", "aabcabcd")
	f.Add(strings.Repeat("ab", 70), strings.Repeat("ba", 70), strings.Repeat("abb", 50))
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		spell := func(seed string) string {
			var text strings.Builder
			for _, c := range []byte(seed) {
				text.WriteString([]string{"a\n", "b\n", "c\n", "\n", "a\r\n", "a"}[c%6])
			}
			return text.String()
		}
		c := triple{spell(base), spell(ours), spell(theirs)}
		got, err := c.merge()
		clean := len(got.Conflicts) == 0
		if err == nil && clean {
			err = c.verify(string(got.Text), got.Edits)
		}
		if err != nil || clean != (HasMarkers(got.Text) == 0) {
			t.Fatalf("%q: got %q, %v", c, got.Text, err)
		}
	})
}

func TestRenamesReadsOnlyWhatItMust(t *testing.T) {
	unreadable := errors.New("unreadable")
	file := func(path, hash string, size int64) File {
		return File{Path: path, Hash: hash, Size: size, Text: func() ([]byte, error) { return nil, unreadable }}
	}
	removed := []File{file("a/x", "same", 9), file("a/y", "same", 9), file("empty", "", 0), file("small", "s", 10), {Path: "link", Hash: "l", Size: 21}}
	added := []File{file("b/y", "same", 9), file("void", "", 0), file("large", "L", 21)}
	if got, err := Renames(removed, added); err != nil || !maps.Equal(got, map[string]string{"a/y": "b/y"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := Renames(removed, []File{file("alike", "A", 10)}); !errors.Is(err, unreadable) {
		t.Errorf("got %v", err)
	}
}

func TestRenamesAtHalfAlikeAndAtItsLimits(t *testing.T) {
	removed, added := asFiles(files{"old": lines("a b c d")}), asFiles(files{"new": lines("a b x y")})
	if got, err := Renames(removed, added); err != nil || got["old"] != "new" {
		t.Errorf("half alike: got %v, %v", got, err)
	}
	if got, err := Renames(removed, asFiles(files{"new": lines("a b x yy")})); err != nil || len(got) > 0 {
		t.Errorf("less alike: got %v, %v", got, err)
	}
	for _, limits := range []scorer{{bytes: 15, steps: 8}, {bytes: 16, steps: 7}} {
		if _, err := renamesWithin(limits, removed, added); !errors.Is(err, ErrTooLarge) {
			t.Errorf("within %v: got %v", limits, err)
		}
	}
}
