package hub_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func TestWorkGoesOutAndComesBackInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pure("scheduler-svc", echo)
	const items = 3000
	for i := range items {
		r.Send("scheduler-svc", &work.Item{ID: strconv.Itoa(i)})
	}
	for i := range items {
		if a := take(t, r.answers); a.Work != strconv.Itoa(i) || a.from != "scheduler-svc" {
			t.Fatalf("answer %d is %q from %s", i, a.Work, a.from)
		}
	}
	// More single trips than the pulls that are outstanding at first.
	for i := range 200 {
		r.Send("scheduler-svc", &work.Item{ID: strconv.Itoa(i)})
		take(t, r.answers)
	}
	eventually(t, "everything is acknowledged", func() bool { return r.held(protocol.StreamBus) == 0 })
}

func TestAPanicOrAnEmptyAnswerCostsOnlyItsItem(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pure("authority-svc", func(item *work.Item) work.Answer {
		switch item.ID {
		case "panic":
			panic("a bug in the core")
		case "silent":
			return item.Answer()
		}
		return echo(item)
	})
	for _, id := range []string{"panic", "silent", "fine"} {
		r.Send("authority-svc", &work.Item{ID: id})
	}
	if a := take(t, r.answers); a.Work != "fine" {
		t.Errorf("got an answer to %q", a.Work)
	}
}

func TestAnswersThatCannotBeReadAreDropped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	nc := r.Env(t, "verifier-svc").Conn
	for _, body := range []string{
		strings.Repeat("[", protocol.MaxPayload), "", "\xff\x00", `{"events":[{"kind":"no.such"}]}`, `{"events":[null]}`,
		`{"events":[{"kind":"claim.recorded"}]}`, "{\"work\":\n" + `{"work":"fine"}`,
	} {
		check(t, nc.Publish("tenon.answer", []byte(body)))
	}
	if a := take(t, r.answers); a.Work != "fine" {
		t.Errorf("got %+v", a)
	}
}

func TestTheBusComesBackByItself(t *testing.T) {
	t.Parallel()
	for name, upset := range map[string]func(*rig){
		"restart":        func(r *rig) { r.Restart(r.t) },
		"stream deleted": func(r *rig) { check(r.t, r.js.DeleteStream(r.t.Context(), protocol.StreamBus)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.pure("scheduler-svc", echo)
			check(t, r.AddQueue(t.Context(), "effect-svc_far"))
			upset(r)
			r.awaitHello("effect-svc_far") // It is not running, so this comes from the hub.
			r.Send("scheduler-svc", &work.Item{ID: "after"})
			if a := take(t, r.answers); a.Work != "after" {
				t.Errorf("got %+v", a)
			}
		})
	}
}

func TestABusWithOtherStorageIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Close()
	check(t, r.js.DeleteStream(t.Context(), protocol.StreamBus))
	_, err := r.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: protocol.StreamBus, Storage: jetstream.FileStorage})
	check(t, err)
	check(t, r.start())
	r.pure("scheduler-svc", echo)
	r.Send("scheduler-svc", &work.Item{ID: "after"})
	if a := take(t, r.answers); a.Work != "after" {
		t.Errorf("got %+v", a)
	}
}

// A NATS server of its own keeps the bus through an upgrade of the services.
func TestTheWorkQueueOfAnEarlierReleaseIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Close()
	stream, err := r.js.Stream(t.Context(), protocol.StreamBus)
	check(t, err)
	earlier := stream.CachedInfo().Config
	earlier.Retention = jetstream.WorkQueuePolicy
	check(t, r.js.DeleteStream(t.Context(), protocol.StreamBus))
	stream, err = r.js.CreateStream(t.Context(), earlier)
	check(t, err)
	_, err = stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "scheduler-svc", FilterSubject: "tenon.bus.work.scheduler-svc"})
	check(t, err)

	check(t, r.start())
	r.pure("scheduler-svc", echo)
	r.Send("scheduler-svc", &work.Item{ID: "after"})
	if a := take(t, r.answers); a.Work != "after" {
		t.Errorf("got %+v", a)
	}
}

func TestPullsOutliveAReloadOfTheAccounts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pure("scheduler-svc", echo)
	for i := range 3 {
		r.Actor(t, fmt.Sprint("bot", i))
		r.Send("scheduler-svc", &work.Item{ID: "after"})
		take(t, r.answers)
	}
	if len(r.hellos) > 0 {
		t.Error("the service had to start afresh")
	}
}

