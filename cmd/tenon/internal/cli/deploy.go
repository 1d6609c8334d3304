package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/audit"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/restore"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/volumes"
	"github.com/tenon-runtime/tenon/shared/platform/service"
)

// deployCommand is hidden, and no part of the interface: only the compose files of the same version call it.
func (a *app) deployCommand() *cobra.Command {
	health := &cobra.Command{
		Use: "health ADDRESS", Short: "Ask the review page whether it is alive", Args: takes("ADDRESS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return service.CheckHealth(cmd.Context(), args[0], "/healthz")
		},
	}
	return family(&cobra.Command{Use: "deploy", Short: "Steps of the compose files", Hidden: true}, a.deployInit(), a.deployRestore(), health)
}

func (a *app) deployInit() *cobra.Command {
	var shape volumes.Shape
	var names string
	cmd := &cobra.Command{
		Use: "init DIR", Short: "Make the keys and accounts that the volumes in DIR lack", Args: takes("DIR"),
		RunE: func(_ *cobra.Command, args []string) error {
			shape.Names = strings.Fields(strings.ReplaceAll(names, ",", " "))
			if err := volumes.Fill(args[0], shape, time.Now()); err != nil {
				return failure.WithNext(err, "docker compose up --wait")
			}
			return a.out.Print(struct{}{}, func(p *display.Page) {
				p.Line("The keys and the accounts are in place.")
				p.Next("docker compose cp setup:" + args[0] + "/operator/actors/owner.nk .")
			})
		},
	}
	cmd.Flags().BoolVar(&shape.Cluster, "cluster", false, "also make certificates for three servers")
	cmd.Flags().StringVar(&names, "names", "", "further host `NAMES` and addresses for the certificates, with commas between")
	return cmd
}

func (a *app) deployRestore() *cobra.Command {
	var anchors audit.Options
	cmd := &cobra.Command{
		Use: "restore DIR", Short: "Load an export, in the place of ledger-svc", Args: takes("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := a.passAudit(cmd, args[0], anchors); err != nil {
				return err
			}
			if err := restore.IntoDeployment(cmd.Context(), args[0]); errors.Is(err, restore.ErrNotEmpty) {
				return failure.WithNext(failure.Invalid("", "this project has a ledger already, which was left as it is; restore under a new COMPOSE_PROJECT_NAME"),
					"docker compose ls --all")
			} else if err != nil {
				return failure.WithNext(err, "docker compose ps")
			}
			return a.out.Print(struct{}{}, func(p *display.Page) {
				p.Line("The export is loaded.")
				p.Next("docker compose up --wait")
			})
		},
	}
	anchorFlags(cmd, &anchors)
	return cmd
}
