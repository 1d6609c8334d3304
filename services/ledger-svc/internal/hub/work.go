package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Past any of these the oldest work is dropped, and comes again when the ledger resends.
const (
	maxUnsentItems = 1 << 16
	busBytes       = 128 << 20
	busPerSubject  = 4096
	busAge         = 30 * time.Second
)

const maxReceiptName = 128

func (h *Hub) startBus(ctx context.Context) error {
	if err := h.openQueues(ctx, h.principals()...); err != nil {
		return err
	}
	fresh := true
	h.pull(ctx, bus.Puller{
		Stream: protocol.StreamBus, Consumer: string(work.Ledger), Each: h.answers, AckAll: true,
		Prepare: func(ctx context.Context) error {
			if fresh {
				fresh = false
				return nil
			}
			return h.recoverBus(ctx)
		},
	})
	return nil
}

func (h *Hub) pull(ctx context.Context, p bus.Puller) {
	p.Conn, p.Log = h.env.Conn, h.env.Log
	go func() { _ = p.Run(ctx) }() // It fails only on a closed connection, which ends the ledger too.
}

// recoverBus follows a restart or a failover, which may have taken the stream, its consumers or what it held.
func (h *Hub) recoverBus(ctx context.Context) error {
	principals := h.principals()
	if err := h.openQueues(ctx, principals...); err != nil {
		return err
	}
	for _, p := range principals {
		h.on.Hello(p)
	}
	return nil
}

// openQueues makes sure of the stream, the ledger's own consumer and those of the given principals.
func (h *Hub) openQueues(ctx context.Context, principals ...work.Principal) error {
	h.opening.Lock()
	defer h.opening.Unlock()
	stream, err := h.openBus(ctx)
	if err != nil {
		return err
	}
	filters := map[string]string{string(work.Ledger): answerPrefix + "*"}
	for _, p := range principals {
		filters[string(p)] = workPrefix + string(p)
	}
	for name, filter := range filters {
		if err := openConsumer(ctx, stream, name, filter); err != nil {
			return fmt.Errorf("open the queue of %s: %w", name, err)
		}
	}
	return nil
}

// openBus keeps a replicated bus on disk. In memory, a restarted node has no log and so no vote until it catches up,
// and if another node went before that, all work would wait for its return.
func (h *Hub) openBus(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: protocol.StreamBus, Description: "Work for the services, and their answers. Rebuilt from the ledger.",
		Subjects: []string{"tenon.bus.>"}, Storage: jetstream.MemoryStorage, Retention: jetstream.InterestPolicy,
		Replicas: h.env.Replicas, MaxBytes: busBytes, MaxMsgsPerSubject: busPerSubject, MaxAge: busAge,
	}
	if config.Replicas > 1 {
		config.Storage = jetstream.FileStorage
	}
	stream, err := streams.Open(ctx, h.js, config)
	// Some settings cannot be edited, and this stream holds nothing that the ledger cannot send again.
	fixed := func(setting string) bool { return setting == "storage" || setting == "retention" }
	if unsafe, ok := errors.AsType[*streams.UnsafeError](err); ok && slices.ContainsFunc(unsafe.Settings, fixed) {
		if err := h.js.DeleteStream(ctx, config.Name); err != nil {
			return nil, fmt.Errorf("replace %s: %w", config.Name, err)
		}
		return streams.Open(ctx, h.js, config)
	}
	return stream, err
}

// openConsumer makes a consumer that has its stream's storage.
func openConsumer(ctx context.Context, stream jetstream.Stream, name, filter string) error {
	_, err := streams.Ask(ctx, func(ctx context.Context) (jetstream.Consumer, error) {
		return stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: name, FilterSubject: filter, AckPolicy: jetstream.AckAllPolicy, AckWait: 5 * time.Second,
			MemoryStorage: stream.CachedInfo().Config.Storage == jetstream.MemoryStorage,
		})
	})
	return err
}

// AddQueue makes the queue of a further worker.
func (h *Hub) AddQueue(ctx context.Context, p work.Principal) error {
	h.queue(p)
	return h.openQueues(ctx, p)
}

func (h *Hub) principals() []work.Principal {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.queues))
}

func (h *Hub) queue(p work.Principal) *bus.Queue[*work.Item] {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queues[p] == nil {
		subject := workPrefix + string(p)
		batch := bus.Batch{Send: func(message []byte) { h.post("hub.work", subject, message) }}
		h.queues[p] = bus.NewQueue(maxUnsentItems, 0, bus.Paced(func(items []*work.Item) {
			for _, item := range items {
				if err := addItem(&batch, item); err != nil {
					h.env.Log.Error("cannot send work", "to", p, "work", item.ID, "error", err)
				}
			}
			batch.Flush()
		}))
	}
	return h.queues[p]
}

func addItem(batch *bus.Batch, item *work.Item) error {
	err := batch.Encode(item)
	if err != nil && len(item.Blobs) > 0 {
		light := *item
		light.Blobs = nil // The service can fetch them.
		return batch.Encode(&light)
	}
	return err
}

// Send queues work and never blocks. The item is encoded later, so nothing that it points to may change.
func (h *Hub) Send(to work.Principal, item *work.Item) { h.queue(to).Put(item, 0) }

// Receipt tells a worker what became of the answer that asked for a receipt under name. It never blocks.
func (h *Hub) Receipt(to work.Principal, name string, r work.Receipt) {
	if body, err := work.Encode(r); err == nil && validReceipt(name) {
		h.send("hub.receipt", receiptPrefix+string(to)+"."+name, body)
	}
}

// validReceipt keeps a sender's text from adding wildcards or spaces to a subject.
func validReceipt(name string) bool {
	instance, number, _ := strings.Cut(name, ".")
	return len(name) <= maxReceiptName && protocol.ValidName(strings.ToLower(instance)) && protocol.ValidName(number)
}

func (h *Hub) answers(m *nats.Msg) {
	name, _ := sender(m.Subject, answerPrefix)
	for a, err := range bus.Lines[work.Answer](m.Data) {
		if err == nil && slices.ContainsFunc(a.Events, func(p work.Proposal) bool { return p.Data == nil }) {
			err = errors.New("an event has no data")
		}
		if err != nil {
			h.env.Log.Warn("dropped an answer that cannot be read", "from", name, "error", fmt.Sprintf("%.200s", err))
			continue
		}
		h.on.Answer(work.Principal(name), *a)
	}
}
