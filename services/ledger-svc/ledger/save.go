package ledger

import (
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/index"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A checkpoint is signed and the index is written this long after an event, or after this many bytes of them. A save
// holds a page of the index in memory for nearly each id that it adds, so its size sets the process's peak.
const (
	saveAfter = 2 * time.Second
	saveBytes = 2 << 20
)

// saving says what the index lacks.
type saving struct {
	since time.Time
	bytes int
	// done is closed when the save that is under way has ended.
	done chan struct{}
}

func (s *saving) count(lines []state.Line) {
	for _, line := range lines {
		s.bytes += len(line.Bytes)
	}
}

func (s *saving) due(now time.Time, lines []state.Line) bool {
	s.count(lines)
	if s.bytes > 0 && s.since.IsZero() {
		s.since = now
	}
	return s.bytes >= saveBytes || s.bytes > 0 && now.Sub(s.since) >= saveAfter
}

// save has the core's present state indexed once it is stored, unless a save is under way. The result is closed when
// that or this one has ended.
func (l *ledger) save() <-chan struct{} {
	if l.saving.done != nil {
		return l.saving.done
	}
	done := make(chan struct{})
	if l.saving.bytes == 0 {
		close(done)
		return done
	}
	saved := l.core.State.Save()
	l.saving = saving{done: done}
	l.writer.seal(func() {
		l.saves <- index.Update{State: saved, Frontier: l.writer.frontier.Clone(), Commits: l.history.unsaved(), Subtrees: l.writer.frontier.Grown()}
	})
	return done
}

// keepIndex writes the checkpoint before the index, so that the checkpoint is never the older of the two. A crash
// between them only makes the next start read more of the stream.
func (l *ledger) keepIndex() error {
	for {
		var update index.Update
		select {
		case <-l.ctx.Done():
			return nil
		case update = <-l.saves:
		}
		if _, err := l.sign(update.Frontier); err != nil {
			return err
		}
		crash.At("ledger.checkpointed")
		if err := l.index.Save(update); err != nil {
			return err
		}
		crash.At("ledger.indexed")
		l.history.saved(update.Commits[len(update.Commits)-1].Number)
		l.mu.Lock()
		l.core.State.Archived(update.State)
		close(l.saving.done)
		l.saving.done = nil
		l.mu.Unlock()
	}
}

// signed is the size of the checkpoint that is kept.
type signed struct {
	mu   sync.Mutex
	size int64
}

// sign keeps a checkpoint before anyone is given it, so that the ledger never goes back on one.
func (l *ledger) sign(f checkpoint.Frontier) (string, error) {
	l.signed.mu.Lock()
	defer l.signed.mu.Unlock()
	note, err := l.keeper.Sign(f)
	if err != nil || f.Size <= l.signed.size {
		return note, err
	}
	if err = l.keeper.Save(note); err == nil {
		l.signed.size = f.Size
	}
	return note, err
}

// export replies with a checkpoint.
func (l *ledger) export(c *call, f checkpoint.Frontier) {
	note, err := l.sign(f)
	if err != nil {
		c.done(encode(refusal(unavailable(err))))
		return
	}
	c.done(encode(protocol.Checkpoint{Size: protocol.Seq(f.Size), Note: note, Key: l.keeper.Key()}))
}
