package tree

import (
	"strings"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

// Cursor looks up many paths in one snapshot. It is quick for neighbours, and is not safe for concurrent use.
type Cursor struct {
	snapshot *Snapshot
	dir      string // of the last path: empty, or ends in "/"
	node     *node
	view     *record
	place    int // of the last name in view
}

// Cursor returns a new cursor.
func (s *Snapshot) Cursor() *Cursor { return &Cursor{snapshot: s, node: s.root, view: s.view} }

// seek moves to path, and returns its last name.
func (c *Cursor) seek(path string) string {
	cut := strings.LastIndexByte(path, '/') + 1
	if dir := path[:cut]; dir != c.dir {
		c.dir, c.node, c.view = dir, c.snapshot.root, c.snapshot.view
		for dir != "" {
			var name string
			name, dir, _ = strings.Cut(dir, "/")
			_, c.node = c.node.find(name)
			c.view = c.view.find(name).Folder
		}
	}
	name := path[cut:]
	switch {
	case c.view.holdsAt(c.place, name):
	case c.view.holdsAt(c.place+1, name):
		c.place++
	default:
		c.place, _ = c.view.search(name)
	}
	return name
}

func (c *Cursor) entry(path string) *change.Entry {
	name := c.seek(path)
	entry, _ := c.node.findNear(c.place, name)
	return entry
}

func (c *Cursor) scanned(path string) item {
	name := c.seek(path)
	return c.view.findNear(c.place, name)
}

// Has reports whether a file or link is observed at path.
func (c *Cursor) Has(path string) bool { return c.entry(path) != nil }

// Indexed reports whether the snapshot's file at path is the very one of which git noted st.
func (c *Cursor) Indexed(path string, st gitrepo.Stat) bool {
	it := c.scanned(path)
	return it.Stamp != stamp{} && it.Entry.Equal(c.entry(path)) &&
		gitrepo.TimeOf(it.Stamp.Ctime) == st.Ctime && gitrepo.TimeOf(it.Stamp.Mtime) == st.Mtime &&
		uint32(it.Stamp.Inode) == st.Inode && uint32(it.Stamp.Size) == st.Size
}

// Indexed is [Cursor.Indexed] for one path.
func (s *Snapshot) Indexed(path string, st gitrepo.Stat) bool { return s.Cursor().Indexed(path, st) }

// Stat returns what git would have noted, but for its owner, of the file that was scanned at path, if the scan vouches for that.
func (c *Cursor) Stat(path string) (gitrepo.Stat, bool) {
	st := c.scanned(path).Stamp
	return gitrepo.Stat{
		Ctime: gitrepo.TimeOf(st.Ctime), Mtime: gitrepo.TimeOf(st.Mtime),
		Device: uint32(st.Device), Inode: uint32(st.Inode), Size: uint32(st.Size),
	}, st != stamp{}
}
