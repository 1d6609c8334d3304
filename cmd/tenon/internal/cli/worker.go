package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/keys"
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

func (a *app) addWorker(ctx context.Context, conn *connection.Conn, args []string) error {
	host := args[0]
	done, err := keys.AddWorker(ctx, conn, host, args[1])
	if err != nil {
		return err
	}
	return a.out.Print(done, func(p *display.Page) {
		p.Line("Admitted the host " + host + ". Move " + done.Home + " there, and keep these two running:")
		p.Line()
		for _, name := range []work.Service{work.Effect, work.Verifier} {
			p.Line("  " + display.Command(string(name), "--home", done.Home, "--host", host, "--server", conn.Config.URL))
		}
		p.Next(a.out.Typed("tenon workspace add NAME PATH --host " + host))
	})
}
