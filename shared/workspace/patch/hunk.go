package patch

import (
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// A hunk is one run of context, removed and added lines.
type hunk struct {
	line               int  // in the patch
	numbered           bool // its header has line numbers
	counted            bool // and the counts there are right
	oldStart, oldCount int
	newStart, newCount int
	lines              []hunkLine
	ragged             bool // text with no prefix follows it directly
}

type hunkLine struct {
	op   byte   // ' ', '-' or '+'
	text string // with its line ending, if it has one
	bare bool   // it had no prefix, and is taken for context
}

var hunkHeader = lazy.Regexp(`^@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))? *@@`)

// side returns the lines of the old text (op '-') or of the new (op '+').
func (h *hunk) side(op byte) []string {
	var lines []string
	for _, l := range h.lines {
		if l.op == ' ' || l.op == op {
			lines = append(lines, l.text)
		}
	}
	return lines
}

func (p *parser) hunk(s *section) error {
	h := &hunk{line: p.at + 1}
	if m := hunkHeader().FindStringSubmatch(p.line(p.at)); m != nil {
		h.numbered = true
		h.oldStart, h.oldCount, h.newStart, h.newCount = number(m[1]), number(m[2]), number(m[3]), number(m[4])
	}
	p.at++
	return p.body(s, h)
}

// number reads a field of a hunk header, where a missing count means 1.
func number(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 1
}

// body reads a hunk's lines. The header's counts are believed unless that
// would leave changed lines behind.
func (p *parser) body(s *section, h *hunk) error {
	end, ok := p.countedEnd(s, h)
	if !ok {
		end = p.at
	}
	if last := p.lastChange(end, ok); last >= end || !ok {
		end = p.contextEnd(max(last+1, end))
		h.ragged = p.line(end) != "" && !p.endsHunk(end)
	}
	for ; p.at < end; p.at++ {
		h.add(p.line(p.at))
	}
	h.counted = h.numbered && h.oldCount == len(h.side('-')) && h.newCount == len(h.side('+'))
	if len(h.lines) > 0 {
		s.hunks = append(s.hunks, h)
	} else if h.numbered {
		return &Error{Line: h.line, Cause: "the hunk is empty; the patch may have been cut short"}
	}
	return nil
}

func (h *hunk) add(line string) {
	switch {
	case isChange(line) || strings.HasPrefix(line, " "):
		h.lines = append(h.lines, hunkLine{op: line[0], text: line[1:] + "\n"})
	case isNoNewline(line):
		if n := len(h.lines); n > 0 {
			h.lines[n-1].text = strings.TrimSuffix(h.lines[n-1].text, "\n")
		}
	default:
		h.lines = append(h.lines, hunkLine{op: ' ', text: line + "\n", bare: true})
	}
}

// countedEnd returns where the hunk ends by its header's counts, if they can be met.
func (p *parser) countedEnd(s *section, h *hunk) (int, bool) {
	i, olds, news, changed := p.at, h.oldCount, h.newCount, false
	for ; olds > 0 || news > 0 || isNoNewline(p.line(i)); i++ {
		// Without "diff --git" lines, counts that are too high could swallow the next header.
		if i >= len(p.lines) || !s.git && p.startsNames(i) && strings.HasPrefix(p.line(i+2), "@@") {
			return 0, false
		}
		switch line := p.line(i); {
		case isBlank(line) || line[0] == ' ':
			olds, news = olds-1, news-1
		case line[0] == '-':
			olds, changed = olds-1, true
		case line[0] == '+':
			news, changed = news-1, true
		case !isNoNewline(line):
			return 0, false
		}
	}
	// Blank lines that merely fill the counts up are no sign that they are right.
	padded := i > p.at && isBlank(p.line(i-1)) && s.created
	return i, changed && olds == 0 && news == 0 && !padded
}

// lastChange returns the last added or removed line from i to the next header
// or fence, or -1. Once the hunk may be over, a list in prose is no change.
func (p *parser) lastChange(i int, complete bool) int {
	last, mayBeProse := -1, false
	for ; !p.endsHunk(i); i++ {
		switch line := p.line(i); {
		case isChange(line):
			if !mayBeProse || !isProse(line) {
				last, mayBeProse = i, false
			}
		case isBlank(line):
			mayBeProse = mayBeProse || complete
		case line[0] != ' ' && !isNoNewline(line):
			mayBeProse = mayBeProse || complete || i > 0 && isBlank(p.line(i-1))
		}
	}
	return last
}

// contextEnd returns the end of the context that starts at i, less blank lines at its end.
func (p *parser) contextEnd(i int) int {
	end := i
	for ; !p.endsHunk(i); i++ {
		if line := p.line(i); strings.HasPrefix(line, " ") || isNoNewline(line) {
			end = i + 1
		} else if !isBlank(line) {
			break
		}
	}
	return end
}

var gitVersion = lazy.Regexp(`^\d+\.\d+`)

func (p *parser) endsHunk(i int) bool {
	line := p.header(i)
	if p.startsNames(i) {
		// These could also be the removal of "-- x" and the addition of "++ y".
		return strings.HasPrefix(p.line(i+2), "@@") || strings.HasPrefix(line, "--- a/") || line == "--- /dev/null"
	}
	return i >= len(p.lines) || strings.HasPrefix(line, "@@") || p.startsSection(i) || isFence(line) ||
		strings.HasPrefix(line, "*** End ") || mailStart().MatchString(line) ||
		line == "-- " && (gitVersion().MatchString(p.line(i+1)) || isSignature(p.line(i+1)))
}

// isSignature reports whether a line after "-- " is a mail's signature rather than more of a hunk.
func isSignature(line string) bool {
	return !isBlank(line) && !strings.ContainsAny(line[:1], " +-@\\`~*") && !strings.HasPrefix(line, "diff ")
}

func isChange(line string) bool    { return line != "" && (line[0] == '+' || line[0] == '-') }
func isBlank(line string) bool     { return line == "" || line == "\r" }
func isNoNewline(line string) bool { return strings.HasPrefix(line, `\ `) }

func isFence(line string) bool {
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

var prose = lazy.Regexp(`^(- \S|-{3,}\s*$)`)

// isProse reports whether line reads as a Markdown list item or rule.
func isProse(line string) bool { return prose().MatchString(line) }
