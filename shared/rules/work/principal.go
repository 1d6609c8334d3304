package work

import (
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Service is one of the six.
type Service string

// The services.
const (
	Ledger     Service = "ledger-svc"
	Authority  Service = "authority-svc"
	Scheduler  Service = "scheduler-svc"
	Effect     Service = "effect-svc"
	Verifier   Service = "verifier-svc"
	Acceptance Service = "acceptance-svc"
)

// Services returns all six, the ledger first.
func Services() []Service {
	return []Service{Ledger, Authority, Scheduler, Effect, Verifier, Acceptance}
}

// DeciderOf returns the service that answers requests of a verb.
func DeciderOf(verb protocol.Verb) Service {
	if verb == protocol.VerbTaskAccept || verb == protocol.VerbTaskReject {
		return Acceptance
	}
	return Authority
}

// IsWorker reports whether s touches workspaces, and so reports what it observed. The others decide from facts alone.
func (s Service) IsWorker() bool { return s == Effect || s == Verifier }

// Principal is the name under which a service connects. It has an account and a queue of work of its own.
type Principal string

// On returns the principal of s on a worker host. Only the two workers have one on any host but the local one.
func (s Service) On(host string) Principal {
	if host == "" || host == protocol.LocalHost {
		return Principal(s)
	}
	return Principal(string(s) + "_" + host)
}

// Service returns which service p is, and false if p is an actor's name.
func (p Principal) Service() (Service, bool) {
	name, _, _ := strings.Cut(string(p), "_")
	return Service(name), strings.HasSuffix(name, "-svc")
}
