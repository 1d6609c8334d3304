// Package patch reads and writes unified diffs, with git's extended headers.
//
// [Apply] takes a patch as git writes it or as a model does. It mends what can
// be mended without guessing, says what it mended, and refuses the rest.
// [Render], [Diff] and [Count] go the other way, from two versions of a file.
// Nothing here touches the disk. The package is not public API.
//
// go-gitdiff reads, writes and applies binary data. Text has a parser of its own
// here, because that library trusts a hunk's counts and applies it only at the
// line that it states, and a model's patch is often wrong about both. Its steps
// are not exported, so a repair cannot be put between them.
package patch

import (
	"fmt"
	"io/fs"
)

// Limits on what Apply takes and makes.
const (
	// MaxBytes bounds the text of a patch.
	MaxBytes = 64 << 20
	// maxLines bounds the lines of a patch, and of a file that hunks edit.
	maxLines = 4_000_000
	// MaxFiles bounds the file sections of a patch.
	MaxFiles = 50_000
	// MaxPathBytes bounds a path, and the text of a link.
	MaxPathBytes = 4096
	// maxPathDepth bounds the folders in a path.
	maxPathDepth = 128
	// MaxNameBytes bounds one name in a path, as file systems do.
	MaxNameBytes = 255
	// maxResultBytes bounds all that a patch produces, inflated binary data
	// and copies included.
	maxResultBytes = 512 << 20
	// maxSearchSteps bounds the line comparisons spent on placing hunks.
	maxSearchSteps = 100_000_000
	// maxRepairs bounds the repairs that are listed; the rest are counted.
	maxRepairs = 50
)

// A File is one version of a regular file or a symbolic link.
type File struct {
	// Mode holds the permission bits, and fs.ModeSymlink for a link.
	Mode fs.FileMode
	// Data is the content, or the text of the link.
	Data []byte
}

// IsLink reports whether f is a symbolic link. A nil File is not.
func (f *File) IsLink() bool { return f != nil && f.Mode&fs.ModeSymlink != 0 }

// An Edit is what one path holds after a patch.
type Edit struct {
	// Path is clean, relative and slash-separated.
	Path string
	// File is nil when the path is removed.
	File *File
}

// An Error says why a patch cannot be applied. Paths and quoted lines in it
// come from the patch, so they are untrusted text.
type Error struct {
	Path  string // empty when no one file is at fault
	Hunk  int    // counted from 1 within the file; 0 when no one hunk is at fault
	Line  int    // line of the patch; 0 when no one line is at fault
	Cause string
}

func (e *Error) Error() string {
	where := e.Path
	if e.Hunk > 0 {
		where += fmt.Sprintf(", hunk %d", e.Hunk)
	}
	switch {
	case where != "" && e.Line > 0:
		return fmt.Sprintf("%s (line %d of the patch): %s", where, e.Line, e.Cause)
	case where != "":
		return where + ": " + e.Cause
	case e.Line > 0:
		return fmt.Sprintf("line %d of the patch: %s", e.Line, e.Cause)
	}
	return e.Cause
}

// An EscapeError refuses a path that is absolute, holds "..", enters .git or
// passes through a symbolic link.
type EscapeError struct {
	Path  string
	Cause string
}

func (e *EscapeError) Error() string {
	return fmt.Sprintf("%s %s; a patch may only name files inside the workspace", e.Path, e.Cause)
}

// repairs collects, without repeats, what was mended.
type repairs struct {
	list []string
	seen map[string]bool
}

func (r *repairs) add(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if r.seen[text] {
		return
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[text] = true
	if len(r.list) < maxRepairs {
		r.list = append(r.list, text)
	}
}

func (r *repairs) words() []string {
	if more := len(r.seen) - len(r.list); more > 0 {
		return append(r.list, fmt.Sprintf("and %d more repairs", more))
	}
	return r.list
}

// excerpt quotes a line for a message.
func excerpt(line string) string {
	const most = 80
	if line = trimEOL(line); len(line) > most {
		return fmt.Sprintf("%q...", line[:most])
	}
	return fmt.Sprintf("%q", line)
}
