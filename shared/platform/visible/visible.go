// Package visible makes untrusted text safe and honest to display.
//
// Whatever could steer a terminal, reorder text or hide in it is spelled out:
// a character as <U+202E>, a byte that is not UTF-8 as <0xFF>. Ordinary text in
// any script, emoji included, stays as it is. The result is plain text, which
// a page must still escape. The package is not public API.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s for use within one line, such as a name or a table cell.
// Newlines and tabs are spelled out too.
func Line(s string) string { return join(split(s, false)) }

// Text returns s with its newlines and tabs kept. The CR of a CRLF is spelled
// out like any other, so that a diff shows a change of line endings.
func Text(s string) string { return join(split(s, true)) }

// A Segment is a run of ordinary text, or one spelled-out character.
type Segment struct {
	Text string
	// Hidden marks a spelled-out character. A page can style it, so that it
	// differs from text that merely reads "<U+202E>".
	Hidden bool
}

// Segments returns [Text] in pieces, for a page to mark up.
func Segments(s string) []Segment { return split(s, true) }

// LineSegments returns [Line] in pieces, for a page to mark up.
func LineSegments(s string) []Segment { return split(s, false) }

func join(segments []Segment) string {
	if len(segments) == 1 {
		return segments[0].Text
	}
	var b strings.Builder
	for _, s := range segments {
		b.WriteString(s.Text)
	}
	return b.String()
}

func split(s string, multiline bool) []Segment {
	var segments []Segment
	var state context
	start := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if spelled := state.spell(r, size, s[i]); spelled != "" && (!multiline || !isLayout(r)) {
			if start < i {
				segments = append(segments, Segment{Text: s[start:i]})
			}
			segments = append(segments, Segment{Text: spelled, Hidden: true})
			start = i + size
		}
		i += size
	}
	if start < len(s) {
		segments = append(segments, Segment{Text: s[start:]})
	}
	return segments
}

func isLayout(r rune) bool { return r == '\n' || r == '\t' }

const (
	nonJoiner     = '\u200c'
	joiner        = '\u200d'
	textStyle     = '\ufe0e'
	emojiStyle    = '\ufe0f'
	blankBraille  = '\u2800'
	maxMarksInRow = 8 // more than any script stacks; beyond it, marks paint over other lines
)

// joining holds the scripts whose spelling needs joiners.
var joining = []*unicode.RangeTable{
	unicode.Arabic, unicode.Syriac, unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi, unicode.Gujarati,
	unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala,
}

// A context remembers enough to tell a joiner in a word or an emoji from one that hides.
type context struct {
	previous rune // 0 after a character that was spelled out
	marks    int
}

// spell returns how to write the next character, or "" if it can stand as it is.
func (c *context) spell(r rune, size int, first byte) string {
	invalid := r == utf8.RuneError && size == 1
	if !invalid && c.ordinary(r) {
		c.previous = r
		return ""
	}
	c.previous = 0
	if invalid {
		return fmt.Sprintf("<0x%02X>", first)
	}
	return fmt.Sprintf("<U+%04X>", r)
}

func (c *context) ordinary(r rune) bool {
	if r < utf8.RuneSelf {
		c.marks = 0
		return ' ' <= r && r <= '~'
	}
	switch {
	case r == textStyle || r == emojiStyle:
		return isPictograph(c.previous)
	case r == joiner && (isPictograph(c.previous) || c.previous == emojiStyle):
		return true
	case r == joiner || r == nonJoiner:
		return unicode.In(c.previous, joining...)
	case r == blankBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector):
		return false
	case unicode.In(r, unicode.Mn, unicode.Me):
		c.marks++
		return c.marks <= maxMarksInRow
	}
	c.marks = 0
	// Of the other spaces, only the wide one of East Asian text cannot pass for " ".
	return unicode.IsPrint(r) || r == '\u3000' || isPictograph(r)
}

// isPictograph covers the emoji blocks whole, since they grow faster than Go's tables.
func isPictograph(r rune) bool {
	return 0x1F000 <= r && r <= 0x1FAFF || unicode.Is(unicode.So, r) || strings.ContainsRune("‼⁉ℹ↔⤴⤵◻◼◽◾〰〽", r)
}
