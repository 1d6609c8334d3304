package merge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// Workspace is what a change is merged onto.
type Workspace struct {
	// Now is the present state, as scanned.
	Now *tree.Snapshot
	// MadeOn lists the state that the change was made on; its contents are never read. If it is nil, no rename of the
	// workspace's is followed, and no renamed folder is noticed.
	MadeOn *tree.Snapshot
	// Contents, if set, gives the contents of Now, which then needs no folder behind it.
	Contents change.Fetch

	// read gives a file of Now, if that is the top of a [Pile].
	read func(path string) ([]byte, error)
}

// Merged is a change, held against the present state of a workspace.
type Merged struct {
	// Change starts from the present state. Where there are Conflicts, it holds what each of them says is Left.
	// It is empty if the workspace already holds the change.
	Change change.Change
	// Contents has both sides of Change, and of the change that it came from.
	Contents  change.Fetch
	Conflicts []FileConflict
	// Derivation is nil if the change fitted as it was, or if there are Conflicts.
	Derivation []byte
}

// Onto merges c into a workspace, as git cherry-pick would. The error is a *change.MovedError if a file was edited
// after the scan.
func Onto(c change.Change, fetch change.Fetch, w Workspace) (Merged, error) {
	o := &onto{
		change: c, fetch: fetch, now: w.Now, unscanned: w.Contents, read: w.read,
		inChange: map[protocol.Hash]bool{}, paths: map[protocol.Hash]string{}, texts: map[protocol.Hash][]byte{},
		results: map[string]*change.Entry{}, renamedTo: map[string]bool{},
	}
	if o.read == nil {
		o.read = w.Now.Read
	}
	for _, entry := range c.Contents() {
		o.inChange[entry.Hash] = true
	}
	if err := o.findRenames(w.MadeOn); err != nil {
		return Merged{}, err
	}
	if err := o.mergeFiles(); err != nil {
		return Merged{}, err
	}
	o.followFolders()
	if err := o.separateFilesFromFolders(); err != nil {
		return Merged{}, err
	}
	return o.merged()
}

// onto is one merge, as far as it has come. "Ours" is the workspace, and "theirs" the change.
type onto struct {
	change change.Change
	fetch  change.Fetch
	now    *tree.Snapshot
	// unscanned gives the contents of now, if they are in no folder.
	unscanned change.Fetch
	read      func(path string) ([]byte, error)

	ours, theirs party
	renamedTo    map[string]bool // additions of the change that were merged as the end of a rename

	// Where contents are: among the change's blobs, at a path in the workspace, or merged here.
	inChange map[protocol.Hash]bool
	paths    map[protocol.Hash]string
	texts    map[protocol.Hash][]byte

	results   map[string]*change.Entry // what a path is to hold; nil for nothing
	derived   []derived
	conflicts []FileConflict
}

// versions is one file in the base, the workspace and the change.
type versions struct{ base, ours, theirs *change.Entry }

