//go:build amd64 || arm64

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func init() {
	actors["rename"] = func(a []string) error { return os.Rename(a[0], a[1]) }
	actors["xattr"] = func(a []string) error { return unix.Setxattr(a[0], "user.test", []byte("x"), 0) }
	actors["fchmod"] = func(a []string) error {
		f, err := os.Open(a[0])
		if err != nil {
			panic(err)
		}
		return f.Chmod(0o600)
	}
	actors["dial"] = func(a []string) error { return hear(a[0], a[1]) }
	actors["serve"] = func(a []string) error {
		l, err := net.Listen(a[0], a[1])
		if err != nil {
			return err
		}
		go greet(l)
		return hear(a[0], l.Addr().String())
	}
	actors["send"] = func(a []string) error {
		conn, err := net.Dial(a[0], a[1])
		if err == nil {
			_, err = conn.Write([]byte("inside"))
		}
		return err
	}
	actors["mptcp"] = func(a []string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
		return errors.Join(err, unix.Connect(fd, loopback(a[0])))
	}
	actors["fastopen"] = func(a []string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return errors.Join(err, unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, loopback(a[0])))
	}
	actors["device"] = func([]string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		_ = unix.BindToDevice(fd, "")
		name, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
		fmt.Print(name)
		return err
	}
	actors["io_uring"] = func([]string) error {
		if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 0, 0, 0); errno == unix.ENOSYS {
			return errno
		}
		return nil
	}
	actors["prlimit"] = func(a []string) error {
		pid, _ := strconv.Atoi(a[0])
		return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	}
	// worker removes its own binary, then runs a script: LEVEL DIR SCRIPT.
	actors["worker"] = func(a []string) error {
		if err := os.Remove(os.Args[0]); err != nil {
			return err
		}
		spec := Spec{Argv: []string{"sh", "-c", a[2]}, Dir: a[1], Scratch: a[1] + "/../tmp", Stdout: os.Stdout, Timeout: time.Minute}
		_, err := New(Options{Max: protocol.Containment(a[0])}).Run(context.Background(), spec)
		return err
	}
}

func loopback(addr string) unix.Sockaddr {
	_, text, _ := net.SplitHostPort(addr)
	port, _ := strconv.Atoi(text)
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

func greet(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		_, _ = conn.Write([]byte("hello"))
		_ = conn.Close()
	}
}

func hear(network, addr string) error {
	conn, err := net.DialTimeout(network, addr, 10*time.Second)
	if err != nil {
		return err
	}
	if got, err := io.ReadAll(conn); err != nil || string(got) != "hello" {
		return fmt.Errorf("heard %q: %w", got, err)
	}
	return conn.Close()
}
