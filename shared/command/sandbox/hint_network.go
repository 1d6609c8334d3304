package sandbox

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// missingDownloads pair a tool's words for a package that it lacks offline with the command that fetches it.
var missingDownloads = []struct {
	failure     func() *regexp.Regexp
	tool, fetch string
}{
	{lazy.Regexp(`lookup disabled by GOPROXY=off|/cache/download/.*: (read-only file system|permission denied)`), "Go", "go mod download"},
	{lazy.Regexp(`using offline mode \(--offline\)|but --offline was specified|you are in the offline mode`), "Cargo", "cargo fetch"},
	{lazy.Regexp(`in offline mode and the artifact \S+ has not been downloaded`), "Maven", "the same Maven command"},
	{lazy.Regexp(`No cached (version|resource) .*available for offline mode`), "Gradle", "the same Gradle command"},
	{lazy.Regexp(`because the network was disabled|Network connectivity is disabled`), "uv", "uv sync"},
	{lazy.Regexp(`Error when performing the request to \S+; for troubleshooting help, see \S+/corepack`), "corepack", "corepack install"},
}

func (h hinter) downloadHint(line string) string {
	for _, missing := range missingDownloads {
		if !h.Remote && missing.failure().MatchString(line) {
			return fmt.Sprintf("%s has not downloaded all that this needs; run %s in the workspace first, or add --allow remote.", missing.tool, missing.fetch)
		}
	}
	return ""
}

var (
	networkFailure = lazy.Regexp(`(?i:network is unreachable|could not resolve (host|proxy)|temporary failure in name resolution|` +
		`name or service not known|lookup \S+.*(no such host|dial udp))|\b(EAI_AGAIN|ENETUNREACH|getaddrinfo ENOTFOUND|UnknownHostException)\b|` +
		`Could not determine a usable wildcard IP`) // Gradle, where it has no UDP
	refusedConnection = lazy.Regexp(`(?i:connection refused|couldn't connect to server|could not connect to server)|\bECONNREFUSED\b`)
	portWord          = lazy.Regexp(`(?:[\w\]]:|[Pp]ort[ =])(\d{2,5})\b`)
	addressWord       = lazy.Regexp(`\b\d{1,3}(\.\d{1,3}){3}\b`)
)

func (h hinter) networkHint(line string) string {
	switch {
	case h.Remote:
	case refusedConnection().MatchString(line) && h.closedServer(line) != "":
		return "The command cannot reach servers that it did not start; if it needs one, add " + h.closedServer(line) + "."
	case networkFailure().MatchString(line) && len(h.Net) > 0:
		return "The command reaches its hosts only through the proxy in $HTTPS_PROXY, and has no DNS; if a tool cannot use that, add --allow remote."
	case networkFailure().MatchString(line):
		return "The command has no network; to allow it, add --net HOST for some hosts, or --allow remote."
	}
	return ""
}

// NetHint returns a sentence about the hosts that the proxy kept a command from, or "".
func NetHint(t protocol.Traffic) string {
	const named = 5
	switch refused := t.Refused[:min(len(t.Refused), named)]; {
	case len(refused) > 0:
		return fmt.Sprintf("The command was refused %s; to allow that, add %s.", strings.Join(refused, ", "), grant.NetFlag(refused...))
	case len(t.Blocked) > 0:
		return fmt.Sprintf("The command was kept from %s, since Tenon follows no name to this host or a link-local address, "+
			"and takes an address only in its usual form; grant the address, and use that.", t.Blocked[0])
	}
	return ""
}

// closedServer tells a server that the sandbox kept away from one that the command failed to start. For the first
// kind, it returns the flags that would open it.
func (h hinter) closedServer(line string) string {
	for _, word := range addressWord().FindAllString(line, -1) {
		if address, err := netip.ParseAddr(word); err == nil && !address.IsLoopback() && !address.IsUnspecified() {
			return "--allow remote"
		}
	}
	listening := listeningPorts()
	for _, match := range portWord().FindAllStringSubmatch(line, -1) {
		if local := "127.0.0.1:" + match[1]; listening[match[1]] && !grant.HostIn(h.Net, local) {
			return "--net " + local + ", or --allow remote"
		}
	}
	return ""
}

// listeningPorts reads the host's TCP ports from the kernel's tables. It connects to nothing.
func listeningPorts() map[string]bool {
	const listen = "0A"
	ports := map[string]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listen {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports[strconv.FormatUint(port, 10)] = true
			}
		}
	}
	return ports
}
