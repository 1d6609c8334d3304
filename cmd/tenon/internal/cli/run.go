package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/followup"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/review"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
)

func (a *app) runCommand() *cobra.Command {
	var f taskspec.Flags
	cmd := &cobra.Command{
		Use:   "run [flags] [TASK.yaml] [-- AGENT COMMAND...]",
		Short: "Have an agent make a change, check it, and land it once it is accepted",
		Long: `Run a task. The agent works in a private copy of the workspace. Its change lands only if it
stays within the grant, passes every check, and is accepted.

With no task file, tenon.yaml in the workspace is used if there is one (see tenon init).
--write and --accept replace the file's lists; the other lists add to them. Paths and patterns
count from the root of the workspace. Ctrl-C cancels the task.`,
		Example: `  tenon run --write src --protect '**/*_test.go' --check 'go test ./...' -- claude -p "fix the parser"
  tenon run --check 'make test' --accept auto --tries 3 -- codex exec "fix the build"
  tenon run --model local --objective "Fix the parser" --check 'go test ./...'
  tenon run --patch fix.diff --check 'go test ./...' --accept reviewer
  tenon run --live --check 'test -f schema.sql' -- make migrate
  tenon run --json --key nightly-42 task.yaml`,
		ValidArgsFunction: taskFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := f.ForRun(cmd.Flags(), args)
			if err != nil {
				return err
			}
			return a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error { return a.run(ctx, conn, d) })(cmd, nil)
		},
	}
	a.addRunFlags(cmd, &f)
	return cmd
}

// addRunFlags gives cmd the flags of tenon run, with their completions, but for those that it names.
func (a *app) addRunFlags(cmd *cobra.Command, f *taskspec.Flags, except ...string) {
	all := &cobra.Command{}
	f.Register(all.Flags())
	a.completeRunFlags(all)
	cmd.Flags().SortFlags = false
	all.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(except, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
}

// run submits a task, shows it while it runs, and offers its change for review. A first task starts as a follow-up does.
func (a *app) run(ctx context.Context, conn *connection.Conn, d taskspec.Draft) error {
	result, err := followup.Start(ctx, conn, a.out, d)
	if err != nil {
		return err
	}
	return review.Offer(ctx, conn, a.out, result)
}
