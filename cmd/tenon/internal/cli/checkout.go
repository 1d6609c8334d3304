package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/checkout"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/followup"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/review"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) checkoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "checkout TASK DIR",
		Short: "Write the workspace, with a task's change in it, into a folder",
		Long: `Write the workspace's files as they are now, with a task's change merged in, into a new or empty
folder. Where the two conflict, the file has conflict markers. Ignored files and .git are left out.
The changes of the tasks that it builds on are there too, if they have yet to land.
Edit there, and send your edits with tenon amend. The workspace must be on this host.`,
		Example: "  tenon checkout t-7k2m ../fix",
		Args:    takes("TASK", "DIR"), ValidArgsFunction: a.tasksToFollowUp(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			r, err := conn.Get(ctx, taskID(args[0]))
			if err != nil {
				return err
			}
			written, err := checkout.Write(ctx, conn, r, args[1])
			if err != nil {
				return err
			}
			next := "tenon amend " + display.Command(string(r.Task), args[1])
			return a.out.Print(struct {
				checkout.Written
				Next string `json:"next"`
			}{written, next}, func(p *display.Page) {
				p.Line(args[1], " now holds ", display.Count(written.Files, "file"), ": the workspace ", r.Workspace, " with the change of ", r.Task, ".")
				p.Line()
				p.Field("changed", display.List(r.Changed, r.Files))
				if under := written.Under; len(under) > 0 {
					p.Field("builds on", display.List(under, len(under)), ": also in the folder, though not yet in the workspace")
				}
				if r.Unfinished {
					p.Field("unfinished", display.In(display.Yellow, "the agent did not finish this change"))
				}
				for _, conflict := range written.Conflicts {
					p.Field("conflict", display.In(display.Red, conflict.Message))
				}
				p.Next(a.out.Typed(next))
			})
		}),
	}
}

func (a *app) amendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "amend TASK DIR",
		Short: "Send your edits in a checkout, on top of the task's change",
		Long: `Start a new task whose change is that of TASK, with what you have altered in DIR since
tenon checkout. What others have changed in the workspace meanwhile stays. Ignored files are left
out. A task that still waits ends as replaced.

You become a producer of the change, so you can approve it only if its grant has accept_own.
DIR becomes a checkout of the new task.`,
		Example: "  tenon checkout t-7k2m ../fix\n  tenon amend t-7k2m ../fix",
		Args:    takes("TASK", "DIR"), ValidArgsFunction: a.tasksToFollowUp(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			from, err := conn.Get(ctx, taskID(args[0]))
			if err != nil {
				return err
			}
			amendment, err := checkout.ReadAmendment(ctx, conn, from, args[1])
			if err != nil {
				return err
			}
			defer amendment.Close()
			altered := amendment.Paths()
			terminal.Note(display.In(display.Faint, "sending your edits to "+display.List(altered, len(altered))))
			d := taskspec.FollowUp(conn, from, protocol.FollowUp{FromChange: from.Change})
			d.Spec.Patch = string(amendment.Patch)
			r, err := followup.Start(ctx, conn, a.out, d)
			if err != nil {
				return err
			}
			if err := amendment.Sent(r); err != nil {
				terminal.Note(display.In(display.Yellow, "warning: "+args[1]+" cannot be amended again: "+err.Error()))
			}
			return review.Offer(ctx, conn, a.out, r)
		}),
	}
}
