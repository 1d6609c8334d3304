package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/conflicts"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/workspaces"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) inboxCommand() *cobra.Command {
	var request protocol.TaskListRequest
	var statuses []string
	var all bool
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "List the tasks that need a person",
		Long: `List the tasks that are waiting or unresolved, newest first, and those that are stranded: stopped
with a change that can still be saved. A stranded task stays until it is followed up, or dismissed
with tenon reject. It also says which waiting tasks conflict with each other, or with a workspace
on this host.`,
		Example: "  tenon inbox\n  tenon inbox --all\n  tenon inbox --status failed,denied --workspace shop",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
			for _, status := range statuses {
				request.Status = append(request.Status, protocol.Status(status))
			}
			needing := !all && len(statuses) == 0
			if needing {
				request.Status = []protocol.Status{protocol.StatusWaiting, protocol.StatusUnresolved}
				request.Stranded = true
			}
			list, err := conn.Newest(ctx, request)
			if err != nil {
				return err
			}
			found := conflicts.Find(ctx, conn, list.Tasks, workspaces.NewReader(conn))
			return a.out.Print(inboxOf(list, found), func(p *display.Page) { a.writeInbox(p, list, found, needing) })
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

// inbox is a list of tasks, each with its conflicts.
type inbox struct {
	Tasks   []inboxTask  `json:"tasks"`
	More    protocol.Seq `json:"more,omitempty"`
	Head    protocol.Seq `json:"head"`
	Partial bool         `json:"conflicts_partial,omitempty"`
}

type inboxTask struct {
	protocol.Result
	Conflicts []conflicts.Conflict `json:"conflicts,omitempty"`
}

func inboxOf(list protocol.TaskList, found conflicts.Found) inbox {
	answer := inbox{Tasks: []inboxTask{}, More: list.More, Head: list.Head, Partial: found.Partial}
	for _, r := range list.Tasks {
		answer.Tasks = append(answer.Tasks, inboxTask{r, found.Of[r.Task]})
	}
	return answer
}

func (a *app) writeInbox(p *display.Page, list protocol.TaskList, found conflicts.Found, needing bool) {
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
	writeConflicts(p, list.Tasks, found)
	a.writeStranded(p, list.Tasks)
	p.Next(a.out.Typed("tenon show " + string(list.Tasks[0].Task)))
}

func writeConflicts(p *display.Page, tasks []protocol.Result, found conflicts.Found) {
	if len(found.Of) == 0 && !found.Partial {
		return
	}
	p.Line()
	told := map[protocol.TaskID]bool{}
	for _, r := range tasks {
		for _, c := range found.Of[r.Task] {
			paths := display.List(c.Paths, len(c.Paths))
			if c.Workspace {
				p.Field("conflict", r.Task, " with the workspace as it is now, in ", paths)
			} else if !told[c.Task] {
				p.Field("conflict", r.Task, " with ", c.Task, ", in ", paths)
			}
		}
		told[r.Task] = true
	}
	if found.Partial {
		p.Field("conflict", display.In(display.Faint, "not every task was compared; narrow the list with --workspace or --limit"))
	}
}

func (a *app) writeStranded(p *display.Page, tasks []protocol.Result) {
	stranded := slices.DeleteFunc(slices.Clone(tasks), func(r protocol.Result) bool { return !r.Stranded })
	if len(stranded) == 0 {
		return
	}
	p.Line()
	p.Line("Stopped, with a change that can still be saved. To dismiss one: ", a.out.Typed("tenon reject TASK --reason TEXT"))
	for _, r := range stranded {
		p.Field(string(r.Task), display.Brief(r.Message, 160))
		p.Field("", display.In(display.Bold, a.out.Typed(r.Next)))
	}
}
