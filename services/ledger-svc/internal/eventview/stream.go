package eventview

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/encoding/json"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// window is how many events go out before the view waits for the server.
const window = 1000

// locate finds where the stream ends. One that is ahead of the ledger, or too far behind, is made anew.
func (v *View) locate(ctx context.Context, head protocol.Seq) error {
	ctx, cancel := context.WithTimeout(ctx, streams.Attempt)
	defer cancel()
	skipped := uint64(max(head, maxEvents) - maxEvents)
	stream, err := v.js.Stream(ctx, protocol.StreamEvents)
	if err == nil {
		if last := stream.CachedInfo().State.LastSeq; skipped <= last && last <= uint64(head) {
			v.last.Store(last)
			return nil
		}
		err = v.js.DeleteStream(ctx, protocol.StreamEvents)
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	// Only a stream with one replica can do without syncing.
	_, err = v.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: protocol.StreamEvents, Description: "The latest events, one to a message. A copy of the ledger.",
		Subjects: []string{protocol.EventsPrefix + ">"}, Storage: jetstream.FileStorage, Replicas: 1, Duplicates: streams.DuplicateWindow,
		PersistMode: jetstream.AsyncPersistMode, MaxMsgs: maxEvents, MaxBytes: maxBytes, FirstSeq: skipped + 1,
	})
	v.last.Store(skipped)
	return err
}

// catchUp shows the events up to head: from waiting where it has them, and otherwise from the ledger.
func (v *View) catchUp(ctx context.Context, waiting []event, head protocol.Seq) (err error) {
	for v.Last() < head {
		events := following(waiting, v.Last())
		if len(events) == 0 {
			if events, err = v.reread(ctx); err != nil {
				return err
			}
		}
		if err := crash.Step("eventview.publish", func() error { return v.show(ctx, events) }); err != nil {
			return err
		}
		v.last.Add(uint64(len(events)))
	}
	return nil
}

// following returns the unbroken run of events that comes right after last, up to a window of them.
func following(events []event, last protocol.Seq) []event {
	start := slices.IndexFunc(events, func(e event) bool { return e.Seq == last+1 })
	if start < 0 {
		return nil
	}
	end := start + 1
	for end < min(len(events), start+window) && events[end].Seq == events[end-1].Seq+1 {
		end++
	}
	return events[start:end]
}

func (v *View) reread(ctx context.Context) ([]event, error) {
	lines, err := v.read(ctx, v.Last())
	if err != nil {
		return nil, err
	}
	events := make([]event, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal(line, &events[i]); err != nil {
			return nil, err
		}
		events[i].line = line
	}
	if events = following(events, v.Last()); len(events) == 0 {
		return nil, fmt.Errorf("the ledger did not return event %d", v.Last()+1)
	}
	return events, nil
}

// show asks for one acknowledgement only: the last event is stored only if all before it were.
func (v *View) show(ctx context.Context, events []event) error {
	expected := []string{""}
	m := &nats.Msg{Header: nats.Header{jetstream.ExpectedLastSeqHeader: expected}}
	for i, e := range events {
		m.Subject, m.Data = protocol.EventSubject(e.Task, e.Kind), bytes.TrimSuffix(e.line, []byte("\n"))
		expected[0] = strconv.FormatUint(uint64(e.Seq-1), 10)
		if i == len(events)-1 {
			break
		}
		if err := v.js.Conn().PublishMsg(m); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, streams.Attempt)
	defer cancel()
	_, err := v.js.PublishMsg(ctx, m, jetstream.WithRetryAttempts(0))
	return err
}
