package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/starter"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) trustCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "trust",
		Short:   "Allow the setup in this repository's tenon.yaml",
		Long:    "Allow the setup steps in tenon.yaml, which can reach the network, and print them.\nYour yes is remembered for this folder, until that part of the file changes.",
		Example: "  tenon trust\n  tenon trust -C ../shop",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			f, err := folder.Find(dir)
			if err != nil {
				return err
			}
			file := filepath.Join(f.Path, starter.FileName)
			spec, err := taskspec.CheckFile(folder.ShortPath(file))
			if err != nil {
				return err
			}
			if len(spec.Setup) == 0 {
				return failure.Invalid("setup", "%s has none, so there is nothing to allow", folder.ShortPath(file))
			}
			if err := taskspec.Trust(&a.options, f, spec.Setup); err != nil {
				return err
			}
			return a.out.Print(struct {
				File  string               `json:"file"`
				Setup []protocol.SetupStep `json:"setup"`
			}{file, spec.Setup}, func(p *display.Page) {
				p.Line("Allowed the setup in ", folder.ShortPath(file), ", until it changes.")
				p.Line()
				display.Steps(p, spec.Setup)
			})
		},
	}
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "use the tenon.yaml in the folder `DIR` (default: the git root here, else this folder)")
	completeFlag(cmd, "dir", folders)
	return cmd
}
