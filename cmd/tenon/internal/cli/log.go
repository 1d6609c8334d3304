package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) logCommand() *cobra.Command {
	var task string
	var after uint64
	var follow bool
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "Print the ledger's events, one a line",
		Long:    "Print the ledger's events, oldest first. Anyone but the operator must name a task.\nWith --json, each line is the ledger's own.",
		Example: "  tenon log --task t-7k2m\n  tenon log --follow\n  tenon log --json --after 1200",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
		var id protocol.TaskID
		if cmd.Flags().Changed("task") {
			// A prefix that is unique now may not stay so.
			r, err := conn.Get(ctx, taskID(task))
			if err != nil {
				return err
			}
			id = r.Task
		}
		read, write := conn.Events, a.eventWriter()
		if follow {
			read = conn.Follow
		}
		if follow && id != "" && !a.out.JSON {
			watch.Queues(ctx, conn, id)
		}
		for event, err := range read(ctx, id, protocol.Seq(after)) {
			if follow && ctx.Err() != nil {
				return nil
			} else if err != nil {
				return err
			}
			if err := write(event); err != nil {
				return err
			}
		}
		return nil
	})
	cmd.Flags().StringVar(&task, "task", "", "print only the events of this `TASK`")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new events, until Ctrl-C")
	cmd.Flags().Uint64Var(&after, "after", 0, "start after the event with this `NUMBER`")
	completeFlag(cmd, "task", a.tasks())
	return cmd
}

func (a *app) eventWriter() func(client.Event) error {
	p, onTerminal := terminal.Page(os.Stdout), terminal.Is(os.Stdout)
	return func(e client.Event) error {
		if !a.out.JSON {
			p.Line(display.In(display.Cyan, fmt.Sprintf("#%-4d", e.Seq)), " ", display.In(display.Faint, display.Time(e.Time)),
				fmt.Sprintf(" %-10s ", e.Task), display.In(display.Bold, fmt.Sprintf("%-20s", e.Kind)), " ", why.Summary(e.Event))
			return p.Err()
		}
		// Anywhere else the bytes must stay those that the next line's hash is of.
		if onTerminal {
			e.Line = visible.JSON(e.Line)
		}
		_, err := fmt.Printf("%s\n", e.Line)
		return err
	}
}
