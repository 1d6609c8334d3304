package merge

import (
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// A party is what the workspace, or the change, has done since the state that the change was made on.
type party struct {
	name  string
	steps change.Change
	// emptied holds the folders that it has done away with, and in which the other side has added a file.
	emptied map[string]bool
	renames map[string]string
}

func (o *onto) findRenames(madeOn *tree.Snapshot) (err error) {
	o.ours, o.theirs = party{name: "workspace"}, party{name: "change", steps: o.change}
	// A listing that the change does not fit is of some other state.
	if changed, fits := applied(madeOn, o.change); fits {
		o.ours.steps = tree.Diff(madeOn, o.now)
		o.ours.emptied = emptiedFolders(madeOn, o.now, o.theirs.steps)
		o.theirs.emptied = emptiedFolders(madeOn, changed, o.ours.steps)
	}
	o.theirs.renames, err = o.renamesOf(o.theirs, func(removed change.File) bool {
		return !removed.Before.Equal(o.now.Lookup(removed.Path)) || o.theirs.inEmptied(removed.Path)
	})
	if err != nil {
		return err
	}
	o.ours.renames, err = o.renamesOf(o.ours, func(removed change.File) bool {
		_, touched := o.change.Find(removed.Path)
		return touched
	})
	return err
}

func applied(state *tree.Snapshot, c change.Change) (*tree.Snapshot, bool) {
	if state == nil {
		return nil, false
	}
	after, err := state.Apply(c)
	return after, err == nil
}

// emptiedFolders returns the folders that one side, whose state is after, no longer has, and that others adds to.
func emptiedFolders(base, after *tree.Snapshot, others change.Change) map[string]bool {
	emptied := map[string]bool{}
	for _, step := range others {
		folder := path.Dir(step.Path)
		if step.Before == nil && isFolder(base, folder) && !isFolder(after, folder) {
			emptied[folder] = true
		}
	}
	return emptied
}

func isFolder(state *tree.Snapshot, name string) bool {
	return state.Holds(name) && state.Lookup(name) == nil
}

func (s party) inEmptied(name string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if s.emptied[folder] {
			return true
		}
	}
	return false
}

// renamesOf pairs a side's removed files with its added ones. Only a removed file that matters is compared by content.
func (o *onto) renamesOf(s party, matters func(removed change.File) bool) (map[string]string, error) {
	var removed, added []File
	wanted := len(s.emptied) > 0
	for _, step := range s.steps {
		switch {
		case step.After == nil:
			file := o.renameFile(step.Path, step.Before)
			file.Untouched = !matters(step)
			wanted = wanted || !file.Untouched
			removed = append(removed, file)
		case step.Before == nil:
			o.lookup(step.Path)
			added = append(added, o.renameFile(step.Path, step.After))
		}
	}
	if !wanted {
		return nil, nil
	}
	renames, err := Renames(removed, added)
	if errors.Is(err, ErrTooLarge) {
		// As in git, the files are then only removed and added, which conflicts with any edit of them.
		return nil, nil
	}
	return renames, err
}

func (o *onto) renameFile(name string, entry *change.Entry) File {
	file := File{Path: name, Hash: string(entry.Type) + string(entry.Hash), Size: entry.Size}
	if entry.Type == change.TypeFile {
		file.Text = func() ([]byte, error) { return entry.Content(o.content) }
	}
	return file
}

// followFolders finds git's conflict of place: one side has renamed a folder, and the other has put a new file in it.
func (o *onto) followFolders() {
	ours, theirs := o.ours.renamedFolders(o.ours.likelyRenames(o.change)), o.theirs.renamedFolders(o.theirs.renames)
	o.moveAdded(o.theirs, o.ours, ours, theirs)
	o.moveAdded(o.ours, o.theirs, theirs, ours)
}

// moveAdded moves the files that adder has put in the folders that mover has renamed.
func (o *onto) moveAdded(adder, mover party, renamed, renamedByAdder map[string]string) {
	for _, step := range adder.steps {
		folder := path.Dir(step.Path)
		to, moved := renamed[folder]
		_, movedOn := renamedByAdder[to]
		if step.Before != nil || !moved || movedOn {
			continue
		}
		why := "the " + adder.name + " adds it in " + folder + "/, which the " + mover.name + " has renamed"
		destination := path.Join(to, path.Base(step.Path))
		if to == "" || o.taken(destination) || o.at(step.Path) == nil || change.CheckPath(destination) != nil {
			o.conflict(step.Path, why, "it stays where it was added")
			continue
		}
		o.results[destination] = o.at(step.Path)
		o.results[step.Path] = nil
		o.conflict(step.Path, why+" to "+to+"/", "it is at "+destination)
	}
}

// likelyRenames adds to the workspace's renames those of edited files whose old content is gone, because the change
// does not touch them. Git would compare contents; this goes by name and size. It can only lead to a conflict.
func (s party) likelyRenames(c change.Change) map[string]string {
	if len(s.emptied) == 0 {
		return nil
	}
	paired := map[string]bool{}
	for from, to := range s.renames {
		paired[from], paired[to] = true, true
	}
	added := map[string]change.File{}
	for _, step := range s.steps {
		if step.Before == nil && !paired[step.Path] {
			added[path.Base(step.Path)] = step
		}
	}
	likely := map[string]string{}
	maps.Copy(likely, s.renames)
	for _, step := range s.steps {
		_, compared := c.Find(step.Path)
		namesake, found := added[path.Base(step.Path)]
		if step.After != nil || paired[step.Path] || compared || !found {
			continue
		}
		smaller, larger := min(step.Before.Size, namesake.After.Size), max(step.Before.Size, namesake.After.Size)
		if smaller > 0 && 2*smaller >= larger {
			likely[step.Path] = namesake.Path
		}
	}
	return likely
}

// renamedFolders says where most files of each emptied folder went: "." for the top, and "" for a tie.
func (s party) renamedFolders(renames map[string]string) map[string]string {
	votes := map[string]map[string]int{}
	for from, to := range renames {
		// A file that kept its place below a folder speaks for that folder too.
		for from, to = path.Dir(from), path.Dir(to); from != "."; from, to = path.Dir(from), path.Dir(to) {
			if s.emptied[from] {
				if votes[from] == nil {
					votes[from] = map[string]int{}
				}
				votes[from][to]++
			}
			if path.Base(from) != path.Base(to) {
				break
			}
		}
	}
	folders := map[string]string{}
	for from, counts := range votes {
		ranked := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return counts[b] - counts[a] })
		folders[from] = ranked[0]
		if len(ranked) > 1 && counts[ranked[0]] == counts[ranked[1]] {
			folders[from] = ""
		}
	}
	return folders
}
