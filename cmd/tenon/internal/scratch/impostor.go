package scratch

import (
	"context"
	"log/slog"

	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Impostor stands in for a service that the stack runs without. It has that service's key and gets its work.
type Impostor struct {
	stack *Stack
	bus   *bus.Bus
	items chan *work.Item
}

// Impersonate connects as a service, until the stack stops. With honest, it answers each item by that function, and
// keeps for [Impostor.Next] only those for which it returns nil.
func (s *Stack) Impersonate(name work.Service, honest func(*work.Item) *work.Answer) *Impostor {
	p := name.On(protocol.LocalHost)
	link, err := bus.Dial(s.ctx, service.Env{
		Conn: s.connect(s.home.ServiceKeyFile(p)), Principal: p, Log: slog.New(slog.DiscardHandler), Ready: func(bool) {},
	})
	s.Must(err)
	im := &Impostor{stack: s, bus: link, items: make(chan *work.Item)}
	ctx, cancel := context.WithCancel(s.ctx)
	ended := make(chan error, 1)
	go func() {
		ended <- link.Serve(ctx, func(ctx context.Context, item *work.Item) {
			if honest != nil {
				if answer := honest(item); answer != nil {
					link.Send(*answer)
					return
				}
			}
			select {
			case im.items <- item:
			case <-ctx.Done():
			}
		})
	}()
	s.running = append(s.running, func() error {
		cancel()
		return <-ended
	})
	return im
}

// Next waits for work on a task, and drops any other.
func (im *Impostor) Next(task protocol.TaskID) *work.Item {
	for {
		select {
		case item := <-im.items:
			if item.Task == task {
				return item
			}
		case <-im.stack.ctx.Done():
			im.stack.Must(im.stack.ctx.Err())
		}
	}
}

// Propose sends an answer, and returns the ledger's refusal, or nil if it was admitted.
func (im *Impostor) Propose(answer work.Answer) *protocol.Problem {
	refusal, err := im.bus.Propose(im.stack.ctx, answer)
	im.stack.Must(err)
	return refusal
}
