// Package cli is the tenon command's commands. Each parses its command line, calls, and prints. All other work is in
// the packages beside this one, and test/houserules holds it to that.
//
// A command is a method of app that returns a *cobra.Command, listed in [app.sections]. It connects with [app.connected],
// answers with [terminal.Printer.Print], and returns any error, which [app.fail] prints and turns into the exit code.
// One that starts a task takes its flags from [app.addRunFlags], and hands the task to [app.run].
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// app holds the flags that every command takes.
type app struct {
	out     terminal.Printer
	options connection.Options

	// args is the command line as it was typed.
	args []string
	// parsed is set once the command line has been understood. An error before that is the caller's.
	parsed bool
}

// Main runs the command that args name, and returns its exit code.
func Main(args []string) int {
	putOffFirstCollection()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to end in good order. A second one ends the process.
	context.AfterFunc(ctx, stop)

	cobra.EnableCommandSorting = false
	a := &app{args: args}
	a.out.Typed = a.options.Typed
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.parsed {
		a.out.JSON = asksForJSON(args)
		err = failure.Misused(err)
	}
	return a.fail(cmd, err)
}

// connected returns a command's RunE, which calls run with a connection and closes it afterwards.
func (a *app) connected(run func(ctx context.Context, conn *connection.Conn, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		conn, err := a.options.Connect(cmd.Context())
		if err != nil {
			return err
		}
		defer conn.Close()
		return run(cmd.Context(), conn, args)
	}
}

// fail prints err, and returns the exit code that it stands for.
func (a *app) fail(cmd *cobra.Command, err error) int {
	if code, ok := errors.AsType[failure.Exit](err); ok {
		return int(code)
	}
	refusal, code := failure.Refusal(err, cmd.CommandPath())
	if room, full := a.options.HomeRoom(); room.Full() && code == protocol.ExitFailure {
		refusal.Message = full + " (" + refusal.Message + ")"
	}
	complete := strings.HasSuffix(refusal.Next, "--help") // needs none of the flags that say where and as whom
	if again, ok := failure.Allowing(refusal, a.args); ok && cmd.Flags().Lookup("allow") != nil {
		refusal.Next, complete = again, true
	}
	if a.out.JSON && terminal.PrintJSON(refusal) == nil {
		return code
	}
	if !complete {
		refusal.Next = a.out.Typed(refusal.Next)
	}
	display.Refusal(terminal.Page(os.Stderr), refusal)
	return code
}

// asksForJSON finds --json in a command line that could not be parsed.
func asksForJSON(args []string) (on bool) {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	for _, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--json="); ok {
			on, _ = strconv.ParseBool(value)
		}
		on = on || arg == "--json"
	}
	return on
}

func (a *app) root() *cobra.Command {
	root := family(&cobra.Command{
		Use:   "tenon",
		Short: "Let an AI agent change a workspace without being trusted",
		Long: `Tenon lets an AI agent change a workspace without being trusted. The agent works in a
private copy. Tenon sees what really changed, holds that against a grant, runs your checks on
that exact state, waits for acceptance, lands the change, and records it all.`,
		Example: `  tenon demo
  tenon run --write src --check 'go test ./...' -- claude -p "fix the parser"
  tenon inbox`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			a.parsed = true
			return checkFlags(cmd, a.args)
		},
	})
	a.globalFlags(root)
	addCommands(root, a.sections(), a.args)
	a.addAbout(root)
	return root
}

func (a *app) globalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&a.out.JSON, "json", false, "print one JSON object on stdout, for errors too")
	flags.StringVar(&a.options.HomeDir, "home", "", "keep keys and the record in `DIR` (or TENON_HOME; default $XDG_STATE_HOME/tenon)")
	flags.StringVar(&a.options.As, "as", "", "act as `ACTOR`, with the key HOME/actors/ACTOR.nk (default owner)")
	flags.StringVar(&a.options.Server, "server", "", "use the deployment at this NATS `URL` (or TENON_SERVER)")
	flags.StringVar(&a.options.NKey, "nkey", "", "act with the key in `FILE` (or TENON_NKEY)")
	flags.StringVar(&a.options.CA, "ca", "", "require TLS, and trust the authorities in this PEM `FILE` (or TENON_CA)")
	completeFlag(root, "home", folders)
	completeFlag(root, "as", a.actorNames())
}

// family makes cmd the parent of commands. Alone it prints its help, and an unknown word after it is an error.
func family(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(commands...)
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		asJSON, _ := cmd.Flags().GetBool("json")
		switch {
		case len(args) == 0 && asJSON:
			return failure.Invalid("", "%s needs a command", cmd.CommandPath())
		case len(args) == 0:
			return nil
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return failure.Invalid("", "%s has no command %.80q; did you mean %q?", cmd.CommandPath(), args[0], near[0])
		}
		return failure.Invalid("", "%s has no command %.80q", cmd.CommandPath(), args[0])
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

// takes requires exactly the arguments that it names. A name in brackets may be left out.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for i, name := range names {
			empty := i < len(args) && args[i] == ""
			leftOut := i >= len(args) && name[0] != '['
			if empty || leftOut {
				name = strings.Trim(name, "[]")
				return failure.Invalid(strings.ToLower(name), "is missing; the form is: %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
			}
		}
		if len(args) > len(names) {
			return failure.Invalid("", "%.80q is one word too many; the form is: %s", args[len(names)], strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}
