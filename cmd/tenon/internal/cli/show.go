package cli

import (
	"bytes"
	"context"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// taskID takes an id or a prefix of one, with or without its "t-".
func taskID(arg string) protocol.TaskID {
	return protocol.TaskID("t-" + strings.TrimPrefix(arg, "t-"))
}

func (a *app) showCommand() *cobra.Command {
	var withOutput, wait bool
	cmd := &cobra.Command{
		Use:     "show TASK",
		Short:   "Show where a task stands",
		Long:    "Show what a task's agent said, what Tenon observed, and how its checks went. It exits 0 whatever\nthe status. Here and everywhere, the first few characters of an id are enough.",
		Example: "  tenon show t-7k2m\n  tenon show t-7k2m --output\n  tenon show t-7k2m --wait --json",
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			r, err := conn.Get(ctx, taskID(args[0]))
			if err == nil && wait && r.Status == protocol.StatusRunning {
				r, err = watch.Wait(ctx, conn, r.Task)
			}
			if err != nil {
				return err
			}
			return a.out.Print(r, func(p *display.Page) {
				d := summary.Detail(ctx, conn, r)
				d.Full = true
				if withOutput {
					d.Outputs, d.Tail = summary.Outputs(ctx, conn, r, true), 0
				}
				display.Task(p, r, d)
				summary.Next(p, a.out, r)
			})
		}),
	}
	cmd.Flags().BoolVar(&withOutput, "output", false, "also show all that the record holds of the agent's and the checks' output")
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait until the task is no longer running, showing its output")
	return cmd
}

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "diff TASK",
		Short:   "Print a task's change",
		Long:    "Print a task's change. A file or a pipe gets a patch, byte for byte, that git apply and\ntenon run --patch both take. A terminal gets it in colour, with hidden characters spelled out.",
		Example: "  tenon diff t-7k2m\n  tenon diff t-7k2m > fix.diff",
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, args []string) error {
			r, err := conn.Get(ctx, taskID(args[0]))
			if err != nil {
				return err
			}
			if r.Files == 0 && !a.out.JSON {
				terminal.Note(r.Task, " has no change to any file; it is ", r.Status)
				return nil
			}
			if !a.out.JSON && terminal.Is(os.Stdout) {
				if err := summary.ShowDiff(ctx, conn, r); err != nil {
					return err
				}
				terminal.Page(os.Stdout).Line(display.In(display.Faint, "change "+string(r.Change)))
				return nil
			}
			return a.printPatch(ctx, conn, r)
		}),
	}
}

func (a *app) printPatch(ctx context.Context, conn *connection.Conn, r protocol.Result) error {
	diff, err := taskdiff.Open(ctx, conn, r.Task, r.Change)
	if err != nil {
		return err
	}
	if !a.out.JSON {
		return diff.Patch(ctx, os.Stdout)
	}
	var text bytes.Buffer
	if err := diff.Patch(ctx, &text); err != nil {
		return err
	}
	answer := struct {
		Task        protocol.TaskID `json:"task"`
		Change      protocol.Hash   `json:"change,omitempty"`
		Patch       string          `json:"patch"`
		PatchBase64 []byte          `json:"patch_base64,omitempty"`
	}{Task: r.Task, Change: r.Change, Patch: text.String()}
	if !utf8.ValidString(answer.Patch) {
		answer.Patch, answer.PatchBase64 = "", text.Bytes()
	}
	return terminal.PrintJSON(answer)
}
