package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A step is one link in the picture of a task. Seq is the event behind it, and zero for a step not yet reached.
type step struct {
	Name, Note, Tone string
	Seq              protocol.Seq
}

// A story is a task's events, folded into the steps of its chain.
type story struct {
	directive, task, proposal, change, approval, acceptance, end step
	replaced, dismissed                                          step
	// files is what the step of the change says while that stands.
	files   string
	source  protocol.Source
	actions map[protocol.ActionKind]step
	kinds   map[protocol.Seq]protocol.ActionKind
}

// outcome is a step that went well unless it has a problem.
func outcome(e protocol.Event, note string, problem *protocol.Problem) step {
	switch {
	case problem == nil:
		return step{Note: note, Tone: toneGood, Seq: e.Seq}
	case problem.Status == protocol.StatusWaiting:
		return step{Note: words(problem.Reason), Tone: toneWait, Seq: e.Seq}
	default:
		return step{Note: words(problem.Reason), Tone: toneBad, Seq: e.Seq}
	}
}

func storyOf(events []why.Event) *story {
	s := &story{actions: map[protocol.ActionKind]step{}, kinds: map[protocol.Seq]protocol.ActionKind{}}
	for _, e := range events {
		s.addAuthority(e.Event, e.Says)
		s.addProposal(e.Event, e.Says)
		s.addAction(e.Event, e.Says)
	}
	return s
}

func (s *story) addAuthority(e protocol.Event, data protocol.Data) {
	switch d := data.(type) {
	case *protocol.TaskCreated:
		s.directive, s.task = outcome(e, "", d.Denied), outcome(e, "", nil)
		s.task.Seq = cmp.Or(d.Request, e.Seq)
	case *protocol.GrantResolved:
		s.directive = outcome(e, "", d.Denied)
	case *protocol.ApprovalRecorded:
		s.approval = outcome(e, "", nil)
	case *protocol.TaskCancelled:
		if d.Reason == protocol.ReasonRejected {
			s.approval = step{Note: "rejected by " + e.Actor, Tone: toneBad, Seq: e.Seq}
		}
	case *protocol.TaskAccepted:
		s.acceptance = outcome(e, fmt.Sprintf("state %.7s", d.State.Hex()), nil)
	case *protocol.TaskCompleted:
		s.end = step{Name: "Completed", Tone: toneGood, Seq: e.Seq}
	case *protocol.TaskStopped:
		s.end = step{Name: "Stopped", Note: words(d.Reason), Tone: toneBad, Seq: e.Seq}
	case *protocol.TaskReplaced:
		s.replaced = step{Name: "Replaced", Note: "by " + string(d.By), Tone: toneIdle, Seq: e.Seq}
	case *protocol.TaskDismissed:
		s.dismissed = step{Name: "Dismissed", Note: "by " + e.Actor, Tone: toneIdle, Seq: e.Seq}
	}
}

func (s *story) addProposal(e protocol.Event, data protocol.Data) {
	switch d := data.(type) {
	case *protocol.CallRequested:
		s.source = d.Source
		s.proposal = step{Note: fmt.Sprintf("try %d", d.Try), Tone: toneBusy, Seq: e.Seq}
	case *protocol.CallCompleted:
		s.proposal = outcome(e, string(s.source), d.Problem)
	case *protocol.ChangeObserved:
		s.files = display.Count(d.Files, "file")
		s.change, s.approval, s.acceptance = outcome(e, s.files, nil), step{}, step{}
		if d.Unfinished {
			s.change.Note, s.change.Tone = s.files+", unfinished", toneOdd
		}
	case *protocol.ChangeRebased:
		note := s.files
		if d.Merged != "" {
			note += ", merged"
		}
		s.change, s.acceptance = outcome(e, note, d.Problem), step{}
	case *protocol.ScopeResolved:
		if d.Denied != nil {
			s.change = outcome(e, "", d.Denied)
		}
	}
}

