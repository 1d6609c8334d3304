package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/journal"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/streams"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/natstest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rig struct {
	*natstest.Server
	*journal.Journal
	nc *nats.Conn
	js jetstream.JetStream
}

func commit(number uint64) []byte { return fmt.Appendf(nil, "commit %d\n", number) }

func newRig(t *testing.T, commits uint64) (r rig) {
	t.Parallel()
	r.Server = natstest.Start(t)
	r.nc = r.Env(t, "ledger-svc").Conn
	var err error
	r.js, err = jetstream.New(r.nc)
	check(t, err)
	r.Journal, err = journal.Open(t.Context(), r.nc, 1)
	check(t, err)
	for n := range commits {
		check(t, r.Append(t.Context(), n+1, commit(n+1)))
	}
	return r
}

// remake replaces the stream with an empty one whose settings have been edited.
func (r rig) remake(t *testing.T, edit func(*jetstream.StreamConfig)) jetstream.Stream {
	stream, err := r.js.Stream(t.Context(), protocol.StreamLedger)
	check(t, err)
	config := stream.CachedInfo().Config
	edit(&config)
	check(t, r.js.DeleteStream(t.Context(), config.Name))
	stream, err = r.js.CreateStream(t.Context(), config)
	check(t, err)
	return stream
}

func TestReplayGivesEachCommitOnce(t *testing.T) {
	r := newRig(t, 100)
	largest := bytes.Repeat([]byte("x"), journal.MaxCommit)
	check(t, r.Append(t.Context(), 101, largest))
	for _, from := range []uint64{1, 95, 102} {
		next := from
		check(t, r.Replay(t.Context(), from, func(number uint64, got []byte) error {
			if number != next || !bytes.Equal(got, commit(number)) && !bytes.Equal(got, largest) {
				t.Errorf("got %d, %.20q; want %d", number, got, next)
			}
			next++
			return nil
		}))
		if next != 102 {
			t.Errorf("from %d, the replay ended before %d", from, next)
		}
	}
	if r.Append(t.Context(), 102, append(largest, 'x')) == nil {
		t.Error("a commit past the limit was taken")
	}
}

func TestSendingACommitAgainIsHarmless(t *testing.T) {
	r := newRig(t, 2)
	check(t, r.Append(t.Context(), 2, commit(2)))
	if last, err := r.Last(t.Context()); last != 2 || err != nil {
		t.Error(last, err)
	}
}

func TestOfTwoWritersOneWins(t *testing.T) {
	r := newRig(t, 0)
	for number := uint64(1); number <= 20; number++ {
		var outcomes [2]error
		var writers sync.WaitGroup
		for w := range outcomes {
			writers.Go(func() { outcomes[w] = r.Append(t.Context(), number, []byte{byte(w)}) })
		}
		writers.Wait()
		stored, err := r.Get(t.Context(), number)
		check(t, err)
		if winner := stored[0]; outcomes[winner] != nil || !errors.Is(outcomes[1-winner], journal.ErrOtherWriter) {
			t.Fatalf("writer %d won commit %d, and they were told %v", winner, number, outcomes)
		}
	}
}

func TestAnAppendOutlastsARestart(t *testing.T) {
	r := newRig(t, 1)
	r.Restart(t)
	check(t, r.Append(t.Context(), 2, commit(2)))
}

func TestAStreamThatLostItsTailStopsTheWriter(t *testing.T) {
	r := newRig(t, 2)
	r.remake(t, func(*jetstream.StreamConfig) {})
	if err := r.Append(t.Context(), 3, commit(3)); !errors.Is(err, journal.ErrMissing) {
		t.Errorf("rolled back: %v", err)
	}
	check(t, r.js.DeleteStream(t.Context(), protocol.StreamLedger))
	if err := r.Append(t.Context(), 3, commit(3)); !errors.Is(err, journal.ErrMissing) {
		t.Errorf("deleted: %v", err)
	}
}

// A consumer skips a missing message without a word.
func TestAGapIsRefused(t *testing.T) {
	r := newRig(t, 0)
	stream := r.remake(t, func(c *jetstream.StreamConfig) { c.DenyDelete = false })
	for n := range uint64(80) {
		check(t, r.Append(t.Context(), n+1, commit(n+1)))
	}
	check(t, stream.DeleteMsg(t.Context(), 10))
	var last uint64
	err := r.Replay(t.Context(), 1, func(number uint64, _ []byte) error { last = number; return nil })
	if !errors.Is(err, journal.ErrMissing) || last != 9 {
		t.Errorf("the replay reached %d: %v", last, err)
	}
}

func TestAFullStreamIsATypedError(t *testing.T) {
	r := newRig(t, 0)
	r.remake(t, func(c *jetstream.StreamConfig) { c.MaxBytes = 1000 })
	check(t, r.Append(t.Context(), 1, make([]byte, 600)))
	if _, full := errors.AsType[*journal.FullError](r.Append(t.Context(), 2, make([]byte, 600))); !full {
		t.Error("no FullError")
	}
}

// DenyDelete and DenyPurge stop none of these.
func TestSettingsThatCouldLoseCommitsAreRefused(t *testing.T) {
	for setting, edit := range map[string]func(*jetstream.StreamConfig){
		"max_msgs":     func(c *jetstream.StreamConfig) { c.MaxMsgs = 10 },
		"max_age":      func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"persist_mode": func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"storage":      func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"deny_purge":   func(c *jetstream.StreamConfig) { c.DenyPurge = false },
	} {
		t.Run(setting, func(t *testing.T) {
			r := newRig(t, 0)
			r.remake(t, edit)
			_, err := journal.Open(t.Context(), r.nc, 1)
			if _, unsafe := errors.AsType[*streams.UnsafeError](err); !unsafe || !strings.Contains(err.Error(), setting) {
				t.Errorf("got %v", err)
			}
		})
	}
}
