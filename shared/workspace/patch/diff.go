package patch

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
)

// contextLines is how many unchanged lines stand on each side of a change.
const contextLines = 3

// A Change is two versions of one path. Before is nil for a new file and After
// for a removed one; a folder counts as no file.
type Change struct {
	Path          string
	Before, After *File
}

// A Stat sums up a change. A binary file has no lines to count.
type Stat struct {
	Added, Removed int
	Binary         bool
}

// A Status says what became of a path.
type Status string

// What can become of a path.
const (
	Created  Status = "created"
	Deleted  Status = "deleted"
	Modified Status = "modified"
)

// A FileDiff is a change laid out for display. Its path and lines are
// untrusted bytes, not necessarily UTF-8.
type FileDiff struct {
	Path             string
	Status           Status
	OldMode, NewMode fs.FileMode // zero on the side where there is no file
	OldSize, NewSize int
	Stat
	Hunks []Hunk // none for a binary file, an empty one, or a change of mode alone
}

// A Hunk is a run of changed lines with their context. Its numbers are those of an "@@" line.
type Hunk struct {
	OldStart, OldLines int
	NewStart, NewLines int
	Lines              []Line
}

// Header returns the hunk's "@@" line.
func (h Hunk) Header() string {
	return fmt.Sprintf("@@ -%s +%s @@", lineRange(h.OldStart, h.OldLines), lineRange(h.NewStart, h.NewLines))
}

func lineRange(start, n int) string {
	if n == 1 {
		return fmt.Sprint(start)
	}
	return fmt.Sprintf("%d,%d", start, n)
}

// An Op says what became of a line. Its value is the line's prefix in a patch.
type Op string

// What can become of a line.
const (
	Context Op = " "
	Add     Op = "+"
	Remove  Op = "-"
)

// A Line is one line of a hunk.
type Line struct {
	Op        Op
	Old, New  int    // line numbers from 1; 0 on the side that lacks the line
	Text      string // without its "\n"; the CR of a CRLF stays
	NoNewline bool   // it ends the file with no newline
}

// Count returns how many lines c adds and removes.
func Count(c Change) Stat {
	_, _, _, stat := compare(c)
	return stat
}

// Diff lays c out as hunks of numbered lines.
func Diff(c Change) FileDiff {
	d := FileDiff{Path: c.Path, Status: Modified}
	if c.Before == nil {
		d.Status = Created
	} else {
		d.OldMode, d.OldSize = c.Before.Mode, len(c.Before.Data)
	}
	if c.After == nil {
		d.Status = Deleted
	} else {
		d.NewMode, d.NewSize = c.After.Mode, len(c.After.Data)
	}
	a, b, gaps, stat := compare(c)
	d.Stat = stat
	for len(gaps) > 0 {
		n := 1
		for n < len(gaps) && gaps[n].a0-gaps[n-1].a1 <= 2*contextLines {
			n++
		}
		d.Hunks, gaps = append(d.Hunks, layOut(a, b, gaps[:n])), gaps[n:]
	}
	return d
}

func (f *File) data() []byte {
	if f == nil {
		return nil
	}
	return f.Data
}

// isBinary follows git: a NUL near the start.
func isBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 || bytes.Count(data, []byte("\n")) > maxLines
}

func compare(c Change) (a, b []string, gaps []gap, stat Stat) {
	before, after := c.Before.data(), c.After.data()
	if isBinary(before) || isBinary(after) {
		return nil, nil, nil, Stat{Binary: true}
	}
	a, b = splitLines(string(before)), splitLines(string(after))
	gaps = diffLines(a, b)
	for _, g := range gaps {
		stat.Removed += g.a1 - g.a0
		stat.Added += g.b1 - g.b0
	}
	return a, b, gaps, stat
}

// layOut makes one hunk of gaps that lie close together.
func layOut(a, b []string, gaps []gap) Hunk {
	lead := min(contextLines, gaps[0].a0)
	i, j := gaps[0].a0-lead, gaps[0].b0-lead
	h := Hunk{OldStart: i, NewStart: j}
	add := func(op Op, oldLine, newLine int, line string) {
		text, ended := strings.CutSuffix(line, "\n")
		h.Lines = append(h.Lines, Line{Op: op, Old: oldLine, New: newLine, Text: text, NoNewline: !ended})
	}
	contextUpTo := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			add(Context, i+1, j+1, a[i])
		}
	}
	for _, g := range gaps {
		contextUpTo(g.a0)
		for ; i < g.a1; i++ {
			add(Remove, i+1, 0, a[i])
		}
		for ; j < g.b1; j++ {
			add(Add, 0, j+1, b[j])
		}
	}
	contextUpTo(min(i+contextLines, len(a)))
	h.OldLines, h.NewLines = i-h.OldStart, j-h.NewStart
	// An empty range is named by the line before it.
	h.OldStart += min(h.OldLines, 1)
	h.NewStart += min(h.NewLines, 1)
	return h
}
