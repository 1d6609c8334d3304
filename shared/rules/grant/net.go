package grant

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// HostCovers reports whether one entry of net allows all that another does. What is no entry covers nothing.
func HostCovers(outer, inner string) bool {
	a, errOuter := protocol.ParseHost(outer)
	b, errInner := protocol.ParseHost(inner)
	return errOuter == nil && errInner == nil && a.Covers(b)
}

// HostIn reports whether some one entry of a list covers host.
func HostIn(list []string, host string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return HostCovers(entry, host) })
}

// NetLimit returns what bounds the net of a link below g. With remote, which is the whole network, it is unlimited.
func NetLimit(g protocol.Effective) []string {
	if g.Allows(protocol.CapRemote) {
		return []string{protocol.Any}
	}
	return g.Net
}

// NetBeyond returns the first of some entries that allows more than g does, or "".
func NetBeyond(g protocol.Effective, entries []string) string {
	limit := NetLimit(g)
	for _, entry := range entries {
		if !Unlimited(limit) && !HostIn(limit, entry) {
			return entry
		}
	}
	return ""
}

// Networked reports whether a command under g can have an effect outside its sandbox.
func Networked(g protocol.Effective) bool { return len(NetLimit(g)) > 0 }

// AddTraffic returns the hosts of both, each once and within bounds. It changes neither.
func AddTraffic(a, b protocol.Traffic) protocol.Traffic {
	more := a.More || b.More
	add := func(list, hosts []string) []string {
		for _, host := range hosts {
			switch {
			case slices.Contains(list, host):
			case len(list) < protocol.MaxListedHosts:
				list = append(slices.Clip(list), host)
			default:
				more = true
			}
		}
		return list
	}
	both := protocol.Traffic{
		Reached: add(a.Reached, b.Reached), Failed: add(a.Failed, b.Failed),
		Refused: add(a.Refused, b.Refused), Blocked: add(a.Blocked, b.Blocked),
	}
	both.More = more
	return both
}

// NetFlag returns the flag that allows some hosts, each of which has a port.
func NetFlag(hosts ...string) string {
	var entries []string
	for _, host := range hosts {
		entry, _ := protocol.ParseHost(host)
		if bare := (protocol.Host{Name: entry.Name}); bare.Covers(entry) {
			entry = bare
		}
		entries = append(entries, entry.String())
	}
	list := strings.Join(slices.Compact(entries), ",")
	if strings.Contains(list, "[") { // a shell would take it for a pattern
		list = "'" + list + "'"
	}
	return "--net " + list
}
