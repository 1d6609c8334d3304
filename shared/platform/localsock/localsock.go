// Package localsock opens Unix sockets at paths of any length. It is not API.
//
// A socket is as private as the folder that holds it.
package localsock

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// maxPath is below what a socket's address holds on macOS, which is less than on Linux.
const maxPath = 100

// Listen replaces whatever is at path with a socket. The caller removes it after closing the listener.
func Listen(path string) (*net.UnixListener, error) {
	_ = os.Remove(path) // if it stays, listening says why
	return shortened(path, func(short string) (*net.UnixListener, error) {
		l, err := net.ListenUnix("unix", &net.UnixAddr{Name: short})
		if err == nil {
			l.SetUnlinkOnClose(false)
		}
		return l, err
	})
}

// Exchange calls talk with a connection to the socket at path, which is closed early if ctx ends.
func Exchange(ctx context.Context, path string, talk func(*net.UnixConn) error) error {
	conn, err := shortened(path, func(short string) (*net.UnixConn, error) {
		return net.DialUnix("unix", nil, &net.UnixAddr{Name: short})
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = talk(conn); err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// shortened reaches a long path through a link to its folder that lasts for the one call.
func shortened[T any](path string, open func(short string) (T, error)) (none T, err error) {
	if len(path) <= maxPath {
		return open(path)
	}
	dir, err := os.MkdirTemp("/tmp", "tenon-") // TMPDIR may be long too
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return none, err
	}
	return open(filepath.Join(link, filepath.Base(path)))
}

// Serve calls handle for each connection, on a goroutine of its own, until the listener is closed.
func Serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // out of file descriptors, which may pass
			continue
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

// Absent reports whether an error of [Exchange] means that nothing listens there.
func Absent(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist)
}
