package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// completeWithin is how long the Tab key may take.
const completeWithin = 3 * time.Second

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

func oneOf[S ~string](words ...S) cobra.CompletionFunc {
	choices := make([]cobra.Completion, len(words))
	for i, word := range words {
		choices[i] = string(word)
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func taskFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if slices.Contains(os.Args, "--") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return []cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

func folders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// recorded completes from what Tenon knows. It creates no home, and gives nothing if it gets no answer.
func (a *app) recorded(list func(ctx context.Context, conn *connection.Conn, typed string) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if !a.options.HasDeployment() {
			return nil, directive
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completeWithin)
		defer cancel()
		conn, err := a.options.Connect(ctx)
		if err != nil {
			return nil, directive
		}
		defer conn.Close()
		return slices.DeleteFunc(list(ctx, conn, typed), func(c cobra.Completion) bool { return !strings.HasPrefix(c, typed) }), directive
	}
}

func described(name, about string) cobra.Completion {
	return cobra.CompletionWithDesc(name, visible.Line(display.Brief(about, 60)))
}

// tasks completes the ids of tasks with one of these statuses, or with any.
func (a *app) tasks(statuses ...protocol.Status) cobra.CompletionFunc {
	return a.listedTasks(protocol.TaskListRequest{Status: statuses})
}

// tasksToFollowUp completes the ids of tasks that wait or are stranded. What follows the id may be a folder.
func (a *app) tasksToFollowUp() cobra.CompletionFunc {
	tasks := a.listedTasks(protocol.TaskListRequest{Status: []protocol.Status{protocol.StatusWaiting}, Stranded: true})
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return tasks(cmd, args, typed)
	}
}

func (a *app) listedTasks(request protocol.TaskListRequest) cobra.CompletionFunc {
	return a.recorded(func(ctx context.Context, conn *connection.Conn, typed string) (ids []cobra.Completion) {
		request.Prefix, request.Limit = typed, 50
		list, _ := conn.List(ctx, request)
		for _, r := range list.Tasks {
			ids = append(ids, described(string(r.Task), string(r.Status)+" "+r.Objective))
		}
		return ids
	})
}

func (a *app) workspaceNames() cobra.CompletionFunc {
	return a.recorded(func(ctx context.Context, conn *connection.Conn, _ string) (names []cobra.Completion) {
		list, _ := conn.Workspaces(ctx)
		for _, w := range list.Workspaces {
			names = append(names, described(w.Name, w.Path))
		}
		return names
	})
}

func (a *app) actorNames() cobra.CompletionFunc {
	return a.recorded(func(ctx context.Context, conn *connection.Conn, _ string) []cobra.Completion {
		return completeActors(ctx, conn)
	})
}

func completeActors(ctx context.Context, conn *connection.Conn) (names []cobra.Completion) {
	list, _ := conn.Actors(ctx)
	for _, actor := range list.Actors {
		names = append(names, actor.Name)
	}
	return names
}

func (a *app) directiveIDs() cobra.CompletionFunc {
	return a.recorded(func(ctx context.Context, conn *connection.Conn, _ string) (ids []cobra.Completion) {
		list, _ := conn.Directives(ctx)
		for _, d := range list.Directives {
			ids = append(ids, described(d.Directive, d.State+" "+d.Objective))
		}
		return ids
	})
}

func (a *app) completeRunFlags(cmd *cobra.Command) {
	completeFlag(cmd, "dir", folders)
	completeFlag(cmd, "workspace", a.workspaceNames())
	completeFlag(cmd, "directive", a.directiveIDs())
	completeFlag(cmd, "after", a.tasks(protocol.StatusRunning, protocol.StatusWaiting))
	completeFlag(cmd, "allow", oneOf(protocol.Capabilities()...))
	completeFlag(cmd, "land", oneOf(protocol.LandAfterAccept, protocol.LandBeforeAccept))
	completeFlag(cmd, "merge", oneOf(protocol.MergeLines, protocol.MergeNever))
	completeFlag(cmd, "accept", a.recorded(func(ctx context.Context, conn *connection.Conn, _ string) []cobra.Completion {
		return append(completeActors(ctx, conn), protocol.Auto)
	}))
	completeFlag(cmd, "model", a.recorded(func(ctx context.Context, conn *connection.Conn, _ string) (names []cobra.Completion) {
		list, _ := connection.Ask[protocol.ModelList](ctx, conn, protocol.VerbModelList, protocol.Empty{})
		for _, m := range list.Models {
			names = append(names, described(m.Name, m.URL))
		}
		return names
	}))
}
