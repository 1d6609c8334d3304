package journal

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A run of commits shorter than this is not worth a consumer.
const shortRun = 32

// Replay calls each for the commits from the given number to the present end. A gap is [ErrMissing].
func (j *Journal) Replay(ctx context.Context, from uint64, each func(number uint64, commit []byte) error) error {
	last, err := j.Last(ctx)
	if err != nil {
		return err
	}
	for next := max(from, 1); next <= last; next++ {
		if last-next >= shortRun {
			if next, err = j.run(ctx, next, last, each); err != nil || next > last {
				return err
			}
		}
		// Whatever stopped the consumer, the leader says whether this commit exists.
		commit, err := j.Get(ctx, next)
		if err != nil {
			return err
		}
		if err := each(next, commit); err != nil {
			return err
		}
	}
	return nil
}

// run streams commits for as long as they arrive in order, and returns the first that did not. Only each can fail it.
func (j *Journal) run(ctx context.Context, next, last uint64, each func(uint64, []byte) error) (uint64, error) {
	messages, stop := j.consume(ctx, next)
	if messages == nil {
		return next, nil
	}
	defer stop()
	for ; next <= last && ctx.Err() == nil; next++ {
		m, err := messages.Next(jetstream.NextMaxWait(streams.Attempt))
		if err != nil || sequence(m) != next {
			break
		}
		if err := each(next, m.Data()); err != nil {
			return next, err
		}
	}
	return next, nil
}

func sequence(m jetstream.Msg) uint64 {
	meta, err := m.Metadata()
	if err != nil {
		return 0
	}
	return meta.Sequence.Stream
}

// consume returns the commits from a number on, or nil if no consumer can be had just now.
func (j *Journal) consume(ctx context.Context, from uint64) (_ jetstream.MessagesContext, stop func()) {
	attempt, cancel := context.WithTimeout(ctx, streams.Attempt)
	defer cancel()
	consumer, err := j.stream.CreateConsumer(attempt, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	})
	if err != nil {
		return nil, nil
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(3 * protocol.MaxPayload))
	if err != nil {
		return nil, nil
	}
	return messages, func() {
		messages.Stop()
		attempt, cancel := context.WithTimeout(ctx, streams.Attempt)
		defer cancel()
		_ = j.stream.DeleteConsumer(attempt, consumer.CachedInfo().Name) // Else it expires.
	}
}
