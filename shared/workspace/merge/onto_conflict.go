package merge

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// maxShownConflicts bounds the places that a message names.
const maxShownConflicts = 10

// What a merged change holds at a conflict.
const (
	leftMarkers = "both versions are there, between conflict markers"
	leftOurs    = "the workspace's version is there"
	leftTheirs  = "the change's version is there"
)

// A FileConflict is a place where a change and the workspace disagree.
type FileConflict struct {
	Path string
	// Line counts from 1 in the workspace's file. It is 0 if the conflict is about the whole file.
	Line int
	// Why says what each side did, and Left what the merged change holds there. Both can hold paths, unescaped.
	Why, Left string
}

// Place returns the path, with the line if there is one.
func (c FileConflict) Place() string {
	if c.Line == 0 {
		return c.Path
	}
	return fmt.Sprintf("%s:%d", c.Path, c.Line)
}

// String is for whoever is to resolve the conflict.
func (c FileConflict) String() string { return c.Place() + ": " + c.Why + "; " + c.Left }

// Problem says where the change conflicts with the workspace. It is nil if there is no such place.
func (m Merged) Problem() *protocol.Problem {
	if len(m.Conflicts) == 0 {
		return nil
	}
	return protocol.Problemf(protocol.ReasonWorkspaceMoved, "the workspace has changed, and the change conflicts with it at %s", m.Places()).
		On(m.ConflictPaths())
}

// Places lists the first few conflicts for a message.
func (m Merged) Places() string {
	var places []string
	for _, c := range m.Conflicts[:min(len(m.Conflicts), maxShownConflicts)] {
		places = append(places, c.Place()+" ("+c.Why+")")
	}
	if more := len(m.Conflicts) - len(places); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(places, ", "), more)
	}
	return strings.Join(places, ", ")
}

// ConflictPaths returns the files that have a conflict, in order.
func (m Merged) ConflictPaths() (paths []string) {
	for _, c := range m.Conflicts {
		paths = append(paths, c.Path)
	}
	return slices.Compact(paths)
}

func (o *onto) conflict(path, why, left string) {
	o.conflicts = append(o.conflicts, FileConflict{Path: path, Why: why, Left: left})
}

// setAside puts an entry at a free name beside path, as git does, and returns that.
func (o *onto) setAside(at, whose string, entry *change.Entry) string {
	folder, name := path.Split(at)
	const roomForSuffix = 20
	first := folder + name[:min(len(name), change.MaxNameBytes-roomForSuffix)] + "~" + whose
	aside := first
	for n := 2; o.taken(aside); n++ {
		aside = fmt.Sprintf("%s_%d", first, n)
	}
	o.results[aside] = entry
	return aside
}

func (o *onto) taken(path string) bool {
	_, changed := o.change.Find(path)
	return changed || o.results[path] != nil || o.now.Holds(path)
}

// separateFilesFromFolders moves aside each file that the merge has left in the place of a folder.
func (o *onto) separateFilesFromFolders() error {
	var removals []change.File
	for name, result := range o.results {
		if result == nil {
			removals = append(removals, change.File{Path: name, Before: o.lookup(name)})
		}
	}
	removed, err := change.New(removals...)
	if err != nil {
		return err
	}
	remaining, err := o.now.Apply(removed)
	if err != nil {
		return err
	}
	inTheWay := map[string]bool{}
	for name, result := range o.results {
		if result == nil {
			continue
		}
		if remaining.Lookup(name) == nil && remaining.Holds(name) {
			inTheWay[name] = true
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if o.at(folder) != nil {
				inTheWay[folder] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inTheWay)) {
		whose, other := "change", "workspace"
		if o.lookup(name) != nil {
			whose, other = other, whose
		}
		aside := o.setAside(name, whose, o.at(name))
		o.results[name] = nil
		o.conflict(name, "the "+whose+" has a file there, and the "+other+" a folder", "the file is at "+aside)
	}
	return nil
}
