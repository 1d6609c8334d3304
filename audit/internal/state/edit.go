package state

import (
	"bytes"
	"errors"
	"fmt"
)

// edit takes removed lines of the base, which have base lines above them, and puts added lines in their place. In the
// workspace's file its place has ours lines above it, and holds the added lines already if it is present.
type edit struct {
	base, ours, removed, added int
	present                    bool
}

// cursor walks down the lines of a content.
type cursor struct {
	text     []byte
	at, line int
	// short says that it was asked for a line that is not there.
	short bool
}

// take passes n lines and returns them.
func (c *cursor) take(n int) []byte {
	start := c.at
	for ; n > 0 && c.at < len(c.text); n-- {
		c.at += len(c.below())
		c.line++
	}
	c.short = c.short || n != 0
	return c.text[start:c.at]
}

// above returns the last line that was passed, which at the start is empty.
func (c *cursor) above() []byte {
	return c.text[bytes.LastIndexByte(c.text[:max(c.at-1, 0)], '\n')+1 : c.at]
}

// below returns the next line, which at the end is empty.
func (c *cursor) below() []byte {
	for line := range bytes.Lines(c.text[c.at:]) {
		return line
	}
	return nil
}

func (c *cursor) rest() []byte { return c.text[c.at:] }

// carry makes in ours the edits that turn base into theirs.
func carry(edits []edit, base, ours, theirs []byte) ([]byte, error) {
	b, o, t := &cursor{text: base}, &cursor{text: ours}, &cursor{text: theirs}
	var result []byte
	for i, e := range edits {
		between := e.base - b.line
		kept := bytes.Equal(b.take(between), t.take(between))
		result = append(result, o.take(e.ours-o.line)...)
		placed := bytes.Equal(b.above(), o.above())
		removed, added := b.take(e.removed), t.take(e.added)
		want, count := removed, e.removed
		if e.present {
			want, count = added, e.added
		}
		fits := bytes.Equal(o.take(count), want)
		switch {
		case b.short || t.short || !kept || i > 0 && between == 0:
			return nil, fmt.Errorf("its edit %d is not one that the change makes", i+1)
		case o.short || !fits || !placed || !bytes.Equal(b.below(), o.below()):
			return nil, fmt.Errorf("its edit %d is put among other lines than the change has", i+1)
		}
		result = append(result, added...)
	}
	if !bytes.Equal(b.rest(), t.rest()) {
		return nil, errors.New("its edits are not all that the change makes")
	}
	return append(result, o.rest()...), nil
}
