package authority

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// setupNeeds says what a task's setup asks that it may not have. A step's net is no part of the task's grant g, so it is
// held against the directive.
func setupNeeds(c chain, g protocol.Effective, checks []protocol.RequiredCheck, steps []protocol.SetupStep, submitter string) *protocol.Problem {
	if len(steps) == 0 {
		return nil
	}
	above := c.grant()
	for i, step := range steps {
		at := fmt.Sprintf("setup[%d]", i)
		if host := grant.NetBeyond(above, step.Net); host != "" {
			return protocol.Problemf(protocol.ReasonWidening,
				"%s.net: %q is not granted; a step reaches only what the directive %s has in net", at, host, c.id()).At(at + ".net")
		}
		for _, name := range step.Env {
			if !slices.Contains(g.Env, name) {
				return protocol.Problemf(protocol.ReasonWidening, "%s.env: %s is not granted to the task; add --env %[2]s", at, name).At(at + ".env")
			}
		}
	}
	// A step decides which tools a check finds. Whoever required the check must have meant to allow that.
	anothers := func(check protocol.RequiredCheck) bool {
		return check.Run != "" && check.Directive != "" && check.By != submitter
	}
	if submitter != protocol.Operator && len(above.Net) == 0 && slices.ContainsFunc(checks, anothers) {
		return protocol.Problemf(protocol.ReasonCapability,
			"setup: it would choose what runs in a check that a directive requires; leave it out, or ask for net in the directive %s, which allows it", c.id()).At("setup")
	}
	return lacks(g, "setup", protocol.CapExecute)
}
