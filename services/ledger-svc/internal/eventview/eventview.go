// Package eventview shows the latest events one to a message, for people and their own consumers.
//
// The view is a copy, written without syncing and off the ledger's path. A message's stream sequence is its event's
// seq, and each is published on condition that it follows the last, so the view has no holes and no doubles. Whatever
// it lacks is read from the ledger again.
package eventview

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	maxEvents = 25_000
	maxBytes  = 256 << 20
	// Past this, events are not held for the view but read from the ledger when their turn comes.
	maxWaitingBytes = 16 << 20
	// Between rounds the view rests, so that it does not compete with a task for each commit.
	rest = 20 * time.Millisecond
)

// Read returns some of the ledger's lines, starting with the one that follows after.
type Read = func(ctx context.Context, after protocol.Seq) (lines [][]byte, err error)

// View is safe for concurrent use.
type View struct {
	js   jetstream.JetStream
	log  *slog.Logger
	read Read

	last    atomic.Uint64
	wake    chan struct{}
	closing chan struct{}
	done    chan struct{}
	stop    func()

	mu           sync.Mutex
	head         protocol.Seq
	waiting      []event
	waitingBytes int
}

type event struct {
	Seq  protocol.Seq    `json:"seq"`
	Task protocol.TaskID `json:"task"`
	Kind protocol.Kind   `json:"kind"`
	line []byte
}

// Start keeps the view until Close. It does nothing before the first Head or Publish, and never holds the ledger up.
func Start(ctx context.Context, nc *nats.Conn, log *slog.Logger, read Read) (*View, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	v := &View{
		js: js, log: log, read: read,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	v.stop = sync.OnceFunc(func() {
		close(v.closing)
		defer time.AfterFunc(streams.Attempt, cancel).Stop()
		<-v.done
		cancel()
	})
	go v.run(ctx)
	return v, nil
}

// Last returns the last event that the view is known to hold.
func (v *View) Last() protocol.Seq { return protocol.Seq(v.last.Load()) }

// Head tells the view where the ledger ends.
func (v *View) Head(seq protocol.Seq) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.advance(seq)
}

// Publish shows a committed event. It keeps line, which must not change afterwards.
func (v *View) Publish(seq protocol.Seq, task protocol.TaskID, kind protocol.Kind, line []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.waitingBytes < maxWaitingBytes {
		v.waiting = append(v.waiting, event{seq, task, kind, line})
		v.waitingBytes += len(line)
	}
	v.advance(seq)
}

func (v *View) advance(seq protocol.Seq) {
	v.head = max(v.head, seq)
	select {
	case v.wake <- struct{}{}:
	default:
	}
}

// Close shows what is waiting, if that can be done at once, and stops.
func (v *View) Close() { v.stop() }

func (v *View) take() ([]event, protocol.Seq) {
	v.mu.Lock()
	defer v.mu.Unlock()
	waiting := v.waiting
	v.waiting, v.waitingBytes = nil, 0
	return waiting, v.head
}

func (v *View) run(ctx context.Context) {
	defer close(v.done)
	var pause bus.Backoff
	for located, failures, closing := false, 0, false; !closing; {
		select {
		case <-v.wake:
		case <-v.closing:
			closing = true
		}
		waiting, head := v.take()
		if head == 0 {
			continue
		}
		var err error
		if !located {
			err = v.locate(ctx, head)
		}
		if err == nil {
			err = v.catchUp(ctx, waiting, head)
		}
		if located = err == nil; located {
			pause, failures = bus.Backoff{}, 0
			time.Sleep(rest)
			continue
		}
		if failures++; failures == 20 {
			v.log.Warn("the event view is behind; the ledger is not affected", "error", err)
		}
		closing = closing || pause.Wait(ctx) != nil
		v.Head(head)
	}
}
