// Package effect is effect-svc: all that touches the world. It runs agents and model calls, applies changes, runs live
// commands and makes commits, and publishes what it observed. The rules are in observation.go.
// A call, which makes a change, begins in call.go. An action, which touches the workspace, begins in action.go.
// A follow-up's call starts as start.go says. A waiting change is held against a moved workspace in rebase.go, and the
// cause of a wait is looked at in watch.go.
//
// Nothing runs before the ledger shows its start, with a nonce that is made for that one handling of the item and is
// kept nowhere. Work that arrives already started is therefore never this worker's to do: it can only be reconciled.
//
// The crash points, each after the step that it names, are call.started, model.requested, model.replied, call.ran,
// change.stored, action.started, action.acted and action.resumed.
package effect

import (
	"context"
	"path/filepath"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/forge"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/listings"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/notes"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/originals"
	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// The sources of live output, as [protocol.Chunk] names them.
const (
	sourceAgent   = "agent"
	sourceCommand = "command"
)

// Run serves calls and actions until ctx ends.
func Run(ctx context.Context, env service.Env) error {
	folders := newFolders()
	publisher := new(forge.Publisher)
	states := listings.Open(filepath.Join(env.Dir, "listings"), env.Log)
	defer states.Close()
	kept := originals.New(env.Dir)
	noter := notes.New(env)
	defer noter.Retry(ctx)()
	return worker.Serve(ctx, env, work.AgentSlots, func(ctx context.Context, item *worker.Job) {
		j := job{Job: item, EffectFacts: item.Effect, folders: folders, listings: states, originals: kept, publisher: publisher, notes: noter, readAt: new(protocol.Place)}
		switch j.Op {
		case work.OpCall:
			j.serveCall(ctx)
		case work.OpAct:
			j.serveAction(ctx)
		case work.OpRebase:
			j.serveRebase()
		case work.OpWatch:
			j.serveWatch(ctx)
		case work.OpLook:
			j.serveLook()
		default:
			env.Log.Error("this work is not for effect-svc", "work", j.ID, "op", j.Op)
		}
	}, heldListings(states), heldOriginals(kept))
}

type job struct {
	*worker.Job
	*work.EffectFacts
	folders   *folders
	listings  *listings.Store
	originals *originals.Store
	publisher *forge.Publisher
	notes     *notes.Writer
	readAt    *protocol.Place // where the workspace was when the job last read it
}

// target names what the task reads and writes: its workspace, or one branch of that.
func (j job) target() string { return j.Workspace.Name + " " + j.Branch }

// read scans the workspace while no change is being written to it.
func (j job) read(ctx context.Context) (*tree.Snapshot, error) {
	defer j.folders.reading(j.target())()
	state, err := j.Scan(ctx)
	if err == nil && j.readAt != nil {
		*j.readAt = j.placeOf(state)
	}
	return state, err
}

func (j job) serveLook() {
	seen := &protocol.StateObserved{Action: j.Action.Seq}
	if state, err := j.read(j.Lasting()); err == nil {
		seen.State = state.Hash()
	}
	j.Send(work.Proposal{Kind: protocol.KindStateObserved, Data: seen})
}
