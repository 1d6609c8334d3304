package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func (a *app) workerCommand() *cobra.Command {
	const example = "  tenon worker add build-1 ./build-1\n  tenon workspace add shop /srv/shop --host build-1"
	return family(&cobra.Command{Use: "worker", Short: "Let another host serve its own workspaces", Example: example}, &cobra.Command{
		Use:   "add HOST DIR",
		Short: "Admit a host's effect-svc and verifier-svc, with their keys in DIR",
		Long: `Admit a further host's effect-svc and verifier-svc. DIR becomes their home: move it to that host,
and start both there. For a host that is known already, a new DIR replaces its keys.`,
		Example: example, Args: takes("HOST", "DIR"), ValidArgsFunction: folders,
		RunE: a.connected(a.addWorker),
	})
}

func (a *app) addWorker(ctx context.Context, s *session, args []string) error {
	host := args[0]
	// The host's name goes into the names of files, so it is checked before there are real keys.
	effect, err := keyfile.New()
	verifier, err2 := keyfile.New()
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	worker := protocol.Worker{Host: host, EffectKey: effect.Public, VerifierKey: verifier.Public}
	if err := worker.Validate(); err != nil {
		return err
	}
	h, err := home.OpenService(args[1])
	if err == nil {
		worker, err = furnish(h, host, s.config.CAFile)
	}
	if err != nil {
		return invalid("dir", "%v", err)
	}
	done, err := ask[protocol.Recorded](ctx, s, protocol.VerbWorkerAdd, worker)
	if err != nil {
		return err
	}
	return a.print(struct {
		protocol.Recorded
		Home string `json:"home"`
	}{done, h.Dir}, func(p *display.Page) {
		p.Line("Admitted the host " + host + ". Move " + h.Dir + " there, and keep these two running:")
		p.Line()
		for _, name := range []work.Service{work.Effect, work.Verifier} {
			p.Line("  " + display.Command(string(name), "--home", h.Dir, "--host", host, "--server", s.config.URL))
		}
		p.Next(a.typed("tenon workspace add NAME PATH --host " + host))
	})
}

// furnish puts in h all that a host's workers need to connect, and returns the request that admits them.
func furnish(h *home.Home, host, caFile string) (protocol.Worker, error) {
	effect, err := keyfile.Ensure(h.ServiceKeyFile(work.Effect.On(host)))
	verifier, err2 := keyfile.Ensure(h.ServiceKeyFile(work.Verifier.On(host)))
	worker := protocol.Worker{Host: host, EffectKey: effect.Public, VerifierKey: verifier.Public}
	if err := errors.Join(err, err2); err != nil || caFile == "" {
		return worker, err
	}
	authority, err := os.ReadFile(caFile)
	if err := errors.Join(err, os.MkdirAll(h.TLSDir(), 0o700)); err != nil {
		return worker, err
	}
	return worker, atomicfile.Write(h.CAFile(), authority)
}
