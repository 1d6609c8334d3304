package hub

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

const maxServiceRequests = 16

// sideBySide answers a bounded number of requests at once. The rest wait in the subscription, which is bounded too.
func sideBySide(ctx context.Context, answer func(context.Context, *nats.Msg) (*nats.Msg, error)) nats.MsgHandler {
	slots := make(chan struct{}, maxServiceRequests)
	return func(m *nats.Msg) {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			reply, err := answer(ctx, m)
			if err != nil {
				reply = &nats.Msg{Header: nats.Header{bus.HeaderFault: {fault(err)}}, Data: []byte(err.Error())}
			}
			_ = m.RespondMsg(reply) // The service asks again.
		}()
	}
}

func fault(err error) string {
	_, full := errors.AsType[*streams.FullError](err)
	switch {
	case errors.Is(err, blobstore.ErrNotFound):
		return bus.FaultMissing
	case errors.Is(err, blobstore.ErrDamaged):
		return bus.FaultDamaged
	case errors.Is(err, blobstore.ErrInvalid) || full:
		return bus.FaultRefused
	default:
		return bus.FaultRetry
	}
}

// hello replies only once the queue exists, because the server meets a pull from a missing consumer with silence.
func (h *Hub) hello(ctx context.Context, m *nats.Msg) (*nats.Msg, error) {
	name, _ := sender(m.Subject, servicePrefix)
	if err := h.AddQueue(ctx, work.Principal(name)); err != nil {
		return nil, err
	}
	h.load(m)
	h.on.Hello(work.Principal(name))
	return &nats.Msg{}, nil
}

// load passes on the load that a worker states, by itself or in its hello.
func (h *Hub) load(m *nats.Msg) {
	name, _ := sender(m.Subject, servicePrefix)
	service, _ := work.Principal(name).Service()
	for load, err := range bus.Lines[work.Load](m.Data) {
		if err == nil && service.IsWorker() {
			h.on.Load(work.Principal(name), *load)
		}
	}
}

func (h *Hub) output(m *nats.Msg) {
	name, _ := sender(m.Subject, servicePrefix)
	for chunk, err := range bus.Lines[work.Chunk](m.Data) {
		if err == nil {
			h.on.Output(work.Principal(name), *chunk)
		}
	}
}

func (h *Hub) blob(ctx context.Context, m *nats.Msg) (*nats.Msg, error) {
	switch _, verb := sender(m.Subject, servicePrefix); verb {
	case bus.VerbBlobGet:
		return h.getBlob(ctx, m.Data)
	case bus.VerbBlobPut:
		return &nats.Msg{}, h.putBlob(ctx, m.Header.Get(bus.HeaderStep), m.Data)
	default:
		return nil, fmt.Errorf("%w: there is no verb %.40q", blobstore.ErrInvalid, verb)
	}
}

func (h *Hub) getBlob(ctx context.Context, body []byte) (*nats.Msg, error) {
	var request protocol.BlobRequest
	if work.Decode(body, &request) != nil || !request.Hash.Valid() || request.Offset < 0 {
		return nil, blobstore.ErrNotFound
	}
	blob, err := h.on.Blob(ctx, request.Hash, request.Offset)
	return &nats.Msg{Header: nats.Header{bus.HeaderSize: {strconv.FormatInt(blob.Size, 10)}}, Data: blob.Data}, err
}

func (h *Hub) putBlob(ctx context.Context, step string, body []byte) (err error) {
	switch step {
	case "":
		_, err = h.blobs.Put(ctx, body)
	case bus.StepPart:
		_, err = h.blobs.PutPart(ctx, body)
	case bus.StepJoin:
		var whole bus.Parts
		if work.Decode(body, &whole) != nil {
			return fmt.Errorf("%w: its list of parts cannot be read", blobstore.ErrInvalid)
		}
		err = h.blobs.Join(ctx, whole)
	default:
		err = fmt.Errorf("%w: there is no step %.40q", blobstore.ErrInvalid, step)
	}
	return err
}
