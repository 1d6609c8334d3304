package client_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
	"github.com/tenon-runtime/tenon/test/natstest"
)

// These tests stand in for ledger-svc on a real server, since the real one cannot be told to lose an answer.
func dial(t *testing.T, patience time.Duration) (*natstest.Server, *client.Client) {
	t.Helper()
	server := natstest.Start(t)
	seed, err := server.Home.ActorSeed(protocol.Operator)
	harness.Must(t, err)
	c, err := client.Connect(client.Config{URL: server.URL, Seed: seed, Patience: patience})
	harness.Must(t, err)
	t.Cleanup(c.Close)
	return server, c
}

func answer(t *testing.T, server *natstest.Server, handle nats.MsgHandler) {
	t.Helper()
	conn := server.Env(t, work.Principal(work.Ledger)).Conn
	_, err := conn.Subscribe("tenon.cmd.>", handle)
	harness.Must(t, errors.Join(err, conn.Flush()))
}

func TestALostAnswerIsAskedForAgainOnlyIfThatIsSafe(t *testing.T) {
	for key, want := range map[string]struct {
		err   error
		sends int32
	}{"": {client.ErrOutcomeUnknown, 1}, "fix-1": {nil, 2}} {
		t.Run("key="+key, func(t *testing.T) {
			t.Parallel()
			server, c := dial(t, harness.Patience)
			var sends atomic.Int32
			answer(t, server, func(m *nats.Msg) {
				if sends.Add(1) > 1 {
					_ = m.Respond([]byte(`{"task":"t-1","status":"completed"}`))
				}
			})
			ended := make(chan error)
			go func() {
				_, err := c.Submit(t.Context(), protocol.TaskSpec{Key: key})
				ended <- err
			}()
			harness.Eventually(t, "the request arrives", func() bool { return sends.Load() > 0 })
			server.Restart(t)
			if err := <-ended; !errors.Is(err, want.err) || min(sends.Load(), 2) != want.sends {
				t.Errorf("got %v after %d sends, want %v after %d", err, sends.Load(), want.err, want.sends)
			}
		})
	}
}

func TestWithNoLedgerARequestGivesUp(t *testing.T) {
	_, c := dial(t, 50*time.Millisecond)
	if _, err := c.Cancel(t.Context(), "t-1", ""); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAnswers(t *testing.T) {
	server, c := dial(t, harness.Patience)
	answer(t, server, func(m *nats.Msg) {
		reply := `{"task":"t-1","status":"denied","objective":"refused","changed":["\"refused\":true"]}`
		if strings.HasSuffix(m.Subject, string(protocol.VerbBlobGet)) {
			reply = `{"data":"b3RoZXI=","size":5}`
		}
		_ = m.Respond([]byte(reply))
	})
	if r, err := c.Get(t.Context(), "t-1"); err != nil || r.Status != protocol.StatusDenied {
		t.Errorf("a denied task that speaks of refusals gave %v, %v", r.Status, err)
	}
	if data, err := c.Blob(t.Context(), "t-1", protocol.HashOf([]byte("wanted"))); err == nil {
		t.Errorf("took %q for a blob with another hash", data)
	}
	_, err := c.Submit(t.Context(), protocol.TaskSpec{Proposer: protocol.Proposer{Patch: strings.Repeat("x", protocol.MaxRequestBytes)}})
	if refusal, ok := errors.AsType[*protocol.Refusal](err); !ok || refusal.Status != protocol.StatusInvalid {
		t.Errorf("a request past the limit gave %v", err)
	}
}
