// Package gateway is an agent's one way to a model: a proxy that lives for one run.
//
// The agent gets a token that only this gateway knows. The gateway holds the real key, forwards model calls and nothing
// else, and passes each through a [modelapi.Meter].
package gateway

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	maxConnections = 128
	maxCalls       = 5000
	maxFailures    = 4 // in a row with no usable reply, after which the agent is told not to retry
	maxHeaderBytes = 64 << 10
	ioTimeout      = time.Minute // for the agent to send a request, or to take a piece of a reply
)

// Config describes one run's gateway.
type Config struct {
	// Endpoints is the registered model, or the vendors' defaults. A call goes to the first that speaks its API. With
	// none, every call is refused with what to do.
	Endpoints []modelapi.Endpoint
	Meter     modelapi.Meter
	// Concurrency is how many calls may be in flight; others wait. The default, 1, keeps an overshoot to one call.
	Concurrency int
	// HostedTools lets calls use tools that run at the vendor, such as web search. They reach the network and have
	// fees that no token count shows.
	HostedTools bool
}

// Gateway is an http.Handler for one run. Close it when the agent has ended.
type Gateway struct {
	config Config
	token  string
	client *modelapi.Client
	server *http.Server
	slots  chan struct{}
	life   context.Context
	end    context.CancelFunc
	calls  sync.WaitGroup
	halted chan struct{}
	served atomic.Int64

	mu          sync.Mutex
	connections int
	err         error
	failure     string
	failures    int
	nextCall    chan struct{}
}

// New returns a gateway with a fresh token.
func New(config Config) *Gateway {
	g := &Gateway{
		config: config,
		token:  "tenon-run-" + rand.Text(),
		client: modelapi.NewClient(config.Meter),
		slots:  make(chan struct{}, max(config.Concurrency, 1)),
		halted: make(chan struct{}),
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.server = &http.Server{
		Handler: g, ReadHeaderTimeout: ioTimeout, IdleTimeout: ioTimeout, MaxHeaderBytes: maxHeaderBytes,
		ConnState: g.countConnection, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	return g
}

// Token returns what the agent presents in place of a key.
func (g *Gateway) Token() string { return g.token }

// Serve answers on l until Close, and then closes l and returns nil.
func (g *Gateway) Serve(l net.Listener) error {
	if err := g.server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Halted is closed once the gateway forwards no more calls, and the agent should be stopped. Err says why.
func (g *Gateway) Halted() <-chan struct{} { return g.halted }

// Err returns why the gateway halted, or nil: a *modelapi.BudgetError, or the Meter's failure to record.
func (g *Gateway) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// LastFailure says in words why the latest model call failed or was refused, and what to do. It is empty if that
// call completed.
func (g *Gateway) LastFailure() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.failure
}

// Close ends the token, breaks off calls in flight, and returns when the Meter has seen each begun attempt end.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	err := g.server.Close()
	g.calls.Wait()
	g.client.Close()
	return err
}

// ServeHTTP answers one request of the agent.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/v1")
	if r.Method == http.MethodHead { // Claude Code warms its connection so, with no key
		return
	}
	if !g.authentic(r) || !g.enter() {
		refuse(w, http.StatusUnauthorized, "authentication_error", "this is not the token of a run in progress")
		return
	}
	defer g.calls.Done()
	for _, api := range []protocol.API{protocol.APIAnthropic, protocol.APIResponses, protocol.APIOpenAI} {
		if r.Method == http.MethodPost && path == modelapi.Route(api) {
			g.forward(w, r, api)
			return
		}
	}
	if route, ok := parseGemini(r.URL.Path); ok && r.Method == http.MethodPost {
		if route.method == "countTokens" {
			countTokens(w, r, "totalTokens")
			return
		}
		g.forward(w, r, protocol.APIGemini)
		return
	}
	switch r.Method + " " + path {
	case "POST /messages/count_tokens":
		countTokens(w, r, "input_tokens")
	case "GET /models":
		listModels(w, g.config.Endpoints)
	default:
		refuse(w, http.StatusNotFound, "not_found_error",
			"the gateway forwards only POST /v1/messages, /v1/responses, /v1/chat/completions and Gemini's generateContent")
	}
}

func (g *Gateway) authentic(r *http.Request) bool {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	offered := []string{bearer, r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key")}
	return slices.ContainsFunc(offered, func(token string) bool { return subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1 })
}

// enter admits a request that Close will wait for.
func (g *Gateway) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return false
	}
	g.calls.Add(1)
	return true
}

func (g *Gateway) countConnection(conn net.Conn, state http.ConnState) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if state == http.StateClosed {
		g.connections--
	}
	if state == http.StateNew {
		if g.connections++; g.connections > maxConnections {
			_ = conn.Close()
		}
	}
}

func (g *Gateway) halt(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err == nil {
		g.err = err
		close(g.halted)
	}
}

// note keeps how the latest call ended, and returns how many have now failed in a row.
func (g *Gateway) note(failure string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() == nil { // a call that Close broke off is no fault of the endpoint
		g.failure = failure
	}
	if g.failures++; failure == "" {
		g.failures = 0
	}
	return g.failures
}
