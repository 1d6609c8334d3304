package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/starter"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) initCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a tenon.yaml that fits this repository",
		Long:    "Write tenon.yaml, with the repository's test command as a check and its tests protected.\ntenon check and tenon run then use it by themselves. An existing file is never replaced.\nOn a terminal, it offers to run the checks.",
		Example: "  tenon init\n  tenon check\n  tenon run -- claude -p \"fix the parser\"",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f, err := findFolder(dir)
			if err != nil {
				return err
			}
			ignored, err := f.ignored(cmd.Context())
			if err != nil {
				return invalid("dir", "%v", err)
			}
			plan, file := starter.Detect(os.DirFS(f.path), ignored...), filepath.Join(f.path, starter.FileName)
			where := ""
			if f.named {
				where = " -C " + display.Command(dir)
			}
			check, run := "tenon check"+where, "tenon run"+where+" -- AGENT COMMAND"
			if err := createFile(file, plan.YAML()); errors.Is(err, fs.ErrExist) {
				return withNext(protocol.Problemf(protocol.ReasonNameInUse, "%s exists already; edit it, or remove it to start again", shortPath(file)), run)
			} else if err != nil {
				return invalid("dir", "%v", err)
			}
			if err := a.printPlan(plan, file, run); err != nil || a.json {
				return err
			}
			if len(plan.Checks) == 0 {
				check = ""
			} else if isTerminal(os.Stdin) && isTerminal(os.Stdout) && wantsCheck(cmd.Context()) {
				return a.checkFolder(cmd, dir, run)
			}
			pageOn(os.Stdout).Next(a.typed(check), a.typed(run))
			return nil
		},
	}
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "write it in the folder `DIR` (default: the git root here, else this folder)")
	completeFlag(cmd, "dir", folders)
	return cmd
}

func wantsCheck(ctx context.Context) bool {
	p, keyboard := pageOn(os.Stdout), bufio.NewReader(os.Stdin)
	p.Line()
	for {
		p.Prompt(display.In(display.Bold, "Run the checks now?"), " y or Enter runs them on a private copy, n does not: ")
		answer, answered := readLine(ctx, keyboard)
		if !answered {
			p.Line()
			return false
		}
		switch strings.ToLower(answer) {
		case "", "y", "yes":
			p.Line()
			return true
		case "n", "no":
			return false
		}
	}
}

// checkFolder does what tenon check does with no flag but -C.
func (a *app) checkFolder(cmd *cobra.Command, dir, run string) error {
	f := runFlags{dir: dir}
	o, err := f.checkOrder(cmd.Flags(), nil)
	if err != nil {
		return err
	}
	return a.connected(func(ctx context.Context, s *session, _ []string) error { return a.check(ctx, s, o, run) })(cmd, nil)
}

func createFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

func (a *app) printPlan(plan starter.Plan, file, next string) error {
	all := func(items []string) string { return strings.Join(items, ", ") }
	return a.print(struct {
		File            string   `json:"file"`
		Checks          []string `json:"checks"`
		ProtectExisting []string `json:"protect_existing,omitempty"`
		Protect         []string `json:"protect"`
		Deps            []string `json:"deps,omitempty"`
		Notes           []string `json:"notes,omitempty"`
		Next            string   `json:"next"`
	}{file, append([]string{}, plan.Checks...), plan.ProtectExisting, plan.Protect, plan.Deps, plan.Notes, next}, func(p *display.Page) {
		p.Line("Wrote ", shortPath(file), ".")
		p.Line()
		p.Field("found", cmp.Or(all(plan.Kinds), "no kind of project that Tenon knows"))
		p.Field("checks", cmp.Or(all(plan.Checks), "none; add your test command to the file"))
		if len(plan.ProtectExisting) > 0 {
			p.Field("add only", all(plan.ProtectExisting))
		}
		p.Field("protect", all(plan.Protect))
		if len(plan.Deps) > 0 {
			p.Field("deps", all(plan.Deps))
		}
		for _, text := range plan.Notes {
			p.Field("note", display.In(display.Yellow, text))
		}
	})
}
