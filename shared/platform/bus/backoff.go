package bus

import (
	"context"
	"time"
)

// Backoff spaces out attempts: quickly at first, since most waits are for a neighbour that is just starting.
type Backoff struct{ pause time.Duration }

// Wait sleeps before the next attempt. Its error is the context's.
func (b *Backoff) Wait(ctx context.Context) error {
	b.pause = min(b.pause+b.pause/4+2*time.Millisecond, 500*time.Millisecond)
	select {
	case <-ctx.Done():
	case <-time.After(b.pause):
	}
	return ctx.Err()
}
