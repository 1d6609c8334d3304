package work

import (
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Each service is told what it needs and no more, since items are most of what crosses the bus.
// To give a service another fact, add it here, and fill it in the ledger's dispatch/facts.go.

// AuthorityFacts are what authority-svc decides from.
type AuthorityFacts struct {
	// Request is nil for OpResolve.
	Request *record.Request `json:"request,omitempty"`
	// Task is nil for a request that is about none, or asks for a new one.
	Task *record.Task `json:"task,omitempty"`
	// StaleGrant says that the task's resolved grant is older than its chain.
	StaleGrant bool `json:"stale_grant,omitempty"`
	// History comes with a request about a task.
	History *TaskHistory `json:"history,omitempty"`

	// The records that bear on the work. A name that is absent is not registered.
	Directives map[string]*record.Directive  `json:"directives,omitempty"`
	Actors     map[string]*record.Actor      `json:"actors,omitempty"`
	Workspaces map[string]protocol.Workspace `json:"workspaces,omitempty"`
	// Listed holds the ids of the directives that a directive.list is to show, and More says that there are others.
	Listed []string `json:"listed,omitempty"`
	More   bool     `json:"more,omitempty"`
}

// TaskHistory is what earlier requests have made of a task.
type TaskHistory struct {
	// Fingerprint is that of the submission, by which a repeat is known.
	Fingerprint protocol.Hash `json:"fingerprint"`
	// Callers says who asked for each call.
	Callers []record.Caller `json:"callers,omitempty"`
}

// SchedulerFacts are what scheduler-svc decides from.
type SchedulerFacts struct {
	Task *record.Task `json:"task"`
	// Left is what remains of the task's budget.
	Left budget.Left `json:"left"`
}

// AcceptanceFacts are what acceptance-svc decides from.
type AcceptanceFacts struct {
	Task *record.Task `json:"task"`
	// Request is the approval or the rejection to answer, and Key its sender's public key. OpAccept has neither.
	Request *record.Request `json:"request,omitempty"`
	Key     string          `json:"key,omitempty"`
}

// WorkerFacts are what both workers need in order to run anything for a task.
type WorkerFacts struct {
	Submitter string             `json:"submitter"`
	Directive string             `json:"directive"`
	Grant     protocol.Effective `json:"grant"`
	Workspace protocol.Workspace `json:"workspace"`
	// Shell is the handle of the submitter's environment.
	Shell string `json:"shell,omitempty"`
	// Left is what remains of the task's budget.
	Left budget.Left `json:"left"`
	// ChangeHash names the task's change, if it has one.
	ChangeHash protocol.Hash `json:"change,omitempty"`
}

// EffectFacts are what effect-svc needs besides.
type EffectFacts struct {
	Spec record.Spec `json:"spec"`
	// Call comes with OpCall.
	Call *CallFacts `json:"call,omitempty"`
	// Action is the one to take for OpAct, and the denied one for OpLook.
	Action *record.Action `json:"action,omitempty"`
	// Reconciled says that the task's change is in the workspace by a person's word, and was not observed there.
	Reconciled bool `json:"reconciled,omitempty"`
}

// CallFacts are the call to make, with what its proposer is shown and may use.
type CallFacts struct {
	record.Call
	Checks []protocol.RequiredCheck  `json:"checks,omitempty"`
	Models map[string]protocol.Model `json:"models,omitempty"`
}

// VerifierFacts are what verifier-svc needs besides.
type VerifierFacts struct {
	Run record.Run `json:"run"`
}
