package tree

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// listed is a file, or a folder with its children. A listing is disposable, so its bytes may differ between versions.
type listed struct {
	Name     string
	Entry    change.Entry
	Children []listed
}

// Listing returns the path and entry of every file in s, for [FromListing] to read.
func (s *Snapshot) Listing() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(s.root.listing())
	return data.Bytes(), err
}

// FromListing returns the state that a listing describes, and fails unless that is the one wanted. The snapshot has
// no folder behind it, so it serves for neither Read nor Admit.
func FromListing(data []byte, want protocol.Hash) (*Snapshot, error) {
	var top []listed
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&top); err != nil {
		return nil, fmt.Errorf("read the listing of the state %s: %w", want.Short(), err)
	}
	s := &Snapshot{root: nodeOf(top)}
	if s.Hash() != want {
		return nil, fmt.Errorf("the listing of the state %s is damaged", want.Short())
	}
	return s, nil
}

func (n *node) listing() []listed {
	children := make([]listed, len(n.list()))
	for i, c := range n.list() {
		children[i] = listed{Name: c.name, Entry: c.entry, Children: c.folder.listing()}
	}
	return children
}

func nodeOf(listing []listed) *node {
	children := make([]child, len(listing))
	for i, l := range listing {
		children[i] = child{name: l.Name, entry: l.Entry, folder: nodeOf(l.Children)}
	}
	return newNode(children)
}
