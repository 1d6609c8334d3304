package tree

import (
	"sort"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// Why is the reason that a path is not observed.
type Why string

// The reasons that a path is not observed.
const (
	WhyGit        Why = "git"        // a .git file or folder
	WhyIgnored    Why = "ignored"    // git ignores it
	WhySpecial    Why = "special"    // a fifo, socket or device
	WhyUnreadable Why = "unreadable" // this user may not read it
	WhyExtra      Why = "extra"      // in a stage: it is no part of the wanted state
)

// Unobserved is a path that the state leaves out, with all that lies below it.
type Unobserved struct {
	Path string
	Why  Why
}

// Unobserved lists what the scan found and left out, folder by folder.
func (s *Snapshot) Unobserved() []Unobserved { return s.view.unobserved(nil, "") }

// record is what one scan learned of a folder, and what the next starts from. It never changes once the scan of
// that folder is over. Its exported fields are saved in the cache file.
type record struct {
	Stamp stamp // vouches for the names and kinds of Items
	Mtime int64
	Items []item
	Scope scopeID // the rules that the Verdicts came from

	Patterns      []byte // the folder's .gitignore
	PatternsStamp stamp

	repo *repository // whose rules start here
	node *node
}

type item struct {
	Name    string
	Kind    kind
	Verdict verdict
	Why     Why   // empty if observed
	Mtime   int64 // of a file or link; unlike Stamp, it is always set
	Stamp   stamp
	Entry   change.Entry // vouched for by Stamp
	Folder  *record
}

type kind uint8

const (
	kindGone kind = iota
	kindFile
	kindLink
	kindFolder
	kindSpecial
)

func kindOf(st *unix.Stat_t) kind {
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return kindFile
	case unix.S_IFLNK:
		return kindLink
	case unix.S_IFDIR:
		return kindFolder
	}
	return kindSpecial
}

// verdict is git's word on whether the patterns match a name, tracked or not.
type verdict uint8

const (
	unasked verdict = iota
	unmatched
	matched
)

// find returns the item with this name, or the zero item.
func (r *record) find(name string) item {
	if i, found := r.search(name); found {
		return r.Items[i]
	}
	return item{}
}

// findNear is find for a name that is likely to be at the place i, as it is in a copy of the folder.
func (r *record) findNear(i int, name string) item {
	if r.holdsAt(i, name) {
		return r.Items[i]
	}
	return r.find(name)
}

func (r *record) search(name string) (place int, found bool) {
	if r == nil {
		return 0, false
	}
	return sort.Find(len(r.Items), func(i int) int { return strings.Compare(name, r.Items[i].Name) })
}

func (r *record) holdsAt(i int, name string) bool {
	return r != nil && i < len(r.Items) && r.Items[i].Name == name
}

// isToolCache recognises the folders that pytest, ruff, mypy and the like make, which hide themselves from git.
// No ignore file of the workspace names them, yet no one means them to land.
func (r *record) isToolCache() bool {
	return r.find("CACHEDIR.TAG").Kind == kindFile && r.find(ignoreFile).Kind == kindFile
}

// EmptyFolders lists the folders in which the scan found nothing, and whose place no file of the state takes.
// They are no part of the state.
func (s *Snapshot) EmptyFolders() []string { return s.view.emptyFolders(nil, "", s.root) }

func (r *record) emptyFolders(list []string, dir string, state *node) []string {
	for i := range r.Items {
		it := &r.Items[i]
		if it.Why != "" || it.Folder == nil {
			continue
		}
		switch file, inner := state.find(it.Name); {
		case file != nil:
		case len(it.Folder.Items) == 0:
			list = append(list, dir+it.Name)
		default:
			list = it.Folder.emptyFolders(list, dir+it.Name+"/", inner)
		}
	}
	return list
}

func (r *record) unobserved(list []Unobserved, dir string) []Unobserved {
	if r == nil {
		return list
	}
	for i := range r.Items {
		if it := &r.Items[i]; it.Why != "" {
			list = append(list, Unobserved{Path: dir + it.Name, Why: it.Why})
		} else if it.Folder != nil {
			list = it.Folder.unobserved(list, dir+it.Name+"/")
		}
	}
	return list
}
