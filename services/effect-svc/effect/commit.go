package effect

import (
	"context"
	"errors"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gitcommit"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
)

func (a *action) commit(ctx context.Context) error {
	before, err := a.Scan(ctx)
	if err != nil {
		return err
	}
	req, err := a.commitRequest(before.Dir())
	if err != nil {
		return err
	}
	if err := a.start(ctx, before, &protocol.ActionStarted{}); err != nil {
		return err
	}
	made, err := gitcommit.Commit(a.Lasting(), req)
	// A crash here leaves the branch or nothing, and the next worker sees which.
	crash.At("action.acted")
	a.settleCommit(before.Dir(), made, err)
	return nil
}

func (a *action) commitRequest(folder string) (gitcommit.Request, error) {
	if err := gitcommit.Check(folder); err != nil {
		return gitcommit.Request{}, protocol.Problemf(protocol.ReasonCommitFailed, "%v", err)
	}
	c, err := a.Change(a.asked.Written())
	return gitcommit.Request{Workspace: folder, Task: string(a.Task), Message: a.Spec.Objective, Change: c, Fetch: a.Fetch, Lock: a.Lock()}, err
}

// recoverCommit makes no branch: it only confirms that one which is there holds the change.
func (a *action) recoverCommit(folder string) error {
	req, err := a.commitRequest(folder)
	if err != nil {
		return err
	}
	tip, err := a.branchTip(folder)
	if err != nil {
		return err
	}
	var made gitcommit.Result
	err = protocol.Problemf(protocol.ReasonInterrupted, "the worker stopped before it had made the branch")
	if tip != "" {
		made, err = gitcommit.Commit(a.Lasting(), req)
	}
	a.settleCommit(folder, made, err)
	return nil
}

// settleCommit reads the branch, which is where a commit's effect lies.
func (a *action) settleCommit(folder string, made gitcommit.Result, failure error) {
	a.done.Report, a.done.Observation = protocol.ReportSucceeded, protocol.ObservationUnavailable
	tip, err := a.branchTip(folder)
	refused, clean := errors.AsType[*gitcommit.RefusedError](failure)
	switch {
	case clean:
		a.done.Observation = protocol.ObservationUnchanged
		failure = protocol.Problemf(protocol.ReasonCommitFailed, "%v", refused).On(refused.Paths)
	case err != nil:
	case tip == "":
		a.done.Observation = protocol.ObservationUnchanged
	case failure == nil && tip == made.Commit:
		a.done.Observation, a.done.Branch, a.done.Commit = protocol.ObservationChanged, made.Branch, made.Commit
		a.done.Commits = []protocol.Commit{{Task: a.Task, Commit: made.Commit, Parent: made.Parent, Tree: made.Tree}}
	}
	if failure != nil {
		a.done.Report, err = protocol.ReportFailed, a.Problem(failure, protocol.ReasonCommitFailed)
	}
	if after, err := a.Scan(a.Lasting()); err == nil && a.done.Observation != protocol.ObservationUnavailable {
		a.done.After = after.Hash()
	}
	a.finish(err)
}

// branchTip returns the commit that the task's branch names, or "" if there is no such branch.
func (a *action) branchTip(folder string) (string, error) {
	repo, _, found := gitrepo.Find(folder)
	if !found {
		return "", errors.New("the workspace is no longer in a git repository")
	}
	return repo.Resolve(a.Lasting(), "refs/heads/tenon/"+string(a.Task))
}
