package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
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
		Long:    "Show what a task's agent said, what Tenon observed, and how its checks went; then its tries, merges,\nwaits and follow-ups. It exits 0 whatever the status. Here and everywhere, the first few characters of an\nid are enough.",
		Example: "  tenon show t-7k2m\n  tenon show t-7k2m --output\n  tenon show t-7k2m --wait --json",
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			task := taskID(args[0])
			if wait {
				r, err := conn.Get(ctx, task)
				if err == nil && r.Status == protocol.StatusRunning {
					r, err = watch.Wait(ctx, conn, r.Task)
				}
				if err != nil {
					return err
				}
				task = r.Task
			}
			return summary.Print(ctx, conn, a.out, task, withOutput)
		}),
	}
	cmd.Flags().BoolVar(&withOutput, "output", false, "also show all that the record holds of the agent's and the checks' output")
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait until the task is no longer running, showing its output")
	return cmd
}
