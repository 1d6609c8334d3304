package harness

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
)

// HoldPorts keeps a stack's ports for it while it is down. Of a stack that is restarted hundreds of times, another
// program would sooner or later be given one.
func HoldPorts() Option { return func(c *config) { c.holdPorts = runtime.GOOS == "linux" } }

// holdPort binds a free port until the test ends, and does not listen. Linux then gives it to nobody who asks for any
// port, and still lets a server listen that names it.
func holdPort(t testing.TB) (address string) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	Must(t, err)
	syscall.CloseOnExec(socket)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	Must(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	Must(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}
