package eventview_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/eventview"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/natstest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func line(seq protocol.Seq) []byte {
	return fmt.Appendf(nil, `{"seq":%d,"kind":"task.created","task":"t-%d"}`, seq, seq/25)
}

// rig is a view of a ledger whose lines follow from their numbers.
type rig struct {
	*eventview.View
	t    testing.TB
	js   jetstream.JetStream
	head atomic.Uint64
}

func start(t testing.TB, env service.Env, head protocol.Seq) *rig {
	r := &rig{t: t}
	r.head.Store(uint64(head))
	var err error
	r.js, err = jetstream.New(env.Conn)
	check(t, err)
	r.View, err = eventview.Start(t.Context(), env.Conn, env.Log, func(_ context.Context, after protocol.Seq) (lines [][]byte, _ error) {
		for seq := after + 1; seq <= min(after+700, protocol.Seq(r.head.Load())); seq++ {
			lines = append(lines, line(seq))
		}
		return lines, nil
	})
	check(t, err)
	t.Cleanup(r.Close)
	r.Head(head)
	return r
}

func (r *rig) commit(events int) {
	for range events {
		seq := protocol.Seq(r.head.Add(1))
		r.Publish(seq, protocol.TaskID(fmt.Sprint("t-", seq/25)), protocol.KindTaskCreated, line(seq))
	}
}

func (r *rig) wantShown(events uint64) {
	r.t.Helper()
	head := protocol.Seq(r.head.Load())
	for deadline := time.Now().Add(time.Minute); r.Last() != head; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("the view is at %d of %d", r.Last(), head)
		}
	}
	stream, err := r.js.Stream(r.t.Context(), protocol.StreamEvents)
	check(r.t, err)
	if state := stream.CachedInfo().State; state.Msgs != events || state.LastSeq != uint64(head) {
		r.t.Errorf("the view holds %d events up to %d, want %d up to %d", state.Msgs, state.LastSeq, events, head)
	}
	for _, seq := range []protocol.Seq{head - protocol.Seq(events) + 1, head} {
		m, err := stream.GetMsg(r.t.Context(), uint64(seq))
		check(r.t, err)
		if string(m.Data) != string(line(seq)) || m.Subject != fmt.Sprintf("tenon.events.t-%d.task.created", seq/25) {
			r.t.Errorf("message %d is %s on %s", seq, m.Data, m.Subject)
		}
	}
}

func TestTheOperatorHearsEachEventInOrder(t *testing.T) {
	t.Parallel()
	s := natstest.Start(t)
	owner := s.Actor(t, protocol.Operator)
	sub, err := owner.SubscribeSync("tenon.events.>")
	check(t, err)
	check(t, owner.Flush())
	r := start(t, s.Env(t, "ledger-svc"), 0)
	r.commit(1500)
	r.Close()
	for seq := range protocol.Seq(1500) {
		m, err := sub.NextMsg(time.Minute)
		if check(t, err); string(m.Data) != string(line(seq+1)) {
			t.Fatalf("heard %s, want event %d", m.Data, seq+1)
		}
	}
}

func TestTheViewIsRebuiltFromTheLedger(t *testing.T) {
	t.Parallel()
	s := natstest.Start(t)
	env := s.Env(t, "ledger-svc")
	r := start(t, env, 1500)
	r.wantShown(1500)

	r.head.Add(5) // never handed to the view
	r.commit(5)
	r.wantShown(1510)

	check(t, r.js.DeleteStream(t.Context(), protocol.StreamEvents))
	r.commit(1)
	r.wantShown(1511)

	s.Restart(t)
	r.commit(1)
	r.wantShown(1512)
	r.Close()

	start(t, env, 40).wantShown(40) // a ledger that is shorter than the view
}

func TestTwoViewsShowNothingTwice(t *testing.T) {
	t.Parallel()
	env := natstest.Start(t).Env(t, "ledger-svc")
	first, second := start(t, env, 2000), start(t, env, 2000)
	first.wantShown(2000)
	second.wantShown(2000)
}

func BenchmarkEvent(b *testing.B) {
	r := start(b, natstest.Start(b).Env(b, "ledger-svc"), 1_000_000)
	r.wantShown(25_000)
	b.ResetTimer()
	r.commit(b.N)
	r.wantShown(25_000)
}
