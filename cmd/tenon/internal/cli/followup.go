package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/followup"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/review"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// notInFollowUps are the flags of run that say where a task works, or where its first change comes from.
var notInFollowUps = []string{"patch", "live", "observe", "dir", "workspace", "after", "no-file"}

const followUpFlagsHelp = `Only the flags that you type are sent, and tenon.yaml is not read. With none but %s, the
new task keeps the grant, the checks and the budget, and an acceptor may ask for it. Any other flag
makes it your own task, under a directive that you hold. --check, --protect, --protect-existing
and --allow add to what the task had; the others replace it.`

func followUpHelp(about, plainFlags string) string {
	return about + "\n\n" + strings.Replace(followUpFlagsHelp, "%s", plainFlags, 1)
}

func onlyFlag(cmd *cobra.Command, only *[]string) {
	cmd.Flags().StringArrayVar(only, "only", nil, "keep only the changed files under this `PATH` or pattern, from the workspace's root (repeatable)")
}

func (a *app) retryCommand() *cobra.Command {
	var f taskspec.Flags
	var only []string
	cmd := &cobra.Command{
		Use:   "retry TASK [--only PATH]... [flags]",
		Short: "Try a task's change again, on the workspace as it is now",
		Long: followUpHelp(`Start a new task from a task's change. No agent is called. The change is merged onto the workspace
as it is now, checked again, and needs new approvals. A task that still waits ends as replaced.

With no flags, a task that waits as environment_needed is not replaced: it goes on with this
shell's variables, and keeps its approvals.`, "--only and --key"),
		Example: "  tenon retry t-7k2m\n  tenon retry t-7k2m --only src\n  tenon retry t-7k2m --write src --write docs",
		Args:    takes("TASK"), ValidArgsFunction: a.tasksToFollowUp(),
	}
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
		from, err := conn.Get(ctx, taskID(args[0]))
		if err != nil {
			return err
		}
		if from.Reason == protocol.ReasonEnvironmentNeeded && followup.Resumable(from) && !hasOwnFlags(cmd) {
			r, err := followup.Resume(ctx, conn, from.Task)
			if err != nil {
				return err
			}
			return review.Offer(ctx, conn, a.out, r)
		}
		d, err := f.ForFollowUp(cmd.Flags(), conn, from, protocol.FollowUp{Only: only}, nil)
		if err != nil {
			return err
		}
		return a.run(ctx, conn, d)
	})
	onlyFlag(cmd, &only)
	a.addRunFlags(cmd, &f, slices.Concat(notInFollowUps, []string{"model", "tries", "timeout"})...)
	return cmd
}

// hasOwnFlags reports whether a flag was typed besides those that every command takes.
func hasOwnFlags(cmd *cobra.Command) (typed bool) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { typed = typed || flag.Changed })
	return typed
}

// beforeDash splits a command line's words at "--".
func beforeDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func (a *app) reviseCommand() *cobra.Command {
	var f taskspec.Flags
	var comment string
	cmd := &cobra.Command{
		Use:   "revise TASK -m TEXT [flags] [-- AGENT COMMAND...]",
		Short: "Have the agent go on from its change, with your comment",
		Long: followUpHelp(`Start a new task in which the agent finds its change already made, and is given your comment.
Where the change conflicts with the workspace, it finds conflict markers. A task that still waits
ends as replaced. Name another agent after --, or one for a change that no agent made.`, "-m and --key"),
		Example: `  tenon revise t-7k2m -m "keep the old name as an alias"
  tenon revise t-7k2m -m "finish the job" --budget tokens=20000000
  tenon revise t-7k2m -m "add a test" -- codex exec`,
		Args: func(cmd *cobra.Command, args []string) error {
			words, _ := beforeDash(cmd, args)
			return takes("TASK")(cmd, words)
		},
		ValidArgsFunction: a.tasksToFollowUp(),
		PreRunE: func(*cobra.Command, []string) error {
			if strings.TrimSpace(comment) == "" {
				return failure.Invalid("comment", `is required; say what should change with -m "TEXT"`)
			}
			return nil
		},
	}
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
		from, err := conn.Get(ctx, taskID(args[0]))
		if err != nil {
			return err
		}
		_, agent := beforeDash(cmd, args)
		d, err := f.ForFollowUp(cmd.Flags(), conn, from, protocol.FollowUp{Comment: comment}, agent)
		if err != nil {
			return err
		}
		return a.run(ctx, conn, d)
	})
	cmd.Flags().StringVarP(&comment, "comment", "m", "", "what should change, as `TEXT` for the agent (required)")
	a.addRunFlags(cmd, &f, notInFollowUps...)
	return cmd
}
