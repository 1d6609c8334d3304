package authority

import (
	"cmp"
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func (f facts) open(spec protocol.DirectiveSpec) []work.Proposal {
	parent, p := f.held(spec.Parent, "parent")
	if p != nil {
		return f.refuse(p, parent.ids())
	}
	spec.ID = cmp.Or(spec.ID, fmt.Sprintf("d-%d", f.Request.Seq))
	spec.Holder, spec.Parent = cmp.Or(spec.Holder, f.Request.Actor), parent.id()
	if p := cmp.Or(unfitForBatch(spec, f.Request.Actor), f.unfit(parent, spec)); p != nil {
		return f.refuse(p, parent.ids())
	}
	// The ledger refuses an id in use: only the single writer can know.
	return propose(protocol.KindDirectiveOpened, &protocol.DirectiveStated{Directive: spec, Version: 1, At: f.Now})
}

// unfit says why spec cannot stand below parent.
func (f facts) unfit(parent chain, spec protocol.DirectiveSpec) *protocol.Problem {
	l := link{Grant: spec.Grant, by: f.Request.Actor, at: f.Now, directive: spec.ID, underRoot: parent.likeRoot(), batch: spec.Batch}
	above := parent.grant()
	g := narrow(above, l)
	if p := cmp.Or(widening(above, parent.id(), l), f.expired(g), tooMany(g)); p != nil {
		return p
	}
	if f.disabled(spec.Holder) != nil {
		return protocol.Problemf(protocol.ReasonNotFound, "holder: there is no enabled actor %s; the operator adds one with tenon actor add %[1]s", spec.Holder).At("holder")
	}
	return nil
}

// tooMany bounds what a chain adds up to, since a task's events repeat it.
func tooMany(g protocol.Effective) *protocol.Problem {
	if len(g.Checks) > protocol.MaxChecks {
		return protocol.Problemf(protocol.ReasonBadRequest, "checks: with those inherited there are %d, and the limit is %d", len(g.Checks), protocol.MaxChecks).At("checks")
	}
	if len(g.Checks)+len(g.Protect)+len(g.ProtectExisting)+len(g.Write) > 1 {
		if size := len(canonical(g)); size > protocol.MaxGrantBytes {
			return protocol.Problemf(protocol.ReasonBadRequest, "with what it inherits the grant has %d bytes, and the limit is %d", size, protocol.MaxGrantBytes)
		}
	}
	return nil
}

// below returns the chain of a directive that the caller may supersede or revoke.
func (f facts) below(id string) (chain, *protocol.Problem) {
	c, p := f.named(id, "id")
	if p != nil {
		return nil, p
	}
	own := c.heldBy(f.Request.Actor)
	if len(own) == len(c) {
		return c, protocol.Problemf(protocol.ReasonNotHolder, "nobody can change their own directive; only the holder of one above %s can", id)
	}
	return c, cmp.Or(f.disabled(f.Request.Actor), f.inactive(own))
}

func (f facts) supersede(r protocol.SupersedeRequest) []work.Proposal {
	c, p := f.below(r.ID)
	if p != nil {
		return f.refuse(p, c.ids())
	}
	old, parent, spec := c.last(), c[:len(c)-1], r.DirectiveSpec
	spec.Holder, spec.Parent = cmp.Or(spec.Holder, old.Spec.Holder), cmp.Or(spec.Parent, old.Spec.Parent)
	spec.Objective = cmp.Or(spec.Objective, old.Spec.Objective)
	spec.Batch = spec.Batch || old.Spec.Batch
	switch version := cmp.Or(r.Version, f.Request.Version); {
	case old.Revoked:
		p = f.revoked(c)
	case version != old.Version:
		p = protocol.Problemf(protocol.ReasonSuperseded,
			"this replaces version %d of %s, but version %d is in force; read it with tenon directive show %[2]s", version, r.ID, old.Version).At("version")
	case spec.Parent != old.Spec.Parent:
		p = protocol.Problemf(protocol.ReasonBadRequest, "parent: a directive keeps its parent, which is %s", old.Spec.Parent).At("parent")
	case spec.Batch != old.Spec.Batch:
		p = protocol.Problemf(protocol.ReasonBadRequest, "batch: %s was not opened for a batch; leave that out", r.ID).At("batch")
	default:
		p = cmp.Or(f.inactive(parent), unfitForBatch(spec, old.Spec.Holder), f.unfit(parent, spec))
	}
	if p != nil {
		return f.refuse(p, c.ids())
	}
	return propose(protocol.KindDirectiveSuperseded, &protocol.DirectiveStated{Directive: spec, Version: old.Version + 1, At: f.Now, Reason: r.Reason})
}

func (f facts) revoke(r protocol.RevokeRequest) []work.Proposal {
	c, p := f.below(r.ID)
	if p == nil && c.last().Revoked {
		p = protocol.Problemf(protocol.ReasonRevoked, "the directive %s has been revoked already", r.ID)
	}
	if p != nil {
		return f.refuse(p, c.ids())
	}
	return propose(protocol.KindDirectiveRevoked, &protocol.DirectiveRevoked{ID: r.ID, Reason: r.Reason})
}
