package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/followup"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/several"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// changeHash takes a hash with or without its "sha256:".
func changeHash(arg string) protocol.Hash {
	return protocol.Hash("sha256:" + strings.TrimPrefix(arg, "sha256:"))
}

// takesTasks requires one task or more, and just one with any of the flags that it names.
func takesTasks(flagsForOne ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, flag := range flagsForOne {
			if len(args) > 1 && cmd.Flags().Changed(flag) {
				return failure.Invalid(flag, "goes with one task, and %.80q is one word too many; accept that one by itself", args[1])
			}
		}
		return takes(slices.Repeat([]string{"TASK"}, max(1, len(args)))...)(cmd, args)
	}
}

func taskIDs(args []string) (ids []protocol.TaskID) {
	for _, arg := range args {
		ids = append(ids, taskID(arg))
	}
	return ids
}

func (a *app) acceptCommand() *cobra.Command {
	var change string
	var only []string
	cmd := &cobra.Command{
		Use:   "accept TASK... [--only PATH]...",
		Short: "Approve the change of one task, or of several",
		Long: `Approve a task's change, signed with your own key. It lands once it has enough approvals. If its
files have moved meanwhile, it is merged by lines and checked again, with this shell's variables.

With --change, the approval is refused unless the task's change is still the one that you read.
Without it, you approve the change that the task has now.

With --only, a new task with just those files replaces this one. It is checked, and you approve it.

If you have approved already, and the task waits for a variable or for its workspace, it tries
again now.

Several tasks are approved together, so that they can be checked and landed together. The exit code
is that of the first that is not completed. --change and --only take one task.`,
		Example: "  tenon accept t-7k2m\n  tenon accept t-7k2m t-9x4q t-2b8c\n  tenon accept t-7k2m --only src\n  tenon accept t-7k2m --as reviewer --change sha256:9f2c...",
		Args:    takesTasks("change", "only"), ValidArgsFunction: a.tasks(protocol.StatusWaiting),
	}
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
		if len(args) > 1 {
			return several.Accept(ctx, conn, a.out, taskIDs(args))
		}
		task, hash := taskID(args[0]), changeHash(change)
		r, err := conn.Get(ctx, task)
		if change == "" {
			hash = r.Change
		}
		switch {
		case err != nil && (change == "" || len(only) > 0):
			return err
		case err != nil:
			// Someone who may not read the task still asks, so that the refusal is recorded.
			return a.approve(ctx, conn, task, hash)
		case hash == "":
			return several.NoChange(r)
		case len(only) > 0:
			r, err = followup.AcceptOnly(ctx, conn, r, hash, only)
		case hash == r.Change && followup.Resumable(r) && followup.Approved(ctx, conn, r):
			r, err = followup.Resume(ctx, conn, r.Task)
		default:
			if change == "" {
				terminal.Note(display.In(display.Faint, "approving "+string(hash)+": "+display.List(r.Changed, r.Files)))
			}
			return a.approve(ctx, conn, r.Task, hash)
		}
		if err != nil {
			return err
		}
		return summary.Conclude(ctx, conn, a.out, r)
	})
	cmd.Flags().StringVar(&change, "change", "", "approve only the change with this `HASH`, in full")
	onlyFlag(cmd, &only)
	return cmd
}

func (a *app) approve(ctx context.Context, conn *connection.Conn, task protocol.TaskID, hash protocol.Hash) error {
	if err := (protocol.AcceptRequest{Task: task, Change: hash}).Validate(); err != nil {
		return err
	}
	return watch.Act(ctx, conn, a.out, task, func(ctx context.Context) (protocol.Result, error) { return conn.Approve(ctx, task, hash) })
}

func (a *app) rejectCommand() *cobra.Command {
	var reason, change string
	cmd := &cobra.Command{
		Use:   "reject TASK --reason TEXT",
		Short: "Refuse a task's change; or dismiss a stopped task from the inbox",
		Long: `Refuse a task's change, and stop the task. A change that has landed already is rolled back.
The task ends as cancelled, so the exit code is 10.

A task that has stopped with a change that could still be saved is dismissed: it leaves the inbox.
It keeps its status, and the exit code is that status's.`,
		Example: `  tenon reject t-7k2m --reason "it hides the error and fixes nothing"`,
		Args:    takes("TASK"), ValidArgsFunction: a.tasksToFollowUp(),
	}
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
		r := protocol.RejectRequest{Task: taskID(args[0]), Reason: reason}
		if cmd.Flags().Changed("change") {
			r.Change = changeHash(change)
		}
		if err := r.Validate(); err != nil {
			return err
		}
		if before, err := conn.Get(ctx, r.Task); err == nil && before.Stranded {
			return a.dismiss(ctx, conn, r)
		}
		return watch.Act(ctx, conn, a.out, r.Task, func(ctx context.Context) (protocol.Result, error) { return conn.Reject(ctx, r.Task, r.Change, reason) })
	})
	reasonFlag(cmd, &reason, true)
	cmd.Flags().StringVar(&change, "change", "", "reject only the change with this `HASH`, in full")
	return cmd
}

