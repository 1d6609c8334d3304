// Package watch shows on stderr what a task is doing, for as long as it is running.
package watch

import (
	"context"
	"fmt"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Wait shows a task's output until it is no longer running. Ctrl-C leaves the task as it is.
func Wait(ctx context.Context, conn *connection.Conn, task protocol.TaskID) (protocol.Result, error) {
	return While(ctx, conn, task, true, func(ctx context.Context) (protocol.Result, error) { return conn.Wait(ctx, task) })
}

// Follow is Wait for a task that this command started, which Ctrl-C cancels. One that is not running is returned at once.
func Follow(ctx context.Context, conn *connection.Conn, out terminal.Printer, started protocol.Result) (protocol.Result, error) {
	if started.Status != protocol.StatusRunning {
		return started, nil
	}
	task := started.Task
	result, err := Wait(ctx, conn, task)
	if err != nil && ctx.Err() != nil {
		result, err = cancelTask(context.WithoutCancel(ctx), conn, task)
	}
	if err != nil {
		return result, failure.WithNext(fmt.Errorf("lost sight of %s, which goes on whenever Tenon runs: %w", task, err), "tenon show "+string(task))
	}
	if !out.JSON {
		terminal.Note()
	}
	result.Replayed = started.Replayed
	return result, nil
}

func cancelTask(ctx context.Context, conn *connection.Conn, task protocol.TaskID) (protocol.Result, error) {
	terminal.Note()
	terminal.Note("cancelling ", task, "; press Ctrl-C again to stop waiting for that")
	result, err := conn.Cancel(ctx, task, "interrupted at the terminal")
	if failure.RefusedFor(err, protocol.ReasonTaskFinished) {
		return conn.Get(ctx, task)
	}
	return result, err
}

// Act does something to a task, shows progress until it is no longer running, and ends the command with its summary.
func Act(ctx context.Context, conn *connection.Conn, out terminal.Printer, task protocol.TaskID, do Call) error {
	r, err := While(ctx, conn, task, false, do)
	switch {
	case err == nil:
		return summary.Conclude(ctx, conn, out, r)
	case ctx.Err() != nil, r.Task != "":
		// It may have been done all the same.
		return failure.WithNext(err, "tenon show "+string(task))
	default:
		return err
	}
}
