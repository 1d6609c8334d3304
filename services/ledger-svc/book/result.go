package book

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// View is a task at one moment. It is safe to use from any goroutine. A task that is not open needs only Task.
type View struct {
	Task *record.Task
	// blocker keeps the task from its workspace until a person acts.
	blocker protocol.TaskID
	// outdated says that the task's last decision rests on a grant that has since changed or expired.
	outdated bool
}

// standing returns why the task is at rest, or nil while it runs.
func (v View) standing() *protocol.Problem {
	t := v.Task
	switch unresolved := t.Unresolved(); {
	case unresolved != nil && (t.Ended != nil || t.Decided() != nil):
		return unresolved
	case v.blocker != "":
		return protocol.Problemf(protocol.ReasonWorkspaceBusy, "the workspace is held by %s, whose effect is unresolved or awaits acceptance", v.blocker)
	case t.Ended != nil && t.Busy(), v.outdated:
		return nil
	case t.Ended != nil && t.Ended.Status == protocol.StatusCompleted && t.Took(protocol.ActionUndo) != nil:
		return protocol.Problemf(protocol.ReasonUndone, "the change has been taken back out of the workspace")
	default:
		return cmp.Or(t.Ended, t.Waiting())
	}
}

// Status returns the task's status.
func (v View) Status() protocol.Status {
	if p := v.standing(); p != nil {
		return p.Status
	}
	return protocol.StatusRunning
}

// Result returns the task as users see it.
func (v View) Result() protocol.Result {
	t := v.Task
	r := protocol.Result{
		Task: t.ID, Status: protocol.StatusRunning, Message: "the task is running", Tries: t.Tries, Changed: []string{},
		Landed: t.Landed() != nil, Effect: protocol.EffectNone, Checks: checkResults(t), Spent: t.Pool.Spent,
		Key: t.Spec.Key, Objective: t.Spec.Objective, Workspace: t.Workspace, Directive: t.Directive(), Submitter: t.Submitter,
		Created: t.CreatedAt, Updated: t.UpdatedAt, Acceptors: t.Approvers(), Quorum: t.Grant.Quorum, Approvals: t.Approvals,
	}
	if p := v.standing(); p != nil {
		r.Status, r.Reason, r.Message, r.Paths = p.Status, p.Reason, p.Message, p.Paths
	}
	if r.Message == "" {
		r.Message = "the change was accepted, and is in the workspace"
	}
	if d := t.Decision; d != nil {
		r.Operation, r.Decision = d.Operation, d.Seq
	}
	if c := t.Change; c != nil {
		r.Change, r.Changed, r.Files, r.Warnings = c.Hash, append(r.Changed, c.Paths...), c.Files, c.Warnings
		r.State.Before, r.State.Candidate = c.Before, c.Candidate
	}
	describeCall(&r, t)
	describeActions(&r, t)
	for _, c := range t.Claims {
		claim := protocol.ClaimResult{Seq: c.Seq, Call: c.Call, Text: c.Text, Standing: t.Standing(c.Seq)}
		for i := range t.Runs {
			if t.Runs[i].Claim == c.Seq {
				claim.Checks = append(claim.Checks, checkResult(&t.Runs[i]))
			}
		}
		r.Claims = append(r.Claims, claim)
	}
	r.Next = v.next(r)
	return r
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
			Containment: d.Containment, Repairs: d.Repairs,
		}
		r.Report, r.Observation, r.State.Before = d.Report, d.Observation, cmp.Or(r.State.Before, d.State)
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
		case d != nil:
			result.Report, result.Observation, result.Effect, result.Output = d.Report, d.Observation, d.Effect, d.Output
			r.Report, r.Observation, r.Effect, r.Branch = d.Report, d.Observation, d.Effect, cmp.Or(d.Branch, r.Branch)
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
		switch run := &t.Runs[i]; {
		case run.Criterion > 0 && (run.Claim == 0 || t.Change != nil && run.Seq > t.Change.Seq):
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
	}
	return r
}

// next returns the command that a person would type next.
func (v View) next(r protocol.Result) string {
	t := v.Task
	command := func(name string) string { return fmt.Sprintf("tenon %s %s", name, t.ID) }
	switch landed := t.Landed(); {
	case r.Status == protocol.StatusRunning:
		return "tenon log --follow --task " + string(t.ID)
	case r.Status == protocol.StatusUnresolved:
		return command("reconcile") + " --outcome effect|no-effect --reason REASON"
	case r.Reason == protocol.ReasonWorkspaceBusy:
		return "tenon show " + string(v.blocker)
	case r.Reason == protocol.ReasonApprovalNeeded:
		return command("accept")
	case r.Reason == protocol.ReasonAuthorityNeeded && r.Directive != protocol.RootDirective:
		return "tenon directive show " + r.Directive
	case r.Reason == protocol.ReasonAuthorityNeeded:
		return command("cancel")
	case t.Ended != nil && landed != nil && landed.Kind == protocol.ActionApply:
		return command("undo")
	case r.Files > 0 && r.Status != protocol.StatusWaiting:
		return command("diff")
	default:
		return command("why")
	}
}

// Refusal returns the reply to a client whose action came to nothing and left the task as it was, or nil.
func (v View) Refusal(action protocol.Seq) *protocol.Refusal {
	t := v.Task
	i := slices.IndexFunc(t.Actions, func(a record.Action) bool { return a.Seq == action })
	if i < 0 || t.Unresolved() != nil {
		return nil
	}
	a := &t.Actions[i]
	p := a.Problem()
	if p == nil || !a.Denied && a.Kind != protocol.ActionUndo && (a.Refused == nil || t.Ended != nil) {
		return nil
	}
	return &protocol.Refusal{Problem: *p, Refused: true, Task: t.ID, Chain: a.Chain, Seq: a.ClosedAt, Next: "tenon why " + string(t.ID)}
}
