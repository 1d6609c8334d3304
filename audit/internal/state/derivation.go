package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

const (
	derivationHeader = "tenon derivation 1\n"
	executable       = 0o100
)

// mergedFile is one file of a derivation: the steps at source and target, made in the workspace's file at found.
type mergedFile struct {
	source, target, found string
	edits                 []edit
	// text is the content at found, where that is no blob.
	text string
}

func parseDerivation(data []byte) ([]mergedFile, error) {
	body, ok := strings.CutPrefix(string(data), derivationHeader)
	if !ok {
		return nil, errors.New("it lacks the header of a derivation")
	}
	var files []mergedFile
	for body != "" {
		var f mergedFile
		if f, body, ok = parseMergedFile(body); !ok || len(files) == maxSteps {
			return nil, fmt.Errorf("its file %d is malformed", len(files)+1)
		}
		if len(files) > 0 && files[len(files)-1].found >= f.found {
			return nil, fmt.Errorf("its path %.200q is repeated or out of order", f.found)
		}
		files = append(files, f)
	}
	return files, nil
}

func parseMergedFile(body string) (f mergedFile, rest string, ok bool) {
	number := func(end string) int {
		digits, after, ended := strings.Cut(body, end)
		n, valid := decimal(digits)
		if body, ok = after, ok && ended && valid && n <= MaxBytes; !ok {
			return 0
		}
		return int(n)
	}
	f.source, body, _ = strings.Cut(body, "\x00")
	f.target, body, _ = strings.Cut(body, "\x00")
	f.found, body, ok = strings.Cut(body, "\x00")
	for count := number("\n"); ok && len(f.edits) < count; {
		e := edit{base: number(" "), ours: number(" "), removed: number(" "), added: number(" ")}
		present := number("\n")
		e.present, ok = present == 1, ok && present <= 1
		f.edits = append(f.edits, e)
	}
	length := number("\n")
	if !ok || length > len(body) || !validPath(f.found) {
		return f, "", false
	}
	f.text = body[:length]
	return f, body[length:], true
}

// Contents returns the blob with a sum.
type Contents func(event.Sum) ([]byte, error)

// merger holds what a derivation is read against.
type merger struct {
	original  map[string]Step
	workspace *Proof
	contents  Contents
}

