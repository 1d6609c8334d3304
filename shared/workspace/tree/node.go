package tree

import (
	"crypto/sha256"
	"sort"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// A state is the hash of its top folder's node, and ledgers cite states for good. So the bytes of version 1 never
// change: anything new needs a new number in the header, and auditors keep reading the old one.
//
//	node  = "tenon folder 1\n" *( ( entry / "d:" 64hex ) " " name NUL )
//	entry = type ":" 3octal ":" size ":" 64hex
const nodeHeader = "tenon folder 1\n"

// node is a folder that holds at least one file at some depth. It never changes. A nil node is an empty folder.
type node struct {
	children []child // in the byte order of their names
	hash     protocol.Hash
	files    int
	bytes    int64
}

type child struct {
	name   string
	entry  change.Entry // if folder is nil
	folder *node
}

func newNode(children []child) *node {
	if len(children) == 0 {
		return nil
	}
	n := &node{children: children}
	for _, c := range children {
		if c.folder != nil {
			n.files, n.bytes = n.files+c.folder.files, n.bytes+c.folder.bytes
		} else {
			n.files, n.bytes = n.files+1, n.bytes+c.entry.Size
		}
	}
	n.hash = protocol.HashFromSum(sha256.Sum256(n.encode()))
	return n
}

func (n *node) list() []child {
	if n == nil {
		return nil
	}
	return n.children
}

func (n *node) sum() protocol.Hash {
	if n == nil {
		return protocol.HashOf([]byte(nodeHeader))
	}
	return n.hash
}

func (n *node) encode() []byte {
	data := append(make([]byte, 0, len(nodeHeader)+100*len(n.list())), nodeHeader...)
	for _, c := range n.list() {
		if c.folder != nil {
			data = append(append(data, "d:"...), c.folder.hash.Hex()...)
		} else {
			mode := c.entry.Mode
			data = append(data, byte(c.entry.Type), ':', '0'+byte(mode>>6&7), '0'+byte(mode>>3&7), '0'+byte(mode&7), ':')
			data = append(append(strconv.AppendInt(data, c.entry.Size, 10), ':'), c.entry.Hash.Hex()...)
		}
		data = append(append(append(data, ' '), c.name...), 0)
	}
	return data
}

// find returns what the folder holds under a name: a file, a folder or neither.
func (n *node) find(name string) (*change.Entry, *node) {
	children := n.list()
	if i, ok := sort.Find(len(children), func(i int) int { return strings.Compare(name, children[i].name) }); ok {
		return children[i].held()
	}
	return nil, nil
}

// findNear is find for a name that is likely to be at the place i.
func (n *node) findNear(i int, name string) (*change.Entry, *node) {
	if children := n.list(); i < len(children) && children[i].name == name {
		return children[i].held()
	}
	return n.find(name)
}

func (c *child) held() (*change.Entry, *node) {
	if c.folder != nil {
		return nil, c.folder
	}
	return &c.entry, nil
}

// at is find for a whole path.
func (n *node) at(path string) (entry *change.Entry, folder *node) {
	folder = n
	for name := range strings.SplitSeq(path, "/") {
		entry, folder = folder.find(name)
	}
	return entry, folder
}

// walk visits each file below dir, which is empty or ends in "/", until visit returns false.
func (n *node) walk(dir string, visit func(string, change.Entry) bool) bool {
	for _, c := range n.list() {
		if c.folder == nil && !visit(dir+c.name, c.entry) || c.folder != nil && !c.folder.walk(dir+c.name+"/", visit) {
			return false
		}
	}
	return true
}

// part is what a change does to one name in a folder.
type part struct {
	own   *change.File  // the step of the name itself
	below change.Change // the steps inside it
}

// split groups steps, which all lie below dir, by their next name.
func split(dir string, steps change.Change) map[string]part {
	parts := map[string]part{}
	for i, f := range steps {
		name, _, deeper := strings.Cut(f.Path[len(dir):], "/")
		p := parts[name]
		if deeper {
			p.below = steps[i-len(p.below) : i+1] // paths with one prefix are neighbours
		} else {
			p.own = &steps[i]
		}
		parts[name] = p
	}
	return parts
}
