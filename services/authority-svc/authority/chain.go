package authority

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// chain is the directives from root down to one of them.
type chain []*record.Directive

func (f facts) chain(id string) chain { return record.Chain(f.Directives, id) }

func (c chain) last() *record.Directive { return c[len(c)-1] }

func (c chain) id() string { return c.last().Spec.ID }

func (c chain) ids() []string {
	ids := make([]string, len(c))
	for i, d := range c {
		ids[i] = d.Spec.ID
	}
	return ids
}

// grant resolves the whole chain as it stands now.
func (c chain) grant() protocol.Effective {
	g := rootGrant()
	for i, d := range c[1:] {
		g = narrow(g, link{Grant: d.Spec.Grant, by: d.By, at: d.At, directive: d.Spec.ID, underRoot: c[:i+1].likeRoot(), batch: d.Spec.Batch})
	}
	return g
}

// likeRoot reports whether what stands right below c has the defaults that it would have below root.
func (c chain) likeRoot() bool {
	return !slices.ContainsFunc(c[1:], func(d *record.Directive) bool { return !d.Spec.Batch })
}

// taskLink returns what a task under c states.
func (c chain) taskLink(spec protocol.TaskSpec, submitter string, at time.Time) link {
	return link{Grant: spec.Grant, by: submitter, at: at, underRoot: c.likeRoot(), live: len(spec.Command) > 0}
}

// heldBy returns c down to the highest directive that the actor holds, or nil. The operator holds root.
func (c chain) heldBy(actor string) chain {
	return c[:slices.IndexFunc(c, func(d *record.Directive) bool { return d.Spec.Holder == actor })+1]
}

// revoked says why nothing may happen under c any more.
func (f facts) revoked(c chain) *protocol.Problem {
	for _, d := range c {
		if d.Revoked {
			return protocol.Problemf(protocol.ReasonRevoked, "the directive %s has been revoked; ask whoever gave it for a new one", d.Spec.ID)
		}
		if p := f.disabled(d.Spec.Holder); p != nil {
			return protocol.Problemf(protocol.ReasonRevoked, "%s, and holds the directive %s", p.Message, d.Spec.ID)
		}
	}
	return nil
}

func (f facts) disabled(actor string) *protocol.Problem {
	if a := f.Actors[actor]; a == nil || a.Disabled {
		return protocol.Problemf(protocol.ReasonRevoked, "the actor %s is disabled", actor)
	}
	return nil
}

func (f facts) expired(g protocol.Effective) *protocol.Problem {
	if g.Expired(f.Now) {
		return protocol.Problemf(protocol.ReasonExpired, "the grant expired at %s", g.Expires.Format(time.RFC3339))
	}
	return nil
}

// inactive says why a chain gives nothing now.
func (f facts) inactive(c chain) *protocol.Problem { return cmp.Or(f.revoked(c), f.expired(c.grant())) }

// named returns the chain of the directive that a request names in field, or by default of the caller's own.
func (f facts) named(id, field string) (chain, *protocol.Problem) {
	actor := f.Request.Actor
	if id == "" {
		var p *protocol.Problem
		if id, p = f.onlyDirective(field); p != nil {
			return nil, p
		}
	}
	c := f.chain(id)
	if len(c.heldBy(actor)) == 0 {
		return nil, protocol.Problemf(protocol.ReasonNotHolder,
			"%s holds no directive %s, and none above one of that name; see tenon directive list", actor, id).At(field)
	}
	return c, nil
}

func (f facts) onlyDirective(field string) (string, *protocol.Problem) {
	actor := f.Actors[f.Request.Actor]
	switch {
	case f.Request.Actor == protocol.Operator:
		return protocol.RootDirective, nil
	case actor != nil && len(actor.Holds) == 1:
		return actor.Holds[0], nil
	case actor != nil && len(actor.Holds) > 1:
		return "", protocol.Problemf(protocol.ReasonBadRequest, "%s: %s holds several directives, so name one of: %s",
			field, actor.Name, strings.Join(actor.Holds[:min(len(actor.Holds), 20)], ", ")).At(field)
	case actor != nil && actor.Held != "":
		return actor.Held, nil // revoked, which is the more useful thing to say
	default:
		return "", protocol.Problemf(protocol.ReasonNotHolder,
			"%s holds no directive; ask the operator to open one with holder: %[1]s", f.Request.Actor)
	}
}

// held is named for requests that only the directive's own holder, or the operator, may make.
func (f facts) held(id, field string) (chain, *protocol.Problem) {
	c, p := f.named(id, field)
	if actor := f.Request.Actor; p == nil && actor != protocol.Operator && actor != c.last().Spec.Holder {
		p = protocol.Problemf(protocol.ReasonNotHolder, "the directive %s is held by %s, not by %s", c.id(), c.last().Spec.Holder, actor).At(field)
	}
	if p != nil {
		return nil, p
	}
	return c, cmp.Or(f.disabled(f.Request.Actor), f.inactive(c))
}

// lacks names the first of the capabilities that g does not hold.
func lacks(g protocol.Effective, what string, needed ...protocol.Capability) *protocol.Problem {
	for _, c := range needed {
		if !g.Allows(c) {
			return protocol.Problemf(protocol.ReasonCapability,
				"%s needs the capability %s, and the grant holds only %v; ask for it with --allow %[2]s, under a directive that has it",
				what, c, g.Allow).At("allow")
		}
	}
	return nil
}

func workspaceOutside(g protocol.Effective, name string) *protocol.Problem {
	if !covered(g.Workspaces, name, same) {
		return protocol.Problemf(protocol.ReasonOutOfScope, "the workspace %s is not granted; the grant names %v", name, g.Workspaces).At("workspace")
	}
	return nil
}
