package authority

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// resolveTask supplies what the task lacks: its present grant, its change's scope, or its action's authorisation.
func (f facts) resolveTask() []work.Proposal {
	t := f.Task
	g := t.Grant
	var events []work.Proposal
	if f.StaleGrant {
		c := f.chain(t.Directive())
		g = f.taskGrant()
		r := f.resolved(c, g, t.Checks, requirers(t))
		r.Denied = cmp.Or(f.disabled(t.Submitter), f.revoked(c), f.lostDirective(c), needs(g, t.Checks, protocol.TaskSpec(t.Spec), t.Input, t.Workspace),
			setupNeeds(c, g, t.Checks, t.Spec.Setup, t.Submitter))
		events = propose(protocol.KindGrantResolved, &protocol.GrantResolved{Resolved: r})
	}
	if t.Change != nil && t.Ended == nil && (f.StaleGrant || !t.Change.Scoped) {
		scope := &protocol.ScopeResolved{Change: t.Change.Hash, Merged: t.Change.Merged, Denied: cmp.Or(f.changeScope(g), unmergeable(t.Change, g))}
		return append(events, propose(protocol.KindScopeResolved, scope)...)
	}
	if a := t.OpenAction(); a != nil && !f.StaleGrant {
		return []work.Proposal{f.authorize(a.Seq, &a.ActionRequested, a.By)}
	}
	return events
}

// taskGrant resolves the task's grant through its chain as that stands now.
func (f facts) taskGrant() protocol.Effective {
	t := f.Task
	c := f.chain(t.Directive())
	return narrow(c.grant(), c.taskLink(protocol.TaskSpec(t.Spec), t.Submitter, t.StatedAt()))
}

// lostDirective notices a supersession that gave the task's directive to someone else.
func (f facts) lostDirective(c chain) *protocol.Problem {
	if len(c.heldBy(f.Task.Submitter)) == 0 {
		return protocol.Problemf(protocol.ReasonNotHolder, "%s no longer holds the directive %s", f.Task.Submitter, c.id())
	}
	return nil
}

// resolved is a task's authority as it is recorded. Its checks are frozen apart from it.
func (f facts) resolved(c chain, g protocol.Effective, frozen []protocol.RequiredCheck, producers []string) protocol.Resolved {
	acceptors := []string{}
	for _, name := range g.Accept {
		if name != protocol.Auto && f.disabled(name) == nil {
			acceptors = append(acceptors, name)
		} else if name == protocol.Auto && autoUnusable(g, frozen, producers) == nil {
			acceptors = append(acceptors, protocol.Policy)
		}
	}
	g.Checks = nil
	return protocol.Resolved{Chain: c.ids(), Grant: g, Acceptors: acceptors}
}

// requirers returns the producers whose own checks do not count towards auto.
func requirers(t *record.Task) []string {
	if t.Origin != nil {
		return t.Origin.Producers
	}
	return []string{t.Submitter}
}

// explicitAuto refuses a task that asks for auto and can never have it.
func explicitAuto(asked protocol.TaskSpec, g protocol.Effective, checks []protocol.RequiredCheck, producers []string) *protocol.Problem {
	if !slices.Contains(asked.Accept, protocol.Auto) {
		return nil
	}
	return autoUnusable(g, checks, producers)
}

func autoUnusable(g protocol.Effective, checks []protocol.RequiredCheck, producers []string) *protocol.Problem {
	independent := func(c protocol.RequiredCheck) bool { return !slices.Contains(producers, c.By) }
	switch {
	case g.Quorum > 1:
		return protocol.Problemf(protocol.ReasonBadRequest, "accept: auto needs a quorum of 1, and this one is %d; name people instead", g.Quorum).At("accept")
	case len(checks) == 0:
		return protocol.Problemf(protocol.ReasonBadRequest, "accept: auto needs at least one check; add one with --check").At("accept")
	case !g.Allows(protocol.CapAcceptOwn) && !slices.ContainsFunc(checks, independent):
		return protocol.Problemf(protocol.ReasonSelfAcceptance,
			"without accept_own, auto needs a check that someone other than %s required; ask for one in the directive", strings.Join(producers, " and ")).At("accept")
	}
	return nil
}
