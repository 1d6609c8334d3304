package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/history"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// taskID takes an id or a prefix of one, with or without its "t-".
func taskID(arg string) protocol.TaskID {
	return protocol.TaskID("t-" + strings.TrimPrefix(arg, "t-"))
}

func (a *app) showCommand() *cobra.Command {
	var withOutput, wait bool
	cmd := &cobra.Command{
		Use:     "show TASK",
		Short:   "Show where a task stands",
		Long:    "Show what a task's agent said, what Tenon observed, and how its checks went; then its merges, waits\nand follow-ups. It exits 0 whatever the status. Here and everywhere, the first few characters of an\nid are enough.",
		Example: "  tenon show t-7k2m\n  tenon show t-7k2m --output\n  tenon show t-7k2m --wait --json",
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			r, err := conn.Get(ctx, taskID(args[0]))
			if err == nil && wait && r.Status == protocol.StatusRunning {
				r, err = watch.Wait(ctx, conn, r.Task)
			}
			if err != nil {
				return err
			}
			account, err := summary.Account(ctx, conn.Client, r)
			if err != nil {
				terminal.Note(display.In(display.Yellow, "warning: "+err.Error()))
			}
			if a.out.JSON {
				return terminal.PrintJSON(summary.Shown{Result: r, AgentAccount: account})
			}
			answers, err := history.Explain(ctx, conn, r.Task)
			if err != nil {
				return err
			}
			thread, err := history.Thread(ctx, conn, r)
			if err != nil {
				return err
			}
			return a.out.Print(r, func(p *display.Page) {
				d := summary.Detail(ctx, conn, r)
				d.Full, d.Account = true, account
				if withOutput {
					d.Outputs, d.Tail = summary.Outputs(ctx, conn, r, true), 0
				}
				display.Task(p, r, d)
				why.WriteTurns(p, answers)
				why.WriteThread(p, thread, r.Task)
				summary.Next(p, a.out, r)
			})
		}),
	}
	cmd.Flags().BoolVar(&withOutput, "output", false, "also show all that the record holds of the agent's and the checks' output")
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait until the task is no longer running, showing its output")
	return cmd
}
