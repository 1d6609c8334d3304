// Package proxy is the one way out for a command that has net: an HTTP proxy that holds each request against a list of
// hosts, and notes what was asked of it. It never opens TLS. It has no port of its own, and serves only the connections
// that the sandbox hands it. It is not public API; docs/network.md says what it holds.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// The limits of one command's proxy.
const (
	maxConnections = 256 // further ones wait
	maxHeaderBytes = 64 << 10
	dialTimeout    = 30 * time.Second
	idleTimeout    = 30 * time.Second // between plain HTTP requests; a tunnel has none
)

// Config says what one command may reach.
type Config struct {
	// Allow holds the entries of net.
	Allow []string
	// Gateway is the command's model gateway, if it has one. A client that ignores NO_PROXY asks the proxy for it.
	Gateway netip.AddrPort
	// Upstream chooses the worker's own proxy for a request, as [http.ProxyFromEnvironment] does.
	Upstream func(*http.Request) (*url.URL, error)
}

// Proxy serves one command.
type Proxy struct {
	Config
	life  context.Context
	stop  context.CancelFunc
	slots chan struct{}
	conns chan net.Conn
	plain *http.Transport

	mu      sync.Mutex
	traffic protocol.Traffic
	open    map[*attempt]bool
}

// New starts a proxy. The caller must close it.
func New(c Config) *Proxy {
	p := &Proxy{Config: c, slots: make(chan struct{}, maxConnections), conns: make(chan net.Conn), open: map[*attempt]bool{}}
	p.life, p.stop = context.WithCancel(context.Background())
	p.plain = p.newTransport()
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), MaxHeaderBytes: maxHeaderBytes, ErrorLog: quiet,
		ReadHeaderTimeout: idleTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return p.life },
	}
	go func() { _ = server.Serve(handedOver{p}) }()
	return p
}

// quiet keeps a command's bad requests out of the worker's log.
var quiet = log.New(io.Discard, "", 0)

// Close ends every connection, and returns what the command asked for.
func (p *Proxy) Close() protocol.Traffic {
	p.stop()
	p.plain.CloseIdleConnections()
	p.mu.Lock()
	defer p.mu.Unlock()
	for unanswered := range p.open {
		p.traffic = grant.AddTraffic(p.traffic, protocol.Traffic{Failed: []string{unanswered.host.String()}})
	}
	return p.traffic
}

// Serve takes a connection on which the command speaks to its proxy. It waits while too many are open.
func (p *Proxy) Serve(conn net.Conn) {
	if conn = p.admit(conn); conn != nil {
		select {
		case p.conns <- conn:
		case <-p.life.Done():
		}
	}
}

// Relay takes a connection that the command made straight to an address. It waits while too many are open.
func (p *Proxy) Relay(conn net.Conn, to netip.AddrPort) {
	if conn = p.admit(conn); conn == nil {
		return
	}
	go func() {
		defer func() { _ = conn.Close() }()
		if far, err := p.tunnelTo(to.String()); err == nil {
			p.join(conn, conn, far)
		}
	}()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Scheme != "http" || r.URL.Host == "":
		http.Error(w, "tenon: this proxy takes http:// URLs, and CONNECT for all else", http.StatusBadRequest)
	case r.Method == http.MethodTrace: // an upstream proxy would answer with the request, and its own password in it
		http.Error(w, "tenon: this proxy does not pass TRACE on", http.StatusMethodNotAllowed)
	default:
		p.forward(w, r)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := p.tunnelTo(r.URL.Host)
	if err != nil {
		refuse(w, err)
		return
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = far.Close()
		return
	}
	_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	p.join(near, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), near), far)
}

func (p *Proxy) tunnelTo(target string) (far net.Conn, err error) {
	a, err := p.begin(target)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(p.life, dialTimeout)
	defer cancel()
	switch err = a.route(ctx, "https"); {
	case err != nil:
	case a.upstream != nil:
		far, err = connectThrough(ctx, a.upstream, a.host)
	default:
		far, err = a.dial(ctx)
	}
	return far, a.end(err)
}

// forward passes on one plain HTTP request. It follows no redirect, so the command must ask again for where that leads.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	target := r.URL.Host
	if r.URL.Port() == "" {
		target = strings.TrimSuffix(target, ":") + ":80"
	}
	a, err := p.begin(target)
	if err != nil {
		refuse(w, err)
		return
	}
	if err := a.route(r.Context(), "http"); err != nil {
		refuse(w, a.end(err))
		return
	}
	relay := httputil.ReverseProxy{
		Transport: p.plain, ErrorLog: quiet, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Host, r.Out.URL.RawQuery = a.host.String(), r.In.URL.RawQuery
		},
		ModifyResponse: a.answered,
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, a.end(err)) },
	}
	relay.ServeHTTP(w, r.WithContext(a.in(r.Context())))
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[refusal](err); ok {
		status, err = http.StatusForbidden, refused
	}
	http.Error(w, fmt.Sprint("tenon: ", err), status)
}
