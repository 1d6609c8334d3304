package client

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Delegate opens a directive below one that the caller holds. Its grant can only narrow its parent's.
func (c *Client) Delegate(ctx context.Context, spec protocol.DirectiveSpec) (protocol.Recorded, error) {
	return ask[protocol.Recorded](ctx, c, protocol.VerbDirectiveOpen, spec)
}

// Supersede replaces the grant of a directive below the caller's. The directive keeps its id and what it has spent.
func (c *Client) Supersede(ctx context.Context, request protocol.SupersedeRequest) (protocol.Recorded, error) {
	return ask[protocol.Recorded](ctx, c, protocol.VerbDirectiveSupersede, request)
}

// Revoke ends a directive below the caller's, and all below that one.
func (c *Client) Revoke(ctx context.Context, id, reason string) (protocol.Recorded, error) {
	return ask[protocol.Recorded](ctx, c, protocol.VerbDirectiveRevoke, protocol.RevokeRequest{ID: id, Reason: reason})
}

// Directive returns a directive's effective grant, its chain and what is left of its budget. The empty id stands for
// the one directive that the caller holds.
func (c *Client) Directive(ctx context.Context, id string) (protocol.Directive, error) {
	return ask[protocol.Directive](ctx, c, protocol.VerbDirectiveShow, protocol.DirectiveRef{ID: id})
}