func TestCopiesAreDroppedAndAbortCancels(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial("effect-svc")
	started, ended := make(chan string, 10), make(chan error, 10)
	r.background("effect-svc", func(ctx context.Context) error {
		return b.Serve(ctx, func(ctx context.Context, item *work.Item) {
			started <- fmt.Sprint(item.ID, " ", context.Cause(ctx))
			<-ctx.Done()
			ended <- context.Cause(ctx)
		})
	})
	r.Send("effect-svc", &work.Item{ID: "a"})
	take(t, started)
	r.Send("effect-svc", &work.Item{ID: "a"})
	r.Send("effect-svc", &work.Item{ID: "a", Abort: true})
	if cause := take(t, ended); !errors.Is(cause, bus.ErrAborted) {
		t.Errorf("ended with %v", cause)
	}
	r.Send("effect-svc", &work.Item{ID: "b", Abort: true})
	if got, want := take(t, started), "b "+bus.ErrAborted.Error(); got != want {
		t.Errorf("started %q, want %q", got, want)
	}
}

func TestAProposalIsSentUntilItHasAReceipt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b, outcome := r.dial("effect-svc_far"), make(chan *protocol.Problem, 1)
	go func() {
		problem, _ := b.Propose(t.Context(), work.Answer{Work: "w"})
		outcome <- problem
	}()
	first, second := take(t, r.answers), take(t, r.answers)
	if first.Receipt != second.Receipt {
		t.Errorf("the copy asks for %q, and the first for %q", second.Receipt, first.Receipt)
	}
	r.Receipt("effect-svc", first.Receipt, work.Receipt{})
	r.Receipt(first.from, "x 1\r\n.>", work.Receipt{})
	r.Receipt(first.from, first.Receipt, work.Receipt{Problem: protocol.Problemf(protocol.ReasonBudget, "spent")})
	if problem := take(t, outcome); problem == nil || problem.Reason != protocol.ReasonBudget {
		t.Errorf("got %v", problem)
	}

	problem, err := b.Propose(t.Context(), work.Answer{Reply: make([]byte, protocol.MaxPayload)})
	if err != nil || problem == nil || problem.Reason != protocol.ReasonTooLarge {
		t.Errorf("an answer too large to send: %v, %v", problem, err)
	}
}

func TestBlobsTravelBothWays(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial("effect-svc")
	for _, size := range []int{0, work.MaxInlineBlob, work.MaxInlineBlob + 1, protocol.BlobChunk, 2*protocol.BlobChunk + 1} {
		blob, data := make([]byte, size), &protocol.ClaimRecorded{}
		_, _ = rand.NewChaCha8([32]byte{}).Read(blob)
		h, err := b.Cite(t.Context(), data, blob)
		check(t, err)
		got, err := b.Blob(t.Context(), &work.Item{Blobs: map[protocol.Hash][]byte{h: []byte("not it")}}, h)
		if size <= work.MaxInlineBlob {
			if len(data.Inline) != 1 || !errors.Is(err, bus.ErrNoBlob) {
				t.Errorf("%d bytes should ride in the event: %v", size, err)
			}
		} else if err != nil || !bytes.Equal(got, blob) || len(data.Inline) != 0 {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}

	data, riding := &protocol.ClaimRecorded{}, work.MaxInlineEvent/work.MaxInlineBlob
	for i := range 2 * (riding + 1) {
		_, err := b.Cite(t.Context(), data, bytes.Repeat([]byte{byte(i / 2)}, work.MaxInlineBlob))
		check(t, err)
	}
	if len(data.Inline) != riding {
		t.Errorf("%d blobs ride in one event, want %d", len(data.Inline), riding)
	}
}

func TestAPureServiceGetsTheBlobsThatItNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	blob := make([]byte, protocol.MaxPayload) // too large to go with its item
	h, err := r.blobs.Put(t.Context(), blob)
	check(t, err)
	r.pure("authority-svc", func(item *work.Item) work.Answer {
		return work.Answer{Reply: fmt.Append(nil, len(item.Blobs), len(item.Blobs[h]))}
	})
	r.Send("authority-svc", &work.Item{Needs: []protocol.Hash{h, protocol.HashOf(nil)}, Blobs: map[protocol.Hash][]byte{h: blob}})
	if got, want := string(take(t, r.answers).Reply), fmt.Sprint(1, len(blob)); got != want {
		t.Errorf("the core saw %s, want %s", got, want)
	}
}

func TestLiveOutputArrivesAndIsBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	b := r.dial("verifier-svc")
	flood := make([]byte, 16<<20)
	if n, err := b.Output("t-1", "agent").Write(flood); n != len(flood) || err != nil {
		t.Fatal(n, err)
	}
	_, _ = b.Output("t-2", "check: x").Write([]byte("end"))
	seen := 0
	for c := take(t, r.output); string(c.Data) != "end"; c = take(t, r.output) {
		seen += len(c.Data)
	}
	if seen != 1<<20 {
		t.Errorf("%d bytes of the flood arrived", seen)
	}
}

func BenchmarkTrip(b *testing.B) {
	r := newRig(b)
	r.pure("scheduler-svc", echo)
	for b.Loop() {
		r.Send("scheduler-svc", &work.Item{ID: "w"})
		<-r.answers
	}
}
