// Package merge merges a change onto a workspace that has moved. Start at [Onto], which follows renames and has
// [Lines] merge each file. [VerifyDerivation] checks the result.
//
// An approval stands only where git cherry-pick would take the change cleanly.
// Which edits collide depends on which of several valid diffs is chosen, so this
// package breaks each tie as git does, and no diff library can stand in for it.
// It follows git 2.39 with no configuration or attributes. Git 2.56 also diffs a
// hunk again after sliding it, and so takes a rare merge that is a conflict here.
//
// A line ends at "\n" and is otherwise only bytes. Nothing here writes to the disk
// or runs git. The package is not public API.
package merge

import (
	"bytes"
	"errors"
	"slices"
)

// Limits on one call of Lines.
const (
	// MaxBytes bounds each of the three texts.
	MaxBytes = 64 << 20
	// MaxLines bounds the lines of each.
	MaxLines = 1_000_000
	// maxDiffSteps bounds the lines visited by all the diffs of a merge, to a few seconds' worth.
	maxDiffSteps = 500_000_000
	// binaryProbe is how far git looks for a NUL.
	binaryProbe = 8000
)

var (
	// ErrBinary refuses a text that git calls binary.
	ErrBinary = errors.New("a binary file cannot be merged by lines")
	// ErrTooLarge refuses work beyond one of the package's limits.
	ErrTooLarge = errors.New("too large, or changed in too many places, to merge")
)

// A Result is a merged text.
type Result struct {
	// Text holds conflict markers if Conflicts is not empty. It may share memory with an input.
	Text      []byte
	Conflicts []Conflict
	// Edits let [Verify] check a clean merge. A merge with conflicts has none.
	Edits []Edit
}

// A Conflict is a place in ours, counted from 1. If ours has no lines there,
// Lines is 0 and Line is the one that follows.
type Conflict struct{ Line, Lines int }

// Lines merges the edit base->theirs into ours. Ours is the workspace's text,
// and theirs is the change's. As in git, two equal texts decide the merge
// whatever their size or content.
func Lines(base, ours, theirs []byte) (Result, error) {
	return mergeWithin(maxDiffSteps, base, ours, theirs)
}

func mergeWithin(steps budget, base, ours, theirs []byte) (Result, error) {
	whole := Edit{Removed: countLines(base), Added: countLines(theirs)}
	switch {
	case bytes.Equal(base, theirs):
		return Result{Text: ours}, nil
	case bytes.Equal(base, ours):
		return Result{Text: theirs, Edits: []Edit{whole}}, nil
	case bytes.Equal(ours, theirs):
		whole.Present = true
		return Result{Text: ours, Edits: []Edit{whole}}, nil
	case slices.ContainsFunc([][]byte{base, ours, theirs}, isBinary):
		return Result{}, ErrBinary
	case slices.ContainsFunc([][]byte{base, ours, theirs}, isTooLarge):
		return Result{}, ErrTooLarge
	}
	numbers := map[string]lineID{}
	m := merger{base: split(base, numbers), ours: split(ours, numbers), theirs: split(theirs, numbers)}
	m.differ = newDiffer(len(numbers), steps)
	result := m.merge()
	if m.differ.steps.spent() {
		return Result{}, ErrTooLarge
	}
	return result, nil
}

type merger struct {
	base, ours, theirs text
	differ             *differ
}

func (m *merger) merge() Result {
	regions := findRegions(m.differ.diff(m.base.ids, m.ours.ids), m.differ.diff(m.base.ids, m.theirs.ids))
	if m.differ.steps.spent() {
		return Result{}
	}
	var edits []Edit
	var out output
	for _, r := range regions {
		edit := Edit{Base: r.base.start, Ours: r.ours.start, Removed: r.base.len(), Added: r.theirs.len()}
		switch {
		case r.theirHunks == 0:
			out.keepApart()
		case r.ourHunks == 0:
			out.take(r.ours, r.theirs)
			edits = append(edits, edit)
		case slices.Equal(m.ours.in(r.ours), m.theirs.in(r.theirs)):
			if !r.sameHunk {
				out.keepApart()
			}
			edit.Present = true
			edits = append(edits, edit)
		default:
			// Only the lines in which the two sides differ are in dispute.
			for _, h := range m.differ.diff(m.ours.in(r.ours), m.theirs.in(r.theirs)) {
				out.dispute(h.a.shift(r.ours.start), h.b.shift(r.theirs.start))
			}
		}
	}
	result := m.write(out.pieces)
	if len(result.Conflicts) == 0 {
		result.Edits = edits
	}
	return result
}

// A region is a stretch of base that one side or both changed, with what each has in its place.
type region struct {
	base, ours, theirs   span
	ourHunks, theirHunks int
	sameHunk             bool // each side has one hunk, over the same lines
}

// findRegions joins hunks that overlap or touch, so that a line which both sides
// kept stands between any two regions.
func findRegions(ourHunks, theirHunks []hunk) []region {
	var regions []region
	ours, theirs := &hunkQueue{hunks: ourHunks}, &hunkQueue{hunks: theirHunks}
	for len(ours.hunks)+len(theirs.hunks) > 0 {
		start := min(ours.nextStart(), theirs.nextStart())
		r := region{base: span{start, start}}
		r.ours.start, r.theirs.start = start+ours.growth, start+theirs.growth
		r.sameHunk = len(ours.hunks) > 0 && len(theirs.hunks) > 0 && ours.hunks[0].a == theirs.hunks[0].a
		for min(ours.nextStart(), theirs.nextStart()) <= r.base.end {
			if ours.nextStart() <= r.base.end {
				r.base.end = max(r.base.end, ours.pop().a.end)
				r.ourHunks++
			} else {
				r.base.end = max(r.base.end, theirs.pop().a.end)
				r.theirHunks++
			}
		}
		r.ours.end, r.theirs.end = r.base.end+ours.growth, r.base.end+theirs.growth
		regions = append(regions, r)
	}
	return regions
}

// A hunkQueue holds the hunks of one side that are in no region yet.
type hunkQueue struct {
	hunks  []hunk
	growth int // the lines that the earlier hunks added, less those that they removed
}

func (q *hunkQueue) nextStart() int {
	if len(q.hunks) == 0 {
		return MaxLines + 1
	}
	return q.hunks[0].a.start
}

func (q *hunkQueue) pop() hunk {
	h := q.hunks[0]
	q.hunks = q.hunks[1:]
	q.growth = h.b.end - h.a.end
	return h
}
