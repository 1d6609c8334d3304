package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// workers stands in for effect-svc and verifier-svc. They learn what a job is about from the stored events.
type workers struct {
	// folders holds each workspace by its host and path, and states all that a workspace has been or may become.
	folders map[string]folder
	states  map[protocol.Hash]folder
	plans   map[string][]*plan
	edits   int
}

// plan is how a piece of work goes. Without one, a call changes a.txt, a check passes and an action takes effect.
type plan struct {
	// Times is for how many pieces of work the plan holds.
	Times int `json:"times"`
	// Fails is the reason why a call gives no change, a check no verdict, or an action no effect.
	Fails   protocol.Reason  `json:"fails"`
	Verdict protocol.Verdict `json:"verdict"`
	// Writes is what an agent or a live command changes, and Says is an agent's claim.
	Writes []string `json:"writes"`
	Says   string   `json:"says"`
	// Tokens and Seconds are what it spends.
	Tokens  int64   `json:"tokens"`
	Seconds float64 `json:"seconds"`
	// Edits is a file that someone changes by hand as the work ends.
	Edits string `json:"edits"`
}

func (w *world) plan(kind, fields string) {
	if !slices.Contains([]string{"call", "check", "apply", "live", "commit", "rollback", "undo"}, kind) {
		failf("%q is no kind of work", kind)
	}
	p := &plan{Times: 1}
	decode(encode(mapping(fields)), p)
	w.plans[kind] = append(w.plans[kind], p)
}

// folder is a workspace's files. It is never changed in place.
type folder map[string]*change.Entry

func (w *workers) state(f folder) protocol.Hash {
	hash := protocol.HashOf(fmt.Append(nil, len(f)))
	for _, path := range slices.Sorted(maps.Keys(f)) {
		hash = protocol.HashOf(fmt.Append(nil, hash, path, f[path].Hash))
	}
	w.states[hash] = f
	return hash
}

// with returns the folder after a change, or why the change does not apply.
func (f folder) with(c change.Change) (folder, *protocol.Problem) {
	after := folder{}
	maps.Copy(after, f)
	for _, file := range c {
		if !f[file.Path].Equal(file.Before) {
			return nil, protocol.Problemf(protocol.ReasonWorkspaceMoved, "%s has been changed", file.Path).On([]string{file.Path})
		}
		after[file.Path] = file.After
		if file.After == nil {
			delete(after, file.Path)
		}
	}
	return after, nil
}

// writing returns the change that gives files these texts.
func (f folder) writing(texts map[string]string) change.Change {
	var files []change.File
	for path, text := range texts {
		if entry := change.FileEntry([]byte(text), 0o644); !entry.Equal(f[path]) {
			files = append(files, change.File{Path: path, Before: f[path], After: entry})
		}
	}
	c, err := change.New(files...)
	must(err)
	return c
}

func (w *world) place(workspace string) string {
	added := latest(w, "", func(d *protocol.WorkspaceAdded) bool { return d.Name == workspace })
	return added.Host + ":" + added.Path
}

func (w *world) edit(workspace, path string) {
	w.edits++
	f := w.folders[w.place(workspace)]
	w.folders[w.place(workspace)], _ = f.with(f.writing(map[string]string{path: fmt.Sprint("edit ", w.edits)}))
}

// latest returns the data of a task's last event of a type that fits, or nil.
func latest[D protocol.Data](w *world, task protocol.TaskID, fits func(D) bool) (none D) {
	for _, e := range slices.Backward(w.events) {
		if d, ok := e.data.(D); ok && e.Task == task && (fits == nil || fits(d)) {
			return d
		}
	}
	return none
}

// worker is a worker with one job.
type worker struct {
	w *world
	*job
	task   protocol.TaskID
	plan   plan
	folder folder
	// leaves is the workspace that the job leaves behind, if it changes it.
	leaves folder
}

