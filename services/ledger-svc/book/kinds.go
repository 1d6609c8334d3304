package book

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/work"
)

// answers lists, for each recorded verb, the runs of kinds that can answer it, apart from its refusal.
var answers = map[protocol.Verb][]string{
	protocol.VerbTaskSubmit:    {"task.created", "action.replayed"},
	protocol.VerbTaskRun:       {"task.created", "action.replayed"},
	protocol.VerbTaskAccept:    {"approval.recorded", "approval.recorded task.accepted"},
	protocol.VerbTaskReject:    {"task.cancelled"},
	protocol.VerbTaskCancel:    {"task.cancelled"},
	protocol.VerbTaskUndo:      {"action.requested action.authorized", "action.requested action.denied"},
	protocol.VerbTaskReconcile: {"action.reconciled"},

	protocol.VerbCallRequest:   {"call.requested"},
	protocol.VerbClaimRecord:   {"claim.recorded"},
	protocol.VerbCheckRequest:  {"check.requested"},
	protocol.VerbActionRequest: {"action.requested action.authorized", "action.requested action.denied", "action.replayed"},

	protocol.VerbDirectiveOpen:      {"directive.opened"},
	protocol.VerbDirectiveSupersede: {"directive.superseded"},
	protocol.VerbDirectiveRevoke:    {"directive.revoked"},
	protocol.VerbActorAdd:           {"actor.added"},
	protocol.VerbActorRotate:        {"actor.rotated"},
	protocol.VerbActorDisable:       {"actor.disabled"},
	protocol.VerbWorkspaceAdd:       {"workspace.added"},
	protocol.VerbModelAdd:           {"model.added"},
	protocol.VerbWorkerAdd:          {"worker.added"},
}

// Recorded reports whether requests of a verb go into the ledger. The others only read.
func Recorded(verb protocol.Verb) bool { return answers[verb] != nil }

// unasked lists the runs of kinds that each service may propose about a task when no actor has asked.
var unasked = map[work.Service][]string{
	work.Authority: {"grant.resolved", "grant.resolved scope.resolved", "scope.resolved", "action.authorized", "action.denied"},
	work.Scheduler: {
		"decision.recorded", "decision.recorded call.requested", "decision.recorded check.requested",
		"decision.recorded action.requested", "decision.recorded task.completed", "decision.recorded task.stopped",
	},
	work.Acceptance: {"task.accepted", "approval.recorded task.accepted", "acceptance.deferred"},
	work.Verifier:   {"check.completed"},
	work.Effect: {
		"call.started", "call.started context.compiled", "context.compiled", "model.requested", "model.completed",
		"call.completed", "call.completed change.observed", "call.completed claim.recorded",
		"call.completed change.observed claim.recorded", "context.compiled call.completed", "change.rebased",
		"action.refused", "action.started", "action.resumed", "action.completed", "action.completed change.observed", "state.observed",
	},
}
