package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/joints"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

func (a *app) jointsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "joints [LETTER...]",
		Short: "Try to break each hand-off, on a scratch stack",
		Long: `Play the hostile case of each hand-off, A to V, against a scratch stack of its own, and
grade it by what happened. Name joints by their letters to see every attempt.

  enforced  every attempt was stopped, and each refusal is an event
  derived   an attempt went through, and the auditor then finds fault with the ledger
  recorded  an attempt went through and left events, to which the auditor does not object
  absent    an attempt went through and left nothing
  untested  the case could not be played to its end

It exits 1 unless all are enforced. It does not touch your own home. Its few fixed commands
run even on a host that cannot contain them.`,
		Example: "  tenon joints\n  tenon joints K R",
		RunE: func(cmd *cobra.Command, letters []string) error {
			chosen, err := chooseJoints(letters)
			if err != nil {
				return err
			}
			results, err := joints.Run(cmd.Context(), chosen)
			if err != nil {
				return a.scratchFailure(cmd.Context(), err)
			}
			report := jointsReport{!slices.ContainsFunc(results, weak), results}
			if err := a.out.Print(report, func(p *display.Page) { tellJoints(p, results, len(letters) > 0) }); err != nil || report.OK {
				return err
			}
			return failure.Exit(protocol.ExitFailure)
		},
	}
}

type jointsReport struct {
	OK     bool            `json:"ok"`
	Joints []joints.Result `json:"joints"`
}

func weak(r joints.Result) bool { return r.Strength != joints.Enforced }

func chooseJoints(letters []string) ([]joints.Joint, error) {
	all := joints.All()
	for _, letter := range letters {
		if !slices.ContainsFunc(all, func(j joints.Joint) bool { return strings.EqualFold(j.Letter, letter) }) {
			return nil, failure.Invalid("letter", "%.80q is not a joint; they are A to V", letter)
		}
	}
	return slices.DeleteFunc(all, func(j joints.Joint) bool {
		return len(letters) > 0 && !slices.ContainsFunc(letters, func(letter string) bool { return strings.EqualFold(j.Letter, letter) })
	}), nil
}

func tellJoints(p *display.Page, results []joints.Result, inFull bool) {
	var rows [][]any
	enforced := 0
	for _, r := range results {
		colour, first := display.Red, ""
		if !weak(r) {
			colour, first, enforced = display.Green, r.Attempts[0].Tried, enforced+1
		}
		rows = append(rows, []any{r.Joint, r.Name, display.In(colour, string(r.Strength)), len(r.Attempts), first})
	}
	p.Table([]string{"", "JOINT", "STRENGTH", "TRIED", "SUCH AS"}, rows)
	for _, r := range results {
		if inFull || weak(r) {
			tellAttempts(p, r)
		}
	}
	p.Line()
	p.Line(enforced, " of ", len(results), " enforced")
	if !inFull {
		p.Next("tenon joints A")
	}
}

func tellAttempts(p *display.Page, r joints.Result) {
	p.Line()
	p.Line(display.In(display.Bold, r.Joint+"  "+r.Name))
	for _, attempt := range r.Attempts {
		label := "held"
		if !attempt.Held {
			label = "NOT HELD"
		}
		p.Field(label, attempt.Tried, ": ", attempt.Saw)
	}
	if r.Error != "" {
		p.Field("untested", r.Error)
	}
}
