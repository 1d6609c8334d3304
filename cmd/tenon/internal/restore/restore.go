// Package restore loads an export, which the caller has audited, into a home or a deployment that has no ledger yet.
package restore

import (
	"context"
	"errors"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	ledger "github.com/tenon-runtime/tenon/services/ledger-svc/ledger/restore"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// ErrNotEmpty means that there is a ledger already, which was left as it is.
var ErrNotEmpty = ledger.ErrNotEmpty

// IntoHome runs the ledger alone, just long enough to take in the export and record its new keys.
func IntoHome(ctx context.Context, h *home.Home, dir string) error {
	if _, running := stack.Running(h); running {
		return ErrNotEmpty
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ready := false
	err := stack.Up(ctx, h, stack.Options{
		Without:      slices.DeleteFunc(work.Services(), func(s work.Service) bool { return s == work.Ledger }),
		BeforeLedger: func(ctx context.Context, env service.Env) error { return ledger.Load(ctx, env, dir) },
		OnReady:      func(stack.Info) { ready = true; stop() },
	})
	if err == nil && !ready {
		return errors.New("the restore was interrupted; give the same command again, and it carries on")
	}
	return err
}

// IntoDeployment takes the place of ledger-svc in the deployment that the environment names, and loads the export.
func IntoDeployment(ctx context.Context, dir string) error {
	return service.Once(ctx, work.Ledger, func(ctx context.Context, env service.Env) error { return ledger.Load(ctx, env, dir) })
}
