package hub_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const submit = protocol.PublishPrefix + string(protocol.VerbTaskSubmit)

func refusalIn(t *testing.T, sub *nats.Subscription) (refusal protocol.Refusal) {
	t.Helper()
	m, err := sub.NextMsg(patience)
	check(t, err)
	check(t, json.Unmarshal(m.Data, &refusal))
	return refusal
}

func TestAFloodOfRequestsIsRefusedAndStarvesNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	flood, calm := r.Actor(t, "flood"), r.Actor(t, "calm")
	refusals, err := flood.SubscribeSync("replies")
	check(t, err)
	for range 1500 {
		check(t, flood.PublishRequest("tenon.req.task.get", "replies", nil))
	}
	if refusal := refusalIn(t, refusals); !refusal.Refused || refusal.Reason != protocol.ReasonOverloaded {
		t.Errorf("got %+v", refusal)
	}

	replies, err := calm.SubscribeSync("replies")
	check(t, err)
	check(t, calm.PublishRequest("tenon.req.log.read", "replies", []byte("{}")))
	// Nothing is served yet, so the count below leaves out the request's way to the hub.
	eventually(t, "the calm actor's request is offered while the whole flood waits", func() bool {
		_, offered := r.offered.Load("calm")
		return offered
	})
	q := take(t, r.requests)
	for served := 0; q.Actor != "calm"; q = take(t, r.requests) {
		if served++; served > 500 {
			t.Fatal("the calm actor waits behind the flood")
		}
		check(t, calm.Flush()) // A ledger that takes a moment over each.
	}
	if q.Verb != protocol.VerbLogRead || string(q.Body) != "{}" || q.Published {
		t.Errorf("got %+v", q)
	}
	q.Done(make([]byte, protocol.MaxPayload+1))
	if refusal := refusalIn(t, replies); refusal.Reason != protocol.ReasonTooLarge {
		t.Errorf("a reply too large to send became %+v", refusal)
	}
}

func TestAPublishedRequestStaysUntilItIsDone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bot := r.Actor(t, "bot")
	_, err := bot.Request(submit, []byte("one"), patience)
	check(t, err)
	take(t, r.requests).Later()
	take(t, r.requests) // and the ledger dies with it in hand
	r.Close()
	r.Restart(t)
	check(t, r.start())
	q := take(t, r.requests)
	if q.Actor != "bot" || q.Verb != protocol.VerbTaskSubmit || string(q.Body) != "one" || !q.Published {
		t.Errorf("got %+v", q)
	}
	q.Done(nil)
	eventually(t, "the intake is empty", func() bool { return r.held(protocol.StreamIntake) == 0 })
}

func TestHeadersHarmNobodyElse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rude, calm := r.Actor(t, "rude"), r.Actor(t, "calm")
	send := func(nc *nats.Conn, body string, header nats.Header) {
		_, err := nc.RequestMsg(&nats.Msg{Subject: submit, Header: header, Data: []byte(body)}, patience)
		check(t, err)
	}
	send(calm, "before", nil)
	for name, value := range map[string]string{
		"Nats-Msg-Id": "nightly-1", "Nats-Rollup": "all", "Nats-Expected-Last-Msg-Id": "x", "Nats-TTL": "1s",
		"Nats-Expected-Last-Sequence": "99", "Nats-Batch-Id": "b", "Nats-Incr": "+1", "Nats-Schedule": "@every 1s",
		"Status": "409", "Nats-Msg-Size": "-1", "Nats-Stream-Source": "x",
	} {
		send(rude, name, nats.Header{name: {value}})
	}
	send(calm, "after", nats.Header{"Nats-Msg-Id": {"nightly-1"}})
	for _, want := range []string{"before", "after"} {
		q := take(t, r.requests)
		for ; q.Actor != "calm"; q = take(t, r.requests) {
			q.Done(nil)
		}
		if string(q.Body) != want {
			t.Errorf("got %q, want %q", q.Body, want)
		}
	}
}

func TestAFloodOfPublishedRequestsIsBoundedAndStarvesNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	flood, calm := r.Actor(t, "flood"), r.Actor(t, "calm")
	for i := range 5000 {
		check(t, flood.Publish(submit, fmt.Append(nil, i)))
	}
	refused, err := flood.Request(submit, nil, patience)
	check(t, err)
	if !strings.Contains(string(refused.Data), "maximum messages per subject") {
		t.Errorf("past the bound the server says %s", refused.Data)
	}
	check(t, calm.Publish(submit, nil))
	// None of the flood's is ever done, so only what fits in its hand can come first.
	for served := 0; take(t, r.requests).Actor != "calm"; served++ {
		if served > 32 {
			t.Fatal("the flood has more in hand than its bound")
		}
	}
}

func TestASecondHubIsRefused(t *testing.T) {
	t.Parallel()
	if err := newRig(t).start(); err == nil || !strings.Contains(err.Error(), "another ledger-svc") {
		t.Errorf("got %v", err)
	}
}

func TestAnIntakeThatDropsOldRequestsIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Close()
	stream, err := r.js.Stream(t.Context(), protocol.StreamIntake)
	check(t, err)
	config := stream.CachedInfo().Config
	config.MaxAge = patience
	_, err = r.js.UpdateStream(t.Context(), config)
	check(t, err)
	if _, unsafe := errors.AsType[*streams.UnsafeError](r.start()); !unsafe {
		t.Error("the hub started")
	}
}
