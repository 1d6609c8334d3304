// Package access says who may read what. The ledger answers every read, and so applies these rules itself.
// It is not API.
package access

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// CanRead reports whether an actor, which is nil if it is not registered, may read a task.
func CanRead(a *record.Actor, t *record.Task) bool {
	switch {
	case a == nil, a.Disabled:
		return false
	case a.Name == protocol.Operator, slices.Contains(t.Acceptors, a.Name):
		return true
	case slices.ContainsFunc(t.Chain, func(id string) bool { return slices.Contains(a.Holds, id) }):
		return true
	case t.Submitter == a.Name:
		// After losing a directive, its holder can still learn how the tasks that were then under way ended.
		return t.Ended == nil || t.EndedAt > a.Lost
	default:
		return false
	}
}

// RefuseRead says why an actor may not read a task, or returns nil.
func RefuseRead(a *record.Actor, t *record.Task) *protocol.Problem {
	switch {
	case CanRead(a, t):
		return nil
	case a != nil && t.Submitter == a.Name:
		return protocol.Problemf(protocol.ReasonRevoked, "the directive that this task ran under has been revoked, or given to someone else; ask the operator")
	default:
		return protocol.Problemf(protocol.ReasonNotHolder, "that task is not under a directive that you hold, and you are not one of its acceptors; ask the operator")
	}
}

// OperatorOnly refuses anyone else a read of the whole ledger or its registry.
func OperatorOnly(actor string, verb protocol.Verb) *protocol.Problem {
	if actor == protocol.Operator {
		return nil
	}
	return protocol.Problemf(protocol.ReasonNotOperator, "only the operator may send %s like that; name one of your tasks, or ask them", verb)
}

// CanList reports whether an actor may see a registered workspace or model: some directive that it holds allows that
// name. Field picks the list of a grant that limits such names.
func CanList(a *record.Actor, directives map[string]*record.Directive, name string, field func(protocol.Grant) []string) bool {
	if a == nil || a.Disabled {
		return false
	}
	leavesOut := func(d *record.Directive) bool {
		stated := field(d.Spec.Grant)
		return stated != nil && !slices.Contains(stated, name)
	}
	return slices.ContainsFunc(a.Holds, func(id string) bool {
		return !slices.ContainsFunc(record.Chain(directives, id), leavesOut)
	})
}

// CanListDirective reports whether an actor holds the last directive of a chain, or one above it.
func CanListDirective(actor string, chain []*record.Directive) bool {
	return slices.ContainsFunc(chain, func(d *record.Directive) bool { return d.Spec.Holder == actor })
}
