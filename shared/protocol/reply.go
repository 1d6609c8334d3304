package protocol

import (
	"encoding/json"
	"time"
)

// Result is a task as the record shows it now. It is the reply of every verb that acts on a task.
type Result struct {
	Task    TaskID `json:"task"`
	Status  Status `json:"status"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Next is the command that a person would type next.
	Next     string `json:"next"`
	Replayed bool   `json:"replayed"`
	Tries    int    `json:"tries"`
	// Queued is set while a running task waits for its turn.
	Queued *Queued `json:"queued,omitempty"`
	// HeldBy is the task that keeps this one from its workspace until a person acts.
	HeldBy TaskID `json:"held_by,omitempty"`
	// NeedsYou says that the task waits for the caller, or is held up by one that does. Only task.list sets it.
	NeedsYou bool `json:"needs_you,omitempty"`

	// Change is what an approval names. Merged is what lands in its place, if files that it touches have moved.
	Change Hash `json:"change,omitempty"`
	Merged Hash `json:"merged,omitempty"`
	// Unfinished says that the agent failed after making the change, which only a follow-up can take further.
	Unfinished bool `json:"unfinished,omitempty"`
	// From is the task that this one follows up, as AskedBy asked, with Comment if it revises it. ReplacedBy follows
	// this one up.
	From       TaskID `json:"from,omitempty"`
	AskedBy    string `json:"asked_by,omitempty"`
	Comment    string `json:"comment,omitempty"`
	ReplacedBy TaskID `json:"replaced_by,omitempty"`
	// Stranded says that the task has stopped with a change that nobody has followed up or dismissed.
	Stranded bool `json:"stranded,omitempty"`
	// Dropped is the event since which its contents are no longer kept. It can then be neither undone nor followed up.
	Dropped Seq `json:"dropped,omitempty"`
	// Erased is the event since which its texts are gone too.
	Erased Seq `json:"erased,omitempty"`
	// After lists the tasks that this one builds on. Under holds those of their changes that had not landed when it was
	// last held against the workspace.
	After []TaskID `json:"after,omitempty"`
	Under []Layer  `json:"under,omitempty"`
	// Group lists the tasks that are landing together, or did, with this one among them.
	Group []TaskID `json:"group,omitempty"`
	// Changed lists the change's paths, up to [MaxListedPaths]; Files counts them all.
	Changed []string `json:"changed"`
	Files   int      `json:"files"`
	// Landed says whether the change is in the workspace.
	Landed bool `json:"landed"`
	// Paths are those that Reason is about.
	Paths    []string  `json:"paths,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`

	// Report and Observation are those of the latest action, or until there is one, of the latest call in its stage.
	Report      Report        `json:"report,omitempty"`
	Observation Observation   `json:"observation,omitempty"`
	Effect      Effect        `json:"effect"`
	State       States        `json:"state"`
	Checks      []CheckResult `json:"checks"`
	Spent       Spend         `json:"spent"`
	// Setup holds the latest runs of setup steps. Behind lists the user's own deps that the landed change has outdated.
	Setup  []SetupRun `json:"setup,omitempty"`
	Behind []string   `json:"behind,omitempty"`
	// Net is the traffic of all the task's commands, over all its tries.
	Net Traffic `json:"net,omitzero"`

	Key       string    `json:"key,omitempty"`
	Objective string    `json:"objective,omitempty"`
	Workspace string    `json:"workspace"`
	Directive string    `json:"directive"`
	Submitter string    `json:"submitter"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
	// Runs is the start of the agent's or live command's line, for a task that has no objective.
	Runs string `json:"runs,omitempty"`
	// Folder says where the workspace is, also to an acceptor who holds no directive and so can list none.
	Folder *Workspace `json:"folder,omitempty"`

	Acceptors []string `json:"acceptors,omitempty"`
	Quorum    int      `json:"quorum,omitempty"`
	Approvals []string `json:"approvals,omitempty"`
	// Branch is the one that the task lands on, or that its commit action made, and Commit its commit there. Base is
	// set only for the former: the commit that stands for the branch while that does not exist.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	Base   string `json:"base,omitempty"`
	// PullRequest is that of Branch, as the task's latest publication saw it.
	PullRequest *PullRequest `json:"pull_request,omitempty"`

	// Operation is what the scheduler chose last, in the event Decision.
	Operation Operation      `json:"operation,omitempty"`
	Decision  Seq            `json:"decision,omitempty"`
	Call      *CallResult    `json:"call,omitempty"`
	Claims    []ClaimResult  `json:"claims,omitempty"`
	Actions   []ActionResult `json:"actions,omitempty"`
}

// States are the workspace before the change, as it would be with it, and as it was observed afterwards.
type States struct {
	Before    Hash `json:"before,omitempty"`
	Candidate Hash `json:"candidate,omitempty"`
	After     Hash `json:"after,omitempty"`
}

// Warning tells a reviewer that a change touches files which decide what the checks mean, or adds a secret.
type Warning struct {
	Kind string `json:"kind"`
	// Paths lists the first of those files, and More counts the rest.
	Paths []string `json:"paths"`
	More  int      `json:"more,omitempty"`
}

// NewWarning returns the warning of one kind about these paths, with as many of them as an event has room for.
func NewWarning(kind string, paths []string) Warning {
	listed := fitting(paths, maxWarningBytes)
	return Warning{Kind: kind, Paths: listed, More: len(paths) - len(listed)}
}

// Files returns how many files the warning is about.
func (w Warning) Files() int { return len(w.Paths) + w.More }

// CheckResult is the latest run of a check. Verdict is empty until it has one.
type CheckResult struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict,omitempty"`
	State   Hash    `json:"state,omitempty"`
	// Seq is the event that requested the run.
	Seq     Seq     `json:"seq,omitempty"`
	Message string  `json:"message,omitempty"`
	Output  Hash    `json:"output,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// Shared is the verdict that this one repeats, if the check ran once for several tasks of a group.
	Shared Seq `json:"shared,omitempty"`
}

// CallResult is the latest call.
type CallResult struct {
	Seq         Seq         `json:"seq"`
	Source      Source      `json:"source"`
	Report      Report      `json:"report,omitempty"`
	Observation Observation `json:"observation,omitempty"`
	Output      Hash        `json:"output,omitempty"`
	Seconds     float64     `json:"seconds,omitempty"`
	Containment Containment `json:"containment,omitempty"`
	Repairs     []string    `json:"repairs,omitempty"`
	// Account names a blob, as in [CallCompleted].
	Account Hash `json:"account,omitempty"`
}

// Standing is what the checks that name a claim say of it.
type Standing string

// The standings.
const (
	StandingUnresolved Standing = "unresolved"
	StandingSupported  Standing = "supported"
	StandingRefuted    Standing = "refuted"
	StandingContested  Standing = "contested"
)

// ClaimResult is a claim, with every run of a check that named it.
type ClaimResult struct {
	Seq      Seq           `json:"seq"`
	Call     Seq           `json:"call"`
	Text     string        `json:"text"`
	Standing Standing      `json:"standing"`
	Checks   []CheckResult `json:"checks,omitempty"`
}

// ActionResult is one action on the workspace. Seq is the event that requested it.
type ActionResult struct {
	Seq         Seq         `json:"seq"`
	Kind        ActionKind  `json:"kind"`
	Report      Report      `json:"report,omitempty"`
	Observation Observation `json:"observation,omitempty"`
	Effect      Effect      `json:"effect,omitempty"`
	Reconciled  Outcome     `json:"reconciled,omitempty"`
	Reason      Reason      `json:"reason,omitempty"`
	Output      Hash        `json:"output,omitempty"`
	// Commit is what the action committed for this task. That of an undo is a revert.
	Commit string `json:"commit,omitempty"`
}

// TaskList is the reply of task.list. Its results leave out claims, actions, the folder and all but the first few paths.
type TaskList struct {
	Tasks []Result `json:"tasks"`
	// More is set when older tasks may match too.
	More Seq `json:"more,omitempty"`
	Head Seq `json:"head"`
}

// Output is the reply of task.output. Live output is kept in memory and may have gaps; the record has its own copy.
type Output struct {
	Chunks []Chunk `json:"chunks"`
	// After is what to send next.
	After uint64 `json:"after"`
	// Settled says that the task is no longer running.
	Settled bool `json:"settled"`
}

// Chunk is a piece of what a command printed. Source is "agent", "command" or "check: NAME".
type Chunk struct {
	Source string `json:"source"`
	Data   []byte `json:"data"`
}

// Resolution is the reply of grant.resolve.
type Resolution struct {
	Allowed bool      `json:"allowed"`
	Reason  Reason    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Paths   []string  `json:"paths,omitempty"`
	Chain   []string  `json:"chain"`
	Grant   Effective `json:"grant"`
}

// Directive is the reply of directive.show. State is "active", "expired" or "revoked".
type Directive struct {
	Directive string    `json:"directive"`
	Objective string    `json:"objective,omitempty"`
	Holder    string    `json:"holder"`
	Parent    string    `json:"parent,omitempty"`
	Version   int       `json:"version"`
	State     string    `json:"state"`
	Chain     []string  `json:"chain"`
	Grant     Effective `json:"grant"`
	Spent     Spend     `json:"spent"`
	// Left is what remains of the tightest budget in the chain.
	Left Budget `json:"left"`
	// Jobs is the lowest limit in the chain on agents and model calls that run at once, or zero for none.
	Jobs int `json:"jobs,omitempty"`
	// Batch is as in [DirectiveSpec].
	Batch bool `json:"batch,omitempty"`
	// LeftIn says whose budgets those of Left are.
	LeftIn *Pools `json:"left_in,omitempty"`
	// Ended is set unless State is "active".
	Ended *DirectiveEnd `json:"ended,omitempty"`
}

// Pools names, for each resource that is limited, the directive of a chain that has least of it left.
type Pools struct {
	Tokens  string `json:"tokens,omitempty"`
	USD     string `json:"usd,omitempty"`
	Seconds string `json:"seconds,omitempty"`
	Turns   string `json:"turns,omitempty"`
}

// DirectiveEnd says how a directive came to end. Directive is that one, or the one above it that took it along. By is
// who revoked it, and is empty if it expired or its holder is disabled.
type DirectiveEnd struct {
	Directive string     `json:"directive"`
	By        string     `json:"by,omitempty"`
	At        *time.Time `json:"at,omitempty"`
	Reason    string     `json:"reason,omitempty"`
}

// DirectiveList is the reply of directive.list. More, if set, is the After of the next page.
type DirectiveList struct {
	Directives []Directive `json:"directives"`
	More       string      `json:"more,omitempty"`
}

// Recorded is the reply of a verb that changes a directive or a registration. It names what was changed.
type Recorded struct {
	Seq       Seq    `json:"seq"`
	Directive string `json:"directive,omitempty"`
	Version   int    `json:"version,omitempty"`
	Actor     string `json:"actor,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Model     string `json:"model,omitempty"`
	Forge     string `json:"forge,omitempty"`
	Host      string `json:"host,omitempty"`
}

