package bus

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// ErrAborted is the cause with which an item's context ends when the ledger calls the work off.
var ErrAborted = errors.New("the work was called off")

const helloTimeout = 2 * time.Second

// ServePure answers each item with decide until ctx ends. The blobs that an item needs are in Item.Blobs by then,
// but for any that is missing or damaged. An answer that says nothing is not sent. decide must not keep the item.
func ServePure(ctx context.Context, env service.Env, decide func(*work.Item) work.Answer) error {
	b := &Bus{env: env}
	answers := Batch{Send: b.postAnswers}
	var desk work.Desk
	return b.pull(ctx, func(message []byte) {
		for item := range b.itemsIn(message, desk.Decode) {
			if err := b.answer(ctx, item, decide, &answers); err != nil && ctx.Err() == nil {
				env.Log.Error("cannot answer", "work", item.ID, "error", err)
			}
		}
		answers.Flush()
	})
}

func (b *Bus) answer(ctx context.Context, item *work.Item, decide func(*work.Item) work.Answer, answers *Batch) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := b.fillNeeds(ctx, item); err != nil {
		return err
	}
	a := decide(item)
	if len(a.Events) == 0 && len(a.Reply) == 0 && a.Refusal == nil {
		return nil
	}
	return answers.Encode(&a)
}

func (b *Bus) fillNeeds(ctx context.Context, item *work.Item) error {
	if item.Blobs == nil && len(item.Needs) > 0 {
		item.Blobs = map[protocol.Hash][]byte{}
	}
	for _, h := range item.Needs {
		switch blob, err := b.Blob(ctx, item, h); {
		case err == nil:
			item.Blobs[h] = blob
		case errors.Is(err, ErrNoBlob) || errors.Is(err, ErrDamaged):
			b.env.Log.Error("deciding without a blob", "work", item.ID, "error", err)
			delete(item.Blobs, h)
		default:
			return err
		}
	}
	return nil
}

// Serve calls handle for each item, on a goroutine of its own, until ctx ends and those calls have returned.
// A copy of an item that is being handled is dropped; if it says Abort, that call's context ends with [ErrAborted].
func (b *Bus) Serve(ctx context.Context, handle func(ctx context.Context, item *work.Item)) error {
	var (
		calls   sync.WaitGroup
		mu      sync.Mutex
		running = map[string]context.CancelCauseFunc{}
	)
	ctx, stop := context.WithCancel(ctx)
	start := func(item *work.Item) {
		mu.Lock()
		defer mu.Unlock()
		id := item.ID
		if cancel, busy := running[id]; busy {
			if item.Abort {
				cancel(ErrAborted)
			}
			if b.Again != nil {
				b.Again(item)
			}
			return
		}
		itemCtx, cancel := context.WithCancelCause(ctx)
		if running[id] = cancel; item.Abort {
			cancel(ErrAborted)
		}
		calls.Go(func() {
			growStack()
			handle(itemCtx, item)
			cancel(nil)
			mu.Lock()
			defer mu.Unlock()
			delete(running, id)
		})
	}
	err := b.pull(ctx, func(message []byte) {
		for item := range b.itemsIn(message, decode[work.Item]) {
			start(item)
		}
	})
	stop()
	calls.Wait()
	b.outbox.Wait()
	return err
}

func (b *Bus) pull(ctx context.Context, each func(message []byte)) error {
	defer b.env.Ready(false)
	return Puller{
		Conn: b.env.Conn, Log: b.env.Log, Stream: protocol.StreamBus, Consumer: string(b.env.Principal),
		Prepare: b.hello, Each: func(m *nats.Msg) { each(m.Data) }, AckAll: true,
	}.Run(ctx)
}

// itemsIn decodes each item only when its turn comes, so that it is still in the processor's cache.
func (b *Bus) itemsIn(message []byte, read func([]byte) (*work.Item, error)) iter.Seq[*work.Item] {
	return func(yield func(*work.Item) bool) {
		for item, err := range linesWith(message, read) {
			if err != nil {
				b.env.Log.Error("dropped work that cannot be read", "error", err)
			} else if !yield(item) {
				return
			}
		}
	}
}

// hello has the ledger make sure of this principal's queue, and send all its pending work again.
func (b *Bus) hello(ctx context.Context) error {
	_, err := b.askOnce(ctx, &nats.Msg{Subject: servicePrefix + VerbHello, Data: b.load()}, helloTimeout)
	b.env.Ready(err == nil)
	return err
}

// StateLoad tells the ledger what the worker has in hand. If that is lost, the next one makes up for it.
func (b *Bus) StateLoad() { _ = Post(b.env.Conn, "bus.load", servicePrefix+VerbLoad, b.load()) }

// Tidied answers a [work.Tidy]. If that is lost, the ledger asks again.
func (b *Bus) Tidied(t work.Tidied) {
	line, err := Encode(&t)
	if err != nil {
		line, _ = Encode(&work.Tidied{Work: t.Work, Error: err.Error()})
	}
	_ = Post(b.env.Conn, "bus.tidied", servicePrefix+VerbTidied, line)
}

func (b *Bus) load() []byte {
	if b.Load == nil {
		return nil
	}
	line, _ := Encode(b.Load()) // names and numbers always encode
	return line
}
