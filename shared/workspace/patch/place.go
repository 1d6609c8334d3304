package patch

import (
	"errors"
	"fmt"
	"strings"
)

// likenesses are the ways in which a hunk's line may equal the file's,
// strictest first. Indentation always counts.
var likenesses = [...]func(string) string{
	func(line string) string { return line },
	trimEOL,
	func(line string) string { return strings.TrimRight(line, " \t\r\n") },
}

const loosest = len(likenesses) - 1

// place returns the index of the line at which hunk n's old lines stand.
// Line numbers choose between equal places only while every header is right.
func (t *text) place(h *hunk, n int, old []string) (int, error) {
	stated, newStated := h.oldStart, h.newStart
	if len(old) > 0 {
		stated--
	}
	if h.newCount > 0 {
		newStated--
	}
	if h.numbered && !h.counted {
		t.note(n, "corrected the line counts in its header")
	}
	t.doubted = t.doubted || !h.counted || newStated != stated+t.growth
	if len(old) == 0 {
		if len(t.lines) > 0 && (!h.numbered || stated != len(t.lines)) {
			return 0, errors.New("it has no context, so its place cannot be confirmed; add the unchanged lines around it")
		}
		return len(t.lines), nil
	}
	for like := range likenesses {
		at, err := t.placeLike(h, old, stated, like)
		if err != nil {
			return 0, err
		}
		if at < 0 {
			continue
		}
		if like == loosest {
			t.note(n, "ignored spaces at the ends of lines to match it")
		}
		if !h.numbered {
			t.note(n, "has no line numbers; placed at line %d by its context", at+1)
		} else if at != stated {
			t.doubted = true
			t.note(n, "moved from line %d to line %d, the only place that its context fits", h.oldStart, at+1)
		}
		return at, nil
	}
	return 0, t.explain(h, old)
}

// placeLike returns the one place for old under one likeness, or -1.
func (t *text) placeLike(h *hunk, old []string, stated, like int) (int, error) {
	if !t.doubted && t.matched(old, stated, like) == len(old) {
		// To git, a hunk with no context after it belongs at the end of the file.
		end := len(t.lines) - len(old)
		if h.lines[len(h.lines)-1].op == ' ' || end == stated || t.matched(old, end, like) < len(old) {
			return stated, nil
		}
	}
	at, err := t.search(old, like)
	if at >= 0 && err == nil && like < loosest {
		// A second place that differs only in what cannot be seen is a second place.
		_, err = t.search(old, loosest)
	}
	return at, err
}

// search returns the only place where old stands, or -1 if there is none.
func (t *text) search(old []string, like int) (int, error) {
	index, rarest := t.index(like), 0
	candidates := index[likenesses[like](old[0])]
	for i, line := range old {
		if c := index[likenesses[like](line)]; len(c) < len(candidates) {
			rarest, candidates = i, c
		}
	}
	found := -1
	for _, c := range candidates {
		if t.stepsLeft < 0 {
			return 0, errors.New("the file repeats itself too much to search; give exact line numbers and counts")
		}
		if at := c - rarest; t.matched(old, at, like) == len(old) {
			if found >= 0 {
				return 0, fmt.Errorf("its context fits at line %d and again at line %d; add context lines until only one place fits", found+1, at+1)
			}
			found = at
		}
	}
	return found, nil
}

// matched counts how many of old's first lines stand in the file from index at.
func (t *text) matched(old []string, at, like int) int {
	key, n := likenesses[like], 0
	for at >= 0 && n < len(old) && at+n < len(t.lines) && key(t.lines[at+n]) == key(old[n]) {
		t.stepsLeft -= 1 + len(old[n])/256
		n++
	}
	t.stepsLeft--
	return n
}

func (t *text) index(like int) map[string][]int {
	if t.indexes[like] == nil {
		index := map[string][]int{}
		for i, line := range t.lines {
			key := likenesses[like](line)
			index[key] = append(index[key], i)
		}
		t.indexes[like], t.stepsLeft = index, t.stepsLeft-len(t.lines)
	}
	return t.indexes[like]
}

// explain says where the closest match for a hunk that fits nowhere breaks off.
func (t *text) explain(h *hunk, old []string) error {
	const advice = "make the patch again from the file as it is now"
	if lines := h.side('+'); len(lines) > 0 {
		if at, n := t.closest(lines); n == len(lines) && n >= len(old) {
			return fmt.Errorf("it seems to be applied already, at line %d; %s", at+1, advice)
		}
	}
	at, n := t.closest(old)
	switch {
	case n == 0 || n == len(old):
		for i, line := range t.lines {
			if strings.TrimSpace(line) == strings.TrimSpace(old[0]) {
				return fmt.Errorf("it expects %s, but line %d is indented as %s; %s", excerpt(old[0]), i+1, excerpt(line), advice)
			}
		}
		return fmt.Errorf("the file has no line %s; %s", excerpt(old[0]), advice)
	case at+n == len(t.lines):
		return fmt.Errorf("it expects %s after line %d, where the file ends; %s", excerpt(old[n]), at+n, advice)
	}
	return fmt.Errorf("it expects %s at line %d, where the file has %s; %s", excerpt(old[n]), at+n+1, excerpt(t.lines[at+n]), advice)
}

// closest finds the longest run of lines' beginning in the file.
func (t *text) closest(lines []string) (at, length int) {
	for _, c := range t.index(loosest)[likenesses[loosest](lines[0])] {
		if n := t.matched(lines, c, loosest); n > length {
			at, length = c, n
		}
		if t.stepsLeft < 0 {
			break
		}
	}
	return at, length
}
