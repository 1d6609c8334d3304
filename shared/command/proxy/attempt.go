package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// upstreamLookup bounds the look at a name that the worker's own proxy will resolve. Behind one, DNS is often silent.
const upstreamLookup = 2 * time.Second

// attempt is one request for a host that is allowed.
type attempt struct {
	p        *Proxy
	host     protocol.Host
	upstream *url.URL
}

// begin holds a target against the list. A name that is refused is never looked up, so it cannot leave by DNS.
func (p *Proxy) begin(target string) (*attempt, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	host, err := readTarget(target, p.Allow)
	a := &attempt{p: p, host: host}
	switch name := host.String(); {
	case p.life.Err() != nil:
		return nil, net.ErrClosed
	case err != nil:
		p.traffic = grant.AddTraffic(p.traffic, protocol.Traffic{Blocked: []string{printable(target)}})
		return nil, err
	case name == p.Gateway.String():
		return a, nil // the gateway keeps its own record
	case !grant.HostIn(p.Allow, name):
		p.traffic = grant.AddTraffic(p.traffic, protocol.Traffic{Refused: []string{name}})
		return nil, refusal(fmt.Sprintf("%s is not granted; to allow it, add %s", name, grant.NetFlag(name)))
	}
	p.open[a] = true
	return a, nil
}

// end records how the attempt went, unless that is known already, and returns err.
func (a *attempt) end(err error) error {
	a.p.mu.Lock()
	defer a.p.mu.Unlock()
	if !a.p.open[a] {
		return err
	}
	delete(a.p.open, a)
	var outcome protocol.Traffic
	switch _, blocked := errors.AsType[refusal](err); {
	case err == nil:
		outcome.Reached = []string{a.host.String()}
	case blocked:
		outcome.Blocked = []string{a.host.String()}
	default:
		outcome.Failed = []string{a.host.String()}
	}
	a.p.traffic = grant.AddTraffic(a.p.traffic, outcome)
	return err
}

// route chooses the worker's own proxy, if it has one for this host.
func (a *attempt) route(ctx context.Context, scheme string) (err error) {
	address, _ := netip.ParseAddr(a.host.Name)
	if address.IsLoopback() {
		return nil
	}
	if a.host.Port == 80 {
		scheme = "http"
	}
	a.upstream, err = a.p.Upstream(&http.Request{URL: &url.URL{Scheme: scheme, Host: a.host.String()}})
	switch {
	case err != nil, a.upstream != nil && a.upstream.Scheme != "http" && a.upstream.Scheme != "https":
		return errors.New("the worker's own proxy is not an http:// or https:// URL") // err may quote its password
	case a.upstream == nil, address.IsValid():
		return nil
	}
	// That proxy is given the name, since it may filter by names and be the only one who can resolve them.
	ctx, cancel := context.WithTimeout(ctx, upstreamLookup)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", a.host.Name)
	for _, address := range addresses {
		if err := a.follow(address); err != nil {
			return err
		}
	}
	return nil
}

// dial judges each address as its socket is about to connect, so no second answer from DNS can take its place.
func (a *attempt) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	if _, err := netip.ParseAddr(a.host.Name); err != nil {
		dialer.Control = func(_, to string, _ syscall.RawConn) error {
			at, err := netip.ParseAddrPort(to)
			if err != nil {
				return refusal(a.host.Name + " leads to no address that Tenon can judge")
			}
			return a.follow(at.Addr())
		}
	}
	return dialer.DialContext(ctx, "tcp", a.host.String())
}

func (a *attempt) follow(address netip.Addr) error {
	own, err := ownAddresses()
	if err != nil {
		return err
	}
	return mayFollow(a.host, address, own, a.p.Allow)
}

type attemptKey struct{}

// in returns the context of a plain request. A host that has taken a connection is reached, even if it never answers.
func (a *attempt) in(ctx context.Context) context.Context {
	if a.upstream == nil {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { _ = a.end(nil) }})
	}
	return context.WithValue(ctx, attemptKey{}, a)
}

func (p *Proxy) newTransport() *http.Transport {
	of := func(ctx context.Context) *attempt {
		a, _ := ctx.Value(attemptKey{}).(*attempt)
		return a
	}
	return &http.Transport{
		DisableCompression: true, IdleConnTimeout: idleTimeout, MaxIdleConns: 32, MaxIdleConnsPerHost: 16, TLSHandshakeTimeout: dialTimeout,
		Proxy: func(r *http.Request) (*url.URL, error) { return of(r.Context()).upstream, nil },
		DialContext: func(ctx context.Context, network, to string) (net.Conn, error) {
			if a := of(ctx); a.upstream == nil {
				return a.dial(ctx)
			}
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, to)
		},
	}
}
