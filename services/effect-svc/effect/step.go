package effect

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/apply"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// stepChange returns what an apply writes, or for a rollback or an undo the reverse of it.
func (a *action) stepChange() (change.Change, error) {
	c, err := a.Change(a.asked.Change)
	if err != nil || a.asked.Kind == protocol.ActionApply {
		return c, err
	}
	return c.Reverse(), nil
}

// step makes a known step between two states.
func (a *action) step(ctx context.Context) error {
	c, err := a.stepChange()
	if err != nil {
		return err
	}
	before, err := a.Scan(ctx)
	if err != nil {
		return err
	}
	if err := a.fits(ctx, before, c); err != nil {
		return err
	}
	if err := a.start(ctx, before, &protocol.ActionStarted{}); err != nil {
		return err
	}
	a.folders.write(a.Workspace.Name, func() { err = apply.Apply(before.Dir(), c, a.Fetch) })
	// A crash here leaves the step made or taken back, and the next worker sees which.
	crash.At("action.acted")
	if _, unknown := errors.AsType[*apply.UnknownError](err); err != nil && !unknown {
		err = a.Problem(fmt.Errorf("the %s failed, and the workspace is as it was: %w", a.asked.Kind, err), protocol.ReasonApplyFailed)
	}
	a.settleStep(c, err)
	return nil
}

// fits says why c cannot be made in the workspace as it is now.
func (a *action) fits(ctx context.Context, now *tree.Snapshot, c change.Change) error {
	if a.asked.Kind != protocol.ActionApply {
		_, err := now.Apply(c)
		if moved, ok := errors.AsType[*change.MovedError](err); ok {
			return protocol.Problemf(protocol.ReasonWorkspaceMoved, "%s changed after the task's change landed, so nothing was taken back; "+
				"tenon diff %s shows what to reverse by hand", change.Quote(moved.Paths), a.Task).On(moved.Paths)
		}
		return err
	}
	if now.Hash() != a.asked.Before {
		return protocol.Problemf(protocol.ReasonStateMismatch, "the change was checked against the state %s, but the workspace is now %s",
			a.asked.Before.Short(), now.Hash().Short())
	}
	// What git ignores can change while the state does not.
	candidate, err := now.Admit(ctx, c, a.Fetch)
	if err == nil && candidate.Hash() != a.asked.Candidate {
		return protocol.Problemf(protocol.ReasonStateMismatch, "the change gives the state %s, and not the checked one, %s",
			candidate.Hash().Short(), a.asked.Candidate.Short())
	}
	return unfit(err)
}

func (a *action) recoverStep(folder string) error {
	c, err := a.stepChange()
	if err != nil {
		return err
	}
	var applied bool
	a.folders.write(a.Workspace.Name, func() { applied, err = apply.Recover(folder, c, a.Fetch) })
	if err == nil && !applied {
		err = protocol.Problemf(protocol.ReasonInterrupted, "the worker stopped during the %s, and none of it is in the workspace", a.asked.Kind)
	}
	a.settleStep(c, err)
	return nil
}

// settleStep reads the workspace after a step that ended in failure, or with none, and publishes what it sees.
func (a *action) settleStep(c change.Change, failure error) {
	a.done.Report, a.done.Observation = protocol.ReportSucceeded, protocol.ObservationUnavailable
	if failure != nil {
		a.done.Report = protocol.ReportFailed
	}
	if unknown, ok := errors.AsType[*apply.UnknownError](failure); ok {
		a.finish(protocol.Problemf(protocol.ReasonEffectUnknown, "%v", unknown).On(unknown.Paths))
		return
	}
	after, err := a.Scan(a.Lasting())
	if err != nil {
		a.finish(errors.Join(failure, fmt.Errorf("the workspace could not be read after the %s: %w", a.asked.Kind, err)))
		return
	}
	var against []string
	if a.done.Observation, against = observeStep(a.done.Report, c, after.Lookup); len(against) > 0 {
		failure = protocol.Problemf(protocol.ReasonEffectUnknown, "something else wrote to %s during the %s; look there, then run tenon reconcile",
			change.Quote(against), a.asked.Kind).On(against)
	}
	if a.done.Observation != protocol.ObservationUnavailable {
		a.done.After = after.Hash()
	}
	a.finish(failure)
}
