package dispatch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

const (
	// maxHolds is enough of an actor's directives to tell one from several, and to name some.
	maxHolds = 20
	// maxListedBytes bounds the directives of one page of a list.
	maxListedBytes = 2 << 20
)

// authorityFacts gathers what bears on a task, on a request, or on both. Origin is the task that the request follows up.
func authorityFacts(s *state.State, t, origin *state.Task, r *record.Request) *work.AuthorityFacts {
	var named state.Names
	var trial batch.Trial
	switch {
	case r == nil:
	case r.Verb == protocol.VerbBatchSubmit:
		_ = work.Decode(r.Body, &trial) // the ledger wrote it
		named = state.Names{ID: trial.Directive.ID, Parent: trial.Directive.Parent}
	default:
		named = state.NamesIn(r.Body)
	}
	authority := s.AuthorityFor(t, r, named)
	facts := &work.AuthorityFacts{Request: r, Directives: authority.Directives, Actors: authority.Actors}
	if t != nil {
		facts.Task, facts.StaleGrant = &t.Task, s.GrantIsStale(t)
	}
	if r != nil && len(s.Forges) > 0 {
		facts.Forges = maps.Clone(s.Forges)
	}
	if t != nil && r != nil {
		facts.History = &work.TaskHistory{Fingerprint: t.Fingerprint, Callers: t.Callers}
	}
	switch {
	case r == nil:
		facts.Task = outline(&t.Task)
	case origin != nil:
		authority.AddTask(origin)
		facts.Origin, facts.OriginWaits, facts.OriginSpent = &origin.Task, origin.Waiting() != nil, &origin.Pool.Spent
	case record.IsSubmission(r.Verb):
		var own protocol.Grant
		if named.Workspace == "" {
			_ = work.Decode(r.Body, &own) // authority-svc refuses a body that cannot be read
		}
		facts.Workspaces = workspacesFor(s, facts, named.Workspace, own.Workspaces)
	case r.Verb == protocol.VerbBatchSubmit:
		facts.Workspaces = map[string]protocol.Workspace{}
		for _, tried := range trial.Tasks {
			maps.Copy(facts.Workspaces, workspacesFor(s, facts, tried.Spec.Workspace, tried.Spec.Workspaces))
		}
	case r.Verb == protocol.VerbDirectiveList:
		facts.Listed, facts.More = listDirectives(s, authority, r.Actor, cmp.Or(named.After...))
	}
	for name, actor := range facts.Actors {
		if len(actor.Holds) > maxHolds {
			facts.Actors[name] = new(*actor)
			facts.Actors[name].Holds = actor.Holds[:maxHolds]
		}
	}
	return facts
}

// authorityNeeds names the task's change or its origin's, and the input of a submission that differs from the task's own.
func authorityNeeds(t, origin *state.Task, r *record.Request) (hashes []protocol.Hash) {
	if t == nil && origin != nil && origin.Latest() != nil {
		return []protocol.Hash{origin.Latest().Hash}
	}
	if t == nil {
		return nil
	}
	if t.Change != nil && t.Dropped == 0 {
		hashes = append(hashes, t.Change.Written())
	}
	submitted := r != nil && record.IsSubmission(r.Verb)
	if submitted && r.Input != "" && r.Input != t.Input {
		hashes = append(hashes, r.Input)
	}
	return hashes
}

// workspacesFor returns the workspace that a submission names, or else enough of them to tell whether just one is possible.
func workspacesFor(s *state.State, facts *work.AuthorityFacts, named string, stated []string) map[string]protocol.Workspace {
	found := map[string]protocol.Workspace{}
	add := func(names ...string) {
		for _, name := range names {
			if w, registered := s.Workspaces[name]; registered {
				found[name] = w
			}
		}
	}
	if facts.Task != nil {
		add(facts.Task.Workspace)
	}
	if named != "" {
		add(named)
		return found
	}
	add(stated...)
	for _, d := range facts.Directives {
		add(d.Spec.Workspaces...)
	}
	for name := range s.Workspaces {
		add(name)
		if len(found) > 1 {
			break
		}
	}
	return found
}

// listDirectives returns a page of the directives that an actor may list, and adds their chains to authority.
func listDirectives(s *state.State, authority state.Authority, actor, after string) (ids []string, more bool) {
	for id := range s.Directives {
		if id > after && access.CanListDirective(actor, record.Chain(s.Directives, id)) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	room := maxListedBytes
	for i, id := range ids {
		if i > protocol.MaxPage || i > 1 && room < 0 {
			return ids[:i], true
		}
		authority.AddChain(id)
		encoded, _ := work.Encode(s.Directives[id])
		room -= len(encoded)
	}
	return ids, false
}
