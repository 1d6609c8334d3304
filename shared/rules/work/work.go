// Package work defines the messages between the ledger and the five other services. It is not API.
//
// The ledger derives every [Item] from its record and sends it again until the record no longer calls for it, so a
// lost or doubled message is harmless. An item carries all the facts that its service needs. The service replies
// with an [Answer]: events that the ledger admits together or not at all.
package work

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Op is what an item asks of its service.
type Op string

// The ops, by service.
const (
	// OpRequest asks authority-svc, or acceptance-svc for an approval or a rejection, to answer a request.
	OpRequest Op = "request"
	// OpQuestion asks authority-svc for a reply to a request that is not recorded.
	OpQuestion Op = "question"
	// OpResolve asks authority-svc for what a task lacks: its grant, its change's scope, its action's authorisation.
	OpResolve Op = "resolve"

	OpDecide Op = "decide" // scheduler-svc
	OpAccept Op = "accept" // acceptance-svc
	OpCheck  Op = "check"  // verifier-svc

	OpCall   Op = "call"   // effect-svc: produce a change
	OpRebase Op = "rebase" // effect-svc: hold the change against the workspace as it is now
	OpAct    Op = "act"    // effect-svc: take an action
	OpLook   Op = "look"   // effect-svc: read the workspace after the denial of an action
	OpWatch  Op = "watch"  // effect-svc: answer if the cause of a wait has passed

	OpTidy Op = "tidy" // either worker: say what it holds on disk, and drop some of it
)

// Basis is what a decision rests on. The ledger admits the decision only while that is still current.
type Basis struct {
	// Boot tells one run of the ledger from another, since work may be handed out before its facts are on disk.
	Boot string `json:"boot"`
	// Task is the task's version, and Epoch the last event that changed a directive's grant or an actor.
	Task  protocol.Seq `json:"task,omitempty"`
	Epoch protocol.Seq `json:"epoch,omitempty"`
}

// Item is one piece of work.
type Item struct {
	// ID is the same each time that this piece of work is sent.
	ID    string    `json:"id"`
	For   Service   `json:"for"`
	Op    Op        `json:"op"`
	Now   time.Time `json:"now"`
	Basis Basis     `json:"basis"`
	// Task is the task that it is about, once that exists, and Request the recorded request that it answers.
	Task    protocol.TaskID `json:"task,omitempty"`
	Request protocol.Seq    `json:"request,omitempty"`
	// Abort asks a worker to end this work, and to report it as cancelled. An apply is never cut short.
	Abort bool `json:"abort,omitempty"`
	// OutOfSeconds asks a worker to end this work's command, or to start none, because the budget of seconds is spent.
	OutOfSeconds bool `json:"out_of_seconds,omitempty"`

	// An item has the facts of the service that it is for. Those of effect-svc and verifier-svc come with Worker.
	Authority  *AuthorityFacts  `json:"authority,omitempty"`
	Scheduler  *SchedulerFacts  `json:"scheduler,omitempty"`
	Acceptance *AcceptanceFacts `json:"acceptance,omitempty"`
	Worker     *WorkerFacts     `json:"worker,omitempty"`
	Effect     *EffectFacts     `json:"effect,omitempty"`
	Verifier   *VerifierFacts   `json:"verifier,omitempty"`
	// Tidy comes alone, and is answered with a [Tidied].
	Tidy *Tidy `json:"tidy,omitempty"`

	// Needs names the blobs that a pure service reads. Blobs holds those that the ledger had at hand, for any
	// service; the service's shell fetches the rest.
	Needs []protocol.Hash          `json:"needs,omitempty"`
	Blobs map[protocol.Hash][]byte `json:"blobs,omitempty"`
}

// Answer returns an answer to the item that proposes events.
func (it *Item) Answer(events ...Proposal) Answer {
	return Answer{Work: it.ID, Basis: it.Basis, Task: it.Task, Request: it.Request, Events: events}
}

// Answer is a service's decision or observation.
type Answer struct {
	Work  string `json:"work"`
	Basis Basis  `json:"basis"`
	// Request is the request that it answers. The ledger takes the actor and the task from that record.
	Request protocol.Seq    `json:"request,omitempty"`
	Task    protocol.TaskID `json:"task,omitempty"`
	Events  []Proposal      `json:"events,omitempty"`
	// Others speak of the further tasks of a group, and are admitted with Events or not at all.
	Others []Part `json:"others,omitempty"`
	// Reply is the JSON that answers an OpQuestion. A question is refused with Refusal, which the ledger records.
	Reply   []byte            `json:"reply,omitempty"`
	Refusal *protocol.Problem `json:"refusal,omitempty"`
	// Receipt asks for a [Receipt] under this name: the sender's instance, a dot and a number.
	Receipt string `json:"receipt,omitempty"`
	// Last says that the sender does nothing further on that receipt, so the answer can wait to share a sync.
	Last bool `json:"last,omitempty"`
}

// Part is what an answer says of one task, at one version of it.
type Part struct {
	Task    protocol.TaskID `json:"task"`
	Version protocol.Seq    `json:"version"`
	Events  []Proposal      `json:"events"`
}

// AnswerFor returns an answer about a group, whose first part is about the item's own task.
func (it *Item) AnswerFor(parts []Part) Answer {
	a := it.Answer(parts[0].Events...)
	a.Others = parts[1:]
	return a
}

// Proposals returns the events of all its parts.
func (a *Answer) Proposals() []Proposal {
	all := slices.Clip(a.Events)
	for _, part := range a.Others {
		all = append(all, part.Events...)
	}
	return all
}

// Receipt tells a worker what became of an answer, once that is on disk.
type Receipt struct {
	// Problem is nil if the ledger shows the answer. An answer that it showed already gets nil again if it is an
	// action.started, action.resumed or call.started with the same nonce, or a model.requested with the same number.
	// Any other repeat is refused as out_of_turn, which also means that there is no need to send it again.
	// A model.requested is refused as budget when that is spent, and as overloaded while other calls hold the rest
	// of it, in which case it is worth sending again.
	Problem *protocol.Problem `json:"problem,omitempty"`
}

// Chunk is live output on its way to whoever watches a task.
type Chunk struct {
	Task protocol.TaskID `json:"task"`
	protocol.Chunk
}
