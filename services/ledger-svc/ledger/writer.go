package ledger

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/index"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/journal"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
)

const (
	// commitBytes is where a commit stops growing. One more answer always fits in a message.
	commitBytes = 1 << 20
	// backlogBytes is how far the core may run ahead of the disk.
	backlogBytes = 16 << 20
	// linger is how long lines that nobody waits for stay in memory, so that they can share a sync with later ones.
	linger = 10 * time.Millisecond
	// roomEvery is how often a full disk is tried again.
	roomEvery = time.Second
)

// batch is lines to store, and what to do once they and all before them are stored.
type batch struct {
	lines []state.Line
	thens []func()
	bytes int
	// sealed keeps later lines out, so that a saved state falls on the end of a commit.
	sealed bool
}

// writer is the group commit: it stores all that is waiting as one message, with one in flight.
type writer struct {
	stream *journal.Journal
	// commit and frontier say how far the stream has come. Only the writing goroutine, and what it runs, may use them.
	commit   uint64
	frontier checkpoint.Frontier
	// storing is when the commit that is in flight was begun, or nil.
	storing atomic.Pointer[time.Time]

	mu      sync.Mutex
	queue   []*batch
	backlog int
	room    chan struct{} // if not nil, it is closed when the backlog is short again
	wake    chan struct{}
	timer   *time.Timer
}

func newWriter(stream *journal.Journal, mark index.Mark) *writer {
	w := &writer{stream: stream, commit: mark.Commit, frontier: mark.Frontier, wake: make(chan struct{}, 1)}
	w.timer = time.AfterFunc(linger, w.hurry)
	return w
}

func (w *writer) hurry() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// stalled reports whether a commit has been in flight for longer than NATS takes while it can store.
func (w *writer) stalled() bool {
	began := w.storing.Load()
	return began != nil && time.Since(*began) > streams.Attempt
}

// tail returns the batch that takes further lines.
func (w *writer) tail() *batch {
	if n := len(w.queue); n == 0 || w.queue[n-1].sealed {
		w.queue = append(w.queue, &batch{})
		w.timer.Reset(linger)
	}
	return w.queue[len(w.queue)-1]
}

func (w *writer) add(lines []state.Line, thens []func(), awaited bool) {
	if len(lines) == 0 && len(thens) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, line := range lines {
		b := w.tail()
		b.lines, b.bytes, w.backlog = append(b.lines, line), b.bytes+len(line.Bytes)+1, w.backlog+len(line.Bytes)+1
		b.sealed = b.bytes >= commitBytes && !line.Joined
	}
	if len(thens) > 0 {
		b := w.tail()
		b.thens = append(b.thens, thens...)
	}
	if awaited || len(w.queue) > 1 {
		w.hurry()
	}
}

// seal runs f as soon as the lines so far are stored, and before any later ones are.
func (w *writer) seal(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.tail()
	b.thens, b.sealed = append(b.thens, f), true
	w.hurry()
}

func (w *writer) awaitRoom(ctx context.Context) {
	w.mu.Lock()
	if w.backlog > backlogBytes && w.room == nil {
		w.room = make(chan struct{})
	}
	room := w.room
	w.mu.Unlock()
	if room != nil {
		select {
		case <-room:
		case <-ctx.Done():
		}
	}
}

// take returns the next batch, or nil.
func (w *writer) take() *batch {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		return nil
	}
	b := w.queue[0]
	w.queue[0], w.queue = nil, w.queue[1:]
	if w.backlog -= b.bytes; w.room != nil && w.backlog <= backlogBytes {
		close(w.room)
		w.room = nil
	}
	if len(w.queue) > 0 {
		w.hurry()
	}
	return b
}

// write stores batches until the ledger stops.
func (l *ledger) write() error {
	for {
		select {
		case <-l.ctx.Done():
			return nil
		case <-l.writer.wake:
		}
		if b := l.writer.take(); b != nil {
			if err := l.store(b); err != nil {
				return err
			}
			for _, then := range b.thens {
				then()
			}
		}
	}
}

// store appends a batch. A crash before the append loses only what nobody has been told. A crash after it loses
// nothing: a restart reads the commit, and hands out the work again.
func (l *ledger) store(b *batch) error {
	if len(b.lines) == 0 {
		return nil
	}
	w, data := l.writer, make([]byte, 0, b.bytes)
	for _, line := range b.lines {
		data = append(append(data, line.Bytes...), '\n')
	}
	started := time.Now()
	w.storing.Store(&started)
	defer w.storing.Store(nil)
	if err := l.append(w.commit+1, data); err != nil {
		return err
	}
	w.commit++
	l.metrics.committed(time.Since(started), b.lines)
	l.history.add(w.commit, b.lines)
	for _, line := range b.lines {
		w.frontier.Append(line.Bytes)
		l.view.Publish(line.Seq, line.Task, line.Kind, line.Bytes)
	}
	return nil
}

// append waits out a full disk. Meanwhile the ledger is not ready, and nothing is acknowledged.
func (l *ledger) append(number uint64, data []byte) error {
	for waited := false; ; waited = true {
		err := l.writer.stream.Append(l.ctx, number, data)
		if _, full := errors.AsType[*journal.FullError](err); !full {
			if waited && err == nil {
				l.env.Ready(true)
			}
			return err
		}
		if !waited {
			l.env.Log.Error("the ledger has no room, and takes nothing until it has", "error", err)
			l.env.Ready(false)
		}
		select {
		case <-l.ctx.Done():
			return err
		case <-time.After(roomEvery):
		}
	}
}
