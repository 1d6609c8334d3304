package ledger

import (
	"testing"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/index"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestOnlyTheLatestFetchedCommitsAreKept(t *testing.T) {
	const last = 2 * keptCommits
	for size, kept := range map[int]protocol.Seq{1: keptCommits, keptCommitBytes / 4: 4, keptCommitBytes + 1: 0} {
		var f fetched
		lines := [][]byte{make([]byte, size)}
		for seq := range protocol.Seq(last) {
			f.keep(&commit{Commit: index.Commit{First: seq + 1}, lines: lines})
		}
		for seq := protocol.Seq(1); seq <= last; seq++ {
			if c := f.holding(seq); (c != nil) != (seq > last-kept) || c != nil && c.First != seq {
				t.Errorf("with commits of %d bytes, event %d is held: %t", size, seq, c != nil)
			}
		}
	}
}
