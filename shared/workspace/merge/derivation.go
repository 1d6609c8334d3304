package merge

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// A derivation is hashed and cited, so it evolves by the same rules as a change. docs/state-format.md has its meaning.
//
//	derivation = "tenon derivation 1\n" *( source NUL target NUL found NUL count "\n" *edit length "\n" text )
//	edit       = base " " ours " " removed " " added " " present "\n"
const derivationHeader = "tenon derivation 1\n"

// derived is how one file was merged.
type derived struct {
	source string // its path before the change, or "" if the change adds it
	target string // its path after the change, or "" if the change removes it
	found  string // its path in the workspace
	edits  []Edit
	text   []byte // the workspace's, if the edits need it and the merged change does not hold it
}

// result returns where the merged file goes.
func (d derived) result() string {
	if d.target == d.source {
		return d.found
	}
	return d.target
}

func encodeDerivation(files []derived) []byte {
	data := []byte(derivationHeader)
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b derived) int { return strings.Compare(a.found, b.found) }) {
		data = fmt.Appendf(data, "%s\x00%s\x00%s\x00%d\n", file.source, file.target, file.found, len(file.edits))
		for _, e := range file.edits {
			present := 0
			if e.Present {
				present = 1
			}
			data = fmt.Appendf(data, "%d %d %d %d %d\n", e.Base, e.Ours, e.Removed, e.Added, present)
		}
		data = append(fmt.Appendf(data, "%d\n", len(file.text)), file.text...)
	}
	return data
}

func decodeDerivation(data []byte) ([]derived, error) {
	rest := bytes.TrimPrefix(data, []byte(derivationHeader))
	upTo := func(end byte) string {
		field, after, _ := bytes.Cut(rest, []byte{end})
		rest = after
		return string(field)
	}
	number := func(end byte) int {
		n, _ := strconv.Atoi(upTo(end))
		return max(n, 0)
	}
	var files []derived
	for len(rest) > 0 {
		file := derived{source: upTo(0), target: upTo(0), found: upTo(0)}
		for count := number('\n'); count > 0 && len(rest) > 0; count-- {
			file.edits = append(file.edits, Edit{Base: number(' '), Ours: number(' '), Removed: number(' '), Added: number(' '), Present: number('\n') == 1})
		}
		length := number('\n')
		length = min(length, len(rest))
		file.text, rest = rest[:length], rest[length:]
		files = append(files, file)
	}
	// Whatever could not be read comes out differently here.
	if !bytes.Equal(encodeDerivation(files), data) {
		return nil, errors.New("the derivation is not in the stored form")
	}
	return files, nil
}

// Proved returns the paths that the proof beside a derivation must cover, as steps without entries. The derivation
// may be nil.
func Proved(original, merged change.Change, derivation []byte) (change.Change, error) {
	paths := append(original.Paths(), merged.Paths()...)
	if derivation != nil {
		files, err := decodeDerivation(derivation)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			paths = append(paths, file.found)
		}
	}
	slices.Sort(paths)
	var steps change.Change
	for _, path := range slices.Compact(paths) {
		steps = append(steps, change.File{Path: path})
	}
	return steps, nil
}
