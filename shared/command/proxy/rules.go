package proxy

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// refusal is the proxy's own no, in words for the command.
type refusal string

func (r refusal) Error() string { return string(r) }

// readTarget reads the host:port of a request. localhost is not looked up: it stands for the loopback address.
func readTarget(target string, allow []string) (protocol.Host, error) {
	host, err := protocol.ParseHost(strings.Replace(target, ".:", ":", 1)) // a name may end in a dot
	switch {
	case err != nil:
		return host, refusal(fmt.Sprintf("%s cannot be granted: %v", printable(target), err))
	case host.Port == 0 || strings.HasPrefix(host.Name, "*"):
		return host, refusal(printable(target) + " is not one host and its port")
	case host.Name != "localhost":
		return host, nil
	}
	v4, v6 := protocol.Host{Name: "127.0.0.1", Port: host.Port}, protocol.Host{Name: "::1", Port: host.Port}
	if grant.HostIn(allow, v6.String()) && !grant.HostIn(allow, v4.String()) {
		return v6, nil
	}
	return v4, nil
}

// Allows reports whether a proxy with this list would take a request for a host:port.
func Allows(allow []string, target string) bool {
	host, err := readTarget(target, allow)
	return err == nil && grant.HostIn(allow, host.String())
}

// printable makes what is no host fit for the record. It never cuts one, since half a secret would not be found.
func printable(target string) string {
	const longest = 260
	if len(target) > longest || strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "(not a host)"
	}
	return target
}

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
)

// closedToNames says what kind of address this is, if no name may ever lead to it.
func closedToNames(address netip.Addr) string {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLoopback():
		return "a loopback address"
	case address.IsLinkLocalUnicast():
		return "a link-local address"
	case address.IsUnspecified(), thisNetwork.Contains(address):
		return "an unspecified address"
	case !address.IsGlobalUnicast():
		return "no one host's address"
	}
	return ""
}

// mayFollow says why a name may not lead to an address, or returns nil. own lists the addresses of this host, on which
// Tenon itself may listen.
func mayFollow(host protocol.Host, address netip.Addr, own []netip.Addr, allow []string) error {
	address = address.WithZone("").Unmap()
	if kind := closedToNames(address); kind != "" {
		return refusal(fmt.Sprintf("%s leads to %s, and Tenon follows no name there; grant the address, and use that", host.Name, kind))
	}
	literal := protocol.Host{Name: address.String(), Port: host.Port}.String()
	if slices.Contains(own, address) && !grant.HostIn(allow, literal) {
		return refusal(fmt.Sprintf("%s leads to the worker's own host; to allow that, add %s", host.Name, grant.NetFlag(literal)))
	}
	return nil
}

func ownAddresses() (own []netip.Addr, err error) {
	networks, err := net.InterfaceAddrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own, err
}

// Loopbacks returns the loopback addresses that a list states. Tools go to those without asking a proxy.
func Loopbacks(allow []string) (list []netip.AddrPort) {
	for _, text := range allow {
		entry, _ := protocol.ParseHost(text)
		address, _ := netip.ParseAddr(entry.Name)
		ports := []uint16{entry.Port}
		if entry.Port == 0 {
			ports = []uint16{80, 443}
		}
		for _, port := range ports {
			if at := netip.AddrPortFrom(address, port); address.IsLoopback() && !slices.Contains(list, at) {
				list = append(list, at)
			}
		}
	}
	return list
}