// Actor is a registered actor.
type Actor struct {
	ActorKey
	Disabled bool `json:"disabled"`
}

// ActorList is the reply of actor.list.
type ActorList struct {
	Actors []Actor `json:"actors"`
}

// WorkspaceList is the reply of workspace.list.
type WorkspaceList struct {
	Workspaces []Workspace `json:"workspaces"`
}

// ModelList is the reply of model.list.
type ModelList struct {
	Models []Model `json:"models"`
}

// Log is the reply of log.read. Each event is its line in the ledger, byte for byte.
type Log struct {
	Events []json.RawMessage `json:"events"`
	Head   Seq               `json:"head"`
	// End says that, up to Head, no event that was asked for follows these.
	End bool `json:"end,omitempty"`
}

// Blob is the reply of blob.get: up to [BlobChunk] bytes from the offset, and the size of the whole.
type Blob struct {
	Data []byte `json:"data"`
	Size int64  `json:"size"`
}

// BlobList is the reply of blob.list. More, if set, is the After of the next page.
type BlobList struct {
	Blobs []Hash `json:"blobs"`
	More  uint64 `json:"more,omitempty"`
}

// Checkpoint is the reply of ledger.export: a signed note over the first Size events, and the key that verifies it.
type Checkpoint struct {
	Size Seq    `json:"size"`
	Note string `json:"note"`
	Key  string `json:"key"`
}

// LedgerStatus is the reply of ledger.status. It tells callers who they are, and how far the ledger has come.
type LedgerStatus struct {
	Actor    string `json:"actor"`
	Operator bool   `json:"operator"`
	Format   int    `json:"format"`
	Head     Seq    `json:"head"`
	// Dropped is the latest task.dropped. An export that ends before it may lack blobs.
	Dropped Seq `json:"dropped,omitempty"`
	// Key is the public key that signs checkpoints and receipts.
	Key string `json:"key,omitempty"`
}
