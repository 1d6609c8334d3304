package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/baseline"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// changeFlags are the flags of tenon run that are about making a change. tenon check takes all the others.
var changeFlags = []string{"objective", "model", "patch", "live", "observe", "tries", "timeout", "commit", "key"}

func (a *app) checkCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "check [flags] [TASK.yaml]",
		Short: "Run the checks, contained, on the workspace as it is",
		Long: `Run a task's checks on a private copy of the workspace as it is, with no agent and no change.
The checks and the grant come from the same places as for tenon run. It exits 0 if the checks
pass, 5 if one fails, and 8 if one gives no verdict. A check with fails_before must fail here.`,
		Example: "  tenon check\n  tenon check --check 'npm test' --deps node_modules\n  tenon check --json task.yaml",
		Args:    takesTaskFile, ValidArgsFunction: taskFiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			o, err := f.checkOrder(cmd.Flags(), args)
			if err != nil {
				return err
			}
			return a.connected(func(ctx context.Context, s *session, _ []string) error {
				return a.check(ctx, s, o, runLike(cmd, args))
			})(cmd, nil)
		},
	}
	run := &cobra.Command{}
	f.register(run)
	a.completeRunFlags(run)
	cmd.Flags().SortFlags = false
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(changeFlags, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.Flags().Lookup("check").Usage = "also run this shell `COMMAND` (repeatable)"
	return cmd
}

// takesTaskFile tells a command, typed where the task file belongs, from that file.
func takesTaskFile(cmd *cobra.Command, args []string) error {
	if err := takes("[TASK.yaml]")(cmd, args[:min(len(args), 1)]); err != nil || len(args) == 0 {
		return err
	}
	command := display.Command(args...)
	if len(args) == 1 {
		_, missing := os.Stat(args[0])
		if isFile := missing == nil || args[0] == "-" || !strings.Contains(args[0], " "); isFile && cmd.ArgsLenAtDash() != 0 {
			return nil
		}
		command = args[0]
	}
	return invalid("", "tenon check takes one task file at most, and no agent; for a command, write: tenon check --check %s", display.Command(command))
}

// checkOrder returns a task that has the grant which tenon run would ask for, and makes no change.
func (f *runFlags) checkOrder(flags *pflag.FlagSet, files []string) (o order, err error) {
	o, err = f.start(files, true)
	if advice, ok := errors.AsType[advised](err); ok {
		return o, advised{advice.error, "tenon check " + display.Command(o.file)}
	} else if err != nil {
		return o, err
	}
	if err := f.apply(flags, &o); err != nil {
		return o, err
	}
	o.spec = protocol.TaskSpec{
		Objective: "tenon check", Drive: protocol.DriveManual,
		Workspace: o.spec.Workspace, Directive: o.spec.Directive, Grant: o.spec.Grant,
	}
	return o, o.validate()
}

// runLike returns the tenon run that has the same checks and grant as this tenon check.
func runLike(cmd *cobra.Command, files []string) string {
	words := []string{"tenon", "run"}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		list, isList := flag.Value.(pflag.SliceValue)
		switch name := "--" + flag.Name; {
		case cmd.InheritedFlags().Lookup(flag.Name) != nil && flag.Name != "as":
		case isList:
			for _, value := range list.GetSlice() {
				words = append(words, name, value)
			}
		case flag.Value.Type() != "bool":
			words = append(words, name, flag.Value.String())
		case flag.Value.String() == "true":
			words = append(words, name)
		}
	})
	return display.Command(append(words, files...)...) + " -- AGENT COMMAND"
}

// checkReport is the answer of tenon check. Task holds its record.
type checkReport struct {
	Status    protocol.Status `json:"status"`
	Reason    protocol.Reason `json:"reason"`
	Message   string          `json:"message"`
	Next      string          `json:"next"`
	Task      protocol.TaskID `json:"task"`
	Workspace string          `json:"workspace"`
	Checks    []baseline.Run  `json:"checks"`
}

// check runs the order's checks and prints how they went. If they went well, run is what to type next.
func (a *app) check(ctx context.Context, s *session, o order, run string) error {
	if err := s.needChecks(ctx, o); err != nil {
		return err
	}
	if err := a.prepare(ctx, s, &o); err != nil {
		return err
	}
	report, err := s.checkWorkspace(ctx, o.spec)
	if err != nil {
		return o.blame(err)
	}
	if report.Next = run; report.Status != protocol.StatusCompleted {
		report.Next = "tenon show " + string(report.Task) + " --output"
	}
	err = a.print(report, func(p *display.Page) {
		r := protocol.Result{Task: report.Task, Status: report.Status, Message: report.Message, Workspace: report.Workspace}
		for _, c := range report.Checks {
			if c.FailsBefore && c.AsRequired() {
				c.Message, c.Output = c.Message+", and must fail until a change mends it", ""
			}
			r.Checks = append(r.Checks, c.CheckResult)
		}
		note()
		display.Checks(p, r, display.Detail{Outputs: s.outputs(ctx, r, false), Tail: tailLines})
		p.Next(a.typed(report.Next))
	})
	if code := report.Status.ExitCode(); err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

// needChecks refuses an order that has nothing to run, since that must not pass for a success.
func (s *session) needChecks(ctx context.Context, o order) error {
	if len(o.spec.Checks) > 0 {
		return nil
	}
	above, err := ask[protocol.Resolution](ctx, s, protocol.VerbGrantResolve, protocol.ResolveRequest{Directive: o.spec.Directive})
	switch {
	case err != nil || len(above.Grant.Checks) > 0:
		return o.blame(err)
	case o.file != "":
		return withNext(invalid("checks", "there is none to run; add one to %s, or give --check", o.file), "tenon check --check COMMAND")
	case o.folder.named:
		return withNext(invalid("checks", noChecks), "tenon init -C "+display.Command(shortPath(o.folder.path)))
	default:
		return withNext(invalid("checks", noChecks), "tenon init")
	}
}

const noChecks = "there is none to run; give --check, or have tenon init find this project's tests"
