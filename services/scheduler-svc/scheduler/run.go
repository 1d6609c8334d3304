package scheduler

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/platform/service"
)

// Run serves scheduler-svc until ctx ends.
func Run(ctx context.Context, env service.Env) error { return bus.ServePure(ctx, env, Decide) }
