package state

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// The ledger resolves no grant. It knows which records a resolution rested on, and whether they have changed since.

// GrantIsStale reports whether anything that a task's grant was resolved from has changed since.
func (s *State) GrantIsStale(t *Task) bool {
	if t.Ended != nil {
		return false
	}
	return s.changedSince(t.ResolvedAt, t.Chain, t.Submitter) || s.changedSince(t.ResolvedAt, nil, t.Grant.Accept...)
}

// Authorized reports whether an action has an authorisation that still stands.
func (s *State) Authorized(t *Task, a *record.Action, now time.Time) bool {
	switch {
	case a.Kind == protocol.ActionRollback:
		return true // it rides on its apply's
	case a.Authorized <= t.ResolvedAt, s.GrantIsStale(t):
		return false
	case a.Until != nil && !now.Before(*a.Until):
		return false
	default:
		return !s.changedSince(a.Authorized, a.Chain, a.By, t.Submitter)
	}
}

// changedSince reports whether any of the directives, their holders or the other actors has changed after an event.
func (s *State) changedSince(seq protocol.Seq, chain []string, actors ...string) bool {
	if s.Epoch <= seq {
		return false
	}
	actorChanged := func(name string) bool { return s.Actors[name] != nil && s.Actors[name].Changed > seq }
	directiveChanged := func(id string) bool {
		d := s.Directives[id]
		return d == nil || d.Changed > seq || actorChanged(d.Spec.Holder)
	}
	return slices.ContainsFunc(actors, actorChanged) || slices.ContainsFunc(chain, directiveChanged)
}

// Authority is the directives and actors that a decision of authority-svc rests on.
type Authority struct {
	Directives map[string]*record.Directive
	Actors     map[string]*record.Actor

	all *State
}

// AuthorityFor returns what a task or a request names, directly or by default. Either may be nil.
func (s *State) AuthorityFor(t *Task, r *record.Request, named Names) Authority {
	a := Authority{Directives: map[string]*record.Directive{}, Actors: map[string]*record.Actor{}, all: s}
	if t != nil {
		a.AddTask(t)
	}
	if r != nil {
		a.addRequest(r, named)
	}
	return a
}

// AddTask adds what a task rests on.
func (a Authority) AddTask(t *Task) {
	a.AddChain(t.Directive())
	a.addActors(t.Submitter)
	a.addActors(t.Spec.Accept...)
	a.addActors(t.Grant.Accept...) // its directives may name others by now, and a follow-up can inherit these
	if action := t.OpenAction(); action != nil {
		a.AddChain(action.Directive)
	}
}

func (a Authority) addRequest(r *record.Request, named Names) {
	a.addActors(r.Actor, named.Holder)
	a.addActors(named.Accept...)
	for _, id := range []string{protocol.RootDirective, named.Directive, named.Parent, named.ID} {
		a.AddChain(id)
	}
	// A request that names no directive falls to its sender's only one, or is told of the one that was lost.
	switch sender := a.all.Actors[r.Actor]; {
	case sender == nil:
	case len(sender.Holds) == 1:
		a.AddChain(sender.Holds[0])
	case len(sender.Holds) == 0:
		a.AddChain(sender.Held)
	}
}

// AddChain adds a directive and those above it, with the actors that they name.
func (a Authority) AddChain(id string) {
	for d := a.all.Directives[id]; d != nil && a.Directives[d.Spec.ID] == nil; d = a.all.Directives[d.Spec.Parent] {
		a.Directives[d.Spec.ID] = d
		a.addActors(d.Spec.Holder, d.By)
		a.addActors(d.Spec.Accept...)
	}
}

func (a Authority) addActors(names ...string) {
	for _, name := range names {
		if actor := a.all.Actors[name]; actor != nil {
			a.Actors[name] = actor
		}
	}
}

// AuthorityMoved reports whether anything in [State.AuthorityFor] has changed after an epoch.
func (s *State) AuthorityMoved(epoch protocol.Seq, t *Task, r *record.Request) bool {
	if epoch >= s.Epoch {
		return false
	}
	if r != nil && r.From != "" {
		return true // a follow-up also rests on its origin's chain, which may be in the archive
	}
	var named Names
	if r != nil {
		named = NamesIn(r.Body)
	}
	a := s.AuthorityFor(t, r, named)
	for _, d := range a.Directives {
		if d.Changed > epoch && d.Changed != d.Opened { // opening one raises no epoch
			return true
		}
	}
	for _, actor := range a.Actors {
		if actor.Changed > epoch {
			return true
		}
	}
	return false
}

// GroupAuthorized reports whether each task of a group has asked for its apply, and has an authorisation that stands.
func (s *State) GroupAuthorized(g *protocol.Group, now time.Time) bool {
	return !slices.ContainsFunc(s.Members(g), func(t *Task) bool {
		a := t.OpenAction()
		return a == nil || !s.Authorized(t, a, now)
	})
}
