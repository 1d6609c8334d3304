// Package followup sets a task going: it starts a first task or a follow-up and watches it, ends a wait, or accepts
// part of a change.
package followup

import (
	"context"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Start submits a task, and shows it until it is no longer running. If its key finds a task that waits for a variable,
// that task goes on with this shell's.
func Start(ctx context.Context, conn *connection.Conn, out terminal.Printer, d taskspec.Draft) (protocol.Result, error) {
	started, err := d.Submit(ctx, conn)
	if err != nil {
		return started, err
	}
	if started.Replayed && started.Reason == protocol.ReasonEnvironmentNeeded {
		r, err := Resume(ctx, conn, started.Task)
		r.Replayed = true
		return r, err
	}
	return watch.Follow(ctx, conn, out, started)
}

// Resumable reports whether a task waits for its environment or its workspace.
func Resumable(r protocol.Result) bool {
	waits := []protocol.Reason{protocol.ReasonEnvironmentNeeded, protocol.ReasonWorkspaceUnavailable, protocol.ReasonWorkspaceMoving}
	return r.Status == protocol.StatusWaiting && slices.Contains(waits, r.Reason)
}

// Resume has such a task try again now, with this shell's variables, and shows it until it is no longer running.
func Resume(ctx context.Context, conn *connection.Conn, task protocol.TaskID) (protocol.Result, error) {
	terminal.Note(display.In(display.Faint, string(task)+" goes on, with this shell's variables"))
	r, err := watch.While(ctx, conn, task, false, func(ctx context.Context) (protocol.Result, error) {
		r, err := conn.Resume(ctx, task)
		wentOnMeanwhile := failure.RefusedFor(err, protocol.ReasonOutOfTurn) || failure.RefusedFor(err, protocol.ReasonTaskFinished)
		if wentOnMeanwhile {
			return conn.Wait(ctx, task)
		}
		return r, err
	})
	return r, failure.WithNext(err, "tenon show "+string(task))
}

// Approved reports whether the caller has approved a task's change already.
func Approved(ctx context.Context, conn *connection.Conn, r protocol.Result) bool {
	me, err := conn.WhoAmI(ctx)
	return err == nil && slices.Contains(r.Approvals, me.Actor)
}

// AcceptOnly replaces a task by one that has only some files of its change, and approves that one if it comes to wait
// for approval.
func AcceptOnly(ctx context.Context, conn *connection.Conn, from protocol.Result, change protocol.Hash, only []string) (protocol.Result, error) {
	d := taskspec.FollowUp(conn, from, protocol.FollowUp{FromChange: change, Only: only})
	if err := d.CheckOnly(from); err != nil {
		return from, err
	}
	if err := d.Validate(); err != nil {
		return from, err
	}
	if err := mayApprove(ctx, conn, from); err != nil {
		return from, err
	}
	started, err := d.Submit(ctx, conn)
	if err != nil {
		return started, err
	}
	task := started.Task
	r, err := watch.While(ctx, conn, task, false, func(ctx context.Context) (protocol.Result, error) {
		r, err := conn.Wait(ctx, task)
		if err != nil || r.Reason != protocol.ReasonApprovalNeeded {
			return r, err
		}
		return conn.Approve(ctx, task, r.Change)
	})
	return r, failure.WithNext(err, "tenon show "+string(task))
}

// mayApprove spares a task from being replaced for an approval that would then be refused.
func mayApprove(ctx context.Context, conn *connection.Conn, r protocol.Result) error {
	me, err := conn.WhoAmI(ctx)
	if err != nil {
		return err
	}
	standsIn := me.Operator && r.Submitter != me.Actor
	if standsIn || slices.Contains(r.Acceptors, me.Actor) {
		return nil
	}
	return failure.WithNext(protocol.Problemf(protocol.ReasonNotAcceptor,
		"%s may not approve %s, so it is left as it is; to drop files and approve nothing, use retry", me.Actor, r.Task),
		"tenon retry "+string(r.Task)+" --only PATH")
}
