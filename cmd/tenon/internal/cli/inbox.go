package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) inboxCommand() *cobra.Command {
	var request protocol.TaskListRequest
	var statuses []string
	var all bool
	cmd := &cobra.Command{
		Use:     "inbox",
		Short:   "List the tasks that need a person",
		Long:    "List the tasks that are waiting or unresolved, newest first.",
		Example: "  tenon inbox\n  tenon inbox --all\n  tenon inbox --status failed,denied --workspace shop",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
			for _, status := range statuses {
				request.Status = append(request.Status, protocol.Status(status))
			}
			needing := !all && len(statuses) == 0
			if needing {
				request.Status = []protocol.Status{protocol.StatusWaiting, protocol.StatusUnresolved}
			}
			list, err := conn.Newest(ctx, request)
			if err != nil {
				return err
			}
			return a.out.Print(list, func(p *display.Page) { a.writeInbox(p, list, needing) })
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "list tasks of every status")
	flags.StringSliceVar(&statuses, "status", nil, "list tasks with these `STATUSES`")
	flags.StringVar(&request.Workspace, "workspace", "", "list only the tasks of the workspace `NAME`")
	flags.IntVar(&request.Limit, "limit", 100, "list at most `N` tasks")
	completeFlag(cmd, "workspace", a.workspaceNames())
	completeFlag(cmd, "status", oneOf(protocol.StatusRunning, protocol.StatusWaiting, protocol.StatusUnresolved, protocol.StatusCompleted,
		protocol.StatusDenied, protocol.StatusFailed, protocol.StatusStale, protocol.StatusError, protocol.StatusCancelled))
	return cmd
}

func (a *app) writeInbox(p *display.Page, list protocol.TaskList, needing bool) {
	switch {
	case len(list.Tasks) > 0:
	case needing:
		p.Line("No task needs you.")
		p.Next(a.out.Typed("tenon inbox --all"))
		return
	default:
		p.Line("No tasks.")
		p.Next("tenon run --help")
		return
	}
	var rows [][]any
	for _, r := range list.Tasks {
		age := display.Seconds(max(10, time.Since(r.Created).Seconds()))
		if time.Since(r.Created) < 10*time.Second {
			age = "now"
		}
		about := display.Brief(cmp.Or(r.Objective, display.List(r.Changed, r.Files), r.Message), 60)
		rows = append(rows, []any{r.Task, display.Status(r.Status), r.Reason, age, r.Workspace, r.Submitter, r.Files, about})
	}
	p.Table([]string{"TASK", "STATUS", "REASON", "AGE", "WORKSPACE", "BY", "FILES", "ABOUT"}, rows)
	if list.More != 0 {
		p.Line(display.In(display.Faint, "There may be older ones: raise --limit."))
	}
	p.Next(a.out.Typed("tenon show " + string(list.Tasks[0].Task)))
}
