package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/advice"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/review"
)

// Result returns the task as users see it.
func (t Task) Result() protocol.Result {
	facts := &t.Task.Task
	r := protocol.Result{
		Task: t.ID, Status: protocol.StatusRunning, Message: "the task is running", Tries: t.Tries, Changed: []string{},
		Landed: t.Landed() != nil, Effect: protocol.EffectNone, Checks: checkResults(facts), Spent: t.Pool.Spent,
		Key: t.Spec.Key, Objective: t.Spec.Objective, Workspace: t.Workspace, Directive: t.Directive(), Submitter: t.Submitter,
		Created: t.CreatedAt, Updated: t.UpdatedAt, Acceptors: t.Approvers(), Quorum: t.Grant.Quorum, Approvals: t.Approvals,
	}
	if p := t.atRest(); p != nil {
		r.Status, r.Reason, r.Message, r.Paths = p.Status, p.Reason, p.Message, p.Paths
	} else if t.Queued != nil {
		r.Queued, r.Message = t.Queued, queuedMessage(t.Queued)
	}
	if r.Message == "" && t.Spec.Branch != "" {
		r.Message = "the change was accepted, and is on the branch " + t.Spec.Branch
	} else if r.Message == "" {
		r.Message = "the change was accepted, and is in the workspace"
	}
	if d := t.Decision; d != nil {
		r.Operation, r.Decision = d.Operation, d.Seq
	}
	r.From, r.Comment, r.ReplacedBy, r.Stranded = t.Spec.From, t.Spec.Comment, t.ReplacedBy, t.Stranded()
	r.Runs = t.runs()
	if r.Reason == protocol.ReasonWorkspaceBusy {
		r.HeldBy = t.Blocker
	}
	r.AskedBy, r.After, r.Net = t.AskedBy, t.After, t.Net
	r.Setup, r.Behind = t.Setup, t.Behind()
	r.Dropped, r.Erased = t.Dropped, t.Stubbed
	r.Branch, r.Base = t.Spec.Branch, t.Base
	if t.Group != nil {
		r.Group = t.Group.Tasks
	} else if landed := t.Took(protocol.ActionApply); landed != nil {
		r.Group = landed.With
	}
	if t.Folder.Path != "" {
		r.Folder = &t.Folder
	}
	if c := t.ShownChange(); c != nil {
		r.Change, r.Merged, r.Unfinished, r.Files, r.Warnings = c.Hash, c.Merged, c.Unfinished, c.Files, c.Warnings
		r.Changed = append(r.Changed, c.Paths...)
		r.State.Before, r.State.Candidate = c.Before, c.Candidate
		r.Under = c.Under
	}
	if r.Erased != 0 {
		// That warning says that the record keeps the secret.
		r.Warnings = slices.DeleteFunc(slices.Clone(r.Warnings), func(w protocol.Warning) bool { return w.Kind == review.KindSecret })
	}
	if g := t.Group; g != nil && !t.Stacking() {
		r.State.Before, r.State.Candidate = g.Before, g.Candidate
	}
	if a := t.Took(protocol.ActionApply); a != nil && a.Group != 0 {
		r.State.Before, r.State.Candidate = a.Before, a.Candidate // the workspace never had the states in between
	}
	r.PullRequest = t.PullRequest()
	describeCall(&r, facts)
	describeActions(&r, facts)
	describeClaims(&r, facts)
	r.Next = advice.Next(facts, r, cmp.Or(t.Blocker, t.Awaited))
	return r
}

// ShownChange returns the change that the task's result tells of, or nil.
func (t Task) ShownChange() *record.Change {
	if t.Ended != nil {
		return t.Latest()
	}
	return t.Change
}

// maxRuns bounds [protocol.Result.Runs].
const maxRuns = 300

func (t Task) runs() string {
	if t.Spec.Objective != "" {
		return ""
	}
	line := strings.Join(slices.Concat(t.Spec.Agent, t.Spec.Command), " ")
	return strings.ToValidUTF8(line[:min(len(line), maxRuns)], "")
}

func describeClaims(r *protocol.Result, t *record.Task) {
	for _, c := range t.Claims {
		claim := protocol.ClaimResult{Seq: c.Seq, Call: c.Call, Text: c.Text, Standing: t.Standing(c.Seq)}
		for i := range t.Runs {
			if t.Runs[i].Claim == c.Seq {
				claim.Checks = append(claim.Checks, checkResult(&t.Runs[i]))
			}
		}
		r.Claims = append(r.Claims, claim)
	}
}

func describeCall(r *protocol.Result, t *record.Task) {
	c := t.Call
	if c == nil {
		return
	}
	r.Call = &protocol.CallResult{Seq: c.Seq, Source: c.Source}
	if d := c.Done; d != nil {
		r.Call = &protocol.CallResult{
			Seq: c.Seq, Source: c.Source, Report: d.Report, Observation: d.Observation, Output: d.Output, Seconds: d.Seconds,
			Containment: d.Containment, Repairs: d.Repairs, Account: d.Account,
		}
		r.Report, r.Observation = d.Report, d.Observation
		r.State.Before = cmp.Or(r.State.Before, d.State)
	}
}

func describeActions(r *protocol.Result, t *record.Task) {
	for i := range t.Actions {
		a := &t.Actions[i]
		result := protocol.ActionResult{Seq: a.Seq, Kind: a.Kind, Reconciled: a.Reconciled}
		if p := a.Problem(); p != nil {
			result.Reason = p.Reason
		}
		switch d := a.Done; {
		case d != nil && a.Kind == protocol.ActionPublish: // the result's own report and effect are about the workspace
			result.Report, result.Observation, result.Effect = d.Report, d.Observation, d.Effect
		case d != nil:
			result.Report, result.Observation, result.Effect, result.Output = d.Report, d.Observation, d.Effect, d.Output
			r.Report, r.Observation, r.Effect = d.Report, d.Observation, d.Effect
			r.Branch, result.Commit = cmp.Or(d.Branch, r.Branch), cmp.Or(d.CommitOf(t.ID).Commit, d.Commit)
			r.Commit = cmp.Or(r.Commit, result.Commit)
			if a.Kind != protocol.ActionCommit {
				r.State.Before, r.State.After = cmp.Or(r.State.Before, d.Before), d.After
			}
		case a.Denied:
			result.Report, result.Effect = protocol.ReportDenied, protocol.EffectNone
		case a.Refused != nil:
			result.Report, result.Effect = protocol.ReportNotStarted, protocol.EffectNone
		}
		r.Actions = append(r.Actions, result)
	}
}

// checkResults returns the latest run of each frozen check, and then of each other check that names no claim.
func checkResults(t *record.Task) []protocol.CheckResult {
	results := make([]protocol.CheckResult, len(t.Checks))
	for i, c := range t.Checks {
		results[i].Name = c.Title()
	}
	for i := range t.Runs {
		run := &t.Runs[i]
		// A run that names a claim outlasts its change.
		onThisChange := run.Claim == 0 || t.Change != nil && run.Seq > t.Change.Seq
		switch {
		case run.Criterion > 0 && onThisChange:
			results[run.Criterion-1] = checkResult(run)
		case run.Claim == 0:
			results = append(results, checkResult(run))
		}
	}
	return results
}

func checkResult(run *record.Run) protocol.CheckResult {
	r := protocol.CheckResult{Name: run.Check.Title(), State: run.State, Seq: run.Seq}
	if d := run.Done; d != nil {
		r.Verdict, r.Message, r.Output, r.Seconds = d.Verdict, d.Message, d.Output, d.Seconds
		r.Shared = d.Shared
	}
	return r
}
