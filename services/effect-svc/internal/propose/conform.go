package propose

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
)

// conform fits whole files to those that they replace. It refuses to replace one that the model never saw, which would
// lose its content; the next try's context then has that file, because this failure names it.
func conform(p Proposal, workspace map[string][]byte) (Proposal, error) {
	for _, path := range slices.Sorted(maps.Keys(p.Files)) {
		old, exists := workspace[path]
		if exists && old == nil {
			return Proposal{}, &NoProposalError{
				Why: fmt.Sprintf("it replaces %s, which the model was not shown", path), Malformed: true, Words: p.Words,
			}
		}
		p.Files[path] = savedLike(old, p.Files[path])
	}
	return p, nil
}

// savedLike restores what a model cannot see or say in a fence: CRLF, a byte order mark, and no final newline.
func savedLike(old, text []byte) []byte {
	lf, crlf, bom := []byte("\n"), []byte("\r\n"), []byte("\ufeff")
	if len(old) > 0 && !bytes.HasSuffix(old, lf) {
		text = bytes.TrimSuffix(text, lf)
	}
	if 2*bytes.Count(old, crlf) > bytes.Count(old, lf) {
		text = bytes.ReplaceAll(text, lf, crlf)
	}
	if bytes.HasPrefix(old, bom) && !bytes.HasPrefix(text, bom) {
		text = append(bom, text...)
	}
	return text
}
