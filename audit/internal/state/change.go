// Package state reads changes and proofs, and derives the states that they stand for. See docs/state-format.md.
package state

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

const (
	// MaxBytes bounds a change or a proof.
	MaxBytes = 256 << 20
	maxSteps = 100_000
	maxPath  = 4095

	changeHeader = "tenon change 1\n"
	absent       = "-"
)

// Entry is a file or a link at a path, in its one spelling, or "-" for neither.
type Entry string

// Content returns the sum and the size of the entry's content, and false if it has none or is malformed.
func (e Entry) Content() (sum event.Sum, size int64, ok bool) {
	kind, rest, _ := strings.Cut(string(e), ":")
	mode, rest, _ := strings.Cut(rest, ":")
	length, digits, _ := strings.Cut(rest, ":")
	size, ok = decimal(length)
	file := kind == "f" && len(mode) == 3 && strings.Trim(mode, "01234567") == ""
	link := kind == "l" && mode == "777" && size > 0
	sum, valid := event.ParseSum(digits)
	return sum, size, ok && valid && (file || link)
}

func (e Entry) valid() bool {
	_, _, ok := e.Content()
	return ok || e == absent
}

func decimal(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && n >= 0 && strconv.FormatInt(n, 10) == text
}

// Step is what a change does at one path.
type Step struct {
	Path          string
	Before, After Entry
}

// Adds reports whether the step puts a file or a link where there was neither.
func (s Step) Adds() bool { return s.Before == absent }

// Reverse returns the change that takes steps back.
func Reverse(steps []Step) []Step {
	back := make([]Step, len(steps))
	for i, s := range steps {
		back[i] = Step{s.Path, s.After, s.Before}
	}
	return back
}

// ParseChange reads a change, and refuses any spelling but the one.
func ParseChange(data []byte) ([]Step, error) {
	body, ok := strings.CutPrefix(string(data), changeHeader)
	if !ok {
		return nil, errors.New("it lacks the header of a change")
	}
	var steps []Step
	for body != "" {
		record, rest, ended := strings.Cut(body, "\x00")
		before, record, _ := strings.Cut(record, " ")
		after, path, _ := strings.Cut(record, " ")
		step := Step{path, Entry(before), Entry(after)}
		switch {
		case len(steps) == maxSteps:
			return nil, fmt.Errorf("it has more than %d steps", maxSteps)
		case !ended || !step.Before.valid() || !step.After.valid() || before == after || !validPath(path):
			return nil, fmt.Errorf("its step %d is malformed", len(steps)+1)
		case len(steps) > 0 && steps[len(steps)-1].Path >= path:
			return nil, fmt.Errorf("its path %.200q is repeated or out of order", path)
		}
		steps, body = append(steps, step), rest
	}
	return steps, nil
}

func validPath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if !validName(name) {
			return false
		}
	}
	return len(path) <= maxPath
}

func validName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}
