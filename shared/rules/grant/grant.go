// Package grant holds the questions about a resolved grant that several services ask. authority-svc alone resolves
// one. It is not API.
package grant

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Unlimited reports whether a list of a resolved grant allows everything.
func Unlimited[S ~string](list []S) bool { return len(list) == 1 && list[0] == protocol.Any }

// Named returns what a list names one by one. One that is unlimited names nothing.
func Named(list []string) []string {
	if Unlimited(list) {
		return nil
	}
	return list
}

// AllowsModel reports whether a grant lets its task call a registered model.
func AllowsModel(g protocol.Effective, name string) bool {
	return Unlimited(g.Models) || slices.Contains(g.Models, name)
}

// RefuseModel says why a model may not be called, or returns nil. The ledger holds each attempt against it, so that
// none begins after a supersession has taken the model away.
func RefuseModel(g protocol.Effective, name string) *protocol.Problem {
	if AllowsModel(g, name) {
		return nil
	}
	return protocol.Problemf(protocol.ReasonOutOfScope, "the model %.80s is not granted", name).At("model")
}
