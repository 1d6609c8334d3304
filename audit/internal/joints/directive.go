package joints

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
	"github.com/tenon-runtime/tenon/audit/internal/grant"
)

const (
	maxChain = 32
	// clockSlack is how far the ledger's clock may step back between a decision and its event.
	clockSlack = time.Minute
)

type directive struct {
	// chain lists the ids from root to this one.
	chain           []string
	parent          *directive
	holder          string
	link            grant.Link
	version         int
	opened, changed event.Seq
	revoked         bool
	pool            pool
	// jobs is how many agents may run at or below it, if that is limited, and agents how many do.
	jobs, agents int

	// grant is its resolved grant as of an epoch.
	grant *event.Effective
	asOf  event.Seq
}

func (d *directive) id() string { return d.chain[len(d.chain)-1] }

// likeRoot reports whether d is root, or has only the directives of batches between itself and root.
func (d *directive) likeRoot() bool { return d.parent == nil || d.link.Batch && d.parent.likeRoot() }

// heldBy returns the highest directive at or above d that an actor holds, or nil.
func (d *directive) heldBy(actor string) (held *directive) {
	for ; d != nil; d = d.parent {
		if d.holder == actor {
			held = d
		}
	}
	return held
}

func (j *Judge) openRoot() {
	j.directives[root] = &directive{chain: []string{root}, holder: operator, version: 1, opened: j.e.Seq, grant: grant.Root()}
}

// grantOf resolves a directive through its chain as that stands now.
func (j *Judge) grantOf(d *directive) *event.Effective {
	if d.parent != nil && (d.grant == nil || d.asOf != j.epoch) {
		d.grant, d.asOf = grant.Narrow(j.grantOf(d.parent), &d.link), j.epoch
	}
	return d.grant
}

// withdrawn says why a chain has been taken away.
func (j *Judge) withdrawn(d *directive) string {
	for ; d != nil; d = d.parent {
		if d.revoked {
			return fmt.Sprintf("the directive %q was revoked in event %d", d.id(), d.changed)
		}
		if !j.enabled(d.holder) {
			return fmt.Sprintf("%q, who holds the directive %q, is not an enabled actor", d.holder, d.id())
		}
	}
	return ""
}

func expired(g *event.Effective, at time.Time) string {
	if grant.Expired(g, at) {
		return "the grant expired at " + g.Expires.Format(time.RFC3339)
	}
	return ""
}

// inactive says why a chain gives nothing at a time.
func (j *Judge) inactive(d *directive, at time.Time) string {
	return cmp.Or(j.withdrawn(d), expired(j.grantOf(d), at))
}

// cannotUse says why the caller may not open a directive or submit a task right under d.
func (j *Judge) cannotUse(d *directive, at time.Time) string {
	if who := j.asked.actor; who != operator && who != d.holder {
		return fmt.Sprintf("%q does not hold the directive %q", who, d.id())
	}
	return j.inactive(d, at)
}

// cannotOversee says why the caller has no say over what is at or below d.
func (j *Judge) cannotOversee(d *directive) string {
	own := d.heldBy(j.asked.actor)
	if own == nil {
		return fmt.Sprintf("%q holds no directive above it", j.asked.actor)
	}
	return j.inactive(own, j.asked.at)
}

// wider says in which field a link asks for more than d has.
func (j *Judge) wider(d *directive, l *grant.Link) string {
	if field := j.paths.Wider(j.grantOf(d), l); field != "" {
		return fmt.Sprintf("it asks for more in %s than the directive %q has", field, d.id())
	}
	return ""
}

// timely holds the time from which a grant's duration counts.
func (j *Judge) timely(at time.Time) {
	j.need(!at.Before(j.asked.at) && !at.After(j.e.Time.Add(clockSlack)), finding.Grant, "its time at is not between its request and itself")
}

func (j *Judge) stated(d *event.DirectiveStated) {
	spec, asked := d.Directive, j.asked.Asked.Directive
	old, parent := j.directives[spec.ID], j.directives[spec.Parent]
	if !j.need(parent != nil && len(parent.chain) < maxChain, finding.Delegation, "its parent %q is not in the record, or lies too deep", spec.Parent) {
		j.cause = j.e.Cause
		return
	}
	link := grant.Link{Grant: spec.Grant, By: j.asked.actor, At: d.At, Directive: spec.ID, UnderRoot: parent.likeRoot(), Batch: spec.Batch}
	j.timely(d.At)
	j.unless(finding.Delegation, j.wider(parent, &link))
	j.need(j.enabled(spec.Holder), finding.Delegation, "its holder %q is not an enabled actor", spec.Holder)
	holder, batch := j.asked.actor, asked.Batch
	if j.e.Kind == "directive.opened" {
		j.cause = parent.opened
		j.unless(finding.Delegation, j.cannotUse(parent, d.At))
		if !j.need(old == nil && spec.ID != "" && d.Version == 1, finding.Delegation, "the id %q is in use, or this is not its first version", spec.ID) {
			return
		}
		old = &directive{chain: append(slices.Clip(parent.chain), spec.ID), parent: parent, opened: j.e.Seq}
		j.directives[spec.ID] = old
	} else {
		if !j.need(old != nil && old.parent == parent && !old.revoked, finding.Delegation, "there is no directive %q in force under that parent", spec.ID) {
			return
		}
		j.unless(finding.Delegation, j.cannotOversee(parent), j.inactive(parent, d.At))
		j.need(d.Version == old.version+1 && cmp.Or(asked.Version, old.version) == old.version, finding.Delegation, "it does not follow version %d, which is in force", old.version)
		holder, batch, j.epoch = old.holder, old.link.Batch, j.e.Seq
	}
	j.need(spec.Batch == batch, finding.Delegation, "whether it is a batch's differs from what it was opened as")
	j.need(!spec.Batch || spec.Holder == holder && reflect.DeepEqual(spec.Grant, event.Grant{Budget: spec.Budget}),
		finding.Delegation, "the directive of a batch has another holder than its opener, or states more than a budget")
	j.need(reflect.DeepEqual(spec.Grant, asked.Grant) && spec.Jobs == asked.Jobs && spec.Holder == cmp.Or(asked.Holder, holder) &&
		spec.ID == cmp.Or(asked.ID, spec.ID) && spec.Parent == cmp.Or(asked.Parent, spec.Parent) && spec.Objective == cmp.Or(asked.Objective, spec.Objective),
		finding.Request, "it is not what was asked for")
	old.holder, old.link, old.version, old.changed = spec.Holder, link, d.Version, j.e.Seq
	old.jobs = spec.Jobs
}

func (j *Judge) revoked(d *event.DirectiveRevoked) {
	j.need(d.ID == j.asked.Asked.Directive.ID, finding.Request, "it is not what was asked for")
	old := j.directives[d.ID]
	if j.need(old != nil && old.parent != nil && !old.revoked, finding.Delegation, "there is no directive %q that can be revoked", d.ID) {
		j.unless(finding.Delegation, j.cannotOversee(old.parent))
		old.revoked, old.changed, j.epoch = true, j.e.Seq, j.e.Seq
	}
}
