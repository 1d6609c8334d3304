package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
)

// A reply's usage comes last, so the gateway reads on after the agent has hung up: for the longer of these, or for the
// shorter if the agent has made another call.
const (
	shortDrain = 500 * time.Millisecond
	longDrain  = 10 * time.Second
)

// arrive notes a model call, and returns a channel that is closed when the next one comes.
func (g *Gateway) arrive() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.nextCall != nil {
		close(g.nextCall)
	}
	g.nextCall = make(chan struct{})
	return g.nextCall
}

// outlast returns the context for the attempt that r asks for. It ends with the gateway, or a drain after r.
func (g *Gateway) outlast(r *http.Request, nextCall <-chan struct{}) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(g.life)
	stop := context.AfterFunc(r.Context(), func() {
		defer cancel(modelapi.ErrAbandoned)
		select {
		case <-time.After(shortDrain):
		case <-ctx.Done():
		}
		select {
		case <-nextCall:
		case <-time.After(longDrain - shortDrain):
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
