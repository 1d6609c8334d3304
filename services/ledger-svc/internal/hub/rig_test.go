package hub_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/hub"
	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/natstest"
)

const patience = time.Minute

type answer struct {
	from work.Principal
	work.Answer
}

// rig is a hub on a real server, with channels in place of the ledger. Requests and answers wait for the test.
type rig struct {
	*natstest.Server
	*hub.Hub
	t        testing.TB
	js       jetstream.JetStream
	blobs    *blobstore.Store
	requests chan hub.Request
	answers  chan answer
	hellos   chan work.Principal
	output   chan work.Chunk
	offered  sync.Map // the actors for whom the handler of requests has been called
}

func newRig(t testing.TB) *rig {
	r := &rig{Server: natstest.Start(t), t: t}
	check(t, r.start())
	return r
}

func (r *rig) start() (err error) {
	t := r.t
	env := r.Env(t, "ledger-svc")
	r.js, err = jetstream.New(env.Conn)
	check(t, err)
	r.blobs, err = blobstore.Open(t.Context(), env.Conn, 1)
	check(t, err)
	requests, answers := make(chan hub.Request), make(chan answer)
	hellos, output := make(chan work.Principal, 1000), make(chan work.Chunk, 1000)
	r.requests, r.answers, r.hellos, r.output = requests, answers, hellos, output
	r.Hub, err = hub.Start(t.Context(), env, r.blobs, hub.Handlers{
		Request: func(q hub.Request) {
			r.offered.Store(q.Actor, true)
			give(t, requests, q)
		},
		Answer: func(from work.Principal, a work.Answer) { give(t, answers, answer{from, a}) },
		Hello:  func(from work.Principal) { give(t, hellos, from) },
		Output: func(_ work.Principal, c work.Chunk) { give(t, output, c) },
		Blob:   r.blobs.Read,
	})
	if err == nil {
		t.Cleanup(r.Close)
	}
	return err
}

// background runs a service until the test ends, and returns once it has said hello.
func (r *rig) background(p work.Principal, serve func(context.Context) error) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := serve(r.t.Context()); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(running.Wait)
	r.awaitHello(p)
}

func (r *rig) awaitHello(p work.Principal) {
	for from := work.Principal(""); from != p; {
		from = take(r.t, r.hellos)
	}
}

func (r *rig) pure(p work.Principal, decide func(*work.Item) work.Answer) {
	env := r.Env(r.t, p)
	r.background(p, func(ctx context.Context) error { return bus.ServePure(ctx, env, decide) })
}

func (r *rig) dial(p work.Principal) *bus.Bus {
	b, err := bus.Dial(r.t.Context(), r.Env(r.t, p))
	check(r.t, err)
	return b
}

func (r *rig) held(name string) uint64 {
	stream, err := r.js.Stream(r.t.Context(), name)
	check(r.t, err)
	return stream.CachedInfo().State.Msgs
}

func echo(item *work.Item) work.Answer {
	return item.Answer(work.Proposal{Kind: protocol.KindClaimRecorded, Data: &protocol.ClaimRecorded{}})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func give[T any](t testing.TB, to chan<- T, v T) {
	select {
	case to <- v:
	case <-t.Context().Done():
	}
}

func take[T any](t testing.TB, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(patience):
		t.Fatalf("no %T arrived", v)
	}
	return v
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
