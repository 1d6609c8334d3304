// Package natstest gives a test a real NATS server with Tenon's accounts, in process and on a temporary folder.
package natstest

import (
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenon-runtime/tenon/shared/platform/accounts"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/natsd"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Server is a server that stops when its test ends.
type Server struct {
	// Home holds the keys and the streams.
	Home *home.Home
	// URL is for clients that connect over loopback. It outlasts a Restart.
	URL string

	keeper *accounts.Keeper
	log    *slog.Logger

	mu      sync.Mutex
	nats    *natsd.Server
	actors  []protocol.ActorKey
	workers []protocol.Worker
}

// Start starts a server that admits the six services and the operator.
func Start(t testing.TB) *Server {
	t.Helper()
	h, err := home.Open(t.TempDir())
	check(t, err)
	check(t, h.PrepareServer())
	s := &Server{Home: h, log: testLog(t)}
	s.start(t, "127.0.0.1:0")
	s.URL = s.nats.URL()
	t.Cleanup(func() { s.nats.Stop() })
	s.actors = []protocol.ActorKey{{Name: protocol.Operator, Key: key(t, h.ActorKeyFile(protocol.Operator)).Public}}
	node := accounts.External(s.URL, key(t, h.SystemKeyFile()))
	s.keeper, err = accounts.NewKeeper(h.AccountsDir(), key(t, h.ServiceKeyFile(work.Ledger.On(""))), []accounts.Node{node}, s.log)
	check(t, err)
	check(t, s.keeper.JustLoaded())
	return s
}

// Restart stops the server and starts it again on the same port and files. Its connections come back by themselves.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nats.Stop()
	s.start(t, strings.TrimPrefix(s.URL, "nats://"))
}

func (s *Server) start(t testing.TB, listen string) {
	t.Helper()
	server, err := natsd.Start(natsd.Config{
		Accounts: s.Home.AccountsDir(), Store: s.Home.StoreDir(), Listen: listen, Log: s.log.With("component", "nats"),
	})
	check(t, err)
	s.nats = server
}

// Env returns what p would be given, with a connection and a registry of its own. A further host's workers are
// admitted if need be.
func (s *Server) Env(t testing.TB, p work.Principal) service.Env {
	t.Helper()
	if _, host, further := strings.Cut(string(p), "_"); further {
		s.admitWorker(t, host)
	}
	env := service.Env{
		Conn: s.connect(t, s.Home.ServiceKeyFile(p)), Principal: p, Dir: s.Home.ServiceDir(p), Home: s.Home.Dir,
		Log: s.log.With("component", p), Metrics: prometheus.NewRegistry(), Replicas: 1,
		OperatorKey: key(t, s.Home.ActorKeyFile(protocol.Operator)).Public,
		Ready:       func(bool) {}, Busy: func(bool) {}, Shell: func(string) ([]string, bool) { return nil, false },
	}
	if p == work.Ledger.On("") {
		env.Accounts = s.keeper
	}
	check(t, os.MkdirAll(env.Dir, 0o700))
	return env
}

// Actor connects as an actor whose key is in Home. Unless the server admits that key already, the actors become
// those that have been asked for here, whatever a ledger has said.
func (s *Server) Actor(t testing.TB, name string) *nats.Conn {
	t.Helper()
	k := key(t, s.Home.ActorKeyFile(name))
	s.mu.Lock()
	defer s.mu.Unlock()
	if nc, err := nats.Connect(s.URL, k.Option()); err == nil {
		nc.Close()
	} else {
		s.actors = append(s.actors, protocol.ActorKey{Name: name, Key: k.Public})
		check(t, s.keeper.Sync(t.Context(), s.actors, s.workers))
	}
	return s.connect(t, s.Home.ActorKeyFile(name))
}

func (s *Server) admitWorker(t testing.TB, host string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.workers {
		if w.Host == host {
			return
		}
	}
	s.workers = append(s.workers, protocol.Worker{
		Host:        host,
		EffectKey:   key(t, s.Home.ServiceKeyFile(work.Effect.On(host))).Public,
		VerifierKey: key(t, s.Home.ServiceKeyFile(work.Verifier.On(host))).Public,
	})
	check(t, s.keeper.Sync(t.Context(), s.actors, s.workers))
}

func (s *Server) connect(t testing.TB, keyFile string) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(s.URL, service.ConnOptions(key(t, keyFile), t.Name(), s.log)...)
	check(t, err)
	t.Cleanup(nc.Close)
	return nc
}

func key(t testing.TB, file string) keyfile.Key {
	t.Helper()
	k, err := keyfile.Ensure(file)
	check(t, err)
	return k
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
