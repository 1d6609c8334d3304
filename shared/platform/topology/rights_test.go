package topology_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/natstest"
)

const patience = 30 * time.Second

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// fixture is a server with a ledger of one message, and a queue with one item for each of two services.
type fixture struct {
	*natstest.Server
	core        *nats.Conn
	ledger, bus jetstream.Stream
	// heard gets each request that reaches CORE, after it was answered.
	heard chan *nats.Msg
}

func setUp(t *testing.T) fixture {
	t.Parallel()
	f := fixture{Server: natstest.Start(t), heard: make(chan *nats.Msg, 100)}
	f.core = f.Env(t, "ledger-svc").Conn
	js := must(jetstream.New(f.core))(t)
	f.ledger = must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: protocol.StreamLedger, Subjects: []string{"tenon.ledger"}}))(t)
	f.bus = must(js.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: protocol.StreamBus, Subjects: []string{"tenon.bus.>"}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage,
	}))(t)
	must(js.Publish(t.Context(), "tenon.ledger", []byte("first")))(t)
	for _, p := range []string{"effect-svc", "verifier-svc"} {
		must(f.bus.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: p, FilterSubject: "tenon.bus.work." + p}))(t)
		must(js.Publish(t.Context(), "tenon.bus.work."+p, []byte("for "+p)))(t)
	}
	for _, subject := range []string{"tenon.cmd.>", "tenon.intake.>", "tenon.svc.>"} {
		must(f.core.Subscribe(subject, func(m *nats.Msg) {
			_ = m.Respond([]byte(m.Subject))
			f.heard <- m
		}))(t)
	}
	must(0, f.core.Flush())(t)
	return f
}

func (f fixture) wantLedgerUntouched(t *testing.T) {
	t.Helper()
	// An acknowledged append is behind whatever reached the stream before it.
	if ack := must(must(jetstream.New(f.core))(t).Publish(t.Context(), "tenon.ledger", nil))(t); ack.Sequence != 2 {
		t.Errorf("the ledger's next message has the number %d, want 2", ack.Sequence)
	}
	must(f.ledger.GetMsg(t.Context(), 1))(t)
}

// wantClosed fails unless a request finds nobody, or only the server's "JetStream not enabled".
func wantClosed(t *testing.T, nc *nats.Conn, subject, body string) {
	t.Helper()
	reply, err := nc.Request(subject, []byte(body), patience)
	if err == nil && !strings.Contains(string(reply.Data), "not enabled") {
		t.Errorf("%s is answered: %s", subject, reply.Data)
	} else if err != nil && !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("%s: %v", subject, err)
	}
}

func TestTheServerWritesTheSendersName(t *testing.T) {
	f := setUp(t)
	bot, worker := f.Actor(t, "bot"), f.Env(t, work.Effect.On("far")).Conn
	for _, c := range []struct {
		from       *nats.Conn
		sent, seen string
	}{
		{bot, "tenon.req.task.run", "tenon.cmd.bot.task.run"},
		{bot, "tenon.req.owner.task.run", "tenon.cmd.bot.owner.task.run"},
		{bot, "tenon.pub.task.submit", "tenon.intake.bot.task.submit"},
		{worker, "tenon.svc.blob.get", "tenon.svc.effect-svc_far.blob.get"},
	} {
		if got := string(must(c.from.Request(c.sent, nil, patience))(t).Data); got != c.seen {
			t.Errorf("%s arrives as %s, want %s", c.sent, got, c.seen)
		}
	}
	must(worker.Request("tenon.answer", nil, patience))(t)
	must(f.bus.GetLastMsgForSubject(t.Context(), "tenon.bus.answer.effect-svc_far"))(t)
}

func TestNobodyReachesPastTheirImports(t *testing.T) {
	f := setUp(t)
	bot, owner, effect := f.Actor(t, "bot"), f.Actor(t, "owner"), f.Env(t, "effect-svc").Conn
	for _, nc := range []*nats.Conn{bot, owner, effect} {
		for _, subject := range []string{
			"tenon.ledger", "tenon.cmd.owner.task.run", "tenon.bus.work.effect-svc", "tenon.bus.answer.acceptance-svc",
			"$JS.API.STREAM.DELETE.TENON_LEDGER", "$JS.API.STREAM.PURGE.TENON_LEDGER", "$JS.API.STREAM.UPDATE.TENON_LEDGER",
			"$JS.API.STREAM.MSG.DELETE.TENON_LEDGER", "$JS.API.STREAM.CREATE.OTHER", "$JS.API.STREAM.RESTORE.TENON_LEDGER",
			"$JS.API.CONSUMER.CREATE.TENON_BUS.mine", "$JS.API.CONSUMER.DELETE.TENON_BUS.effect-svc",
			"$JS.API.CONSUMER.MSG.NEXT.TENON_BUS.verifier-svc", "$JS.ACK.TENON_BUS.verifier-svc.1.2.1.1.0",
		} {
			wantClosed(t, nc, subject, "")
		}
	}
	for _, nc := range []*nats.Conn{bot, effect} {
		wantClosed(t, nc, "$JS.API.STREAM.MSG.GET.TENON_LEDGER", `{"seq":1}`)
		wantClosed(t, nc, "$JS.API.CONSUMER.CREATE.TENON_LEDGER", `{"stream_name":"TENON_LEDGER"}`)
	}
	wantClosed(t, bot, "tenon.answer", "")
	wantClosed(t, bot, "tenon.svc.hello", "")
	wantClosed(t, effect, "tenon.req.task.run", "")
	f.wantLedgerUntouched(t)
}

