package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/several"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
)

func (a *app) batchCommand() *cobra.Command {
	var f taskspec.BatchFlags
	cmd := &cobra.Command{
		Use:   "batch FILE [flags] [-- AGENT COMMAND...]",
		Short: "Run many tasks under one budget, some of them building on others",
		Long: `Record a file's tasks under one new directive, all or none, and watch them until none is running.
They go on if the terminal closes. Ctrl-C only stops watching; revoke the directive to stop them.
The same file again adds nothing, and one with the same id and further tasks adds just those.

    id: night-12
    jobs: 4
    budget: {usd: 20}
    checks: [{run: go test ./...}]
    agent: [claude, -p]
    tasks:
      - {key: parser, objective: Accept an empty file}
      - {key: manual, objective: Document that, after: [parser]}
      - {key: bump, objective: Update the linter, workspace: [shop, api]}

Any other task field above tasks is a default, as are the flags, and below those tenon.yaml. A task's
own checks, protect, protect_existing, also_allow and after add to the defaults. The budget above
tasks, or --budget, is one pool for them all.`,
		Example: "  tenon batch night.yaml\n  tenon batch night.yaml --id night-13 --jobs 2 --budget usd=10 -- codex exec",
		Args: func(cmd *cobra.Command, args []string) error {
			words, _ := beforeDash(cmd, args)
			return takes("FILE")(cmd, words)
		},
		ValidArgsFunction: taskFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, agent := beforeDash(cmd, args)
			b, err := f.ForBatch(cmd.Flags(), args[0], agent)
			if err != nil {
				return err
			}
			return a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
				return several.Batch(ctx, conn, a.out, b)
			})(cmd, nil)
		},
	}
	cmd.Flags().StringVar(&f.ID, "id", "", "the `NAME` of the batch and its directive (default: derived from its tasks)")
	cmd.Flags().IntVar(&f.Jobs, "jobs", 0, "run at most `N` agents at once")
	a.addRunFlags(cmd, &f.Flags, "patch", "live", "observe", "key")
	return cmd
}
