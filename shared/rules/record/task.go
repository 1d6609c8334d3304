package record

import (
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Task is everything that a decision about a task may rest on.
type Task struct {
	ID protocol.TaskID `json:"id"`
	// Created is its first event, and Version the last one that changed its facts.
	Created   protocol.Seq `json:"created"`
	Version   protocol.Seq `json:"version"`
	CreatedAt time.Time    `json:"created_at"`

	Submitter string                   `json:"submitter"`
	Spec      Spec                     `json:"spec"`
	Input     protocol.Hash            `json:"input,omitempty"`
	Workspace string                   `json:"workspace"`
	Checks    []protocol.RequiredCheck `json:"checks,omitempty"`
	// After lists the tasks that it builds on.
	After []protocol.TaskID `json:"after,omitempty"`
	// Origin is set for a follow-up, which AskedBy sent.
	Origin  *protocol.Origin `json:"origin,omitempty"`
	AskedBy string           `json:"asked_by,omitempty"`
	// InheritedAt is when its grant was stated, if that was for an earlier task.
	InheritedAt *time.Time `json:"inherited_at,omitempty"`
	// Shells are the handles of its submitter's latest environments, newest first. Lent is that of the last other actor
	// who let the task go on.
	Shells []string `json:"shells,omitempty"`
	Lent   string   `json:"lent,omitempty"`
	// Unset lists the granted variables that its submitter had no value for.
	Unset []string `json:"unset,omitempty"`
	// Base stands for its branch while that does not exist. Words are its proposer's, for the commit there.
	Base  string `json:"base,omitempty"`
	Words string `json:"words,omitempty"`

	// Resolved is its authority as of the event ResolvedAt.
	protocol.Resolved
	ResolvedAt protocol.Seq `json:"resolved_at"`

	// Ran says that an agent, a model, a check or an action has been started.
	Ran bool `json:"ran,omitempty"`
	// Setup holds the latest runs of its setup steps.
	Setup []protocol.SetupRun `json:"setup,omitempty"`
	// Net is the traffic of all its commands.
	Net protocol.Traffic `json:"net,omitzero"`
	// Tries counts the calls that ran to an end, or are running. Interrupted counts those that a worker's death cut off.
	Tries       int `json:"tries,omitempty"`
	Interrupted int `json:"interrupted,omitempty"`
	// Call is the latest call.
	Call   *Call   `json:"call,omitempty"`
	Change *Change `json:"change,omitempty"`
	// Kept is the latest change that is not the task's own any more, or never was: an earlier try's, an unfinished one,
	// or its origin's. A follow-up can go on from it.
	Kept *Change `json:"kept,omitempty"`
	// Runs holds the runs of checks on the present change, and every run that names a claim.
	Runs   []Run   `json:"runs,omitempty"`
	Claims []Claim `json:"claims,omitempty"`
	// Approvals are those of the present change.
	Approvals  []string          `json:"approvals,omitempty"`
	Deferred   *protocol.Problem `json:"deferred,omitempty"`
	Acceptance *Acceptance       `json:"acceptance,omitempty"`
	Actions    []Action          `json:"actions,omitempty"`
	// Group is the group that it is landing in. That has no Candidate until its changes have been stacked.
	Group *protocol.Group `json:"group,omitempty"`

	// Trouble keeps the task from going on, until it passes. Waits counts the troubles that have.
	Trouble *protocol.Problem `json:"trouble,omitempty"`
	Waits   int               `json:"waits,omitempty"`

	Cancelled *protocol.Problem `json:"cancelled,omitempty"`
	// Ending is why a landed change is being rolled back.
	Ending *protocol.Problem `json:"ending,omitempty"`
	// Ended is set once the task has completed or stopped, in the event EndedAt.
	Ended   *protocol.Problem `json:"ended,omitempty"`
	EndedAt protocol.Seq      `json:"ended_at,omitempty"`
	// ReplacedBy follows the task up. Dismissed says that nobody wants its change.
	ReplacedBy protocol.TaskID `json:"replaced_by,omitempty"`
	Dismissed  bool            `json:"dismissed,omitempty"`
	// Dropped is the event since which its contents need no longer be kept.
	Dropped protocol.Seq `json:"dropped,omitempty"`
	// Erased is the event since which its texts must go too.
	Erased protocol.Seq `json:"erased,omitempty"`
}

// Spec is a task as it was sent. It sheds the tidy and slow encoding of its type, since it rides in every work item:
// here a list that was omitted is written as null.
type Spec protocol.TaskSpec

// Caller is who asked for a call.
type Caller struct {
	Call protocol.Seq `json:"call"`
	By   string       `json:"by"`
}

// Call is one request for a change.
type Call struct {
	Seq      protocol.Seq      `json:"seq"`
	Try      int               `json:"try"`
	Source   protocol.Source   `json:"source"`
	Proposer protocol.Proposer `json:"proposer"`
	Input    protocol.Hash     `json:"input,omitempty"`
	// Earlier holds the last try that gave a change, and those after it.
	Earlier []Try `json:"earlier,omitempty"`
	// Nonce is set once a worker has started it.
	Nonce string `json:"nonce,omitempty"`
	// Attempts holds the model attempts that have no receipt yet, and Numbers those of all attempts so far.
	Attempts []Attempt               `json:"attempts,omitempty"`
	Numbers  []int                   `json:"numbers,omitempty"`
	Done     *protocol.CallCompleted `json:"done,omitempty"`
}

// Attempt is a model attempt in flight. Its estimate is reserved.
type Attempt struct {
	Number   int            `json:"number"`
	Model    string         `json:"model,omitempty"`
	Estimate protocol.Spend `json:"estimate"`
}

// Try is how an earlier try ended: with the problem that kept it from giving a change, or with the denial or the
// failed checks of its change.
type Try struct {
	Problem *protocol.Problem `json:"problem,omitempty"`
	Failed  []FailedCheck     `json:"failed,omitempty"`
}

// FailedCheck is what a check said when it failed.
type FailedCheck struct {
	Name    string        `json:"name"`
	Message string        `json:"message"`
	Output  protocol.Hash `json:"output,omitempty"`
}

// Change is the task's present change.
type Change struct {
	// Seq is the event that observed or last rebased it.
	Seq       protocol.Seq       `json:"seq"`
	Hash      protocol.Hash      `json:"hash"`
	Before    protocol.Hash      `json:"before"`
	Candidate protocol.Hash      `json:"candidate"`
	Paths     []string           `json:"paths,omitempty"`
	Files     int                `json:"files"`
	Warnings  []protocol.Warning `json:"warnings,omitempty"`
	Source    protocol.Source    `json:"source"`
	// Merged is what Candidate holds in its place, if files that it touches have moved since MadeOn.
	Merged protocol.Hash `json:"merged,omitempty"`
	// Renamed lists the paths that Merged writes and Paths lacks.
	Renamed []string `json:"renamed,omitempty"`
	// MadeOn is the state that it was observed on, and Place where that was.
	MadeOn protocol.Hash   `json:"made_on,omitempty"`
	Place  *protocol.Place `json:"place,omitempty"`
	// Input is the patch or files that it was supplied as, in this task or in one that this retries.
	Input      protocol.Hash `json:"input,omitempty"`
	Unfinished bool          `json:"unfinished,omitempty"`
	// By asked for the call or the command that made it.
	By string `json:"by"`
	// Scoped says that it has been held against the present grant, and Denied how that went.
	Scoped bool              `json:"scoped,omitempty"`
	Denied *protocol.Problem `json:"denied,omitempty"`
	// Allowed says that it has been found in scope, under this grant or an earlier one.
	Allowed bool `json:"allowed,omitempty"`
	// Stale says why it no longer applies.
	Stale   *protocol.Problem `json:"stale,omitempty"`
	Rebases int               `json:"rebases,omitempty"`
	// Rounds counts the rebases since the task last waited, and Moved is what had moved before the last of them.
	Rounds int      `json:"rounds,omitempty"`
	Moved  []string `json:"moved,omitempty"`
	// Under leads from the workspace to Before, if the task builds on changes that have not landed.
	Under []protocol.Layer `json:"under,omitempty"`
	// Passed says that every check has passed on it, on this state or an earlier one.
	Passed bool `json:"passed,omitempty"`
	// Loose says that it is held against no state, since a group has just taken it in or let it go.
	Loose bool `json:"loose,omitempty"`
	// Suspect is set once it has been in a group that failed.
	Suspect Suspect `json:"suspect,omitzero"`
}

// Suspect names the last failed group that a change was in, and how many tasks that had.
type Suspect struct {
	Group protocol.Seq `json:"group"`
	Of    int          `json:"of"`
}

// Run is one run of a check. Seq is the event that requested it.
type Run struct {
	Seq       protocol.Seq             `json:"seq"`
	Check     protocol.Check           `json:"check"`
	Criterion int                      `json:"criterion,omitempty"`
	State     protocol.Hash            `json:"state"`
	Action    protocol.Seq             `json:"action,omitempty"`
	Claim     protocol.Seq             `json:"claim,omitempty"`
	Done      *protocol.CheckCompleted `json:"done,omitempty"`
}

// Claim is a statement attributed to a call. By is who recorded it, or for a worker's, who asked for the call.
type Claim struct {
	Seq  protocol.Seq `json:"seq"`
	Call protocol.Seq `json:"call"`
	By   string       `json:"by"`
	// Text is the start of the statement; its event has all of it.
	Text string `json:"text"`
}

// Acceptance is the task's latest acceptance.
type Acceptance struct {
	Seq   protocol.Seq  `json:"seq"`
	State protocol.Hash `json:"state"`
}

// Action is one action on the workspace. Seq is the event that requested it.
type Action struct {
	Seq protocol.Seq `json:"seq"`
	protocol.ActionRequested
	By string `json:"by"`
	// With lists the tasks of its group.
	With []protocol.TaskID `json:"with,omitempty"`
	// Authorized is the latest event that permitted it, and Until when that grant ends.
	Authorized protocol.Seq `json:"authorized,omitempty"`
	Until      *time.Time   `json:"until,omitempty"`
	// Refused says why it will never start. After a denial, Unread holds until the workspace has been read.
	Refused *protocol.Problem `json:"refused,omitempty"`
	Denied  bool              `json:"denied,omitempty"`
	Unread  bool              `json:"unread,omitempty"`
	Chain   []string          `json:"chain,omitempty"`

	Started *protocol.ActionStarted `json:"started,omitempty"`
	// Resumed is the nonce of the worker that is reconciling it.
	Resumed string                    `json:"resumed,omitempty"`
	Done    *protocol.ActionCompleted `json:"done,omitempty"`
	// ClosedAt is the event that refused or completed it.
	ClosedAt protocol.Seq `json:"closed_at,omitempty"`
	// Reconciled is a person's word on it, in the event ReconciledAt.
	Reconciled   protocol.Outcome `json:"reconciled,omitempty"`
	ReconciledAt protocol.Seq     `json:"reconciled_at,omitempty"`
}
