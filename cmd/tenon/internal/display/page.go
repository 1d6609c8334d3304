// Package display lays out Tenon's answers for a person at a terminal.
//
// Whatever is given as a string is taken for untrusted, and shown through package visible. Only a [Text] is written as
// it is.
package display

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/width"

	"github.com/tenon-runtime/tenon/shared/platform/visible"
)

// Colour is the parameter of a terminal's code for a colour or a weight.
type Colour string

// The colours.
const (
	Plain   Colour = ""
	Bold    Colour = "1"
	Faint   Colour = "2"
	inverse Colour = "7"
	Red     Colour = "31"
	Green   Colour = "32"
	Yellow  Colour = "33"
	Cyan    Colour = "36"
)

// Text is part of a line that is safe to write to a terminal.
type Text []span

type span struct {
	colour Colour
	text   string
}

// In returns s in a colour.
func In(colour Colour, s string) Text { return Text{{colour, visible.Line(s)}} }

// Join returns its parts as one Text. Here and in a Page's methods, a part is a Text, or else anything that fmt prints.
func Join(parts ...any) Text {
	var joined Text
	for _, part := range parts {
		text, ok := part.(Text)
		if !ok {
			text = In(Plain, fmt.Sprint(part))
		}
		joined = append(joined, text...)
	}
	return joined
}

func (t Text) width() (columns int) {
	for _, s := range t {
		for _, r := range s.text {
			columns++
			if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				columns++
			}
		}
	}
	return columns
}

func (t Text) padded(columns int) Text {
	return Join(t, strings.Repeat(" ", max(0, columns-t.width())))
}

// A Page writes lines. It keeps the first error, and writes nothing after it.
type Page struct {
	w      io.Writer
	colour bool
	err    error
}

// New returns a Page that writes to w, in colour or not.
func New(w io.Writer, colour bool) *Page { return &Page{w: w, colour: colour} }

// Err returns the error of the first write that failed.
func (p *Page) Err() error { return p.err }

func (p *Page) write(s string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.w, s)
	}
}

func (p *Page) paint(t Text) string {
	var b strings.Builder
	for _, s := range t {
		if p.colour && s.colour != Plain && s.text != "" {
			b.WriteString("\x1b[" + string(s.colour) + "m" + s.text + "\x1b[0m")
		} else {
			b.WriteString(s.text)
		}
	}
	return b.String()
}

// Line writes its parts as one line.
func (p *Page) Line(parts ...any) { p.write(p.paint(Join(parts...)) + "\n") }

// Prompt writes its parts and stays on the line.
func (p *Page) Prompt(parts ...any) { p.write(p.paint(Join(parts...))) }

const labelWidth = 12

// Field writes a line of a two-column list. With no label it continues the field above.
func (p *Page) Field(label string, parts ...any) {
	p.Line("  ", In(Faint, label).padded(labelWidth), " ", Join(parts...))
}

// Next ends an answer with the commands that could follow it. Empty ones are left out.
func (p *Page) Next(commands ...string) {
	label := "next"
	for _, command := range commands {
		if command == "" {
			continue
		}
		if label != "" {
			p.Line()
		}
		p.Field(label, In(Bold, command))
		label = ""
	}
}

// Table writes rows of parts in columns, under a heading.
func (p *Page) Table(heading []string, rows [][]any) {
	top := make([]any, len(heading))
	for i, name := range heading {
		top[i] = In(Faint, name)
	}
	for _, line := range columns(append([][]any{top}, rows...)) {
		p.Line(line)
	}
}

// maxColumn keeps one long cell from pushing every other row across the screen.
const maxColumn = 60

func columns(rows [][]any) []Text {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			if w := Join(cell).width(); w <= maxColumn {
				widths[i] = max(widths[i], w)
			}
		}
	}
	lines := make([]Text, len(rows))
	for n, row := range rows {
		for len(row) > 0 && Join(row[len(row)-1]).width() == 0 {
			row = row[:len(row)-1]
		}
		for i, cell := range row {
			if i == len(row)-1 {
				lines[n] = Join(lines[n], cell)
			} else {
				lines[n] = Join(lines[n], Join(cell).padded(widths[i]), "  ")
			}
		}
	}
	return lines
}
