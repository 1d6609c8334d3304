package visible

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestOrdinaryTextStays(t *testing.T) {
	for _, s := range []string{"", "a <b> & c", "café e\u0301", "日本語\u3000です", "שלום", "می\u200cخواهم", "👩\u200d💻 ⚠\ufe0f ❤\ufe0f\u200d🔥 👍🏽", "\ufffd"} {
		if got := Line(s); got != s {
			t.Errorf("Line(%q) = %q", s, got)
		}
	}
}

func TestHiddenTextIsSpelledOut(t *testing.T) {
	for s, want := range map[string]string{
		"a\u202eb\u2066":                  "a<U+202E>b<U+2066>",
		"\x1b]0;title\a\x1b[2J":           "<U+001B>]0;title<U+0007><U+001B>[2J",
		"a\r\n\tb\b\x7f\u009b":            "a<U+000D>\n\tb<U+0008><U+007F><U+009B>",
		"caf\xe9\xe2\x80":                 "caf<0xE9><0xE2><0x80>",
		"ad\u200dmin\u200b\ufeff\u00ad":   "ad<U+200D>min<U+200B><U+FEFF><U+00AD>",
		"a\u00a0b\u3164\u2800\u2028":      "a<U+00A0>b<U+3164><U+2800><U+2028>",
		"x\U000e0041\ufe0f\U000e0100":     "x<U+E0041><U+FE0F><U+E0100>",
		"⚠\ufe0f\ufe0f":                   "⚠\ufe0f<U+FE0F>",
		"a" + strings.Repeat("\u0301", 9): "a" + strings.Repeat("\u0301", 8) + "<U+0301>",
	} {
		if got := Text(s); got != want {
			t.Errorf("Text(%q) = %q, want %q", s, got, want)
		}
	}
	if got := Line("a\n\tb"); got != "a<U+000A><U+0009>b" {
		t.Errorf("Line kept the layout: %q", got)
	}
}

func TestSegmentsTellSpellingFromText(t *testing.T) {
	want := []Segment{{"<U+202E>", false}, {"<U+202E>", true}, {"\tb", false}}
	if got := Segments("<U+202E>\u202e\tb"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := LineSegments("\n"); !slices.Equal(got, []Segment{{"<U+000A>", true}}) {
		t.Errorf("got %v", got)
	}
}

func stream(t *testing.T, s string, size int) string {
	t.Helper()
	var out strings.Builder
	w := NewWriter(&out)
	for chunk := range slices.Chunk([]byte(s), size) {
		if n, err := w.Write(chunk); n != len(chunk) || err != nil {
			t.Fatalf("Write = %d, %v", n, err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var streams = map[string]string{
	"\x1b[1;38:5:9mred\x1b[m\x1b[K é👩\u200d💻\n": "red é👩\u200d💻\n",
	"a\r\n\r\n\r10%\r20%\x1b[0m\r\n":            "a\n\n10%\n20%\n",
	"\x1b[2J\x1b[1A\x1b[>4;2m\u202e":            "<U+001B>[2J<U+001B>[1A<U+001B>[>4;2m<U+202E>",
	"cut \xe2\x80":                              "cut <0xE2><0x80>",
	"cut \x1b[3":                                "cut <U+001B>[3",
	"\x1b[" + strings.Repeat("1", 70) + "m":     "<U+001B>[" + strings.Repeat("1", 70) + "m",
}

func TestWriter(t *testing.T) {
	for s, want := range streams {
		for size := 1; size <= len(s); size++ {
			if got := stream(t, s, size); got != want {
				t.Fatalf("%q in writes of %d: got %q, want %q", s, size, got, want)
			}
		}
	}
}

func FuzzNothingSteersATerminal(f *testing.F) {
	for s := range streams {
		f.Add(s)
	}
	steers := func(r rune) bool { return !isLayout(r) && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	f.Fuzz(func(t *testing.T, s string) {
		whole := stream(t, s, len(s)+1)
		if bytewise := stream(t, s, 1); bytewise != whole {
			t.Fatalf("%q byte by byte, %q at once", bytewise, whole)
		}
		for _, out := range []string{Line(s), Text(s), whole} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, steers) {
				t.Fatalf("%q became %q", s, out)
			}
		}
	})
}