// work returns a job's next answer, and what happens once the ledger has admitted its last.
func (w *world) work(j *job) (events []work.Proposal, ended func()) {
	workspace := latest[*protocol.TaskCreated](w, j.empty.Task, nil).Workspace
	k := &worker{w: w, job: j, task: j.empty.Task, folder: w.folders[w.place(workspace)]}
	subject, kind := w.events[j.subject-1].data, string(j.op)
	if action, ok := subject.(*protocol.ActionRequested); ok && j.op == work.OpAct {
		kind = string(action.Kind)
	}
	plans := w.plans[kind]
	if len(plans) > 0 {
		k.plan = *plans[0]
	}
	switch j.op {
	case work.OpCall:
		events = k.call(subject.(*protocol.CallRequested))
	case work.OpCheck:
		events = k.check(subject.(*protocol.CheckRequested))
	case work.OpRebase:
		events = k.rebase()
	case work.OpLook:
		events = one(protocol.KindStateObserved, &protocol.StateObserved{Action: j.subject, State: w.state(k.folder)})
	default:
		events = k.act(subject.(*protocol.ActionRequested))
	}
	return events, func() {
		if k.leaves != nil {
			w.folders[w.place(workspace)] = k.leaves
		}
		if k.plan.Edits != "" {
			w.edit(workspace, k.plan.Edits)
		}
		if len(plans) > 0 {
			plans[0].Times--
			w.plans[kind] = slices.DeleteFunc(plans, func(p *plan) bool { return p.Times == 0 })
		}
	}
}

func one(kind protocol.Kind, data protocol.Data) []work.Proposal {
	return []work.Proposal{{Kind: kind, Data: data}}
}

func (k *worker) failure(what string) *protocol.Problem {
	return protocol.Problemf(k.plan.Fails, "the %s ended with %s", what, k.plan.Fails)
}

// written returns the change that an agent or a live command makes.
func (k *worker) written() change.Change {
	paths := k.plan.Writes
	if paths == nil {
		paths = []string{"a.txt"}
	}
	texts := map[string]string{}
	for _, path := range paths {
		texts[path] = fmt.Sprint("after event ", k.subject)
	}
	return k.folder.writing(texts)
}

func (k *worker) store(data protocol.Data, blob []byte) protocol.Hash {
	k.w.blobs[protocol.HashOf(blob)] = blob
	return work.Attach(data, blob)
}

func (k *worker) stored(hash protocol.Hash) change.Change {
	c, err := change.Decode(k.w.blobs[hash])
	must(err)
	return c
}

func (k *worker) observed(c change.Change) *protocol.ChangeObserved {
	candidate, _ := k.folder.with(c)
	seen := &protocol.ChangeObserved{Before: k.w.state(k.folder), Candidate: k.w.state(candidate), Paths: c.Paths(), Files: len(c)}
	seen.Change, seen.Proof = k.store(seen, c.Encode()), k.store(seen, []byte("proof"))
	return seen
}

func (k *worker) call(asked *protocol.CallRequested) []work.Proposal {
	if k.abort {
		k.plan.Fails = protocol.ReasonCancelled
		return k.endCall(nil)
	}
	if asked.Source == protocol.SourceSupplied {
		var supplied protocol.Proposer
		decode(k.w.blobs[asked.Input], &supplied)
		return k.endCall(k.folder.writing(supplied.Files))
	}
	call, spends := k.subject, k.plan.Tokens > 0
	switch {
	case latest(k.w, k.task, func(d *protocol.CallStarted) bool { return d.Call == call }) == nil:
		return one(protocol.KindCallStarted, &protocol.CallStarted{Call: call, Nonce: "first", State: k.w.state(k.folder)})
	case spends && latest(k.w, k.task, func(d *protocol.ModelRequested) bool { return d.Call == call }) == nil:
		return one(protocol.KindModelRequested, &protocol.ModelRequested{Call: call, Attempt: 1, Model: "m", Tokens: k.plan.Tokens})
	case spends && latest(k.w, k.task, func(d *protocol.ModelCompleted) bool { return d.Call == call }) == nil:
		return one(protocol.KindModelCompleted, &protocol.ModelCompleted{Call: call, Attempt: 1, Usage: &protocol.Usage{Input: k.plan.Tokens}})
	default:
		return k.endCall(k.written())
	}
}

func (k *worker) endCall(c change.Change) []work.Proposal {
	done := &protocol.CallCompleted{Call: k.subject, Report: protocol.ReportSucceeded, Observation: protocol.ObservationChanged, Seconds: k.plan.Seconds}
	events := one(protocol.KindCallCompleted, done)
	if len(c) == 0 {
		k.plan.Fails = cmp.Or(k.plan.Fails, protocol.ReasonNoChange)
	}
	if k.plan.Fails != "" {
		done.Report, done.Observation, done.Problem = protocol.ReportFailed, protocol.ObservationUnchanged, k.failure("call")
	} else {
		seen := k.observed(c)
		seen.Call = k.subject
		events = append(events, one(protocol.KindChangeObserved, seen)...)
	}
	if k.plan.Says != "" {
		events = append(events, one(protocol.KindClaimRecorded, &protocol.ClaimRecorded{Call: k.subject, Text: k.plan.Says})...)
	}
	return events
}

