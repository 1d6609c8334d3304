package display

import (
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// Traffic returns a line for each kind of host that commands asked for, or none.
func Traffic(t protocol.Traffic) (lines []string) {
	add := func(verb string, hosts []string, remark string) {
		if len(hosts) > 0 {
			lines = append(lines, verb+" "+strings.Join(hosts, ", ")+remark)
		}
	}
	add("reached", t.Reached, "")
	add("could not reach", t.Failed, "")
	add("refused", t.Refused, " (to allow: "+grant.NetFlag(t.Refused...)+")")
	add("blocked", t.Blocked, " (a name for this host or a link-local address, or no usual form of a host)")
	if t.More {
		lines = append(lines, fmt.Sprintf("and more than the %d of a kind that are recorded", protocol.MaxListedHosts))
	}
	return lines
}

func network(p *Page, r protocol.Result) {
	label := "network"
	for _, line := range Traffic(r.Net) {
		p.Field(label, line)
		label = ""
	}
}
