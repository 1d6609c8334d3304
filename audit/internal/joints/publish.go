package joints

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
	"github.com/tenon-runtime/tenon/audit/internal/grant"
)

// publish is the kind of action, and the operation, that takes a completed task's branch to a forge.
const publish = "publish"

// delivery is a task's latest commit, and where that was last published to.
type delivery struct{ branch, commit, to string }

// deliver notes the commit that an observed action made for a task.
func (t *task) deliver(d *event.ActionCompleted) {
	if d.Branch == "" {
		return
	}
	made := delivery{branch: d.Branch, commit: d.Commit}
	if t.delivery != nil {
		made.to = t.delivery.to
	}
	for _, c := range d.Commits {
		if c.Task == t.id {
			made.commit = c.Commit
		}
	}
	t.delivery = &made
}

// judgePublishing takes the events in which a publication differs from other actions.
func (j *Judge) judgePublishing(t *task) bool {
	a := t.last()
	publishing := a != nil && a.Kind == publish
	switch d := j.e.Data.(type) {
	case *event.Decision:
		if d.Operation == publish {
			j.decidedToPublish(t, d)
		}
		return d.Operation == publish
	case *event.ActionRequested:
		asked := d.Kind == publish || j.asked != nil && j.asked.Verb == "task.publish"
		if asked {
			j.publishRequested(t, d)
		}
		j.need(asked || d.Publish == nil, finding.Publish, "an action of the kind %q publishes nothing", d.Kind)
		return asked
	case *event.ActionStarted:
		if publishing && j.unstarted(a, d.Action) {
			j.publishStarted(t, a, d)
		}
	case *event.ActionCompleted:
		if publishing && j.about(d.Action, t.acting() && a.seq == d.Action, "the action that is under way") {
			j.published(t, a, d)
		}
		j.need(publishing || d.PullRequest == nil, finding.Publish, "only a publish action leaves a pull request")
	default:
		return false
	}
	return publishing
}

func (j *Judge) decidedToPublish(t *task, d *event.Decision) {
	j.need(d.Basis == t.version && d.Problem == nil && d.Group == nil, finding.Decision, "it does not rest on the task as it is, at event %d", t.version)
	unpublished := t.delivery != nil && t.delivery.to == ""
	j.need(len(t.spec.Publish) == 1 && t.landed() != nil && unpublished, finding.Publish, "the task does not ask to be published, or has been published or undone")
	t.decision = &decision{j.e.Seq, publish, nil}
	j.answer.decision = t.decision
	j.owe(finding.Decision, "action.requested")
}

func (j *Judge) publishRequested(t *task, d *event.ActionRequested) {
	j.governed(d.Governed, publish)
	j.need(!t.busy() && !t.unresolved(), finding.Action, "an earlier step has no known outcome")
	j.need(t.ended && t.endedAccepted && t.delivery != nil, finding.Publish, "the task has not completed with a commit")
	made := cmp.Or(t.delivery, &delivery{})
	want := event.Publication{To: cmp.Or(t.spec.Publish...), Branch: made.branch, Commit: made.commit}
	if j.asked != nil {
		asked := j.asked.Asked.Step
		want.To, want.Into, want.Shell = cmp.Or(asked.To, made.to, want.To), asked.Into, asked.Shell
		j.need(j.asked.Verb == "task.publish", finding.Request, "it is not what was asked for")
		j.owe(finding.Action, "action.authorized", "action.denied")
	}
	alone := d.Change+d.Merged+d.Before+d.Candidate+d.Fingerprint == "" && d.Key+d.Directive == "" && d.Of+d.Group == 0 && len(d.Command)+len(d.Claims) == 0
	j.need(d.Kind == publish && d.Publish != nil && *d.Publish == want && alone, finding.Publish,
		"it is not the task's commit %.12s on the branch %q, to %q", want.Commit, want.Branch, want.To)
	forge, _, _ := strings.Cut(want.To, ":")
	j.need(j.forges[forge], finding.Publish, "the forge %q is not registered", forge)
	if j.need(len(t.actions) < maxActions, finding.Action, "the task has more actions than a ledger takes") {
		asked := &event.ActionRequested{Kind: publish, Governed: event.Governed{External: j.asked != nil}, Publish: &want}
		t.actions = append(t.actions, &action{ActionRequested: asked, seq: j.e.Seq, by: j.by(t)})
	}
}

// cannotPublish says why a grant other than root's does not allow a publication.
func cannotPublish(g *event.Effective, to string) string {
	if !slices.Contains(g.Publish, to) {
		return fmt.Sprintf("the grant does not allow publishing to %q", to)
	}
	return lacks(g, grant.VersionControl)
}

// publishStarted does not ask whether the workspace is free, since a publication leaves that as it is.
func (j *Judge) publishStarted(t *task, a *action, d *event.ActionStarted) {
	j.cause = cmp.Or(a.authorized, a.seq)
	j.need(a.authorized != 0, finding.Action, "the action was never authorised")
	_, _, objection := j.authority(t, a, j.e.Time)
	j.unless(finding.Grant, objection)
	j.need(isObjectID(d.Commit) && d.State+d.Reading+d.Merged+d.Proof == "" && d.Shared == 0, finding.Publish, "it does not name a commit to push, and only that")
	a.started = &event.ActionStarted{Commit: d.Commit}
}

func (j *Judge) published(t *task, a *action, d *event.ActionCompleted) {
	effect := effectOf(publish, d.Report, d.Observation)
	if d.Report == reportSucceeded && d.Observation == unchanged {
		effect = effectObserved // the forge was seen to have it all already
	}
	a.effect = effect
	j.need(d.Effect == effect, finding.Effect, "its effect is %q, but the report %q and the observation %q give %s", d.Effect, d.Report, d.Observation, effect)
	j.need((d.Problem == nil) == (effect == effectObserved), finding.Effect, "an effect says what went wrong exactly when it was not observed")
	j.need(d.Before+d.After == "" && d.Branch+d.Commit == "" && len(d.Commits) == 0 && d.Shared == 0, finding.Publish, "it speaks of the workspace")
	seen, asked := d.PullRequest, a.Publish
	if !j.need((seen != nil) == (effect == effectObserved), finding.Publish, "it names a pull request exactly if it was observed") || seen == nil {
		return
	}
	stands := seen.State == "merged" || seen.State == "open" && seen.Into == cmp.Or(asked.Into, seen.Into)
	j.need(seen.To == asked.To && seen.Branch == asked.Branch && seen.Into != seen.Branch && stands && seen.Number > 0 && isObjectID(seen.Commit),
		finding.Publish, "it is not an open or merged pull request of the branch %q at %q", asked.Branch, asked.To)
	t.delivery = &delivery{asked.Branch, asked.Commit, asked.To}
}
