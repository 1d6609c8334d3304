package hub

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// TurnAway has NATS tell actors that nobody serves, upon which they send again. Requests that are on their way still
// reach the ledger.
func (h *Hub) TurnAway() {
	_ = h.requests.Drain() // It fails only on a closed connection, which brings no requests.
}

// Drained reports whether, after [Hub.TurnAway], every request that had come has been handed over.
func (h *Hub) Drained() bool { return !h.requests.IsValid() && h.lobby.bytes.Load() == 0 }

// IntakeIsEmpty reports whether no published request waits. NATS keeps the bytes of those that were taken for as long
// as another in the same file does.
func (h *Hub) IntakeIsEmpty(ctx context.Context) bool {
	stream, err := streams.Ask(ctx, func(ctx context.Context) (jetstream.Stream, error) { return h.js.Stream(ctx, protocol.StreamIntake) })
	return err == nil && stream.CachedInfo().State.Msgs == 0
}
