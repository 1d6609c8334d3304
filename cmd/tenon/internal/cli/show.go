package cli

import (
	"bufio"
	"bytes"
	"context"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/patch"
)

const (
	// tailLines is how much of a failed command's output a summary shows.
	tailLines = 15
	// maxCounted is the largest file, both sides together, whose lines a summary counts.
	maxCounted = 2 << 20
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
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			r, err := s.Get(ctx, taskID(args[0]))
			if task := r.Task; err == nil && wait && r.Status == protocol.StatusRunning {
				r, err = watch(ctx, s, task, true, func(ctx context.Context) (protocol.Result, error) { return s.Wait(ctx, task) })
			}
			if err != nil {
				return err
			}
			return a.print(r, func(p *display.Page) {
				d := s.detail(ctx, r)
				if d.Full = true; withOutput {
					d.Outputs, d.Tail = s.outputs(ctx, r, true), 0
				}
				display.Task(p, r, d)
				a.next(p, r)
			})
		}),
	}
	cmd.Flags().BoolVar(&withOutput, "output", false, "also show all that the record holds of the agent's and the checks' output")
	cmd.Flags().BoolVar(&wait, "wait", false, "first wait until the task is no longer running, showing its output")
	return cmd
}

// conclude prints a task, and ends the command with the exit code of its status.
func (a *app) conclude(ctx context.Context, s *session, r protocol.Result) error {
	err := a.print(r, func(p *display.Page) {
		// The summary of a cancelled task is still wanted after Ctrl-C.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		display.Task(p, r, s.detail(ctx, r))
		a.next(p, r)
	})
	if code := r.Status.ExitCode(); err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

func (a *app) next(p *display.Page, r protocol.Result) {
	if diff := "tenon diff " + string(r.Task); r.Reason == protocol.ReasonApprovalNeeded && r.Next != diff {
		p.Next(a.typed(diff), a.typed(r.Next))
	} else {
		p.Next(a.typed(r.Next))
	}
}

// detail fetches the line counts and the output that a summary shows. The summary does without what it cannot get.
func (s *session) detail(ctx context.Context, r protocol.Result) display.Detail {
	d := display.Detail{Stats: map[string]patch.Stat{}, Outputs: s.outputs(ctx, r, false), Tail: tailLines}
	diff, _ := taskdiff.Open(ctx, s, r.Task, r.Change)
	var files []change.File
	for _, path := range display.ListedFiles(r) {
		if f, ok := diff.Files.Find(path); ok && taskdiff.Size(f) <= maxCounted {
			files = append(files, f)
		}
	}
	changes, _ := diff.Load(ctx, files)
	for _, c := range changes {
		d.Stats[c.Path] = patch.Count(c)
	}
	return d
}

// outputs fetches what a task's commands printed: all of them, or those that went wrong.
func (s *session) outputs(ctx context.Context, r protocol.Result, all bool) map[protocol.Hash][]byte {
	outputs := map[protocol.Hash][]byte{}
	fetch := func(hash protocol.Hash, wentWell bool) {
		if hash != "" && (all || !wentWell) {
			outputs[hash], _ = s.Blob(ctx, r.Task, hash)
		}
	}
	if r.Call != nil {
		fetch(r.Call.Output, r.Call.Report == protocol.ReportSucceeded || r.Status == protocol.StatusCancelled)
	}
	for _, c := range r.Checks {
		fetch(c.Output, c.Verdict == protocol.VerdictPass || r.Status == protocol.StatusCancelled)
	}
	for _, action := range r.Actions {
		fetch(action.Output, action.Report == protocol.ReportSucceeded)
	}
	return outputs
}

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "diff TASK",
		Short:   "Print a task's change",
		Long:    "Print a task's change. A file or a pipe gets a patch, byte for byte, that git apply and\ntenon run --patch both take. A terminal gets it in colour, with hidden characters spelled out.",
		Example: "  tenon diff t-7k2m\n  tenon diff t-7k2m > fix.diff",
		Args:    takes("TASK"), ValidArgsFunction: a.tasks(),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			r, err := s.Get(ctx, taskID(args[0]))
			if err != nil {
				return err
			}
			if r.Files == 0 && !a.json {
				note(r.Task, " has no change to any file; it is ", r.Status)
				return nil
			}
			if !a.json && isTerminal(os.Stdout) {
				if err := s.showDiff(ctx, r); err != nil {
					return err
				}
				pageOn(os.Stdout).Line(display.In(display.Faint, "change "+string(r.Change)))
				return nil
			}
			return a.printPatch(ctx, s, r)
		}),
	}
}

func (a *app) printPatch(ctx context.Context, s *session, r protocol.Result) error {
	diff, err := taskdiff.Open(ctx, s, r.Task, r.Change)
	if err != nil {
		return err
	}
	if !a.json {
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
	return printJSON(answer)
}

// showDiff writes all of a task's change to the terminal.
func (s *session) showDiff(ctx context.Context, r protocol.Result) error {
	diff, err := taskdiff.Open(ctx, s, r.Task, r.Change)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	p := display.New(out, inColour(os.Stdout))
	return diff.Each(ctx, func(c patch.Change) error {
		display.Diff(p, c)
		return out.Flush()
	})
}
