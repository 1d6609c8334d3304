package protocol

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"
)

// Host is one entry of a grant's net, or a place that a command asked for.
type Host struct {
	// Name is a name in lower case, "*." and a domain, or an address in its shortest form.
	Name string
	// Port is 0 if none is stated, which stands for 80 and 443.
	Port uint16
}

const maxHostName = 253

var (
	hostName = lazyRegexp(`^(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	// Resolvers take a name that ends in a number, such as 127.1 or 0x7f000001, for an address.
	endsInNumber = lazyRegexp(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

// ParseHost reads a name, *.domain or an address, with an optional :port. An IPv6 address with a port is in brackets.
func ParseHost(text string) (h Host, err error) {
	if strings.ContainsAny(text, "/@") {
		return h, errors.New("give the host alone, such as registry.npmjs.org, with no scheme, user, path or range")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return h, errors.New("write a name that is not ASCII in its xn-- form")
	}
	name := strings.ToLower(text)
	if at := strings.LastIndex(name, ":"); at >= 0 && (strings.Count(name, ":") == 1 || strings.HasSuffix(name[:at], "]")) {
		port, err := strconv.ParseUint(name[at+1:], 10, 16)
		if err != nil || port == 0 {
			return h, errors.New("a port is a number from 1 to 65535")
		}
		name, h.Port = name[:at], uint16(port)
	}
	h.Name, err = canonicalHost(name)
	return h, err
}

func canonicalHost(name string) (string, error) {
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") && strings.Contains(name, ":") {
		name = name[1 : len(name)-1]
	}
	address, err := netip.ParseAddr(name)
	switch {
	case err == nil && address.Zone() == "" && !address.Is4In6():
		return address.String(), nil
	case err == nil, endsInNumber().MatchString(name):
		return "", errors.New("write an address in the usual way, such as 192.0.2.7 or [2001:db8::7]")
	case len(name) > maxHostName || !hostName().MatchString(name):
		return "", errors.New("want a name, *.domain or an address, with an optional :port; for the whole network, allow remote")
	}
	return name, nil
}

// String returns h as [ParseHost] reads it.
func (h Host) String() string {
	switch port := strconv.Itoa(int(h.Port)); {
	case h.Port == 0:
		return h.Name
	case strings.Contains(h.Name, ":"):
		return "[" + h.Name + "]:" + port
	default:
		return h.Name + ":" + port
	}
}

// Covers reports whether h allows all that other does. *.domain covers names at any depth below it, and not the domain.
func (h Host) Covers(other Host) bool {
	below, wild := strings.CutPrefix(h.Name, "*")
	name := h.Name == other.Name || wild && strings.HasSuffix(other.Name, below)
	port := h.Port == other.Port || h.Port == 0 && (other.Port == 80 || other.Port == 443)
	return name && port
}

// Traffic is what a command asked of the proxy that net gives it. Each list holds at most [MaxListedHosts] entries
// of the form host:port, in the order of first asking.
type Traffic struct {
	// Reached were allowed, and took a connection.
	Reached []string `json:"reached,omitempty"`
	// Failed were allowed, and could not be reached.
	Failed []string `json:"failed,omitempty"`
	// Refused are not in net.
	Refused []string `json:"refused,omitempty"`
	// Blocked are names that lead to an address which no name may lead to, and hosts that no entry could state.
	Blocked []string `json:"blocked,omitempty"`
	// More says that a list was too short for all.
	More bool `json:"more,omitempty"`
}

func (f *fields) host(value, field string) {
	h, err := ParseHost(value)
	f.rule(err == nil, field, "%v", err) // the text is not repeated, since a URL may hold a password
	if h.Name == "localhost" || strings.HasSuffix(h.Name, ".localhost") || h.Name == "0.0.0.0" || h.Name == "::" {
		f.rule(false, field, "a server on this host is granted by its loopback address; write %s", Host{"127.0.0.1", h.Port})
	}
}
