//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"net"
	"os"
	"testing"
)

// server starts a server on the host, and returns its address.
func (w *world) server(network, addr string) string {
	l, err := net.Listen(network, addr)
	must(w, err)
	w.Cleanup(func() { _ = l.Close() })
	go greet(l)
	return l.Addr().String()
}

// socketFile returns a path short enough for a socket, in a readable folder.
func (w *world) socketFile() string {
	dir, err := os.MkdirTemp("", "s")
	must(w, err)
	w.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.Read = append(w.Read, dir)
	return dir + "/s"
}

func TestHostServersNeedRemote(t *testing.T) {
	atBothLevels(t, func(w *world) {
		tcp := w.server("tcp", "127.0.0.1:0")
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		must(w, err)
		defer func() { _ = udp.Close() }()
		w.hints("$ACTOR act dial tcp "+tcp, "--allow remote")
		w.refuses("$ACTOR act mptcp "+tcp, "$ACTOR act fastopen "+tcp, "$ACTOR act io_uring")
		w.works("$ACTOR act send udp " + udp.LocalAddr().String() + " || true")

		_, err = udp.WriteTo([]byte("host"), udp.LocalAddr())
		must(w, err)
		buf := make([]byte, 16)
		if n, _, err := udp.ReadFrom(buf); err != nil || string(buf[:n]) != "host" {
			w.Errorf("the first datagram is %q, %v", buf[:n], err)
		}

		w.Remote = true
		w.works("$ACTOR act dial tcp "+tcp, "$ACTOR act send udp "+udp.LocalAddr().String(), "getent hosts localhost")
	})
}

func TestHostUnixSocketsAreOutOfReach(t *testing.T) {
	atBothLevels(t, func(w *world) {
		abstract := "$ACTOR act dial unix " + w.server("unix", fmt.Sprintf("@tenon-test-%d-%s", os.Getpid(), w.level))
		file := "$ACTOR act dial unix " + w.server("unix", w.socketFile())
		w.refuses(abstract)
		if w.level == landlock || landlockABI() >= abiUnix {
			w.Remote = true
			w.refuses(file, abstract)
		}
		if w.level == landlock {
			w.Sandbox = New(Options{Max: landlock})
			w.maxABI = abiScope
			w.refuses(file, abstract)
		}
	})
}

func TestOwnServersWork(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.works("$ACTOR act serve tcp 127.0.0.1:0", "$ACTOR act serve tcp :0", "$ACTOR act serve tcp localhost:0")
		if w.level == full || landlockABI() >= abiUnix {
			w.works("$ACTOR act serve unix own.sock")
		}
		if device := w.works("$ACTOR act device"); w.level == landlock && device != "lo" {
			w.Errorf("a socket is tied to %q, want the loopback", device)
		}
	})
}

func TestGatewayIsTheOneWayOut(t *testing.T) {
	atBothLevels(t, func(w *world) {
		gateway, err := NewGateway()
		must(w, err)
		defer func() { must(w, gateway.Close()) }()
		go greet(gateway)
		dial := "$ACTOR act dial tcp " + gateway.URL()[len("http://"):]
		w.refuses(dial)
		w.Gateway = gateway
		w.works(dial, dial+"; "+dial)
		w.refuses("$ACTOR act dial tcp " + w.server("tcp", "127.0.0.1:0"))
		w.Remote = true
		w.works(dial)
	})
}
