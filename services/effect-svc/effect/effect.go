// Package effect is effect-svc: all that touches the world. It runs agents and model calls, applies changes, runs live
// commands and makes commits, and publishes what it observed. The rules are in observation.go.
// A call, which makes a change, begins in call.go. An action, which touches the workspace, begins in action.go.
//
// Nothing runs before the ledger shows its start, with a nonce that is made for that one handling of the item and is
// kept nowhere. Work that arrives already started is therefore never this worker's to do: it can only be reconciled.
//
// The crash points, each after the step that it names, are call.started, model.requested, model.replied, call.ran,
// change.stored, action.started, action.acted and action.resumed.
package effect

import (
	"context"
	"errors"

	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// maxCalls bounds the agents and model calls that run at once. They mostly wait for an endpoint.
const maxCalls = 32

// The sources of live output, as [protocol.Chunk] names them.
const (
	sourceAgent   = "agent"
	sourceCommand = "command"
)

// Run serves calls and actions until ctx ends.
func Run(ctx context.Context, env service.Env) error {
	folders := newFolders()
	return worker.Serve(ctx, env, maxCalls, func(ctx context.Context, item *worker.Job) {
		j := job{Job: item, EffectFacts: item.Effect, folders: folders}
		switch j.Op {
		case work.OpCall:
			j.serveCall(ctx)
		case work.OpAct:
			j.serveAction(ctx)
		case work.OpRebase:
			j.serveRebase()
		case work.OpLook:
			j.serveLook()
		default:
			env.Log.Error("this work is not for effect-svc", "work", j.ID, "op", j.Op)
		}
	})
}

type job struct {
	*worker.Job
	*work.EffectFacts
	folders *folders
}

// read scans the workspace while no change is being written to it.
func (j job) read(ctx context.Context) (*tree.Snapshot, error) {
	defer j.folders.reading(j.Workspace.Name)()
	return j.Scan(ctx)
}

func (j job) serveLook() {
	seen := &protocol.StateObserved{Action: j.Action.Seq}
	if state, err := j.read(j.Lasting()); err == nil {
		seen.State = state.Hash()
	}
	j.Send(work.Proposal{Kind: protocol.KindStateObserved, Data: seen})
}

func (j job) serveRebase() {
	var rebased *protocol.ChangeRebased
	err := j.Guard(func() (err error) {
		rebased, err = j.rebase()
		return err
	})
	if j.Lasting().Err() != nil {
		return
	}
	if err != nil {
		rebased = &protocol.ChangeRebased{Problem: j.Problem(unfit(err), protocol.ReasonWorkerError)}
		rebased.Change = j.ChangeHash
	}
	j.Send(work.Proposal{Kind: protocol.KindChangeRebased, Data: rebased})
}

func (j job) rebase() (*protocol.ChangeRebased, error) {
	now, err := j.read(j.Lasting())
	if err != nil {
		return nil, err
	}
	rebased := &protocol.ChangeRebased{Before: now.Hash(), Candidate: now.Hash()}
	if j.ChangeHash == "" {
		rebased.Change, err = j.Cite(rebased, change.Change{}.Encode())
		return rebased, err
	}
	rebased.Change = j.ChangeHash
	if j.Reconciled {
		return rebased, nil
	}
	c, err := j.Change(rebased.Change)
	if err != nil {
		return nil, err
	}
	candidate, err := now.Admit(j.Lasting(), c, j.Fetch)
	if err != nil {
		return nil, err
	}
	rebased.Candidate = candidate.Hash()
	rebased.Proof, err = j.Cite(rebased, now.Proof(c))
	return rebased, err
}

// unfit is for a change that could land when it was made. If it no longer can, then the workspace has moved.
func unfit(err error) error {
	if unobserved, ok := errors.AsType[*tree.UnobservedError](err); ok {
		return protocol.Problemf(protocol.ReasonWorkspaceMoved, "the workspace has changed: %v", unobserved).On(unobserved.Paths)
	}
	return err
}
