package book

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/record"
	"github.com/tenon-runtime/tenon/shared/work"
)

// item gathers the facts that a job's service needs.
func (b *Book) item(j *job, d *desk, now time.Time) *work.Item {
	t := d.task
	it := &work.Item{ID: j.id, Op: j.op, Now: now, Subject: j.subject, Abort: j.abort, Request: j.request, Task: t, Basis: work.Basis{Epoch: b.Epoch}}
	if j.early {
		it.Basis.Boot = b.boot
	}
	if t != nil {
		it.Basis.Task, it.Left = t.Version, b.left(t, false)
	}
	switch service, _ := j.to.Service(); {
	case service == work.Authority:
		b.forAuthority(it, d)
	case service == work.Acceptance && j.request != nil:
		it.Actors = map[string]*record.Actor{}
		b.addActors(it, j.request.Actor)
	case service == work.Effect || service == work.Verifier:
		it.Workspace, it.Blobs = new(b.Workspaces[t.Workspace]), d.blobs
		if j.op == work.OpCall && t.Call.Source != protocol.SourceSupplied {
			it.Models = b.modelsOf(t.Grant)
		}
	}
	it.Task = brief(t, j.op)
	return it
}

func (b *Book) modelsOf(g protocol.Effective) map[string]protocol.Model {
	models := map[string]protocol.Model{}
	for name, m := range b.Models {
		if slices.Contains(g.Models, protocol.Any) || slices.Contains(g.Models, name) {
			models[name] = m
		}
	}
	return models
}

func (b *Book) forAuthority(it *work.Item, d *desk) {
	t, r := it.Task, it.Request
	n := b.gather(it, t, r)
	if t != nil {
		it.StaleGrant = b.staleGrant(t)
		if t.Change != nil {
			it.Needs = append(it.Needs, t.Change.Hash)
		}
		if r != nil && submits(r.Verb) && r.Input != "" && r.Input != t.Input {
			it.Needs = append(it.Needs, r.Input)
		}
	}
	for _, hash := range it.Needs {
		if blob, ok := d.blobs[hash]; ok {
			it.Blobs = map[protocol.Hash][]byte{hash: blob}
		}
	}
	switch {
	case r == nil:
	case submits(r.Verb):
		b.addWorkspaces(it, n.Workspace)
	case r.Verb == protocol.VerbDirectiveList:
		b.addListed(it, r.Actor, n.After)
	}
}

// gather adds the directives and actors that a task or a request names, directly or by default.
func (b *Book) gather(it *work.Item, t *record.Task, r *record.Request) names {
	it.Directives, it.Actors = map[string]*record.Directive{}, map[string]*record.Actor{}
	if t != nil {
		b.addChain(it, t.Directive())
		b.addActors(it, t.Submitter)
		b.addActors(it, t.Spec.Accept...)
		if a := t.OpenAction(); a != nil {
			b.addChain(it, a.Directive)
		}
	}
	if r == nil {
		return names{}
	}
	n := namesIn(r.Body)
	b.addActors(it, r.Actor, n.Holder)
	b.addActors(it, n.Accept...)
	ids := []string{protocol.RootDirective, n.Directive, n.Parent, n.ID}
	if a := b.Actors[r.Actor]; a != nil && len(a.Holds) == 1 {
		ids = append(ids, a.Holds[0])
	} else if a != nil && len(a.Holds) == 0 {
		ids = append(ids, a.Held)
	}
	for _, id := range ids {
		b.addChain(it, id)
	}
	return n
}

// movedSince reports whether anything that authority-svc would be told about a task or a request has changed after an epoch.
func (b *Book) movedSince(epoch protocol.Seq, t *record.Task, r *record.Request) bool {
	if epoch >= b.Epoch {
		return false
	}
	var it work.Item
	b.gather(&it, t, r)
	for _, d := range it.Directives {
		if d.Changed > epoch && d.Changed != d.Opened {
			return true
		}
	}
	for _, a := range it.Actors {
		if a.Changed > epoch {
			return true
		}
	}
	return false
}

func (b *Book) addChain(it *work.Item, id string) {
	for d := b.directives[id]; d != nil && it.Directives[d.Spec.ID] == nil; d = b.directives[d.Spec.Parent] {
		it.Directives[d.Spec.ID] = d
		b.addActors(it, d.Spec.Holder, d.By)
		b.addActors(it, d.Spec.Accept...)
	}
}

func (b *Book) addActors(it *work.Item, names ...string) {
	const enough = 20 // to tell one directive from several, and to name some
	for _, name := range names {
		if a := b.Actors[name]; a != nil {
			if it.Actors[name] = a; len(a.Holds) > enough {
				it.Actors[name] = new(*a)
				it.Actors[name].Holds = a.Holds[:enough]
			}
		}
	}
}

// addWorkspaces adds the one that is named, or else enough of them to tell whether just one is possible.
func (b *Book) addWorkspaces(it *work.Item, named string) {
	it.Workspaces = map[string]protocol.Workspace{}
	add := func(names ...string) {
		for _, name := range names {
			if w, ok := b.Workspaces[name]; ok {
				it.Workspaces[name] = w
			}
		}
	}
	if it.Task != nil {
		add(it.Task.Workspace)
	}
	if add(named); named != "" {
		return
	}
	var own protocol.Grant
	_ = work.Decode(it.Request.Body, &own)
	add(own.Workspaces...)
	for _, d := range it.Directives {
		add(d.Spec.Workspaces...)
	}
	for name := range b.Workspaces {
		if add(name); len(it.Workspaces) > 1 {
			break
		}
	}
}

func (b *Book) addListed(it *work.Item, actor, after string) {
	for id := range b.directives {
		if id > after && slices.ContainsFunc(record.Chain(b.directives, id), func(d *record.Directive) bool { return d.Spec.Holder == actor }) {
			it.Listed = append(it.Listed, id)
		}
	}
	slices.Sort(it.Listed)
	room := 2 << 20
	for i, id := range it.Listed {
		if i > protocol.MaxPage || i > 1 && room < 0 {
			it.Listed, it.More = it.Listed[:i], true
			break
		}
		b.addChain(it, id)
		spec, _ := work.Encode(b.directives[id])
		room -= len(spec)
	}
}

// brief returns a task less the parts that an op does not read, since items are most of what crosses the bus.
// A service sees those parts as empty, so put one back before its service starts to use it.
func brief(t *record.Task, op work.Op) *record.Task {
	if t == nil || op == work.OpRequest || op == work.OpQuestion {
		return t
	}
	c := *t
	c.Fingerprint, c.Decision, c.Advised, c.Callers = "", nil, nil, nil
	if op != work.OpResolve {
		c.Spec.Checks = nil
	}
	if op == work.OpAct || op == work.OpCheck {
		c.Call = nil
	}
	if op == work.OpAct {
		c.Runs, c.Checks = nil, nil
	}
	return &c
}
