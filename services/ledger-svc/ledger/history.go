package ledger

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/index"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/journal"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// pageBytes is where a page of events stops growing.
const pageBytes = 2 << 20

// commit is a stored commit with its lines.
type commit struct {
	index.Commit
	lines [][]byte
}

func (c *commit) holds(seq protocol.Seq) bool {
	return c != nil && seq >= c.First && seq < c.First+protocol.Seq(len(c.lines))
}

// history reads stored events: from memory until the index can find them, and from the stream after that.
type history struct {
	stream *journal.Journal
	index  *index.Index

	mu     sync.RWMutex
	recent []*commit
	last   protocol.Seq

	fetched fetched
}

func (h *history) head() protocol.Seq {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.last
}

func (h *history) add(number uint64, lines []state.Line) {
	c := &commit{Commit: index.Commit{Number: number, First: lines[0].Seq}, lines: make([][]byte, len(lines))}
	for i, line := range lines {
		c.lines[i] = line.Bytes
		for _, blob := range line.Data.Common().Inline {
			if c.Inline == nil {
				c.Inline = map[protocol.Hash]protocol.Seq{}
			}
			c.Inline[protocol.HashOf(blob)] = line.Seq
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recent, h.last = append(h.recent, c), lines[len(lines)-1].Seq
}

func (h *history) snapshot() []*commit {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.recent
}

// unsaved returns the commits that the index lacks.
func (h *history) unsaved() []index.Commit {
	var commits []index.Commit
	for _, c := range h.snapshot() {
		commits = append(commits, c.Commit)
	}
	return commits
}

// saved lets go of the commits up to one that the index has reached.
func (h *history) saved(number uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recent = slices.DeleteFunc(slices.Clone(h.recent), func(c *commit) bool { return c.Number <= number })
}

func (h *history) commitOf(ctx context.Context, seq protocol.Seq) (*commit, error) {
	recent := h.snapshot()
	if i := sort.Search(len(recent), func(i int) bool { return recent[i].First > seq }); i > 0 && recent[i-1].holds(seq) {
		return recent[i-1], nil
	}
	if c := h.fetched.holding(seq); c != nil {
		return c, nil
	}
	place, err := h.index.CommitOf(seq)
	if err != nil {
		return nil, err
	}
	data, err := h.stream.Get(ctx, place.Number)
	if err != nil {
		return nil, err
	}
	if c := (&commit{Commit: place, lines: splitCommit(data)}); c.holds(seq) {
		h.fetched.keep(c)
		return c, nil
	}
	return nil, fmt.Errorf("commit %d of the stream does not hold event %d", place.Number, seq)
}

// lines returns the first page of some stored events, which must be in order.
func (h *history) lines(ctx context.Context, seqs []protocol.Seq) (lines [][]byte, err error) {
	var c *commit
	for size := 0; len(seqs) > 0 && size < pageBytes; seqs = seqs[1:] {
		if !c.holds(seqs[0]) {
			if c, err = h.commitOf(ctx, seqs[0]); err != nil {
				return nil, err
			}
		}
		line := c.lines[seqs[0]-c.First]
		lines, size = append(lines, line), size+len(line)
	}
	return lines, nil
}

// following returns up to limit positions after one, as far as head.
func following(after, head protocol.Seq, limit int) []protocol.Seq {
	var seqs []protocol.Seq
	for seq := after; seq < head && len(seqs) < limit; seq++ {
		seqs = append(seqs, seq+1)
	}
	return seqs
}

// after returns a page of the events that follow seq.
func (h *history) after(ctx context.Context, seq protocol.Seq) ([][]byte, error) {
	return h.lines(ctx, following(seq, h.head(), protocol.MaxPage))
}

// inline returns a blob that rides in a stored event.
func (h *history) inline(ctx context.Context, hash protocol.Hash) ([]byte, bool, error) {
	var seqs []protocol.Seq
	for _, c := range h.snapshot() {
		if seq, ok := c.Inline[hash]; ok {
			seqs = []protocol.Seq{seq}
			break
		}
	}
	var err error
	if seqs == nil {
		if seqs, err = h.index.Carrying(hash); err != nil {
			return nil, false, err
		}
	}
	for _, seq := range seqs {
		c, err := h.commitOf(ctx, seq)
		if err != nil {
			return nil, false, err
		}
		_, data, err := state.Parse(c.lines[seq-c.First])
		if err != nil {
			return nil, false, err
		}
		for _, blob := range data.Common().Inline {
			if protocol.HashOf(blob) == hash {
				return blob, true, nil
			}
		}
	}
	return nil, false, nil
}
