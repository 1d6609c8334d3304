package event

import (
	"encoding/json"
	"fmt"
)

// Limits on the shape of a line. They bound what decoding it can allocate.
const (
	maxDepth  = 32
	maxValues = 500_000
)

// reader walks JSON. It keeps its first error, and reads nothing after that.
type reader struct {
	text          []byte
	at            int
	depth, values int
	err           error
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
	r.at = len(r.text)
}

func (r *reader) malformed() { r.failf("it is not well-formed JSON, at byte %d", r.at) }

// peek returns the next byte that is not white space, or zero at the end.
func (r *reader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (r *reader) take(c byte) bool {
	found := r.peek() == c
	if found {
		r.at++
	}
	return found
}

// each reads a list or an object, whose opening bracket is next, and calls part for each element or member.
func (r *reader) each(closing byte, part func()) {
	r.at++
	if r.depth++; r.depth > maxDepth {
		r.failf("it is nested more than %d deep", maxDepth)
	}
	for first := true; r.err == nil && !r.take(closing); first = false {
		if r.values++; r.values > maxValues {
			r.failf("it holds more than %d values", maxValues)
		} else if first || r.take(',') {
			part()
		} else {
			r.malformed()
		}
	}
	r.depth--
}

// members reads an object. It refuses a name that is not plain lower case, which some readers would take for another.
func (r *reader) members(member func(name []byte)) {
	r.each('}', func() {
		name := r.quoted()
		for _, c := range name {
			if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' {
				r.failf("the name %.80q is not in plain lower case", name)
			}
		}
		if r.take(':') {
			member(name)
		} else {
			r.malformed()
		}
	})
}

// endsRun marks the bytes that do not simply stand for themselves in a string.
var endsRun = func() (ends [256]bool) {
	for c := range ends {
		ends[c] = c < ' ' || c == '"' || c == '\\'
	}
	return ends
}()

// plainUntil returns where the run of plain bytes that starts at from ends. Most of a ledger's bytes pass through here.
func plainUntil(text []byte, from int) int {
	for i, c := range text[from:] {
		if endsRun[c] {
			return from + i
		}
	}
	return len(text)
}

// quoted reads a string, and returns what stands between its quotes.
func (r *reader) quoted() []byte {
	if r.take('"') {
		end, escapes := plainUntil(r.text, r.at), false
		for end+1 < len(r.text) && r.text[end] == '\\' {
			end, escapes = plainUntil(r.text, end+2), true
		}
		closed := end < len(r.text) && r.text[end] == '"'
		if closed && (!escapes || json.Valid(r.text[r.at-1:end+1])) {
			inner := r.text[r.at:end]
			r.at = end + 1
			return inner
		}
	}
	r.malformed()
	return nil
}

// word reads a number, true, false or null.
func (r *reader) word() []byte {
	r.peek()
	start, digits := r.at, true
	for ; r.at < len(r.text) && r.text[r.at] > ' ' && r.text[r.at] != ',' && r.text[r.at] != ']' && r.text[r.at] != '}'; r.at++ {
		digits = digits && r.text[r.at] >= '0' && r.text[r.at] <= '9'
	}
	word := r.text[start:r.at]
	if plain := digits && len(word) > 0 && word[0] != '0'; !plain && !json.Valid(word) {
		r.malformed()
	}
	return word
}

// skip reads any value, and returns its text.
func (r *reader) skip() []byte {
	c := r.peek()
	start := r.at
	switch c {
	case '{':
		r.members(func([]byte) { r.skip() })
	case '[':
		r.each(']', func() { r.skip() })
	case '"':
		r.quoted()
	default:
		r.word()
	}
	return r.text[start:r.at]
}
