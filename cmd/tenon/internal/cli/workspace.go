package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) workspaceCommand() *cobra.Command {
	return family(&cobra.Command{
		Use:     "workspace",
		Short:   "Register the folders that tasks may change",
		Long:    "A workspace is a registered folder, git or not, on one worker host. The operator's first\ntenon run in a folder registers it.",
		Example: "  tenon workspace add shop ~/src/shop",
	}, a.workspaceAdd(), a.workspaceList())
}

func (a *app) workspaceAdd() *cobra.Command {
	var w protocol.Workspace
	cmd := &cobra.Command{
		Use:     "add NAME PATH",
		Short:   "Register a folder",
		Example: "  tenon workspace add shop .\n  tenon workspace add shop /srv/shop --host builder",
		Args:    takes("NAME", "PATH"), ValidArgsFunction: folders,
		RunE: a.connected(func(ctx context.Context, s *session, args []string) (err error) {
			// Only the worker can say what a path on another host is.
			if w.Name, w.Path = args[0], absolute(args[1]); s.local != nil && onThisHost(w) {
				if w.Path, err = realFolder(args[1], "path"); err != nil {
					return err
				}
			}
			done, err := ask[protocol.Recorded](ctx, s, protocol.VerbWorkspaceAdd, w)
			if err != nil {
				return err
			}
			return a.recordedAs(done, "Registered "+w.Path+" as the workspace "+w.Name+".", "tenon run --workspace "+w.Name+" -- AGENT COMMAND")
		}),
	}
	cmd.Flags().StringVar(&w.Host, "host", "", "the worker `HOST` that holds the folder (default local; see tenon worker add)")
	return cmd
}

func (a *app) workspaceList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the workspaces", Example: "  tenon workspace list", Args: takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			list, err := s.workspaces(ctx)
			if err != nil {
				return err
			}
			return a.print(list, func(p *display.Page) {
				if len(list.Workspaces) == 0 {
					p.Line("No workspaces.")
					p.Next(a.typed("tenon workspace add NAME PATH"))
					return
				}
				var rows [][]any
				for _, w := range list.Workspaces {
					rows = append(rows, []any{w.Name, cmp.Or(w.Host, protocol.LocalHost), w.Path})
				}
				p.Table([]string{"WORKSPACE", "HOST", "PATH"}, rows)
			})
		}),
	}
}
