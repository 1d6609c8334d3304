package joints

import (
	"slices"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
	"github.com/tenon-runtime/tenon/audit/internal/grant"
)

// formerNet is a net that a task had until an event resolved its grant again.
type formerNet struct {
	net   []string
	until event.Seq
}

// keepNet notes the net that the present event replaces, since a command that is running still has it.
func (j *Judge) keepNet(t *task) {
	if !t.busy() {
		t.formerNets = nil
	} else if net := j.recorded(t).Grant.Net; len(net) > 0 {
		t.formerNets = append(t.formerNets, formerNet{net, j.e.Seq})
	}
}

// traffic holds the hosts that a command was let through to against the grants that its task has had since it was asked for.
func (j *Judge) traffic(t *task, asked event.Seq, d event.Traffic) {
	hosts := slices.Concat(d.Reached, d.Failed)
	if len(hosts) == 0 {
		return
	}
	net := j.recorded(t).Grant.Net
	for _, former := range t.formerNets {
		if former.until > asked {
			net = slices.Concat(net, former.net)
		}
	}
	for _, host := range hosts {
		j.need(grant.Reaches(net, host), finding.Grant, "its command was let through to %q, which its grant's net does not allow", host)
	}
}
