package display

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// AccountNote goes with an agent's steps wherever they are shown.
const AccountNote = "by its own account, which Tenon did not observe"

// stepsAtEachEnd is how many steps a summary shows from the start of an account, and from its end.
const stepsAtEachEnd = 15

// StepLines returns a line for each step, and one for those that were left out. Unless all is set, it shortens both.
func StepLines(a protocol.Account, all bool) (lines []string) {
	for _, s := range a.Steps {
		line := strings.TrimSpace(s.Tool + "  " + cmp.Or(s.Command, strings.TrimSpace(s.File+"  "+s.Detail)))
		if !all {
			line = Brief(line, 200)
		}
		lines = append(lines, line)
	}
	if hidden := len(lines) - 2*stepsAtEachEnd; hidden > 1 && !all {
		return slices.Replace(lines, stepsAtEachEnd, stepsAtEachEnd+hidden, "("+Count(hidden+a.Omitted, "more step")+"; --output shows those that were kept)")
	}
	if a.Omitted > 0 {
		return slices.Insert(lines, len(lines)/2, "("+Count(a.Omitted, "step")+" not kept)")
	}
	return lines
}

func account(p *Page, d Detail) {
	if d.Account == nil {
		return
	}
	p.Field("its steps", Number(len(d.Account.Steps)+d.Account.Omitted), In(Faint, ", "+AccountNote))
	for _, step := range StepLines(*d.Account, d.Tail == 0) {
		for line := range strings.SplitSeq(strings.ReplaceAll(step, "\n", "\n    "), "\n") {
			p.Field("", In(Faint, gutter), verbatim(Plain, line))
		}
	}
}
