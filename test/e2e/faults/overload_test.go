package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestAFloodIsRefusedWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	w := newSite(s, "w", 1)
	s.AddActor("flood")
	flood := s.Conn("flood")
	replies, err := flood.SubscribeSync(flood.NewInbox())
	harness.Must(t, err)

	// With authority-svc away no submission gets an answer, so the flood's requests can only pile up.
	s.Stop(work.Authority)
	const sent = 3000
	for i := range sent {
		body := fmt.Appendf(nil, `{"key":"k%d","workspace":"w","files":{"a":"b"}}`, i)
		harness.Must(t, flood.PublishRequest(protocol.VerbTaskSubmit.Subject(), replies.Subject, body))
	}
	next := func() (refusal protocol.Refusal) {
		m, err := replies.NextMsg(harness.Patience)
		harness.Must(t, err)
		harness.Must(t, json.Unmarshal(m.Data, &refusal))
		return refusal
	}
	for range sent - protocol.MaxPendingPerActor {
		if refusal := next(); !refusal.Refused || refusal.Reason != protocol.ReasonOverloaded {
			t.Fatalf("got %+v", refusal)
		}
	}
	_, err = w.client.List(t.Context(), protocol.TaskListRequest{})
	harness.Must(t, err)

	s.Start(work.Authority)
	w.complete(t, supplied)
	for range protocol.MaxPendingPerActor {
		if refusal := next(); refusal.Status != protocol.StatusDenied { // It holds no directive.
			t.Fatalf("a request that was taken got %+v", refusal)
		}
	}
}

func TestAPublishedRequestIsCarriedOutOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	owner := b.Conn(protocol.Operator)
	for _, fault := range []string{
		crashAt + "=journal.append.before", crashAt + "=journal.append.after", crashAt + "=intake.ack.before",
		crashAt + "=intake.ack.after", failAt + "=intake.ack.lost", failAt + "=intake.ack.unacked",
	} {
		w := b.site(live)
		j := w.next(live)
		body, err := json.Marshal(j.spec)
		harness.Must(t, err)
		b.Stop(work.Ledger)
		_, err = owner.Request(protocol.PublishPrefix+string(protocol.VerbTaskSubmit), body, harness.Patience)
		harness.Must(t, err)
		if b.Start(work.Ledger, fault); fault[:len(crashAt)] == crashAt {
			b.awaitDeath(work.Ledger)
			b.Start(work.Ledger)
		}
		var result protocol.Result
		harness.Eventually(t, "the task ends after "+fault, func() bool {
			result, err = insist(t.Context(), func(ctx context.Context) (r protocol.Result, err error) {
				err = w.client.Do(ctx, protocol.VerbTaskGet, protocol.TaskRef{Key: j.spec.Key}, &r)
				return r, err
			})
			return err == nil && result.Status != protocol.StatusRunning
		})
		harness.Must(t, w.judge(t.Context(), j, result))
	}
	wantEachOnce(t, b.Stack, b.sites...)
}
