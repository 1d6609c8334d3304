package tree

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// A proof evolves by the same rules as a node.
//
//	proof = "tenon proof 1\n" 1*( length "\n" node )
const proofHeader = "tenon proof 1\n"

// Proof returns the nodes of s that lie above the paths of c, the top folder's first. With c alone, they are enough
// to derive the hashes of s and of s.Apply(c). The change must be one that Apply accepts.
func (s *Snapshot) Proof(c change.Change) []byte {
	return s.root.prove([]byte(proofHeader), "", c)
}

func (n *node) prove(proof []byte, dir string, steps change.Change) []byte {
	data := n.encode()
	proof = append(fmt.Appendf(proof, "%d\n", len(data)), data...)
	parts := split(dir, steps)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if _, folder := n.find(name); folder != nil && len(parts[name].below) > 0 {
			proof = folder.prove(proof, dir+name+"/", parts[name].below)
		}
	}
	return proof
}
