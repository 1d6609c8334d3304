package book

import (
	"maps"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
)

// foldRegistry takes in the events about keys, actors, directives, workspaces, models and workers.
func (b *Book) foldRegistry(e *event) {
	switch d := e.data.(type) {
	case *protocol.LedgerKeys:
		b.LedgerKey = d.LedgerKey
		b.changeActor(protocol.Operator, func(a *record.Actor) { a.Key = d.OperatorKey })
		if e.kind == protocol.KindLedgerOpened {
			root := protocol.DirectiveSpec{ID: protocol.RootDirective, Objective: "Everything is allowed.", Holder: protocol.Operator}
			b.stateDirective(e, &protocol.DirectiveStated{Directive: root, Version: 1, At: e.time})
		}
	case *protocol.ActorChanged:
		b.changeActor(d.Name, func(a *record.Actor) {
			if a.Changed, a.Disabled = e.seq, e.kind == protocol.KindActorDisabled; d.Key != "" {
				a.Key = d.Key
			}
		})
		b.raiseEpoch(e.seq)
	case *protocol.WorkspaceAdded:
		b.Workspaces[d.Name], b.unsaved.registry = d.Workspace, true
	case *protocol.ModelAdded:
		b.Models[d.Name], b.unsaved.registry = d.Model, true
	case *protocol.WorkerAdded:
		b.Workers[d.Host], b.unsaved.registry = d.Worker, true
	case *protocol.DirectiveStated:
		b.stateDirective(e, d)
	case *protocol.DirectiveRevoked:
		revoked := *b.directives[d.ID]
		revoked.Revoked, revoked.Changed = true, e.seq
		b.setDirective(&revoked)
		for name := range b.Actors {
			b.takeAway(name, e.seq, func(id string) bool { return slices.Contains(record.Chain(b.directives, id), &revoked) })
		}
		b.raiseEpoch(e.seq)
	}
}

func (b *Book) stateDirective(e *event, stated *protocol.DirectiveStated) {
	spec := stated.Directive
	d := &record.Directive{Spec: spec, By: e.actor, At: stated.At, Version: stated.Version, Opened: e.seq, Changed: e.seq}
	old := b.directives[spec.ID]
	b.setDirective(d)
	if old != nil {
		d.Opened, d.Pool = old.Opened, old.Pool
		if b.raiseEpoch(e.seq); old.Spec.Holder == spec.Holder {
			return
		}
		b.takeAway(old.Spec.Holder, e.seq, func(id string) bool { return id == spec.ID })
	}
	b.changeActor(spec.Holder, func(a *record.Actor) { a.Holds = append(a.Holds, spec.ID) })
}

func (b *Book) takeAway(name string, seq protocol.Seq, lost func(id string) bool) {
	if i := slices.IndexFunc(b.Actors[name].Holds, lost); i >= 0 {
		b.changeActor(name, func(a *record.Actor) {
			a.Held, a.Lost, a.Holds = a.Holds[i], seq, slices.DeleteFunc(slices.Clone(a.Holds), lost)
		})
	}
}

func (b *Book) changeActor(name string, change func(*record.Actor)) {
	var a record.Actor
	if old := b.Actors[name]; old != nil {
		a = *old
	}
	a.Name = name
	change(&a)
	b.Actors[name], b.unsaved.registry = &a, true
}

func (b *Book) setDirective(d *record.Directive) {
	b.directives[d.Spec.ID] = d
	b.unsaved.directives.add(d.Spec.ID)
}

// raiseEpoch has every open task whose authority this event bears on looked at again.
func (b *Book) raiseEpoch(seq protocol.Seq) {
	b.Epoch = seq
	var affected []protocol.TaskID
	for id, d := range b.desks {
		if t := d.task; t != nil && (b.staleGrant(t) || t.OpenAction() != nil) {
			affected = append(affected, id)
		}
	}
	for _, id := range slices.Sorted(slices.Values(affected)) {
		b.touched.add(id)
	}
}

// changedSince reports whether any of the directives, their holders or the other actors has changed after an event.
func (b *Book) changedSince(seq protocol.Seq, chain []string, actors ...string) bool {
	if b.Epoch <= seq {
		return false
	}
	actor := func(name string) bool { return b.Actors[name] != nil && b.Actors[name].Changed > seq }
	return slices.ContainsFunc(actors, actor) || slices.ContainsFunc(chain, func(id string) bool {
		d := b.directives[id]
		return d == nil || d.Changed > seq || actor(d.Spec.Holder)
	})
}

func (b *Book) staleGrant(t *record.Task) bool {
	return t.Ended == nil && (b.changedSince(t.ResolvedAt, t.Chain, t.Submitter) || b.changedSince(t.ResolvedAt, nil, t.Grant.Accept...))
}