func (s *story) addAction(e protocol.Event, data protocol.Data) {
	switch d := data.(type) {
	case *protocol.ActionRequested:
		s.kinds[e.Seq], s.actions[d.Kind] = d.Kind, step{Note: "under way", Tone: toneBusy, Seq: e.Seq}
	case *protocol.Refused:
		if kind, ok := s.kinds[d.Action]; ok && (e.Kind == protocol.KindActionDenied || e.Kind == protocol.KindActionRefused) {
			s.actions[kind] = outcome(e, "", &d.Problem)
		}
	case *protocol.ActionCompleted:
		done := outcome(e, "observed", d.Problem)
		if d.Effect == protocol.EffectUnknown || d.Effect == protocol.EffectReported {
			done = step{Note: "effect " + string(d.Effect), Tone: toneOdd, Seq: e.Seq}
		}
		s.actions[s.kinds[d.Action]] = done
	case *protocol.GroupLeft:
		// What was found of the group, or done for it, says nothing of this task.
		s.acceptance = step{}
		delete(s.actions, protocol.ActionApply)
	case *protocol.ActionReconciled:
		s.actions[s.kinds[d.Action]] = step{Note: fmt.Sprintf("%s, says %s", d.Outcome, e.Actor), Tone: toneOdd, Seq: e.Seq}
	}
}

// eventOf returns a run's verdict, or until it has one, its request.
func eventOf(t summary.View, c protocol.CheckResult) protocol.Seq {
	return cmp.Or(t.Course.Verdicts[c.Seq], c.Seq)
}

// chainOf returns the steps from the directive to the end, in the order in which this task takes them.
func chainOf(t summary.View) (steps []step) {
	s := storyOf(t.Events)
	if t.Change == "" && s.change.Seq < s.proposal.Seq {
		s.change, s.approval, s.acceptance = step{}, step{}, step{} // those were an earlier try's
	}
	add := func(name string, next step, note string) {
		next.Name, next.Note = cmp.Or(next.Name, name), cmp.Or(next.Note, note)
		steps = append(steps, next)
	}
	action := func(name string, kind protocol.ActionKind, expected bool) {
		if done, ok := s.actions[kind]; ok || expected {
			add(name, done, "")
		}
	}
	live, beforeAccept := t.IsLive(), t.Course.Created.Grant.Land == protocol.LandBeforeAccept
	add("Directive", s.directive, t.Directive)
	add("Task", s.task, "by "+t.Submitter)
	action("Command", protocol.ActionLive, live)
	if !live {
		add("Proposal", s.proposal, "")
	}
	add("Change", s.change, "")
	if beforeAccept {
		action("Apply", protocol.ActionApply, !live)
	}
	add("Checks", checksStep(t), "")
	add("Approval", s.approvals(t.Result), strings.Join(t.Approvals, ", "))
	add("Acceptance", s.acceptance, "")
	if !beforeAccept {
		action("Apply", protocol.ActionApply, !live)
	}
	action("Commit", protocol.ActionCommit, false)
	action("Rollback", protocol.ActionRollback, false)
	if endedByReplacement := s.replaced.Seq != 0 && s.end.Seq == 0; !endedByReplacement {
		add("Completed", s.end, "")
	}
	action("Undo", protocol.ActionUndo, false)
	for _, last := range []step{s.dismissed, s.replaced} {
		if last.Seq != 0 {
			steps = append(steps, last)
		}
	}
	return steps
}

// checksStep opens the first check that has not passed, or else the last.
func checksStep(t summary.View) step {
	if len(t.Checks) == 0 {
		return step{Note: "none required"}
	}
	found := step{Note: fmt.Sprintf("%d of %d pass", passed(t.Checks), len(t.Checks))}
	if !slices.ContainsFunc(t.Checks, func(c protocol.CheckResult) bool { return c.Seq != 0 }) {
		return step{Note: "not run"}
	}
	for _, c := range t.Checks {
		switch {
		case c.Verdict != "" && c.Verdict != protocol.VerdictPass:
			return step{Note: found.Note, Tone: tone(c.Verdict), Seq: eventOf(t, c)}
		case c.Verdict == "" && c.Seq > 0:
			found.Tone, found.Seq = toneBusy, c.Seq
		case c.Verdict == protocol.VerdictPass && found.Tone != toneBusy:
			found.Tone, found.Seq = toneGood, eventOf(t, c)
		}
	}
	if found.Tone == toneGood && passed(t.Checks) < len(t.Checks) {
		found.Tone = toneWait
	}
	return found
}

func (s *story) approvals(t protocol.Result) step {
	tally := fmt.Sprintf("%d of %d", len(t.Approvals), max(t.Quorum, 1))
	switch {
	case t.Reason == protocol.ReasonApprovalNeeded:
		return step{Note: tally, Tone: toneWait, Seq: cmp.Or(s.approval.Seq, t.Decision)}
	case s.approval.Tone == toneGood && len(t.Approvals) < t.Quorum && s.acceptance.Seq == 0:
		return step{Note: tally, Tone: toneIdle, Seq: s.approval.Seq}
	default:
		return s.approval
	}
}