func TestAReplySubjectStaysInItsAccount(t *testing.T) {
	f := setUp(t)
	for subject, nc := range map[string]*nats.Conn{
		"tenon.req.task.get": f.Actor(t, "bot"),
		"tenon.svc.hello":    f.Env(t, "effect-svc").Conn,
		"$JS.API.INFO":       f.Actor(t, "owner"),
		"$JS.API.CONSUMER.MSG.NEXT.TENON_BUS.verifier-svc": f.Env(t, "verifier-svc").Conn,
	} {
		own := must(nc.SubscribeSync("tenon.ledger"))(t)
		must(0, nc.PublishRequest(subject, "tenon.ledger", nil))(t)
		must(own.NextMsg(patience))(t)
	}
	f.wantLedgerUntouched(t)
}

// An import passes on a reply subject under $JS.ACK as it is, so the server must refuse one from a client.
func TestAnAckSubjectIsNoReplySubject(t *testing.T) {
	f := setUp(t)
	bot := f.Actor(t, "bot")
	must(0, bot.PublishRequest("tenon.req.forged", "$JS.ACK.TENON_BUS.verifier-svc.1.2.1.1.0", nil))(t)
	must(bot.Request("tenon.req.plain", nil, patience))(t)
	if m := <-f.heard; m.Subject != "tenon.cmd.bot.plain" {
		t.Errorf("%s arrived with the reply subject %s", m.Subject, m.Reply)
	}
}

func TestAServiceWorksItsOwnQueue(t *testing.T) {
	f := setUp(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	js := must(jetstream.New(f.Env(t, "effect-svc").Conn))(t)
	msg := must(must(js.Consumer(ctx, protocol.StreamBus, "effect-svc"))(t).Next())(t)
	if string(msg.Data()) != "for effect-svc" {
		t.Errorf("got %q", msg.Data())
	}
	must(0, msg.DoubleAck(ctx))(t)
}

func TestOnlyItsAddresseeHearsAReceiptOrAnEvent(t *testing.T) {
	f := setUp(t)
	want := map[*nats.Subscription]string{}
	for subject, nc := range map[string]*nats.Conn{
		"tenon.receipt.e.1": f.Env(t, "effect-svc").Conn, "tenon.receipt.v.1": f.Env(t, "verifier-svc").Conn,
		"tenon.events._.actor.added": f.Actor(t, "owner"), "": f.Actor(t, "bot"),
	} {
		want[must(nc.SubscribeSync("tenon.>"))(t)] = subject
		must(0, nc.Flush())(t)
	}
	for _, subject := range []string{"tenon.receipt.effect-svc.e.1", "tenon.receipt.verifier-svc.v.1", "tenon.events._.actor.added"} {
		must(0, f.core.Publish(subject, nil))(t)
	}
	must(0, f.core.Flush())(t)
	for sub, subject := range want {
		if subject != "" {
			if got := must(sub.NextMsg(patience))(t).Subject; got != subject {
				t.Errorf("heard %s, want %s", got, subject)
			}
		}
		if m, err := sub.NextMsg(50 * time.Millisecond); err == nil {
			t.Errorf("whoever should hear only %q also heard %s", subject, m.Subject)
		}
	}
}

func TestTheOperatorReadsTheLedger(t *testing.T) {
	f := setUp(t)
	js := must(jetstream.New(f.Actor(t, "owner")))(t)
	stream := must(js.Stream(t.Context(), protocol.StreamLedger))(t)
	must(stream.GetMsg(t.Context(), 1))(t)
	if msg := must(must(stream.OrderedConsumer(t.Context(), jetstream.OrderedConsumerConfig{}))(t).Next())(t); string(msg.Data()) != "first" {
		t.Errorf("got %q", msg.Data())
	}
}
