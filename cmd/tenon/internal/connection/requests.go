package connection

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Ask sends a request, once it is known to be valid, and returns its reply.
func Ask[Reply any](ctx context.Context, conn *Conn, verb protocol.Verb, request protocol.Request) (Reply, error) {
	var reply Reply
	if err := request.Validate(); err != nil {
		return reply, err
	}
	err := conn.Do(ctx, verb, request, &reply)
	return reply, err
}

// WhoAmI returns the caller's actor, and how far the ledger has come.
func (conn *Conn) WhoAmI(ctx context.Context) (protocol.LedgerStatus, error) {
	return Ask[protocol.LedgerStatus](ctx, conn, protocol.VerbLedgerStatus, protocol.Empty{})
}

// Workspaces lists the workspaces.
func (conn *Conn) Workspaces(ctx context.Context) (protocol.WorkspaceList, error) {
	return Ask[protocol.WorkspaceList](ctx, conn, protocol.VerbWorkspaceList, protocol.Empty{})
}

// Actors lists the actors.
func (conn *Conn) Actors(ctx context.Context) (protocol.ActorList, error) {
	return Ask[protocol.ActorList](ctx, conn, protocol.VerbActorList, protocol.Empty{})
}

// Directives reads every page of the directives at or below the caller's.
func (conn *Conn) Directives(ctx context.Context) (protocol.DirectiveList, error) {
	all := protocol.DirectiveList{Directives: []protocol.Directive{}}
	var request protocol.DirectiveListRequest
	for {
		page, err := Ask[protocol.DirectiveList](ctx, conn, protocol.VerbDirectiveList, request)
		all.Directives = append(all.Directives, page.Directives...)
		if err != nil || page.More == "" {
			return all, err
		}
		request.After = page.More
	}
}

// Newest reads pages of tasks until it has as many as the request's limit, which may be more than a page.
func (conn *Conn) Newest(ctx context.Context, request protocol.TaskListRequest) (protocol.TaskList, error) {
	list := protocol.TaskList{Tasks: []protocol.Result{}}
	limit := request.Limit
	for {
		request.Limit = min(limit-len(list.Tasks), protocol.MaxPage)
		page, err := Ask[protocol.TaskList](ctx, conn, protocol.VerbTaskList, request)
		list.Tasks = append(list.Tasks, page.Tasks...)
		list.More, list.Head = page.More, page.Head
		if err != nil || page.More == 0 || len(list.Tasks) >= limit {
			return list, err
		}
		request.Before = page.More
	}
}
