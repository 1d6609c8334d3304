package merge

import "bytes"

const (
	openMarker   = "<<<<<<< workspace"
	middleMarker = "======="
	closeMarker  = ">>>>>>> change"
	// Conflicts with no more lines than this between them are shown as one.
	maxJoinedGap = 3
)

// HasMarkers returns the first line of text, counted from 1, that is an opening
// or closing marker as [Lines] writes them, or 0.
func HasMarkers(text []byte) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		line = bytes.TrimRight(line, "\r\n")
		if string(line) == openMarker || string(line) == closeMarker {
			return number
		}
	}
	return 0
}

// A piece puts lines of theirs in the place of lines of ours, or beside them if it is a conflict.
type piece struct {
	ours, theirs span
	conflict     bool
}

// An output lists, in order, where the merged text is not ours.
type output struct {
	pieces   []piece
	joinable bool // the last piece is a conflict that the next may join
}

func (o *output) keepApart() { o.joinable = false }

func (o *output) take(ours, theirs span) {
	o.pieces = append(o.pieces, piece{ours: ours, theirs: theirs})
	o.keepApart()
}

func (o *output) dispute(ours, theirs span) {
	if o.joinable {
		last := &o.pieces[len(o.pieces)-1]
		if ours.start-last.ours.end <= maxJoinedGap {
			last.ours.end, last.theirs.end = ours.end, theirs.end
			return
		}
	}
	o.pieces = append(o.pieces, piece{ours: ours, theirs: theirs, conflict: true})
	o.joinable = true
}

func (m *merger) write(pieces []piece) Result {
	var conflicts []Conflict
	out := make([]byte, 0, len(m.ours.data))
	written := 0
	for _, p := range pieces {
		out = append(out, m.ours.bytesIn(span{written, p.ours.start})...)
		written = p.ours.end
		if !p.conflict {
			out = append(out, m.theirs.bytesIn(p.theirs)...)
			continue
		}
		conflicts = append(conflicts, Conflict{Line: p.ours.start + 1, Lines: p.ours.len()})
		ending := m.markerEnding(p)
		for _, part := range [][]byte{
			[]byte(openMarker), m.ours.bytesIn(p.ours), []byte(middleMarker), m.theirs.bytesIn(p.theirs), []byte(closeMarker),
		} {
			out = append(out, part...)
			if lacksNewline(part) {
				out = append(out, ending...)
			}
		}
	}
	out = append(out, m.ours.bytesIn(span{written, len(m.ours.ids)})...)
	return Result{Text: out, Conflicts: conflicts}
}

// markerEnding is CRLF if base starts with that, and neither side has a bare LF there.
func (m *merger) markerEnding(p piece) string {
	if m.base.endingAbove(0) == "\r\n" && m.ours.endingAbove(p.ours.start) != "\n" && m.theirs.endingAbove(p.theirs.start) != "\n" {
		return "\r\n"
	}
	return "\n"
}

// endingAbove returns how the line above the given one ends, or at the top how the first does.
func (t text) endingAbove(line int) string {
	above := t.bytesIn(span{0, min(max(line, 1), len(t.ids))})
	switch {
	case bytes.HasSuffix(above, []byte("\r\n")):
		return "\r\n"
	case bytes.HasSuffix(above, []byte("\n")):
		return "\n"
	}
	return ""
}
