package sandbox

import (
	"errors"
	"net"
	"sync"
)

// Gateway is a listener in the caller's process that a command can reach at
// URL. Other processes on the host can reach it too, so check a token.
type Gateway struct {
	host   net.Listener
	conns  chan accepted
	closed chan struct{}
	once   sync.Once
}

type accepted struct {
	conn net.Conn
	err  error
}

// NewGateway picks a free loopback port. Serve on it, set Spec.Gateway, and
// close it after the run.
func NewGateway() (*Gateway, error) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	g := &Gateway{host: l, conns: make(chan accepted), closed: make(chan struct{})}
	go g.feed(l)
	return g, nil
}

// URL is http://127.0.0.1:PORT, the same inside the sandbox and out.
func (g *Gateway) URL() string { return "http://" + g.Addr().String() }

// Addr implements net.Listener.
func (g *Gateway) Addr() net.Addr { return g.host.Addr() }

// Accept implements net.Listener.
func (g *Gateway) Accept() (net.Conn, error) {
	select {
	case a := <-g.conns:
		return a.conn, a.err
	case <-g.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (g *Gateway) Close() (err error) {
	g.once.Do(func() {
		close(g.closed)
		err = g.host.Close()
	})
	return err
}

// feed passes on the connections of the host's listener, or of its twin in a
// sandbox's network namespace.
func (g *Gateway) feed(l net.Listener) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		select {
		case g.conns <- accepted{conn, err}:
		case <-g.closed:
			if conn != nil {
				_ = conn.Close()
			}
			return
		}
	}
}
