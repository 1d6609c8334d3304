//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"time"

	"golang.org/x/sys/unix"
)

// exitsFD is the supervisor's socket for handing connections to the proxy.
const exitsFD = controlFD + 1

// handOver gives the proxy a connection that the command made to an exit, and closes it here.
func handOver(exit, fd int) error {
	defer func() { _ = unix.Close(fd) }()
	for {
		err := unix.Sendmsg(exitsFD, binary.BigEndian.AppendUint16(nil, uint16(exit)), unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// openExits listens on each exit, in the network namespace of level full.
func openExits(exits []netip.AddrPort) error {
	for exit, at := range exits {
		listener, err := listenOn(at)
		if err != nil {
			return fmt.Errorf("opening %s for net: %w", at, err)
		}
		go func() {
			for {
				if fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC); err == nil {
					_ = handOver(exit, fd)
				} else {
					time.Sleep(countInterval)
				}
			}
		}()
	}
	return nil
}

func listenOn(at netip.AddrPort) (int, error) {
	family, address := sockaddr(at)
	fd, err := loopbackSocket(family, 0)
	if err != nil {
		return -1, err
	}
	if err := errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// connectToExit serves level landlock, where any port is the host's. It connects a socket to one that the proxy gets,
// through a port that is open for this one connection.
func connectToExit(exit int, fd int, address netip.Addr) error {
	listener, err := listenOn(netip.AddrPortFrom(address, 0))
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(listener) }()
	at, err := unix.Getsockname(listener)
	if err != nil {
		return err
	}
	if err := unix.Connect(fd, at); err != nil {
		return err
	}
	ours, err := unix.Getsockname(fd)
	for err == nil {
		var peer unix.Sockaddr
		var accepted int
		switch accepted, peer, err = unix.Accept4(listener, unix.SOCK_CLOEXEC); {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.ECONNABORTED):
			err = nil
		case err == nil && reflect.DeepEqual(peer, ours):
			return handOver(exit, accepted)
		case err == nil:
			_ = unix.Close(accepted) // another program came first
		}
	}
	return err
}

func sockaddr(at netip.AddrPort) (family int, address unix.Sockaddr) {
	if at.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()}
}