func (k *worker) check(asked *protocol.CheckRequested) []work.Proposal {
	if k.abort {
		return nil
	}
	state := k.w.state(k.folder)
	if state != asked.State && asked.Change != "" {
		if candidate, p := k.folder.with(k.stored(asked.Change)); p == nil {
			state = k.w.state(candidate)
		}
	}
	done := &protocol.CheckCompleted{
		Check: k.subject, Name: asked.Check.Title(), Verdict: cmp.Or(k.plan.Verdict, protocol.VerdictPass), State: state, Seconds: k.plan.Seconds,
	}
	switch {
	case state != asked.State:
		done.Verdict, done.Reason, done.Message = protocol.VerdictError, protocol.ReasonStateMismatch, "the state is gone"
	case k.plan.Fails != "":
		done.Verdict, done.Reason, done.Message = protocol.VerdictError, k.plan.Fails, k.failure("check").Message
	case done.Verdict != protocol.VerdictPass:
		done.Message = "it exited with 1"
	}
	return one(protocol.KindCheckCompleted, done)
}

func (k *worker) rebase() []work.Proposal {
	rebased, now := &protocol.ChangeRebased{}, k.w.state(k.folder)
	if seen := latest[*protocol.ChangeObserved](k.w, k.task, nil); seen != nil {
		rebased.Change = seen.Change
	} else {
		rebased.Change = k.store(rebased, change.Change{}.Encode())
	}
	reconciled := latest[*protocol.ActionReconciled](k.w, k.task, nil)
	switch candidate, p := k.folder.with(k.stored(rebased.Change)); {
	case reconciled != nil && reconciled.Outcome == protocol.OutcomeEffect:
		rebased.Before, rebased.Candidate = now, now
	case p != nil:
		rebased.Problem = p
	default:
		rebased.Before, rebased.Candidate, rebased.Proof = now, k.w.state(candidate), k.store(rebased, []byte("proof"))
	}
	return one(protocol.KindChangeRebased, rebased)
}

func (k *worker) act(asked *protocol.ActionRequested) []work.Proposal {
	var c change.Change
	switch asked.Kind {
	case protocol.ActionLive:
		c = k.written()
	case protocol.ActionApply:
		c = k.stored(asked.Change)
	case protocol.ActionRollback, protocol.ActionUndo:
		c = k.stored(asked.Change).Reverse()
	default: // a commit changes no file
	}
	now := k.w.state(k.folder)
	after, moved := k.folder.with(c)
	if asked.Kind == protocol.ActionApply && now != asked.Before {
		moved = protocol.Problemf(protocol.ReasonStateMismatch, "the workspace is not as it was checked")
	}
	switch started := latest(k.w, k.task, func(d *protocol.ActionStarted) bool { return d.Action == k.subject }); {
	case started != nil:
		return k.endAction(asked.Kind, c, after)
	case moved != nil:
		return one(protocol.KindActionRefused, &protocol.Refused{Action: k.subject, Problem: *moved})
	default:
		return one(protocol.KindActionStarted, &protocol.ActionStarted{Action: k.subject, Nonce: "first", State: now})
	}
}

func (k *worker) endAction(kind protocol.ActionKind, c change.Change, after folder) []work.Proposal {
	done := &protocol.ActionCompleted{Action: k.subject, Before: k.w.state(k.folder), Seconds: k.plan.Seconds}
	events := one(protocol.KindActionCompleted, done)
	if k.abort {
		k.plan.Fails = protocol.ReasonEffectUnknown
	}
	switch k.plan.Fails {
	case "":
		done.Report, done.Observation, done.Effect = protocol.ReportSucceeded, protocol.ObservationChanged, protocol.EffectObserved
		done.After, k.leaves = k.w.state(after), after
	case protocol.ReasonEffectUnknown:
		// The effect happens, and nobody sees it.
		done.Report, done.Observation, done.Effect = protocol.ReportNone, protocol.ObservationUnavailable, protocol.EffectUnknown
		done.Problem, k.leaves = k.failure("action"), after
		return events
	default:
		done.Report, done.Observation, done.Effect = protocol.ReportFailed, protocol.ObservationUnchanged, protocol.EffectNone
		done.After, done.Problem = done.Before, k.failure("action")
		if kind == protocol.ActionLive {
			done.Report = protocol.ReportNotStarted
		}
		return events
	}
	switch kind {
	case protocol.ActionCommit:
		done.Branch, done.Commit = "tenon/"+string(k.task), "abc123"
	case protocol.ActionLive:
		seen := k.observed(c)
		seen.Action = k.subject
		events = append(events, one(protocol.KindChangeObserved, seen)...)
	default:
	}
	return events
}
