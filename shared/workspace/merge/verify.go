package merge

import (
	"bytes"
	"errors"
	"fmt"
)

// An Edit replaces some lines of base by some lines of theirs, and does the same in ours.
// The added lines are those that theirs has at that point, after the earlier edits.
type Edit struct {
	Base    int  `json:"base"` // the lines of base above the edit
	Ours    int  `json:"ours"` // the lines of ours above it
	Removed int  `json:"removed"`
	Added   int  `json:"added"`
	Present bool `json:"present,omitempty"` // ours has the added lines there already, in place of the removed ones
}

// Verify checks a clean merge by comparing bytes alone, in linear time. It proves that:
//
//   - the edits turn base into theirs;
//   - the same edits, in the same order, turn ours into merged, and nothing else differs;
//   - each edit has the same line above it, and the same below, in ours as in base,
//     where the start and the end of a text count as lines.
//
// Every clean merge passes, because edits that touch conflict. Without the last
// rule an added line could go anywhere, and any removal could be called present.
//
// It does not prove that git would choose these edits and places. Where ours has
// an edit's lines and both its neighbours twice, the edit may stand at either
// place. Where ours can be read as with the edit and as without it, such as in a
// row of equal lines, it may be applied or be called present.
func Verify(base, ours, theirs, merged []byte, edits []Edit) error {
	b, o, t := &reader{rest: base}, &reader{rest: ours}, &reader{rest: theirs}
	var want []byte
	for i, e := range edits {
		kept := e.Base - b.line
		keptBase, keptTheirs, keptOurs := b.read(kept), t.read(kept), o.read(e.Ours-o.line)
		removed, added := b.read(e.Removed), t.read(e.Added)
		expected, lines := removed, e.Removed
		if e.Present {
			expected, lines = added, e.Added
		}
		found := o.read(lines)

		var fault string
		switch {
		case b.failed || o.failed || t.failed:
			fault = "is out of order or out of range"
		case i > 0 && len(keptBase) == 0:
			fault = "touches the one before it"
		case !bytes.Equal(keptBase, keptTheirs):
			fault = "follows a part of the change that no edit states"
		case !bytes.Equal(found, expected):
			fault = "does not find its lines in the workspace's text"
		case !bytes.Equal(lastLine(keptBase), lastLine(keptOurs)), !bytes.Equal(firstLine(b.rest), firstLine(o.rest)):
			fault = "stands between other lines in the workspace's text than in the base"
		}
		if fault != "" {
			return fmt.Errorf("edit %d %s", i+1, fault)
		}
		want = append(append(want, keptOurs...), added...)
	}
	if !bytes.Equal(b.rest, t.rest) {
		return errors.New("the change has a part that no edit states")
	}
	if !bytes.Equal(append(want, o.rest...), merged) {
		return errors.New("the merged text is not the workspace's text with the edits")
	}
	return nil
}

// A reader takes whole lines from the top of a text.
type reader struct {
	rest   []byte
	line   int  // the lines taken
	failed bool // it was asked for lines that it does not have
}

func (r *reader) read(lines int) []byte {
	start := r.rest
	for ; lines > 0 && len(r.rest) > 0; lines-- {
		r.rest = r.rest[len(firstLine(r.rest)):]
		r.line++
	}
	r.failed = r.failed || lines != 0
	return start[:len(start)-len(r.rest)]
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

func lastLine(text []byte) []byte {
	return text[bytes.LastIndexByte(bytes.TrimSuffix(text, []byte("\n")), '\n')+1:]
}
