package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) whyCommand() *cobra.Command {
	var request protocol.TaskListRequest
	cmd := &cobra.Command{
		Use:   "why TASK|PATH",
		Short: "Explain a task, or a file's changes, from the record",
		Long: `Explain a task from its events, citing their numbers: what was asked, under which grant, what
was reported and what was observed, which state was checked, and who accepted it.

Given a file or a folder, list the tasks that changed it. Write ./t-1 for a file named like a task.`,
		Example: "  tenon why t-7k2m\n  tenon why src/parse.go\n  tenon why --workspace shop src",
		Args:    takes("TASK"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if !strings.HasPrefix(typed, "t-") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.tasks()(cmd, args, typed)
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			_, missing := os.Lstat(args[0])
			if prefixed := strings.HasPrefix(args[0], "t-"); protocol.ValidName(args[0]) && request.Workspace == "" && (prefixed || missing != nil) {
				r, err := s.Get(ctx, taskID(args[0]))
				if err == nil {
					return a.whyTask(ctx, s, r)
				} else if prefixed && missing != nil {
					return err
				}
			}
			return a.whyPath(ctx, s, request, args[0])
		}),
	}
	cmd.Flags().StringVar(&request.Workspace, "workspace", "", "take PATH from the root of the workspace `NAME`")
	cmd.Flags().IntVar(&request.Limit, "limit", 100, "for a PATH, look at the newest `N` tasks that name it")
	completeFlag(cmd, "workspace", a.workspaceNames())
	return cmd
}

func (s *session) explain(ctx context.Context, task protocol.TaskID) ([]why.Answer, error) {
	var events []protocol.Event
	for event, err := range s.Events(ctx, task, 0) {
		if err != nil {
			return nil, err
		}
		events = append(events, event.Event)
	}
	return why.Explain(events), nil
}

func (a *app) whyTask(ctx context.Context, s *session, r protocol.Result) error {
	answers, err := s.explain(ctx, r.Task)
	if err != nil {
		return err
	}
	return a.print(struct {
		Task    protocol.TaskID `json:"task"`
		Status  protocol.Status `json:"status"`
		Reason  protocol.Reason `json:"reason"`
		Message string          `json:"message"`
		Next    string          `json:"next"`
		Answers []why.Answer    `json:"answers"`
	}{r.Task, r.Status, r.Reason, r.Message, r.Next, answers}, func(p *display.Page) {
		display.Heading(p, r)
		why.Write(p, answers)
		if strings.HasPrefix(r.Next, "tenon why") {
			r.Next = "tenon log --task " + string(r.Task)
		}
		a.next(p, r)
	})
}

// history is the answer to tenon why PATH.
type history struct {
	Workspace string `json:"workspace"`
	Path      string `json:"path"`
	// Tasks changed the path in the workspace. Proposed only ever changed it in their stages.
	Tasks    []landing         `json:"tasks"`
	Proposed []protocol.TaskID `json:"proposed"`
	More     bool              `json:"more"`
}

type landing struct {
	protocol.Result
	Facts []why.Fact `json:"facts"`
}

func (a *app) whyPath(ctx context.Context, s *session, request protocol.TaskListRequest, arg string) (err error) {
	if request.Path = filepath.Clean(arg); request.Workspace == "" {
		if request.Workspace, request.Path, err = s.locate(ctx, arg); err != nil {
			return err
		}
	}
	h := history{Workspace: request.Workspace, Path: request.Path, Tasks: []landing{}, Proposed: []protocol.TaskID{}}
	if request.Path == "." {
		request.Path = ""
	}
	list, err := s.newest(ctx, request)
	if err != nil {
		return err
	}
	h.More = list.More != 0
	for _, r := range list.Tasks {
		answers, err := s.explain(ctx, r.Task)
		if err != nil {
			return err
		}
		if facts := why.Landing(answers); slices.ContainsFunc(facts, func(f why.Fact) bool { return f.Kind == protocol.KindActionCompleted }) {
			h.Tasks = append(h.Tasks, landing{r, facts})
		} else if r.Change != "" {
			h.Proposed = append(h.Proposed, r.Task)
		}
	}
	return a.print(h, func(p *display.Page) { a.writeHistory(p, h) })
}

// locate finds the workspace that holds a path, and the path's place in it. The file itself may be gone.
func (s *session) locate(ctx context.Context, arg string) (workspace, path string, err error) {
	known, err := s.workspaces(ctx)
	if err != nil {
		return "", "", err
	}
	full := withoutLinks(absolute(arg))
	for _, w := range known.Workspaces {
		if rel, err := filepath.Rel(w.Path, full); err == nil && filepath.IsLocal(rel) && onThisHost(w) && (workspace == "" || rel == "." || len(rel) < len(path)) {
			workspace, path = w.Name, rel
		}
	}
	if workspace == "" {
		return "", "", withNext(protocol.Problemf(protocol.ReasonNotFound,
			"%.200q is no task, and lies in no workspace; run this inside one, or name it with --workspace", arg), "tenon workspace list")
	}
	return workspace, path, nil
}

func (a *app) writeHistory(p *display.Page, h history) {
	if len(h.Tasks) == 0 {
		p.Line("No task has changed ", h.Path, " in workspace ", h.Workspace, ".")
	} else {
		p.Line(display.In(display.Bold, h.Path), " in workspace ", h.Workspace, ": ", display.Count(len(h.Tasks), "task"), " acted on it, newest first")
	}
	next := "tenon inbox --all"
	for i, t := range h.Tasks {
		where := "its change is not in the workspace"
		if t.Landed {
			where = "its change landed"
		}
		p.Line()
		p.Line(display.In(display.Bold, string(t.Task)), "  ", display.Status(t.Status), ", ", display.Time(t.Updated), "; ", where)
		for _, f := range t.Facts {
			p.Line("  ", why.Cite(f))
		}
		if i == 0 {
			next = "tenon diff " + string(t.Task)
		}
	}
	if len(h.Proposed) > 0 {
		p.Line()
		p.Line(display.Count(len(h.Proposed), "task"), " proposed a change to it that has not landed.")
	}
	if h.More {
		p.Line(display.In(display.Faint, "There may be older ones: raise --limit."))
	}
	p.Next(a.typed(next))
}
