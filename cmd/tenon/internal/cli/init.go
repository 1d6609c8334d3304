package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/starter"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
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
			f, err := folder.Find(dir)
			if err != nil {
				return err
			}
			where := ""
			if f.Named {
				where = " -C " + display.Command(dir)
			}
			check, run := "tenon check"+where, "tenon run"+where+" -- AGENT COMMAND"
			plan, file, err := starter.Create(cmd.Context(), f)
			if errors.Is(err, fs.ErrExist) {
				return failure.WithNext(protocol.Problemf(protocol.ReasonNameInUse, "%s exists already; edit it, or remove it to start again", folder.ShortPath(file)), run)
			} else if err != nil {
				return failure.Invalid("dir", "%v", err)
			}
			if len(plan.Setup) > 0 {
				if err := taskspec.Trust(&a.options, f, plan.Setup); err != nil {
					plan.Notes = append(plan.Notes, "your yes to the setup could not be noted, so give it with tenon trust: "+err.Error())
				}
			}
			if err := a.printPlan(plan, file, run); err != nil || a.out.JSON {
				return err
			}
			if len(plan.Checks) == 0 {
				check = ""
			} else if terminal.Attended() && wantsCheck(cmd.Context()) {
				return a.checkFolder(cmd, dir, run)
			}
			terminal.Page(os.Stdout).Next(a.out.Typed(check), a.out.Typed(run))
			return nil
		},
	}
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "write it in the folder `DIR` (default: the git root here, else this folder)")
	completeFlag(cmd, "dir", folders)
	return cmd
}

func wantsCheck(ctx context.Context) bool {
	p := terminal.Page(os.Stdout)
	p.Line()
	yes := terminal.NewKeyboard().Confirm(ctx, display.In(display.Bold, "Run the checks now?"), " y or Enter runs them on a private copy, n does not: ")
	if yes {
		p.Line()
	}
	return yes
}

// checkFolder does what tenon check does with no flag but -C.
func (a *app) checkFolder(cmd *cobra.Command, dir, run string) error {
	f := taskspec.Flags{Dir: dir}
	d, err := f.ForCheck(cmd.Flags(), nil)
	if err != nil {
		return err
	}
	return a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error { return a.check(ctx, conn, d, run) })(cmd, nil)
}

func (a *app) printPlan(plan starter.Plan, file, next string) error {
	all := func(items []string) string { return strings.Join(items, ", ") }
	return a.out.Print(struct {
		File            string               `json:"file"`
		Checks          []string             `json:"checks"`
		ProtectExisting []string             `json:"protect_existing,omitempty"`
		Protect         []string             `json:"protect"`
		Deps            []string             `json:"deps,omitempty"`
		Setup           []protocol.SetupStep `json:"setup,omitempty"`
		Notes           []string             `json:"notes,omitempty"`
		Next            string               `json:"next"`
	}{file, append([]string{}, plan.Checks...), plan.ProtectExisting, plan.Protect, plan.Deps, plan.Setup, plan.Notes, next}, func(p *display.Page) {
		p.Line("Wrote ", folder.ShortPath(file), ".")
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
		display.Steps(p, plan.Setup)
		for _, text := range plan.Notes {
			p.Field("note", display.In(display.Yellow, text))
		}
	})
}
