package view

import (
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/access"
)

// Workspaces lists the workspaces that an actor may see.
func Workspaces(s *state.State, actor string) protocol.WorkspaceList {
	return protocol.WorkspaceList{Workspaces: listed(s, actor, s.Workspaces, func(g protocol.Grant) []string { return g.Workspaces })}
}

// Models lists the models that an actor may see.
func Models(s *state.State, actor string) protocol.ModelList {
	return protocol.ModelList{Models: listed(s, actor, s.Models, func(g protocol.Grant) []string { return g.Models })}
}

func listed[T any](s *state.State, actor string, all map[string]T, field func(protocol.Grant) []string) []T {
	list := []T{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if access.CanList(s.Actors[actor], s.Directives, name, field) {
			list = append(list, all[name])
		}
	}
	return list
}

// Actors lists every actor.
func Actors(s *state.State) (list protocol.ActorList) {
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		list.Actors = append(list.Actors, s.Actors[name].Actor)
	}
	return list
}

// Principals returns who may connect: the enabled actors and the further worker hosts.
func Principals(s *state.State) ([]protocol.ActorKey, []protocol.Worker) {
	var actors []protocol.ActorKey
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		if a := s.Actors[name]; !a.Disabled {
			actors = append(actors, a.ActorKey)
		}
	}
	var workers []protocol.Worker
	for _, host := range slices.Sorted(maps.Keys(s.Workers)) {
		workers = append(workers, s.Workers[host])
	}
	return actors, workers
}
