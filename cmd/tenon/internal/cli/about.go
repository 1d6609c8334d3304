package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// addAbout adds the commands that tell of the program itself: version, completion and help.
func (a *app) addAbout(root *cobra.Command) {
	root.Version = version()
	root.SetVersionTemplate("tenon {{.Version}}\n")
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version, and the ledger format that it writes",
		Example: "  tenon version --json", Args: takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			about := struct {
				Version string `json:"version"`
				Format  int    `json:"format"`
				Go      string `json:"go"`
			}{version(), protocol.Format, runtime.Version()}
			return a.out.Print(about, func(p *display.Page) {
				p.Line("tenon ", about.Version, " (ledger format ", about.Format, ", ", about.Go, ")")
			})
		},
	})
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		family(completion).Short = "Print a completion script for bash, zsh, fish or powershell"
		completion.Example = "  source <(tenon completion bash)\n  tenon completion fish | source"
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
