package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// RunWithNet is [Job.Run] for a command that reaches the hosts in net and nothing else, whatever the task's grant says.
// Its traffic is in the result alone, and no part of [Job.Traffic].
func (j *Job) RunWithNet(ctx context.Context, spec sandbox.Spec, allowance Allowance, net []string) Ran {
	spec.Remote, spec.Net, spec.Timed = false, net, j.Timed
	spec.Registries = false // a result that others share must not depend on the submitter's settings
	return j.runApart(ctx, spec, allowance)
}

// Traffic returns what this job's commands have asked of the network under the task's own grant.
func (j *Job) Traffic() protocol.Traffic { return j.traffic }

// withoutSecrets hides each host whose name holds a secret, in whatever case. An allowed one stays allowed.
func withoutSecrets(t protocol.Traffic, net []string, secrets map[string]string) protocol.Traffic {
	hide := func(hosts []string) []string {
		hosts = slices.Clone(hosts)
		for i, host := range hosts {
			for _, secret := range secrets {
				if strings.Contains(strings.ToLower(host), strings.ToLower(secret)) {
					hosts[i] = hiddenHost(host, net)
				}
			}
		}
		return hosts
	}
	t.Reached, t.Failed, t.Refused, t.Blocked = hide(t.Reached), hide(t.Failed), hide(t.Refused), hide(t.Blocked)
	return grant.AddTraffic(protocol.Traffic{}, t)
}

// hiddenHost says no more of a host than the grant does.
func hiddenHost(host string, net []string) string {
	asked, _ := protocol.ParseHost(host)
	for _, text := range net {
		if entry, err := protocol.ParseHost(text); err == nil && entry.Covers(asked) {
			return protocol.Host{Name: strings.Replace(entry.Name, "*", "redacted", 1), Port: asked.Port}.String()
		}
	}
	return "redacted.invalid:443"
}
