package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) runCommand() *cobra.Command {
	var f runFlags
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
			order, err := f.order(cmd.Flags(), args)
			if err != nil {
				return err
			}
			return a.connected(func(ctx context.Context, s *session, _ []string) error { return a.run(ctx, s, order) })(cmd, nil)
		},
	}
	f.register(cmd)
	a.completeRunFlags(cmd)
	return cmd
}

func (a *app) run(ctx context.Context, s *session, o order) error {
	if err := a.prepare(ctx, s, &o); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Once it is sent, only the answer tells which task Ctrl-C must cancel.
	result, err := s.Submit(context.WithoutCancel(ctx), o.spec)
	if err != nil {
		return o.blame(err)
	}
	if result.Status == protocol.StatusRunning {
		note(display.In(display.Faint, fmt.Sprintf("%s  running in workspace %s", result.Task, result.Workspace)))
		warnOfAcceptors(o.spec, result)
		if result, err = a.follow(ctx, s, result); err != nil {
			return err
		}
		if !a.json {
			note()
		}
	}
	if a.mayAsk(ctx, s, result) {
		return a.review(ctx, s, result)
	}
	return a.conclude(ctx, s, result)
}

// prepare completes a task with what only the caller's host knows: its shell, its folder and its files.
func (a *app) prepare(ctx context.Context, s *session, o *order) (err error) {
	spec := &o.spec
	if spec.Shell, err = a.handOver(ctx); err != nil {
		return err
	}
	me, err := s.whoAmI(ctx)
	if err != nil {
		return err
	}
	workerIsHere := s.local != nil || spec.Shell != ""
	if spec.Workspace == "" {
		if spec.Workspace, err = s.workspaceFor(ctx, o.folder, me.Operator && (workerIsHere || o.folder.named)); err != nil {
			return err
		}
	}
	// Below root, to state read is to narrow or to widen what the directive gives.
	if workerIsHere && me.Operator && (spec.Directive == "" || spec.Directive == protocol.RootDirective) {
		for _, file := range hostFiles(*spec) {
			if !slices.Contains(spec.Read, file) {
				spec.Read = append(spec.Read, file)
			}
		}
	}
	return nil
}

// handOver gives this shell's environment to the workers on this home, if there are any, and returns its handle.
func (a *app) handOver(ctx context.Context) (string, error) {
	dir, _ := a.homePath()
	h := &home.Home{Dir: absolute(dir)}
	if _, missing := os.Stat(h.RunDir()); dir == "" || missing != nil {
		return "", nil
	}
	return stack.HandOver(ctx, h, os.Environ())
}

// warnOfAcceptors tells of a misspelt acceptor before the agent has spent anything.
func warnOfAcceptors(spec protocol.TaskSpec, r protocol.Result) {
	for _, name := range spec.Accept {
		if slices.Contains(r.Acceptors, name) || name == protocol.Auto || name == r.Submitter || r.Workspace == "" {
			continue
		}
		note(display.In(display.Yellow, "warning: "+name+" cannot approve this task as things stand; see tenon actor list"))
	}
}

func hostFiles(spec protocol.TaskSpec) []string {
	return sandbox.HostFiles(slices.Concat(spec.Agent, spec.Command))
}

// follow shows a task's output until it is no longer running, and cancels it on Ctrl-C.
func (a *app) follow(ctx context.Context, s *session, started protocol.Result) (protocol.Result, error) {
	task := started.Task
	result, err := watch(ctx, s, task, true, func(ctx context.Context) (protocol.Result, error) { return s.Wait(ctx, task) })
	if ctx.Err() != nil && err != nil {
		note()
		note("cancelling ", task, "; press Ctrl-C again to stop waiting for that")
		ctx = context.WithoutCancel(ctx)
		if result, err = s.Cancel(ctx, task, "interrupted at the terminal"); refusedFor(err, protocol.ReasonTaskFinished) {
			result, err = s.Get(ctx, task)
		}
	}
	if err != nil {
		return result, withNext(fmt.Errorf("lost sight of %s, which goes on whenever Tenon runs: %w", task, err), "tenon show "+string(task))
	}
	result.Replayed = started.Replayed
	return result, nil
}
