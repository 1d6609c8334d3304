package patch

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const bom = "\ufeff"

// A splice replaces the lines [start, end) of the original text.
type splice struct {
	hunk       int
	start, end int
	lines      []string
}

// A text is a file that hunks are being placed in. Every hunk is matched
// against the original lines, so the order of hunks does not matter.
type text struct {
	*applier
	path    string
	lines   []string
	indexes [len(likenesses)]map[string][]int
	growth  int  // lines added less lines removed, by the hunks so far
	doubted bool // a header was wrong, so line numbers no longer settle a tie
}

func (a *applier) applyText(path string, data []byte, hunks []*hunk) ([]byte, error) {
	if bytes.Count(data, []byte("\n")) > maxLines {
		return nil, &Error{Cause: fmt.Sprintf("the file has more than %d lines, too many for hunks", maxLines)}
	}
	// A model does not see a byte order mark, so the file keeps one that no hunk mentions.
	content, mark := string(data), ""
	if strings.HasPrefix(content, bom) && content != bom && !slices.ContainsFunc(hunks, (*hunk).mentionsBOM) {
		content, mark = content[len(bom):], bom
	}
	t := &text{applier: a, path: path, lines: splitLines(content)}
	var splices []splice
	for i, h := range hunks {
		s, err := t.splice(h, i+1)
		if err != nil {
			return nil, &Error{Hunk: i + 1, Line: h.line, Cause: err.Error()}
		}
		if s.start < s.end || len(s.lines) > 0 {
			splices = append(splices, s)
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(splices); i++ {
		if prev, s := splices[i-1], splices[i]; s.start < prev.end || s.start == prev.start {
			return nil, &Error{Hunk: s.hunk, Line: hunks[s.hunk-1].line, Cause: fmt.Sprintf("it changes the same lines as hunk %d; merge the two", prev.hunk)}
		}
	}
	return t.join(mark, splices), nil
}

func (h *hunk) mentionsBOM() bool {
	return slices.ContainsFunc(h.lines, func(l hunkLine) bool { return strings.HasPrefix(l.text, bom) })
}

func (t *text) note(n int, format string, args ...any) {
	t.repairs.add("%s, hunk %d: %s", t.path, n, fmt.Sprintf(format, args...))
}

// splice places hunk n and works out the lines that it leaves there.
func (t *text) splice(h *hunk, n int) (splice, error) {
	if len(t.lines) == 0 {
		if err := t.mendNewFile(h, n); err != nil {
			return splice{}, err
		}
	}
	old := h.side('-')
	at, err := t.place(h, n, old)
	if err != nil {
		return splice{}, err
	}
	if slices.ContainsFunc(h.lines, func(l hunkLine) bool { return l.bare }) {
		t.note(n, "took lines with no leading space for context")
	}
	t.growth += len(h.side('+')) - len(old)
	found := t.lines[at : at+len(old)]
	eol := t.endingFor(old, found)
	first := slices.IndexFunc(h.lines, func(l hunkLine) bool { return l.op != ' ' })
	if first < 0 {
		return splice{}, nil
	}
	last := len(h.lines) - 1
	for h.lines[last].op == ' ' {
		last--
	}
	s := splice{hunk: n, start: at + first, end: at + first}
	for _, l := range h.lines[first : last+1] {
		switch {
		case l.op == ' ':
			s.lines = append(s.lines, t.lines[s.end])
		case l.op == '+' && eol != "" && ending(l.text) != "":
			s.lines = append(s.lines, trimEOL(l.text)+eol)
		case l.op == '+':
			s.lines = append(s.lines, l.text)
		}
		if l.op != '+' {
			s.end++
		}
	}
	t.keepFinalEnding(&s, old)
	return s, nil
}

// mendNewFile deals with lines that lack their "+" where there can be no context.
func (t *text) mendNewFile(h *hunk, n int) error {
	unmarked := h.ragged && !h.counted
	for i, l := range h.lines {
		if l.bare && trimEOL(l.text) == "" {
			h.lines[i] = hunkLine{op: '+', text: l.text}
			t.note(n, `took blank lines with no "+" for added lines`)
		} else if l.op == ' ' {
			unmarked = true
		}
	}
	if unmarked {
		return fmt.Errorf(`the file is new or empty, so every line of the hunk must start with "+"`)
	}
	return nil
}

// endingFor returns the line ending that added lines must take because the
// patch's differ from the file's, or "" when they stand as written.
func (t *text) endingFor(old, found []string) string {
	compared, differ, crlf := 0, false, 0
	for i, line := range found {
		if ending(line) == "" || ending(old[i]) == "" {
			continue
		}
		compared++
		differ = differ || ending(line) != ending(old[i])
		if ending(line) == "\r\n" {
			crlf++
		}
	}
	switch {
	case differ && 2*crlf >= compared, compared == 0 && len(found) < len(t.lines) && t.ending() == "\r\n":
		t.repairs.add("%s: kept the file's CRLF line endings", t.path)
		return "\r\n"
	case differ:
		t.repairs.add("%s: kept the file's LF line endings", t.path)
		return "\n"
	}
	return ""
}

// ending returns the file's own line ending.
func (t *text) ending() string {
	if len(t.lines) > 0 && ending(t.lines[0]) == "\r\n" {
		return "\r\n"
	}
	return "\n"
}

// keepFinalEnding leaves the end of the file as it was, with a newline or
// without, when the hunk was mistaken about which it is.
func (t *text) keepFinalEnding(s *splice, old []string) {
	if s.end != len(t.lines) || s.end == 0 || len(s.lines) == 0 {
		return
	}
	has := ending(t.lines[s.end-1])
	expected := len(old) == 0 || ending(old[len(old)-1]) != ""
	if expected == (has != "") {
		return
	}
	last := &s.lines[len(s.lines)-1]
	*last = trimEOL(*last) + has
	if has == "" {
		t.repairs.add("%s: the file had no final newline, and still has none", t.path)
	} else {
		t.repairs.add("%s: kept the file's final newline", t.path)
	}
}

func (t *text) join(mark string, splices []splice) []byte {
	var out []byte
	open := false // the last line written has no ending
	write := func(lines []string) {
		for _, line := range lines {
			if open {
				out = append(out, t.ending()...)
			}
			if out == nil {
				out = append([]byte{}, mark...)
			}
			out, open = append(out, line...), ending(line) == ""
		}
	}
	at := 0
	for _, s := range splices {
		write(t.lines[at:s.start])
		write(s.lines)
		at = s.end
	}
	write(t.lines[at:])
	return out
}

// splitLines keeps each line's ending.
func splitLines(s string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(s, "\n")+1), strings.Lines(s))
}

func ending(line string) string { return line[len(trimEOL(line)):] }

func trimEOL(line string) string {
	if rest, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(rest, "\r")
	}
	return line
}
