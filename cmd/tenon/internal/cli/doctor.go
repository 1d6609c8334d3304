package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/doctor"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Say what works on this host, and how to mend what does not",
		Long:    "Say what works on this host, and how to mend what does not. It exits 1 if something is broken.",
		Example: "  tenon doctor\n  tenon doctor --server tls://tenon.example.com:4222 --nkey ci.nk",
		Args:    takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := doctor.Examine(cmd.Context(), a.options)
			err := a.out.Print(report, func(p *display.Page) { writeFindings(p, report.Findings) })
			if err == nil && !report.OK {
				return failure.Exit(protocol.ExitFailure)
			}
			return err
		},
	}
}

func writeFindings(p *display.Page, findings []doctor.Finding) {
	colours := map[doctor.Health]display.Colour{doctor.OK: display.Green, doctor.Limited: display.Yellow, doctor.Broken: display.Red}
	for _, f := range findings {
		p.Field(f.Name, display.In(colours[f.State], fmt.Sprintf("%-8s", f.State)), " ", f.Message)
		if f.Remedy != "" {
			p.Field("", strings.Repeat(" ", 9), display.In(display.Bold, f.Remedy))
		}
	}
}