func (o *onto) mergeFiles() error {
	for _, step := range o.change {
		if step.Before != nil {
			if err := o.mergeExisting(step); err != nil {
				return err
			}
		}
	}
	for _, step := range o.change {
		if step.Before == nil && !o.renamedTo[step.Path] {
			if err := o.mergeAdded(step); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeExisting settles a file that the change edits, renames or removes.
func (o *onto) mergeExisting(step change.File) error {
	file := derived{source: step.Path, target: step.Path, found: step.Path}
	if step.After == nil {
		file.target = o.theirs.renames[step.Path]
	}
	if o.lookup(step.Path) == nil {
		file.found = o.ours.renames[step.Path]
	}
	target, _ := o.change.Find(file.target)
	v := versions{base: step.Before, ours: o.lookup(file.found), theirs: target.After}

	switch {
	case o.lookup(step.Path).Equal(step.Before):
		o.results[step.Path] = step.After
	case step.After != nil && o.lookup(step.Path).Equal(step.After):
		// The workspace holds this step already.
	case file.found == "":
		o.mergeRemovedByUs(file, v)
	case file.target == "":
		o.mergeRemovedByThem(file, v)
	default:
		return o.mergeKept(file, v)
	}
	return nil
}

func (o *onto) mergeRemovedByUs(file derived, v versions) {
	switch {
	case file.target == "":
		// The change removes it too.
	case file.target == file.source:
		o.results[file.source] = v.theirs
		o.conflict(file.source, "the change edits it, and the workspace has removed it", leftTheirs)
	case !v.theirs.Equal(o.lookup(file.target)):
		o.conflict(file.target, "the change renames "+file.source+" to it, and the workspace has removed that", leftTheirs)
	}
}

func (o *onto) mergeRemovedByThem(file derived, v versions) {
	switch {
	case file.found != file.source:
		o.conflict(file.found, "the change removes "+file.source+", which the workspace has renamed to it", leftOurs)
	case sameToGit(v.base, v.ours):
		o.results[file.source] = nil
		o.derived = append(o.derived, file)
	default:
		o.conflict(file.source, "the change removes it, and the workspace has edited it", leftOurs)
	}
}

// mergeKept settles a file that both sides still have, under whatever names.
func (o *onto) mergeKept(file derived, v versions) error {
	result, err := o.mergeEntries(&file, v)
	if err != nil {
		return err
	}
	weRenamed, theyRenamed := file.found != file.source, file.target != file.source
	o.results[file.found] = nil
	switch {
	case weRenamed && theyRenamed && file.found != file.target:
		o.conflict(file.target, "the change renames "+file.source+" to it, and the workspace to "+file.found, "it is under both names")
		o.results[file.found] = result
		return o.put(file.target, result, o.lookup(file.target))
	case theyRenamed && !weRenamed && o.lookup(file.target) != nil:
		o.conflict(file.target, "the change renames "+file.source+" to it, and the workspace has added it", leftMarkers)
		return o.put(file.target, result, o.lookup(file.target))
	}
	o.results[file.result()] = result
	o.renamedTo[file.target] = true
	o.derived = append(o.derived, file)
	return nil
}

// put ends a rename of the change at a path where the workspace may have another file.
func (o *onto) put(path string, renamed, other *change.Entry) (err error) {
	o.renamedTo[path] = true
	if other != nil {
		renamed, err = o.mergeEntries(&derived{target: path, found: path}, bothAdded(other, renamed))
	}
	o.results[path] = renamed
	return err
}

func (o *onto) mergeAdded(step change.File) (err error) {
	ours, renamedHere := o.results[step.Path]
	if renamedHere {
		o.conflict(step.Path, "the change adds it, and edits a file that the workspace has renamed to it", leftMarkers)
	} else {
		ours = o.lookup(step.Path)
	}
	if ours == nil || ours.Equal(step.After) {
		o.results[step.Path] = step.After
		return nil
	}
	if ours.Type == step.After.Type && executable(ours) != executable(step.After) {
		o.conflict(step.Path, "both added it, and only one made it executable", "it has the workspace's mode")
	}
	file := derived{target: step.Path, found: step.Path}
	o.results[step.Path], err = o.mergeEntries(&file, bothAdded(ours, step.After))
	o.derived = append(o.derived, file)
	return err
}

// bothAdded gives two new files an empty one as their base.
func bothAdded(ours, theirs *change.Entry) versions {
	empty := &change.Entry{Type: theirs.Type, Mode: theirs.Mode, Hash: protocol.HashOf(nil)}
	return versions{base: empty, ours: ours, theirs: theirs}
}

// mergeEntries returns the file as merged, and notes in file how it came about.
func (o *onto) mergeEntries(file *derived, v versions) (*change.Entry, error) {
	if v.ours.Type != v.theirs.Type {
		aside := o.setAside(file.result(), "change", v.theirs)
		o.conflict(file.found, "one side has a file there, and the other a link", "the change's is at "+aside)
		return v.ours, nil
	}
	if v.base.Type != v.ours.Type {
		o.conflict(file.found, "both have changed its type, in different ways", leftOurs)
		return v.ours, nil
	}
	if result := v.decided(); result != nil {
		return result, nil
	}
	if v.ours.Type == change.TypeLink {
		o.conflict(file.found, "both changed where this link leads", leftOurs)
		return v.ours, nil
	}
	ours, lines, err := o.mergeLines(v)
	switch {
	case errors.Is(err, ErrBinary):
		o.conflict(file.found, "both changed this binary file", leftOurs)
		return v.ours, nil
	case errors.Is(err, ErrTooLarge):
		o.conflict(file.found, "both changed it, and it is "+ErrTooLarge.Error(), leftOurs)
		return v.ours, nil
	case err != nil:
		return nil, err
	}
	for _, place := range lines.Conflicts {
		o.conflicts = append(o.conflicts, FileConflict{Path: file.found, Line: place.Line, Why: "both changed these lines", Left: leftMarkers})
	}
	result := change.FileEntry(lines.Text, v.mode())
	o.texts[result.Hash] = lines.Text
	file.edits = lines.Edits
	if result.Equal(v.ours) && file.result() == file.found {
		file.text = ours
	}
	return result, nil
}

func (o *onto) mergeLines(v versions) (ours []byte, result Result, err error) {
	if max(v.base.Size, v.ours.Size, v.theirs.Size) > MaxBytes {
		return nil, Result{}, ErrTooLarge
	}
	var texts [3][]byte
	for i, entry := range []*change.Entry{v.base, v.ours, v.theirs} {
		if texts[i], err = entry.Content(o.content); err != nil {
			return nil, Result{}, err
		}
	}
	result, err = Lines(texts[0], texts[1], texts[2])
	return texts[1], result, err
}

// decided returns the merged entry if two of the contents are equal, and otherwise nil.
func (v versions) decided() *change.Entry {
	var result change.Entry
	switch {
	case v.ours.Hash == v.base.Hash:
		result = *v.theirs
	case v.theirs.Hash == v.base.Hash, v.theirs.Hash == v.ours.Hash:
		result = *v.ours
	default:
		return nil
	}
	result.Mode = v.mode()
	return &result
}

// mode has each bit changed that either side changed.
func (v versions) mode() fs.FileMode {
	changed := (v.base.Mode ^ v.ours.Mode) | (v.base.Mode ^ v.theirs.Mode)
	return v.base.Mode ^ changed
}

// executable is all that git knows of a mode.
func executable(e *change.Entry) bool { return e.Mode&0o100 != 0 }

func sameToGit(a, b *change.Entry) bool {
	return a.Type == b.Type && a.Hash == b.Hash && executable(a) == executable(b)
}

// at returns what the merge so far leaves at path.
func (o *onto) at(path string) *change.Entry {
	if result, settled := o.results[path]; settled {
		return result
	}
	return o.lookup(path)
}

// lookup returns the workspace's entry at path, and notes where its content can be read.
func (o *onto) lookup(path string) *change.Entry {
	entry := o.now.Lookup(path)
	if entry != nil {
		o.paths[entry.Hash] = path
	}
	return entry
}

// content finds a text among those that were merged, in the change, or in the workspace.
func (o *onto) content(hash protocol.Hash) ([]byte, error) {
	if text, merged := o.texts[hash]; merged {
		return text, nil
	}
	if o.inChange[hash] {
		return o.fetch(hash)
	}
	if o.unscanned != nil {
		return o.unscanned(hash)
	}
	return o.read(o.paths[hash])
}

func (o *onto) merged() (Merged, error) {
	var steps []change.File
	for _, path := range slices.Sorted(maps.Keys(o.results)) {
		steps = append(steps, change.File{Path: path, Before: o.lookup(path), After: o.results[path]})
	}
	c, err := change.New(steps...)
	if err != nil {
		return Merged{}, fmt.Errorf("merge the change: %w", err)
	}
	m := Merged{Change: c, Contents: o.content, Conflicts: o.conflicts}
	slices.SortStableFunc(m.Conflicts, func(a, b FileConflict) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
	})
	if len(m.Conflicts) == 0 && c.Hash() != o.change.Hash() {
		m.Derivation = encodeDerivation(o.derived)
	}
	return m, nil
}
