package effect

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gitcommit"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/merge"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// On a branch, a step is one move of the ref. The start names the commit that it moves to, so whoever comes after a
// crash needs only to look for that in the branch.

// fieldBranch marks a branch that is there, but cannot be moved now.
const fieldBranch = "branch"

// branchInUse says why the task's branch, if it has one, must stay where it is.
func (j job) branchInUse(ctx context.Context) error {
	if j.Branch == "" {
		return nil
	}
	repo, err := j.Repository()
	if err != nil {
		return err
	}
	where, err := repo.CheckedOut(ctx, j.Branch)
	if err != nil || where == "" {
		return err
	}
	return protocol.Problemf(protocol.ReasonWorkspaceUnavailable,
		"the branch %s is checked out in %s, and Tenon moves no branch under a working tree; switch away from it there, as with git switch --detach",
		j.Branch, where).At(fieldBranch)
}

// land makes a step on the branch, of which before is the reading.
func (a *action) land(ctx context.Context, before *tree.Snapshot, step merge.Merged, started *protocol.ActionStarted) error {
	plan, err := a.plan(before.Source(), step)
	if err != nil {
		return err
	}
	landing, err := gitcommit.Prepare(ctx, plan)
	if err != nil {
		return uncommittable(err)
	}
	defer landing.Close()
	started.Commit = landing.Last
	if err := a.start(ctx, before, started); err != nil {
		return err
	}
	err = landing.Move(a.Lasting(), func() error {
		// A crash here leaves objects that nothing refers to, which git collects.
		crash.At("commit.objects")
		return a.branchInUse(a.Lasting())
	})
	// A crash here leaves the branch moved or not, and the next worker sees which.
	crash.At("action.acted")
	if errors.Is(err, gitcommit.ErrMoved) {
		err = protocol.Problemf(protocol.ReasonStateMismatch, "the branch %s moved just before the %s, and was left as it is", a.Branch, a.asked.Kind)
	}
	a.settleLanding(landing.Last, err)
	return nil
}

func (a *action) plan(from *tree.Source, step merge.Merged) (plan gitcommit.Plan, err error) {
	plan = gitcommit.Plan{
		Branch: a.Branch, Tip: from.Tip, Parent: from.Commit, Fetch: step.Contents,
		Restores: a.asked.Kind != protocol.ActionApply, Lock: a.Lock(),
	}
	if plan.Repo, err = a.Repository(); err != nil {
		return plan, err
	}
	for _, task := range a.Commits {
		message := gitcommit.Message{Task: task.Task, Objective: task.Objective, Words: task.Words, Undoes: plan.Restores}
		own := step.Change
		if plan.Restores && a.Landed.Done != nil {
			message.Reverts = a.Landed.Done.CommitOf(a.Task).Commit
		}
		if a.asked.Group != 0 {
			if own, err = a.Change(task.Written); err != nil {
				return plan, err
			}
		}
		message.Change = own.Hash()
		plan.Steps = append(plan.Steps, gitcommit.Step{Change: own, Message: message.String()})
	}
	return plan, nil
}

// gone refuses to take a change back from a branch that has been deleted, since that would make the branch again.
func gone(now *tree.Snapshot) error {
	if from := now.Source(); from != nil && from.Tip == "" {
		return protocol.Problemf(protocol.ReasonWorkspaceMoved, "the branch %s no longer exists, so nothing was taken back; "+
			"if it was merged, use git revert there", from.Branch).At(fieldBranch)
	}
	return nil
}

// uncommittable gives git's refusals their reason and their paths.
func uncommittable(err error) error {
	if refused, ok := errors.AsType[*gitcommit.RefusedError](err); ok {
		return protocol.Problemf(protocol.ReasonCommitFailed, "%v", refused).On(refused.Paths).At(fieldBranch)
	}
	return err
}

func (a *action) recoverLanding() {
	a.settleLanding(a.asked.Started.Commit, protocol.Problemf(protocol.ReasonInterrupted, "the worker stopped before it had moved the branch"))
}

// settleLanding looks for the commit last in the branch, and publishes what it sees. If it is there, failure is moot.
func (a *action) settleLanding(last string, failure error) {
	a.done.Report, a.done.Observation = protocol.ReportNone, protocol.ObservationUnavailable
	repo, err := a.Repository()
	var made []gitcommit.Result
	if err == nil {
		made, err = gitcommit.Landed(a.Lasting(), repo, a.Branch, last, len(a.Commits))
	}
	var after *tree.Snapshot
	if len(made) > 0 {
		// Others may have committed since, and that is no part of this action.
		after, err = a.ScanCommit(a.Lasting(), repo, last)
	}
	switch {
	case err != nil:
		a.finish(fmt.Errorf("the branch %s could not be read after the %s; see whether it has the commit %s: %w", a.Branch, a.asked.Kind, last, err))
	case len(made) == 0 && failure == nil:
		a.done.Report = protocol.ReportSucceeded
		a.finish(fmt.Errorf("the branch %s was moved to %s, and something has moved it away again; look there, then run tenon reconcile", a.Branch, last))
	case len(made) == 0:
		a.done.Report, a.done.Observation = protocol.ReportFailed, protocol.ObservationUnchanged
		a.finish(a.Problem(uncommittable(failure), protocol.ReasonCommitFailed))
	default:
		a.done.Report, a.done.Observation, a.done.After = protocol.ReportSucceeded, protocol.ObservationChanged, after.Hash()
		a.done.Branch, a.done.Commit = a.Branch, last
		for i, c := range made {
			a.done.Commits = append(a.done.Commits, protocol.Commit{Task: a.Commits[i].Task, Commit: c.Commit, Parent: c.Parent, Tree: c.Tree})
		}
		a.keepForUndo(after)
		a.finish(nil)
	}
}
