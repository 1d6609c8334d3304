package display

import (
	"fmt"
	"strings"
)

// A Board is a table on a terminal that is drawn again in its place.
type Board struct {
	page  *Page
	lines int // on the screen now
}

// NewBoard returns a Board that writes to p. Erase it before writing anything else.
func NewBoard(p *Page) *Board { return &Board{page: p} }

// Draw replaces the board with a table and some lines below it. They must fit the screen's height, and are cut to its
// width, since a line that wraps cannot be erased.
func (b *Board) Draw(heading []string, rows [][]any, below []string, width int) {
	top := make([]any, len(heading))
	for i, name := range heading {
		top[i] = In(Faint, name)
	}
	lines := columns(append([][]any{top}, rows...))
	for _, line := range below {
		lines = append(lines, In(Faint, line))
	}
	var screen strings.Builder
	for _, line := range lines {
		screen.WriteString(b.page.paint(line.cut(width-1)) + "\n")
	}
	b.page.write(b.erasure() + screen.String())
	b.lines = len(lines)
}

// Erase takes the board off the screen.
func (b *Board) Erase() {
	b.page.write(b.erasure())
	b.lines = 0
}

func (b *Board) erasure() string {
	if b.lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", b.lines)
}

func (t Text) cut(columns int) (kept Text) {
	for _, s := range t {
		for i, r := range s.text {
			if columns -= (Text{{text: string(r)}}).width(); columns < 0 {
				return append(kept, span{s.colour, s.text[:i]})
			}
		}
		kept = append(kept, s)
	}
	return kept
}
