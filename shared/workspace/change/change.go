// Package change is the stored form of a difference between two states of a workspace. It is not public API.
//
// A change names each file's entry before and after. Contents are not part of it: both sides are blobs, found by
// their hash. A link's content is its text.
package change

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// The limits of one change.
const (
	MaxFiles     = 100_000   // files added, edited or removed
	MaxFileBytes = 256 << 20 // one changed file, before or after
	MaxBytes     = 1 << 30   // the larger side of every changed file, added up
	MaxPathBytes = 4095      // a whole path
	MaxNameBytes = 255       // one name in a path
)

// The errors of this package wrap one of these.
var (
	ErrInvalid  = errors.New("invalid change")
	ErrTooLarge = errors.New("change too large")
)

// Type says whether an entry is a regular file or a symbolic link.
type Type byte

// The types of entry, as they are spelled in stored formats.
const (
	TypeFile Type = 'f'
	TypeLink Type = 'l'
)

// linkMode is the mode of every link, whatever the system reports.
const linkMode fs.FileMode = 0o777

// Entry is all that a state holds about one path. Entries are compared with ==.
type Entry struct {
	Type Type
	Mode fs.FileMode   // permission bits alone, at most 0o777
	Hash protocol.Hash // of the content, or of a link's text
	Size int64         // of the content, or of a link's text
}

// FileEntry describes a regular file with this content and these permission bits.
func FileEntry(content []byte, mode fs.FileMode) *Entry {
	return &Entry{Type: TypeFile, Mode: mode.Perm(), Hash: protocol.HashOf(content), Size: int64(len(content))}
}

// LinkEntry describes a symbolic link with this text.
func LinkEntry(text string) *Entry {
	return &Entry{Type: TypeLink, Mode: linkMode, Hash: protocol.HashOf([]byte(text)), Size: int64(len(text))}
}

// Equal reports whether two entries are the same, or both absent.
func (e *Entry) Equal(other *Entry) bool {
	if e == nil || other == nil {
		return e == other
	}
	return *e == *other
}

// Fetch returns the blob that has this hash. It must be safe for concurrent use.
type Fetch func(protocol.Hash) ([]byte, error)

// Content fetches the entry's content and confirms its hash and size.
func (e *Entry) Content(fetch Fetch) ([]byte, error) {
	if e.Size == 0 && e.Hash == protocol.HashOf(nil) {
		return nil, nil
	}
	data, err := fetch(e.Hash)
	if err != nil {
		return nil, fmt.Errorf("fetch blob %s: %w", e.Hash.Short(), err)
	}
	if int64(len(data)) != e.Size || protocol.HashOf(data) != e.Hash {
		return nil, fmt.Errorf("blob %s is damaged: it does not have the hash and size that the change names", e.Hash.Short())
	}
	return data, nil
}

// File is one path's step. A nil entry means that no file or link is there.
type File struct {
	Path          string // relative, separated by "/"; any bytes but NUL, so not always UTF-8
	Before, After *Entry
}

// Change is a list of steps in the byte order of their paths.
type Change []File

// New sorts files into a change, leaves out those that stay the same, and validates the result.
func New(files ...File) (Change, error) {
	c := slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.Before.Equal(f.After) })
	slices.SortFunc(c, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	if err := Change(c).Validate(); err != nil {
		return nil, err
	}
	return c, nil
}

// Paths returns the changed paths, in order.
func (c Change) Paths() []string {
	paths := make([]string, len(c))
	for i, f := range c {
		paths[i] = f.Path
	}
	return paths
}

