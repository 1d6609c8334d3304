package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Why a blob cannot be had.
var (
	ErrNoBlob  = errors.New("the ledger has no such blob")
	ErrDamaged = errors.New("the stored blob does not match its hash")
)

var errRefused = errors.New("the ledger refused")

// Blob returns the bytes that h names, from the item if they came with it. It waits for a ledger that is away.
func (b *Bus) Blob(ctx context.Context, item *work.Item, h protocol.Hash) ([]byte, error) {
	if item != nil {
		if blob, ok := item.Blobs[h]; ok && protocol.HashOf(blob) == h {
			return blob, nil
		}
	}
	blob, err := b.fetch(ctx, h)
	if err == nil && protocol.HashOf(blob) != h {
		err = ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", h.Short(), err)
	}
	return blob, nil
}

func (b *Bus) fetch(ctx context.Context, h protocol.Hash) ([]byte, error) {
	blob := []byte{}
	for {
		body, err := work.Encode(protocol.BlobRequest{Hash: h, Offset: int64(len(blob))})
		if err != nil {
			return nil, err
		}
		reply, err := b.ask(ctx, &nats.Msg{Subject: servicePrefix + VerbBlobGet, Data: body})
		if err != nil {
			return nil, err
		}
		size, err := strconv.Atoi(reply.Header.Get(HeaderSize))
		if err != nil || size > MaxBlob || size < len(blob) {
			return nil, ErrDamaged
		}
		blob = append(slices.Grow(blob, size-len(blob)), reply.Data...)
		if len(blob) >= size || len(reply.Data) == 0 {
			return blob, nil
		}
	}
}

// Cite returns the hash by which data can cite blob. A small blob rides in data; any other is stored first.
func (b *Bus) Cite(ctx context.Context, data protocol.Data, blob []byte) (protocol.Hash, error) {
	room := work.MaxInlineEvent
	for _, riding := range data.Common().Inline {
		if bytes.Equal(riding, blob) {
			return protocol.HashOf(blob), nil
		}
		room -= len(riding)
	}
	if len(blob) <= min(room, work.MaxInlineBlob) {
		return work.Attach(data, blob), nil
	}
	return b.Put(ctx, blob)
}

// Put stores blob, whatever its size, and returns its hash once it is on disk.
func (b *Bus) Put(ctx context.Context, blob []byte) (protocol.Hash, error) {
	if len(blob) > MaxBlob {
		return "", protocol.Problemf(protocol.ReasonTooLarge, "%d bytes cannot be recorded; the limit is %d", len(blob), MaxBlob)
	}
	h := protocol.HashOf(blob)
	if err := b.store(ctx, h, blob); err != nil {
		return "", fmt.Errorf("store blob %s: %w", h.Short(), err)
	}
	return h, nil
}

func (b *Bus) store(ctx context.Context, h protocol.Hash, blob []byte) error {
	put := func(header nats.Header, body []byte) error {
		_, err := b.ask(ctx, &nats.Msg{Subject: servicePrefix + VerbBlobPut, Header: header, Data: body})
		return err
	}
	if len(blob) <= protocol.BlobChunk {
		return put(nil, blob)
	}
	whole := Parts{Hash: h, Size: int64(len(blob))}
	for part := range slices.Chunk(blob, protocol.BlobChunk) {
		if err := put(nats.Header{HeaderStep: {StepPart}}, part); err != nil {
			return err
		}
		whole.Parts = append(whole.Parts, protocol.HashOf(part))
	}
	body, err := work.Encode(whole)
	if err != nil {
		return err
	}
	return put(nats.Header{HeaderStep: {StepJoin}}, body)
}

// ask repeats a request, which must be harmless to repeat, until the ledger gives a final answer.
func (b *Bus) ask(ctx context.Context, request *nats.Msg) (*nats.Msg, error) {
	var pause Backoff
	for patience := 2 * time.Second; ; {
		reply, err := b.askOnce(ctx, request, patience)
		if err == nil || errors.Is(err, ErrNoBlob) || errors.Is(err, ErrDamaged) || errors.Is(err, errRefused) ||
			b.env.Conn.IsClosed() {
			return reply, err
		}
		if errors.Is(err, context.DeadlineExceeded) {
			patience = min(2*patience, time.Minute) // Joining a large blob takes a while.
		}
		if err := pause.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (b *Bus) askOnce(ctx context.Context, request *nats.Msg, patience time.Duration) (reply *nats.Msg, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = crash.Step("bus."+request.Subject[len(servicePrefix):], func() error {
		reply, err = b.env.Conn.RequestMsgWithContext(ctx, request)
		return err
	})
	if err != nil {
		return nil, err
	}
	switch reply.Header.Get(HeaderFault) {
	case "":
		return reply, nil
	case FaultMissing:
		return nil, ErrNoBlob
	case FaultDamaged:
		return nil, ErrDamaged
	case FaultRefused:
		return nil, fmt.Errorf("%w: %s", errRefused, reply.Data)
	default:
		return nil, fmt.Errorf("the ledger cannot answer now: %s", reply.Data)
	}
}
