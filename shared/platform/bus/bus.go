package bus

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

const (
	maxOutboxLines = 1 << 16
	maxOutboxBytes = 64 << 20
	firstResend    = time.Second
	lastResend     = 4 * time.Second
)

// Bus is one service's link to the ledger. It works for as long as the connection is open.
type Bus struct {
	// A worker sets these before it serves. Load returns what it has in hand, and Again is given each further copy of
	// an item that is being handled.
	Load  func() work.Load
	Again func(*work.Item)

	env      service.Env
	instance string
	// One outbox for answers and live output keeps a command's last words ahead of its result.
	outbox *Queue[outgoing]

	mu       sync.Mutex
	proposed uint64
	awaited  map[string]chan *protocol.Problem
}

type outgoing struct {
	line   []byte
	output bool
}

// Dial returns the link for env's principal. The ledger need not be running yet.
func Dial(_ context.Context, env service.Env) (*Bus, error) {
	b := &Bus{env: env, instance: rand.Text(), awaited: map[string]chan *protocol.Problem{}}
	b.outbox = NewQueue(maxOutboxLines, maxOutboxBytes, Paced(b.post))
	if _, err := env.Conn.Subscribe(receiptPrefix+b.instance+".*", b.takeReceipt); err != nil {
		return nil, fmt.Errorf("listen for receipts: %w", err)
	}
	return b, nil
}

func (b *Bus) post(lines []outgoing) {
	output := Batch{Send: func(m []byte) { _ = Post(b.env.Conn, "bus.output", servicePrefix+VerbOutput, m) }}
	answers := Batch{Send: b.postAnswers}
	for _, o := range lines {
		if o.output {
			output.Add(o.line)
		} else {
			answers.Add(o.line)
		}
	}
	output.Flush()
	answers.Flush()
}

func (b *Bus) postAnswers(message []byte) {
	if err := Post(b.env.Conn, "bus.answer", answerSubject, message); err != nil {
		b.env.Log.Debug("answers were not sent; the ledger will ask again", "error", err)
	}
}

// Send sends an answer once. It suits what is cheap to do again when the item comes again.
func (b *Bus) Send(a work.Answer) {
	line, err := Encode(&a)
	if err != nil {
		b.env.Log.Error("dropped an answer", "work", a.Work, "error", err)
		return
	}
	b.outbox.Put(outgoing{line: line}, len(line))
}

// Propose sends an answer until the ledger has recorded it or refused it, and returns the refusal if there is one.
// The error is only ever the context's.
func (b *Bus) Propose(ctx context.Context, a work.Answer) (*protocol.Problem, error) {
	number, receipt := b.await()
	defer b.forget(number)
	a.Receipt = b.instance + "." + number
	line, err := Encode(&a)
	if err != nil {
		return protocol.Problemf(protocol.ReasonTooLarge, "the worker's report cannot be sent: %v", err), nil
	}
	for patience := firstResend; ctx.Err() == nil; patience = min(2*patience, lastResend) {
		b.outbox.Put(outgoing{line: line}, len(line))
		select {
		case problem := <-receipt:
			return problem, nil
		case <-ctx.Done():
		case <-time.After(patience):
		}
	}
	return nil, ctx.Err()
}

func (b *Bus) await() (string, <-chan *protocol.Problem) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.proposed++
	number := strconv.FormatUint(b.proposed, 10)
	b.awaited[number] = make(chan *protocol.Problem, 1)
	return number, b.awaited[number]
}

func (b *Bus) forget(number string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.awaited, number)
}

func (b *Bus) takeReceipt(m *nats.Msg) {
	receipt, err := safely(decode[work.Receipt], m.Data)
	if err != nil {
		b.env.Log.Error("dropped a receipt that cannot be read", "error", err)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case b.awaited[m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]] <- receipt.Problem:
	default: // Only the first receipt counts: a later one is about a copy.
	}
}