func (a *app) dismiss(ctx context.Context, conn *connection.Conn, request protocol.RejectRequest) error {
	r, err := conn.Reject(ctx, request.Task, request.Change, request.Reason)
	if err != nil {
		return err
	}
	if err := a.out.Print(r, func(p *display.Page) {
		display.Heading(p, r)
		p.Field("dismissed", "it has left the inbox; its change stays in the record, and your workspace is untouched")
		p.Next(a.out.Typed("tenon inbox"))
	}); err != nil {
		return err
	}
	return failure.ExitFor(r.Status)
}

func reasonFlag(cmd *cobra.Command, reason *string, required bool) {
	usage := "why, as `TEXT` for the record"
	if required {
		usage += " (required)"
		cmd.PreRunE = func(*cobra.Command, []string) error {
			if strings.TrimSpace(*reason) == "" {
				return failure.Invalid("reason", `is required, for the record; add --reason "TEXT"`)
			}
			return nil
		}
	}
	cmd.Flags().StringVar(reason, "reason", "", usage)
}

func (a *app) cancelCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "cancel TASK",
		Short:   "Stop a task",
		Long:    "Stop a task that is running or waiting. A change that has landed is rolled back; what a live\ncommand did is not. The task ends as cancelled, so the exit code is 10.",
		Example: "  tenon cancel t-7k2m",
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(protocol.StatusRunning, protocol.StatusWaiting),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			task := taskID(args[0])
			return watch.Act(ctx, conn, a.out, task, func(ctx context.Context) (protocol.Result, error) { return conn.Cancel(ctx, task, reason) })
		}),
	}
	reasonFlag(cmd, &reason, false)
	return cmd
}

func (a *app) undoCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "undo TASK",
		Short:   "Take a completed task's change back out of the workspace",
		Long:    "Take a completed task's change back out of the workspace, and leave all other files as they are.\nLater edits to its files stay: the undo is merged by lines. If it conflicts with one, or the task\nhas merge: never, nothing is touched and the answer is stale.",
		Example: `  tenon undo t-7k2m --reason "it broke the nightly build"`,
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(protocol.StatusCompleted),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			task := taskID(args[0])
			return watch.Act(ctx, conn, a.out, task, func(ctx context.Context) (protocol.Result, error) { return conn.Undo(ctx, task, reason) })
		}),
	}
	reasonFlag(cmd, &reason, false)
	return cmd
}

func (a *app) reconcileCommand() *cobra.Command {
	var reason, outcome string
	cmd := &cobra.Command{
		Use:     "reconcile TASK --outcome effect|no-effect --reason TEXT",
		Short:   "Say what an action did, when Tenon could not tell",
		Long:    "Settle an unresolved task. Look for yourself whether its action took effect, and say so here.\nYour word is recorded as yours, never as an observation. The action is not run again.",
		Example: `  tenon reconcile t-7k2m --outcome effect --reason "the new column is in the database"`,
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(protocol.StatusUnresolved),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			r := protocol.ReconcileRequest{Task: taskID(args[0]), Outcome: protocol.Outcome(outcome), Reason: reason}
			if err := r.Validate(); err != nil {
				return err
			}
			return watch.Act(ctx, conn, a.out, r.Task, func(ctx context.Context) (protocol.Result, error) {
				return conn.Reconcile(ctx, r.Task, r.Outcome, reason)
			})
		}),
	}
	cmd.Flags().StringVar(&outcome, "outcome", "", "`WHAT` you found: effect or no-effect (required)")
	completeFlag(cmd, "outcome", oneOf(protocol.OutcomeEffect, protocol.OutcomeNoEffect))
	reasonFlag(cmd, &reason, true)
	return cmd
}
