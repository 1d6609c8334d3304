// Package topology says who may reach what on the NATS server, as the text of its configuration. It is not API.
//
// A server does not check reply subjects against publish permissions, so within one account any client can have a
// message published anywhere. Each principal therefore has an account of its own, and its imports are its
// permissions. An import also writes the principal's name into the subject, which is how the ledger knows who spoke.
// Only ledger-svc lives in CORE, the account that has JetStream.
package topology

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// MembersFile is the file of actors and further workers that the text of [Fixed] includes from its own folder.
const MembersFile = "members.conf"

// ProbeSubject is the one subject that the account of [Probe] imports, under the same name.
const ProbeSubject = "tenon.probe"

// Keys holds the public nkeys that a deployment has from its start.
type Keys struct {
	// System is the key with which ledger-svc has an external server reload its configuration.
	System   string                  `json:"system"`
	Services map[work.Service]string `json:"services"`
}

// Fixed returns the part of a server's configuration that every deployment shares.
func Fixed(keys Keys) (string, error) {
	accounts := []account{{name: "SYS", key: keys.System}, core(keys.Services[work.Ledger])}
	for _, s := range work.Services()[1:] {
		accounts = append(accounts, service(work.Principal(s), keys.Services[s]))
	}
	var b strings.Builder
	// The review page has a challenge signed by the viewer's CLI, which can take longer than the default two seconds.
	b.WriteString("authorization: {timeout: 5}\n")
	fmt.Fprintf(&b, "max_payload: %d\nsystem_account: SYS\naccounts: {\n", protocol.MaxPayload)
	for _, a := range accounts {
		if !nkeys.IsValidPublicUserKey(a.key) {
			return "", fmt.Errorf("the key of the account %s is not a user's public nkey", a.name)
		}
		b.WriteString(a.String())
	}
	fmt.Fprintf(&b, "include %q\n}\n", MembersFile)
	return b.String(), nil
}

// Members returns the text of [MembersFile], which does not depend on the order of its arguments.
//
// One bad entry would keep the server from starting, and so lock everyone out. A member whose name or key is
// malformed or already in use is left out instead, and named in the second result.
func Members(keys Keys, actors []protocol.ActorKey, workers []protocol.Worker) (text string, leftOut []string) {
	taken := map[string]bool{keys.System: true}
	for s, key := range keys.Services {
		taken[key], taken[service(work.Principal(s), key).name] = true, true
	}
	var b strings.Builder
	admit := func(name string, a account) {
		if !protocol.ValidName(name) || !nkeys.IsValidPublicUserKey(a.key) || taken[a.key] || taken[a.name] {
			leftOut = append(leftOut, name)
			return
		}
		taken[a.key], taken[a.name] = true, true
		b.WriteString(a.String())
	}
	for _, a := range slices.SortedStableFunc(slices.Values(actors), operatorFirst) {
		admit(a.Name, actor(a.Name, a.Key))
	}
	byHost := func(a, b protocol.Worker) int { return strings.Compare(a.Host, b.Host) }
	for _, w := range slices.SortedStableFunc(slices.Values(workers), byHost) {
		admit(w.Host, service(work.Effect.On(w.Host), w.EffectKey))
		admit(w.Host, service(work.Verifier.On(w.Host), w.VerifierKey))
	}
	return b.String(), leftOut
}

// operatorFirst orders actors so that nobody can take the operator's key from it.
func operatorFirst(a, b protocol.ActorKey) int {
	rank := func(name string) string {
		if name == protocol.Operator {
			return ""
		}
		return name
	}
	return strings.Compare(rank(a.Name), rank(b.Name))
}

// Probe returns one more account for [MembersFile], named after its key. It is as new to the server as any member
// that is added with it, so when its import works, theirs do.
func Probe(key string) string {
	return account{name: "probe_" + key, key: key, imports: []string{call(ProbeSubject, ProbeSubject)}}.String()
}
