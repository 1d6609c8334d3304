// Package seal holds a ledger's lines against each other and against signed checkpoints.
package seal

import "golang.org/x/mod/sumdb/tlog"

// tree is the right edge of an RFC 6962 tree: the root of each of its complete subtrees, largest first.
type tree struct {
	size  uint64
	peaks []tlog.Hash
}

func (t *tree) add(leaf tlog.Hash) {
	for n := t.size; n&1 == 1; n >>= 1 {
		last := len(t.peaks) - 1
		leaf, t.peaks = tlog.NodeHash(t.peaks[last], leaf), t.peaks[:last]
	}
	t.peaks = append(t.peaks, leaf)
	t.size++
}

// root must not be asked of an empty tree.
func (t *tree) root() tlog.Hash {
	root := t.peaks[len(t.peaks)-1]
	for i := len(t.peaks) - 2; i >= 0; i-- {
		root = tlog.NodeHash(t.peaks[i], root)
	}
	return root
}
