package faults

import (
	"bufio"
	"context"
	"flag"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

var erasures = flag.Int("erasures", 2, "in how many erasures the NATS server is killed")

// The soak seldom hits this moment.
func TestAnErasureOutlivesTheServer(t *testing.T) {
	t.Parallel()
	s, random := harness.Split(t, harness.HoldPorts()), rand.New(rand.NewPCG(*seed, 0))
	owner := s.Client(protocol.Operator)
	for n := range *erasures {
		task, secret := leak(t, s, n)
		erase := func() {
			_, err := insist(t.Context(), func(ctx context.Context) (protocol.Erasure, error) { return owner.Erase(ctx, task, "a key") })
			harness.Must(t, err)
		}
		erase()
		time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
		s.Crash()
		s.Up()
		harness.Eventually(t, "the erasure is finished", func() bool {
			s.WantRunning()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			erasure, err := owner.Erasure(ctx, task)
			if erasure.Failure != "" {
				t.Log(erasure.Failure)
				erase()
			}
			return err == nil && erasure.Events == 0 && len(erasure.Owed) == 0
		})
		if found := harness.FilesWith(t, secret, s.Home); found != nil {
			t.Fatalf("the secret is still in %q", found)
		}
	}
}

// cutAt relays to the stack's NATS server. In place of the first request that has text, it calls cut and hangs up.
func cutAt(t *testing.T, s *harness.Stack, text string, cut func()) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	address := strings.TrimPrefix(s.URL, "nats://")
	var done atomic.Bool
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() { _, _ = io.Copy(client, server) }()
		for requests := bufio.NewReader(client); err == nil; {
			var line string
			if line, err = requests.ReadString('\n'); strings.Contains(line, text) && !done.Swap(true) {
				cut()
				return
			}
			_, _ = io.WriteString(server, line)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

// The bus is in memory, so a server that restarts here has lost the stream that the ledger has just made sure of.
func TestALedgerThatIsStartingOutlivesTheServer(t *testing.T) {
	t.Parallel()
	s := harness.Split(t, harness.HoldPorts())
	s.Crash() // so that the ledger has to make the bus
	s.Kill(work.Ledger)
	s.Up()
	restarted := make(chan struct{})
	s.Start(work.Ledger, "TENON_SERVER="+cutAt(t, s, "$JS.API.CONSUMER.CREATE."+protocol.StreamBus, func() {
		defer close(restarted)
		s.Crash()
		s.Up()
	}))
	select {
	case <-restarted:
	default:
		t.Fatal("the ledger started without that request")
	}
	s.WantRunning()
	newSite(s, "w", 1).complete(t, supplied)
}
