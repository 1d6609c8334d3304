package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// Two pulls are kept outstanding, so that the server never waits for the next.
	pullBatch = 32
	// The server answers each pull by this time at the latest, which makes silence a sign of trouble.
	pullExpiry = time.Second
	quietTicks = 3
	// An acknowledgement costs the server nearly as much as a message, so one stands for all that came in this time.
	ackEvery = 100 * time.Millisecond
)

// Puller takes the messages of a durable consumer, through restarts, failovers and the loss of the consumer.
//
// The client library's own loop stops for good when a consumer is gone, as one in memory is after a restart.
type Puller struct {
	Conn             *nats.Conn
	Log              *slog.Logger
	Stream, Consumer string
	// Prepare sees to it that the consumer exists. It runs first, and whenever messages may have been lost.
	Prepare func(context.Context) error
	// Each may block, which holds the rest back. It does its own acknowledging, unless AckAll is set.
	Each func(*nats.Msg)
	// AckAll says that the consumer takes the acknowledgement of a message for that of all before it.
	AckAll bool
}

// Run pulls until ctx ends or the connection is closed.
func (p Puller) Run(ctx context.Context) error {
	var pause Backoff
	for reported := time.Now(); ; {
		err := p.Prepare(ctx)
		if began := time.Now(); err == nil {
			err = p.session(ctx)
			if time.Since(began) > pullExpiry {
				pause, reported = Backoff{}, time.Now()
			}
			p.Log.Debug("pulling afresh", "stream", p.Stream, "cause", err)
		}
		if pause.Wait(ctx) != nil {
			return nil //nolint:nilerr // The end of ctx is the clean way out.
		}
		if p.Conn.IsClosed() {
			return nats.ErrConnectionClosed
		}
		if time.Since(reported) > 10*time.Second {
			p.Log.Warn("cannot take messages; check that NATS and ledger-svc are running", "stream", p.Stream, "error", err)
			reported = time.Now().Add(time.Minute)
		}
	}
}

// session pulls until there is reason to think that the pulls or the consumer are gone.
func (p Puller) session(ctx context.Context) error {
	link := p.Conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED, nats.CLOSED)
	defer p.Conn.RemoveStatusListener(link)
	inbox, arrivals := p.Conn.NewInbox(), make(chan *nats.Msg, 4*pullBatch)
	sub, err := p.Conn.ChanSubscribe(inbox, arrivals)
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }()
	tick := time.NewTicker(pullExpiry)
	defer tick.Stop()
	acks := acknowledger{conn: p.Conn}
	defer acks.flush()

	subject := "$JS.API.CONSUMER.MSG.NEXT." + p.Stream + "." + p.Consumer
	request := fmt.Appendf(nil, `{"batch":%d,"expires":%d}`, pullBatch, pullExpiry)
	for owed, quiet := 0, 0; ; {
		for ; owed <= pullBatch; owed += pullBatch {
			if err := p.Conn.PublishRequest(subject, inbox, request); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-link:
			return errors.New("the connection was lost")
		case <-tick.C:
			acks.flush()
			if quiet++; quiet == quietTicks {
				return errors.New("the server does not answer")
			}
		case m := <-arrivals:
			settled, err := p.take(m)
			if err != nil {
				return err
			}
			owed, quiet = owed-settled, 0
			if p.AckAll && m.Reply != "" {
				acks.add(m)
			}
		}
	}
}

// take returns how many of the messages asked for are settled by m.
func (p Puller) take(m *nats.Msg) (int, error) {
	// A stored message has a subject for its acknowledgement. Its headers prove nothing: its sender chose them.
	if m.Reply != "" {
		p.Each(m)
		return 1, nil
	}
	if status := m.Header.Get("Status"); status != "408" {
		return 0, fmt.Errorf("the server says %s %s", status, m.Header.Get("Description"))
	}
	return strconv.Atoi(m.Header.Get("Nats-Pending-Messages"))
}

// Ack takes m off its queue, without waiting to hear of it.
func Ack(nc *nats.Conn, m *nats.Msg) { _ = Post(nc, "bus.ack", m.Reply, nil) }

// acknowledger acknowledges the latest message, now and then.
type acknowledger struct {
	conn    *nats.Conn
	latest  *nats.Msg
	flushed time.Time
}

func (a *acknowledger) add(m *nats.Msg) {
	a.latest = m
	if time.Since(a.flushed) >= ackEvery {
		a.flush()
	}
}

func (a *acknowledger) flush() {
	if a.latest != nil {
		Ack(a.conn, a.latest)
		a.latest, a.flushed = nil, time.Now()
	}
}
