package baseline

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A Report is the answer of tenon check. Task holds its record.
type Report struct {
	Status    protocol.Status     `json:"status"`
	Reason    protocol.Reason     `json:"reason"`
	Message   string              `json:"message"`
	Next      string              `json:"next"`
	Task      protocol.TaskID     `json:"task"`
	Workspace string              `json:"workspace"`
	Checks    []Run               `json:"checks"`
	Setup     []protocol.SetupRun `json:"setup,omitempty"`
}

// Check runs a draft's checks on the workspace as it is. It leaves the report's Next to the caller.
func Check(ctx context.Context, conn *connection.Conn, d taskspec.Draft) (Report, error) {
	if err := needChecks(ctx, conn, d); err != nil {
		return Report{}, err
	}
	if err := d.Prepare(ctx, conn); err != nil {
		return Report{}, err
	}
	report, err := checkWorkspace(ctx, conn, d.Spec)
	return report, d.Blame(err)
}

// needChecks refuses a draft that has nothing to run, since that must not pass for a success.
func needChecks(ctx context.Context, conn *connection.Conn, d taskspec.Draft) error {
	if len(d.Spec.Checks) > 0 {
		return nil
	}
	above, err := connection.Ask[protocol.Resolution](ctx, conn, protocol.VerbGrantResolve, protocol.ResolveRequest{Directive: d.Spec.Directive})
	switch {
	case err != nil || len(above.Grant.Checks) > 0:
		return d.Blame(err)
	case d.File != "":
		return failure.WithNext(failure.Invalid("checks", "there is none to run; add one to %s, or give --check", d.File), "tenon check --check COMMAND")
	case d.Folder.Named:
		return failure.WithNext(failure.Invalid("checks", noChecks), "tenon init -C "+display.Command(folder.ShortPath(d.Folder.Path)))
	default:
		return failure.WithNext(failure.Invalid("checks", noChecks), "tenon init")
	}
}

const noChecks = "there is none to run; give --check, or have tenon init find this project's tests"

// checkWorkspace has the verifier run a manual task's checks on the workspace as it is. Only a task with a change can
// complete, so this one is cancelled afterwards, however the checks went.
func checkWorkspace(ctx context.Context, conn *connection.Conn, spec protocol.TaskSpec) (Report, error) {
	// A closed terminal or pipe must not leave the task waiting either.
	signal.Ignore(syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	lasting := context.WithoutCancel(ctx)
	task, err := conn.Run(lasting, spec)
	if err != nil {
		return Report{}, err
	}
	c := checker{Conn: conn, task: task}
	runErr := c.runAll(ctx)

	outcome := Judge(c.runs)
	switch {
	case runErr != nil && ctx.Err() != nil:
		outcome, runErr = *protocol.Problemf(protocol.ReasonCancelled, "interrupted at the terminal"), nil
	case c.ended():
		outcome = protocol.Problem{Status: c.task.Status, Reason: c.task.Reason, Message: c.task.Message}
	}
	reason := fmt.Sprintf("tenon check is over, and changed nothing: %.500s", outcome.Message)
	if runErr != nil {
		reason = "tenon check could not go on"
	}
	if _, err := conn.Cancel(lasting, task.Task, reason); err != nil && !failure.RefusedFor(err, protocol.ReasonTaskFinished) {
		return Report{}, failure.WithNext(fmt.Errorf("%s may be left waiting: %w", task.Task, err), "tenon cancel "+string(task.Task))
	}
	return Report{
		Status: outcome.Status, Reason: outcome.Reason, Message: outcome.Message,
		Task: task.Task, Workspace: task.Workspace, Checks: append([]Run{}, c.runs...), Setup: c.task.Setup,
	}, runErr
}