// Contents returns one entry for each distinct content, on either side.
func (c Change) Contents() (entries []*Entry) {
	listed := map[protocol.Hash]bool{}
	for _, f := range c {
		for _, entry := range []*Entry{f.Before, f.After} {
			if entry != nil && !listed[entry.Hash] {
				listed[entry.Hash] = true
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// Reverse returns the change that takes c back.
func (c Change) Reverse() Change {
	back := make(Change, len(c))
	for i, f := range c {
		back[i] = File{Path: f.Path, Before: f.After, After: f.Before}
	}
	return back
}

// Then returns the one change that does c and then next. It takes for granted that next starts where c ends.
func (c Change) Then(next Change) Change {
	both := slices.DeleteFunc(slices.Clone(c), func(f File) bool {
		_, again := next.Find(f.Path)
		return again
	})
	for _, f := range next {
		if first, again := c.Find(f.Path); again {
			f.Before = first.Before
		}
		if !f.Before.Equal(f.After) {
			both = append(both, f)
		}
	}
	slices.SortFunc(both, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return both
}

// Find returns the step of one path.
func (c Change) Find(path string) (File, bool) {
	i, ok := slices.BinarySearchFunc(c, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
	if !ok {
		return File{}, false
	}
	return c[i], true
}

// Validate reports why Decode would refuse the encoding of c.
func (c Change) Validate() error {
	if len(c) > MaxFiles {
		return fmt.Errorf("%w: it has %d files and the limit is %d; split the work, or have git ignore generated files", ErrTooLarge, len(c), MaxFiles)
	}
	var total int64
	for i, f := range c {
		if err := f.validate(); err != nil {
			return err
		}
		if i > 0 && c[i-1].Path >= f.Path {
			return fmt.Errorf("%w: %q is repeated or out of order", ErrInvalid, f.Path)
		}
		total += f.size()
	}
	if total > MaxBytes {
		return fmt.Errorf("%w: its files hold %d MiB and the limit is %d MiB; split the work", ErrTooLarge, total>>20, MaxBytes>>20)
	}
	return c.validateNesting()
}

// validateNesting refuses a side on which one path is both a file and a folder.
func (c Change) validateNesting() error {
	for _, f := range c {
		for i := range len(f.Path) {
			if f.Path[i] != '/' {
				continue
			}
			above, ok := c.Find(f.Path[:i])
			if ok && (above.Before != nil && f.Before != nil || above.After != nil && f.After != nil) {
				return fmt.Errorf("%w: %q is a file, so it cannot hold %q", ErrInvalid, above.Path, f.Path)
			}
		}
	}
	return nil
}

func (f File) size() (size int64) {
	if f.Before != nil {
		size = f.Before.Size
	}
	if f.After != nil {
		size = max(size, f.After.Size)
	}
	return size
}

func (f File) validate() error {
	if err := CheckPath(f.Path); err != nil {
		return err
	}
	switch {
	case f.Before.Equal(f.After):
		return fmt.Errorf("%w: %q is the same before and after", ErrInvalid, f.Path)
	case !f.Before.valid() || !f.After.valid():
		return fmt.Errorf("%w: %q has a malformed entry", ErrInvalid, f.Path)
	case f.size() > MaxFileBytes:
		return fmt.Errorf("%w: %q is over %d MiB; change it by hand, or have git ignore it", ErrTooLarge, f.Path, MaxFileBytes>>20)
	}
	return nil
}

func (e *Entry) valid() bool {
	if e == nil {
		return true
	}
	file := e.Type == TypeFile && e.Mode == e.Mode.Perm() && e.Size >= 0
	link := e.Type == TypeLink && e.Mode == linkMode && e.Size > 0
	return (file || link) && e.Hash.Valid()
}

// CheckPath refuses a path that is not clean and relative, or is too long.
func CheckPath(path string) error {
	if len(path) > MaxPathBytes {
		return fmt.Errorf("%w: the path %.60q… is over %d bytes", ErrInvalid, path, MaxPathBytes)
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.IndexByte(name, 0) >= 0 {
			return fmt.Errorf("%w: %q is not a clean path inside the workspace; write it like src/main.go", ErrInvalid, path)
		}
		if len(name) > MaxNameBytes {
			return fmt.Errorf("%w: a name in %q is over %d bytes", ErrInvalid, path, MaxNameBytes)
		}
	}
	return nil
}

// Quote lists the first few paths for a message, with control characters escaped.
func Quote(paths []string) string {
	const shown = 10
	quoted := make([]string, 0, shown)
	for _, path := range paths[:min(shown, len(paths))] {
		quoted = append(quoted, fmt.Sprintf("%q", path))
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(paths)-shown)
	}
	return strings.Join(quoted, ", ")
}

// InGit reports whether any name in path is .git, in any letter case. Such a path is never observed or written.
func InGit(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if len(name) == len(".git") && strings.EqualFold(name, ".git") {
			return true
		}
	}
	return false
}

// MovedError says that a workspace no longer holds, at these paths, what a change or a snapshot started from.
type MovedError struct{ Paths []string }

func (e *MovedError) Error() string {
	return "the workspace has changed at " + Quote(e.Paths) + "; run the task again on the present files"
}
