package proxy

import (
	"context"
	"io"
	"net"
	"sync"
)

// handedOver is the listener whose connections come from [Proxy.Serve].
type handedOver struct{ p *Proxy }

func (l handedOver) Accept() (net.Conn, error) {
	select {
	case conn := <-l.p.conns:
		return conn, nil
	case <-l.p.life.Done():
		return nil, net.ErrClosed
	}
}

func (handedOver) Close() error   { return nil }
func (handedOver) Addr() net.Addr { return net.TCPAddrFromAddrPort(Address) }

// counted is a command's connection, which holds a slot until it is closed.
type counted struct {
	net.Conn
	release func()
}

func (c counted) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c counted) CloseWrite() error { return closeWrite(c.Conn) }

// admit waits for a slot, and sees that conn ends with the proxy. It returns nil if that has ended already.
func (p *Proxy) admit(conn net.Conn) net.Conn {
	forget := context.AfterFunc(p.life, func() { _ = conn.Close() })
	select {
	case p.slots <- struct{}{}:
		return counted{conn, sync.OnceFunc(func() { forget(); <-p.slots })}
	case <-p.life.Done():
		return nil
	}
}

// join copies both ways, and closes both connections. What the command sends is read from sent.
func (p *Proxy) join(near net.Conn, sent io.Reader, far net.Conn) {
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer hangUp()
	defer context.AfterFunc(p.life, hangUp)()
	pass := func(to net.Conn, from io.Reader) {
		if _, err := io.Copy(to, from); err != nil {
			hangUp()
		}
		_ = closeWrite(to)
	}
	var both sync.WaitGroup
	both.Go(func() { pass(far, sent) })
	pass(near, far)
	both.Wait()
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