// Merge returns the one change that a derivation makes of the original in a workspace. It runs no merge: the
// derivation says where each edit goes, and that is held against the contents.
func Merge(original []Step, derivation []byte, workspace *Proof, contents Contents) ([]Step, error) {
	files, err := parseDerivation(derivation)
	if err != nil {
		return nil, err
	}
	m, named := merger{map[string]Step{}, workspace, contents}, map[string]bool{}
	for _, step := range original {
		m.original[step.Path] = step
	}
	var merged []Step
	for _, f := range files {
		if named[f.source] || named[f.target] || named[f.found] {
			return nil, fmt.Errorf("%.200q shares a path with another file", f.found)
		}
		named[f.source], named[f.target], named[f.found] = true, true, true
		delete(named, "")
		steps, err := m.steps(f)
		if err != nil {
			return nil, fmt.Errorf("at %.200q, %w", f.found, err)
		}
		merged = append(merged, steps...)
	}
	for _, step := range original {
		if named[step.Path] {
			continue
		}
		if held, err := workspace.Entry(step.Path); err != nil {
			return nil, err
		} else if held != step.After {
			merged = append(merged, step)
		}
	}
	slices.SortFunc(merged, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
	return merged, nil
}

// steps returns what the merged change does about one file.
func (m merger) steps(f mergedFile) ([]Step, error) {
	ours, err := m.workspace.Entry(f.found)
	if err != nil {
		return nil, err
	}
	at, err := m.destination(f)
	if err != nil {
		return nil, err
	}
	result, err := m.result(f, ours)
	if err != nil {
		return nil, err
	}
	stays := at == f.found && result == ours
	switch {
	case f.text != "" && (!stays || len(f.edits) == 0):
		return nil, errors.New("it has a text that is not needed")
	case stays:
		return nil, nil
	case at == f.found:
		return []Step{{at, ours, result}}, nil
	}
	return []Step{{f.found, ours, absent}, {at, absent, result}}, nil
}

// destination holds a file's paths against the original change and the workspace, and returns where its result goes.
func (m merger) destination(f mergedFile) (string, error) {
	from, to := m.original[f.source], m.original[f.target]
	renames := f.source != f.target
	if renames && (f.source != "" && from.After != absent || f.target != "" && to.Before != absent) {
		return "", errors.New("the change does not remove its source and add its target")
	}
	_, touched := m.original[f.found]
	var at, vacant string
	switch {
	case f.found == f.source && (!renames || f.target == ""), f.found == f.target && f.source == "":
		return f.found, nil
	case !renames && !touched, f.found == f.target:
		at, vacant = f.found, f.source
	case f.found == f.source:
		at, vacant = f.target, f.target
	default:
		return "", errors.New("its paths are no edit and no rename")
	}
	if held, err := m.workspace.Entry(vacant); err != nil || held == absent {
		return at, err
	}
	return "", fmt.Errorf("it follows a rename, but the workspace has %.200q", vacant)
}

// file is an entry in its parts.
type file struct {
	kind string
	mode uint64
	size int64
	sum  event.Sum
}

func fileOf(e Entry) (f file, ok bool) {
	if f.sum, f.size, ok = e.Content(); ok {
		f.kind = string(e[:1])
		f.mode, _ = strconv.ParseUint(string(e[2:5]), 8, 0)
	}
	return f, ok
}

func (f file) entry() Entry {
	return Entry(fmt.Sprintf("%s:%03o:%d:%x", f.kind, f.mode, f.size, f.sum))
}

// result returns what becomes of the workspace's entry.
func (m merger) result(f mergedFile, held Entry) (Entry, error) {
	base, hasBase := fileOf(m.original[f.source].Before)
	theirs, hasTheirs := fileOf(m.original[f.target].After)
	ours, hasOurs := fileOf(held)
	switch {
	case f.source == "":
		base, hasBase = file{theirs.kind, theirs.mode, 0, sha256.Sum256(nil)}, hasTheirs
	case f.target == "":
		theirs, hasTheirs = base, hasBase
	}
	switch {
	case !hasBase || !hasTheirs || !hasOurs || base.kind != ours.kind || theirs.kind != ours.kind:
		return "", errors.New("the change and the workspace do not have three entries of one type")
	case (f.source == "" || f.target == "") && (ours.mode^theirs.mode)&executable != 0:
		return "", errors.New("the two sides disagree on whether it is executable")
	case f.target == "" && (ours.sum != base.sum || len(f.edits) > 0):
		return "", errors.New("it removes another content than the change does")
	case f.target == "":
		return absent, nil
	}
	result := ours
	result.mode = base.mode ^ ((base.mode ^ ours.mode) | (base.mode ^ theirs.mode))
	switch {
	case len(f.edits) > 0:
		content, err := m.edited(f, base, ours, theirs)
		result.size, result.sum = int64(len(content)), sha256.Sum256(content)
		return result.entry(), err
	case ours.sum == base.sum:
		result.size, result.sum = theirs.size, theirs.sum
	case theirs.sum != ours.sum && theirs.sum != base.sum:
		return "", errors.New("both sides changed the content, and it has no edits")
	}
	return result.entry(), nil
}

// edited returns the workspace's content with a file's edits.
func (m merger) edited(f mergedFile, base, ours, theirs file) ([]byte, error) {
	var texts [3][]byte
	for i, side := range []file{base, ours, theirs} {
		var err error
		if side.kind != "f" {
			return nil, errors.New("a link has no lines")
		} else if side.sum == sha256.Sum256([]byte(f.text)) {
			texts[i] = []byte(f.text)
		} else if texts[i], err = m.contents(side.sum); err != nil {
			return nil, fmt.Errorf("the content %s %w", event.HashOf(side.sum), err)
		}
	}
	return carry(f.edits, texts[0], texts[1], texts[2])
}
