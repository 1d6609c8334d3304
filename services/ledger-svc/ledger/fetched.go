package ledger

import (
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// The bounds of [fetched].
const (
	keptCommits     = 64
	keptCommitBytes = 8 << 20
)

// fetched holds the commits that were last read from the stream. To show a task is to read its commits for its events,
// and again for its blobs. A commit under load holds hundreds of tasks, which a supersession asks about one by one.
type fetched struct {
	mu      sync.Mutex
	commits []*commit // oldest first
	bytes   int
}

// holding returns the commit that holds an event, or nil.
func (f *fetched) holding(seq protocol.Seq) *commit {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.commits, func(c *commit) bool { return c.holds(seq) }); i >= 0 {
		return f.commits[i]
	}
	return nil
}

func (f *fetched) keep(c *commit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.commits, f.bytes = append(f.commits, c), f.bytes+c.size()
	for len(f.commits) > keptCommits || f.bytes > keptCommitBytes {
		f.bytes -= f.commits[0].size()
		f.commits = slices.Delete(f.commits, 0, 1)
	}
}

func (c *commit) size() (bytes int) {
	for _, line := range c.lines {
		bytes += len(line)
	}
	return bytes
}
