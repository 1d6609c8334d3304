package sandbox

import (
	"encoding/binary"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/shared/command/proxy"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A command with net has no more network than one without. The supervisor takes its connections to a few loopback
// addresses, the exits, and hands each one to the proxy in this process. No port on the host leads to that proxy, so no
// other command can use it.

// bundleFile lies in the private home.
const bundleFile = ".tenon-certificates.pem"

// withNetwork returns the spec as it can be run at a level.
func (spec Spec) withNetwork(level protocol.Containment) Spec {
	if len(spec.Net) == 0 {
		return spec
	}
	if spec.Remote || level == protocol.ContainmentNone {
		spec.Remote, spec.Net = true, nil
		return spec
	}
	caller := spec.caller()
	bundle := proxy.Bundle(os.Getenv, func(name string) string { return caller[name] })
	if len(bundle) == 0 {
		return spec
	}
	files, variables := map[string][]byte{bundleFile: bundle}, map[string]string{}
	for _, name := range proxy.BundleVariables {
		variables[name] = bundleFile
	}
	maps.Copy(files, spec.HomeFiles)
	maps.Copy(variables, spec.HomeEnv)
	spec.HomeFiles, spec.HomeEnv = files, variables
	return spec
}

// exits returns the proxy's address, and then the loopback addresses that net states. Without net there are none.
func (spec Spec) exits() []netip.AddrPort {
	if len(spec.Net) == 0 {
		return nil
	}
	taken := func(at netip.AddrPort) bool { return at == proxy.Address || at == spec.gatewayAddress() }
	return append([]netip.AddrPort{proxy.Address}, slices.DeleteFunc(proxy.Loopbacks(spec.Net), taken)...)
}

// registries returns the test of whether the command is told of a registry, or nil if it is told of none.
func (spec Spec) registries() func(host, port string) bool {
	if !spec.Registries || len(spec.Net) == 0 {
		return nil
	}
	return func(host, port string) bool { return proxy.Allows(spec.Net, net.JoinHostPort(host, port)) }
}

func (spec Spec) gatewayAddress() netip.AddrPort {
	if spec.Gateway == nil {
		return netip.AddrPort{}
	}
	return spec.Gateway.Addr().(*net.TCPAddr).AddrPort()
}

// openProxy starts the command's proxy. It returns the socket on which the supervisor hands connections over, and a
// function that ends them all.
func openProxy(spec Spec) (theirs *os.File, end func() protocol.Traffic, err error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	p := proxy.New(proxy.Config{Allow: spec.Net, Gateway: spec.gatewayAddress(), Upstream: http.ProxyFromEnvironment})
	go takeConnections(ours, spec.exits(), p)
	return theirs, func() protocol.Traffic {
		_, _ = ours.Close(), theirs.Close()
		return p.Close()
	}, nil
}

// takeConnections reads messages that each hold a connection, and the number of the exit that it was made to.
func takeConnections(from *net.UnixConn, exits []netip.AddrPort, p *proxy.Proxy) {
	for number := make([]byte, 2); ; {
		file, err := receiveFile(from, number)
		if err != nil {
			_ = from.Close() // the command's further connections fail, and do not hang
			return
		}
		if file == nil {
			continue // this process is out of descriptors
		}
		conn, err := net.FileConn(file)
		_ = file.Close()
		switch exit := exits[binary.BigEndian.Uint16(number)]; {
		case err != nil:
		case exit == proxy.Address:
			p.Serve(conn)
		default:
			p.Relay(conn, exit)
		}
	}
}
