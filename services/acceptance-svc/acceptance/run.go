package acceptance

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/bus"
	"github.com/tenon-runtime/tenon/shared/service"
)

// Run serves acceptance-svc until ctx ends.
func Run(ctx context.Context, env service.Env) error { return bus.ServePure(ctx, env, Decide) }
