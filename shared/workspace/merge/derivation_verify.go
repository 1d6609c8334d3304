package merge

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// VerifyDerivation checks, without merging, that merged makes the edits of original and no others in a workspace
// whose entries lookup returns. fetch must have both sides of both changes.
func VerifyDerivation(original, merged change.Change, derivation []byte, lookup func(path string) *change.Entry, fetch change.Fetch) error {
	files, err := decodeDerivation(derivation)
	if err != nil {
		return err
	}
	p := &derivationCheck{original: original, merged: merged, lookup: lookup, fetch: fetch, named: map[string]bool{}}
	for _, file := range files {
		if err := p.checkFile(file); err != nil {
			return fmt.Errorf("the derivation of %q is wrong: %w", file.found, err)
		}
	}
	for _, step := range original {
		if !p.named[step.Path] && !lookup(step.Path).Equal(step.After) {
			p.want = append(p.want, step)
		}
	}
	want, err := change.New(p.want...)
	if err != nil {
		return err
	}
	if want.Hash() != merged.Hash() {
		return errors.New("the merged change is not the one that its derivation gives")
	}
	return nil
}

type derivationCheck struct {
	original, merged change.Change
	lookup           func(path string) *change.Entry
	fetch            change.Fetch

	named map[string]bool
	want  []change.File
}

func (p *derivationCheck) checkFile(file derived) error {
	if p.named[file.source] || p.named[file.target] || p.named[file.found] {
		return errors.New("it names a path of another file")
	}
	for _, path := range []string{file.source, file.target, file.found} {
		p.named[path] = path != ""
	}
	v, err := p.versionsOf(file)
	if err != nil {
		return err
	}
	_, written := p.merged.Find(file.found)
	if len(file.text) > 0 && (written || len(file.edits) == 0) {
		return errors.New("it holds a text that it does not need")
	}
	var result *change.Entry
	if file.target != "" {
		if result, err = p.resultOf(file, v, written); err != nil {
			return err
		}
		p.want = append(p.want, change.File{Path: file.result(), Before: p.lookup(file.result()), After: result})
	}
	if file.result() != file.found {
		p.want = append(p.want, change.File{Path: file.found, Before: v.ours})
	}
	return nil
}

// versionsOf returns the file's three entries, if its paths are those of an edit, a rename, an addition or a removal.
func (p *derivationCheck) versionsOf(file derived) (versions, error) {
	source, _ := p.original.Find(file.source)
	target, _ := p.original.Find(file.target)
	_, foundIsChanged := p.original.Find(file.found)
	v := versions{base: source.Before, ours: p.lookup(file.found), theirs: target.After}
	missing := v.ours == nil || file.source != "" && v.base == nil || file.target != "" && v.theirs == nil
	if missing || file.source == "" && file.target == "" {
		return v, errors.New("the change or the workspace has no such file")
	}
	if file.source != file.target && (source.After != nil || target.Before != nil) {
		return v, errors.New("the change does not remove the one path and add the other")
	}
	var sound bool
	switch {
	case file.target == "":
		sound = file.found == file.source && sameToGit(v.base, v.ours) && len(file.edits) == 0
		v.theirs = v.base
	case file.source == "":
		sound = file.found == file.target && executable(v.ours) == executable(v.theirs)
		v = bothAdded(v.ours, v.theirs)
	case file.found == file.source:
		sound = file.target == file.source || p.lookup(file.target) == nil
	case file.found == file.target:
		sound = p.lookup(file.source) == nil
	default:
		sound = file.target == file.source && p.lookup(file.source) == nil && !foundIsChanged
	}
	if !sound || v.base.Type != v.ours.Type || v.base.Type != v.theirs.Type {
		return v, errors.New("the workspace's file cannot stand for the change's")
	}
	return v, nil
}

func (p *derivationCheck) resultOf(file derived, v versions, written bool) (*change.Entry, error) {
	if len(file.edits) == 0 {
		if result := v.decided(); result != nil {
			return result, nil
		}
		return nil, errors.New("both sides changed the file, and it states no edit")
	}
	if v.ours.Type != change.TypeFile {
		return nil, errors.New("it edits a link by lines")
	}
	fetch := p.fetch
	if !written {
		fetch = func(protocol.Hash) ([]byte, error) { return file.text, nil }
	}
	result := v.ours
	if step, found := p.merged.Find(file.result()); found && step.After != nil {
		result = step.After
	}
	base, baseErr := v.base.Content(p.fetch)
	theirs, theirsErr := v.theirs.Content(p.fetch)
	ours, oursErr := v.ours.Content(fetch)
	merged, mergedErr := result.Content(fetch)
	if err := cmp.Or(baseErr, theirsErr, oursErr, mergedErr); err != nil {
		return nil, err
	}
	return change.FileEntry(merged, v.mode()), Verify(base, ours, theirs, merged, file.edits)
}
