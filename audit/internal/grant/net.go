package grant

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

// netLimit returns the hosts that a link below g may state.
func netLimit(g *event.Effective) []string {
	if Lacks(g, Remote) == "" {
		return []string{everything}
	}
	return g.Net
}

// Reaches reports whether a net allows a host:port.
func Reaches(net []string, host string) bool { return hosts.covers(net, host) }

func hostCovers(outer, inner string) bool {
	name, port := splitHost(outer)
	innerName, innerPort := splitHost(inner)
	if port != innerPort && (port != 0 || innerPort != 80 && innerPort != 443) {
		return false
	}
	return name == innerName || strings.HasPrefix(name, "*.") && strings.HasSuffix(innerName, name[1:])
}

// splitHost returns an entry's name or address in one spelling, and its port: 0 for none, and -1 for what is no port.
func splitHost(entry string) (name string, port int) {
	if at, err := netip.ParseAddrPort(entry); err == nil && at.Port() != 0 {
		return at.Addr().String(), int(at.Port())
	}
	if address, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil {
		return address.String(), 0
	}
	name, digits, stated := strings.Cut(strings.ToLower(entry), ":")
	if port, _ = strconv.Atoi(digits); stated && port <= 0 {
		return name, -1
	}
	return name, port
}