// admitRegistry holds the rules about names and keys, which need the whole registry.
func (b *Book) admitRegistry(e *event) *protocol.Problem {
	switch d := e.data.(type) {
	case *protocol.ActorChanged:
		return b.admitActor(e.kind, d)
	case *protocol.WorkspaceAdded:
		d.Path = path.Clean(d.Path)
		old, known := b.Workspaces[d.Name]
		_, hosted := b.Workers[d.Host]
		switch {
		case known && old != d.Workspace:
			return inUse("name", "the workspace %s is %s on the host %s; choose another name", old.Name, old.Path, old.Host)
		case d.Host != protocol.LocalHost && !hosted:
			return protocol.Problemf(protocol.ReasonNotFound, "host: there is no worker host %s; add it with tenon worker add", d.Host).At("host")
		}
		return full(known, len(b.Workspaces), protocol.MaxWorkspaces, "workspaces")
	case *protocol.ModelAdded:
		_, known := b.Models[d.Name]
		return full(known, len(b.Models), protocol.MaxModels, "models")
	case *protocol.WorkerAdded:
		old, known := b.Workers[d.Host]
		if d.EffectKey != old.EffectKey && b.keyInUse(d.EffectKey) || d.VerifierKey != old.VerifierKey && b.keyInUse(d.VerifierKey) {
			return inUse("effect_key", "one of those keys belongs to someone else; make new ones")
		}
		return full(known, len(b.Workers), protocol.MaxWorkers, "worker hosts")
	case *protocol.DirectiveStated:
		return b.admitDirective(e, d)
	case *protocol.DirectiveRevoked:
		if old := b.directives[d.ID]; old == nil || old.Revoked || d.ID == protocol.RootDirective {
			return notAdmitted("there is no such directive to revoke")
		}
	}
	return nil
}

func (b *Book) admitActor(kind protocol.Kind, d *protocol.ActorChanged) *protocol.Problem {
	old := b.Actors[d.Name]
	switch {
	case kind == protocol.KindActorAdded && old != nil:
		return inUse("name", "there is already an actor %s; choose another name, or give it a new key with tenon actor rotate %[1]s", d.Name)
	case kind != protocol.KindActorAdded && old == nil:
		return protocol.Problemf(protocol.ReasonNotFound, "name: there is no actor %s; see tenon actor list", d.Name).At("name")
	case kind == protocol.KindActorRotated && old.Disabled:
		return protocol.Problemf(protocol.ReasonRevoked, "the actor %s is disabled for good; add one with another name", d.Name)
	case kind == protocol.KindActorDisabled:
		return nil
	case (protocol.ActorKey{Name: d.Name, Key: d.Key}).Validate() != nil:
		return notAdmitted("the actor's name or key is malformed")
	case b.keyInUse(d.Key):
		return inUse("key", "that key is in use; make a new one")
	}
	return full(old != nil, len(b.Actors), protocol.MaxActors, "actors")
}

func (b *Book) admitDirective(e *event, d *protocol.DirectiveStated) *protocol.Problem {
	spec := d.Directive
	old, parent := b.directives[spec.ID], b.directives[spec.Parent]
	switch {
	case parent == nil || b.Actors[spec.Holder] == nil || !protocol.ValidName(spec.ID):
		return notAdmitted("the directive's parent or holder is not in the record")
	case e.kind == protocol.KindDirectiveSuperseded:
		if old == nil || old.Revoked || d.Version != old.Version+1 || spec.Parent != old.Spec.Parent {
			return notAdmitted("the supersession does not follow the version in force")
		}
		return nil
	case old != nil:
		return inUse("id", "the id %s is in use; choose another, or supersede that directive", spec.ID)
	case len(record.Chain(b.directives, spec.Parent)) >= protocol.MaxChain:
		return protocol.Problemf(protocol.ReasonOverloaded, "a chain has at most %d directives; open this one higher up", protocol.MaxChain)
	}
	e.cause = parent.Opened
	return full(false, len(b.directives), protocol.MaxDirectives, "directives")
}

func (b *Book) keyInUse(key string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(b.Actors)), func(a *record.Actor) bool { return a.Key == key }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(b.Workers)), func(w protocol.Worker) bool { return w.EffectKey == key || w.VerifierKey == key })
}

func inUse(field, format string, args ...any) *protocol.Problem {
	return protocol.Problemf(protocol.ReasonNameInUse, format, args...).At(field)
}

func full(known bool, count, limit int, what string) *protocol.Problem {
	if !known && count >= limit {
		return protocol.Problemf(protocol.ReasonOverloaded, "this deployment has its limit of %d %s; start another", limit, what)
	}
	return nil
}
