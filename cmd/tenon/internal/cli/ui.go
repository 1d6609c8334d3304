package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/reviewpage"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/web"
)

// pageLink is what ui and ui serve print.
type pageLink struct {
	URL string `json:"url"`
}

func (a *app) uiCommand() *cobra.Command {
	var page string
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Print a one-time link to the review page",
		Long: `Print a link that signs one browser in to the review page, with your actor's rights.
It works once, within five minutes. Your key is not sent to the page.`,
		Example: `  tenon ui
  tenon ui --as reviewer
  tenon ui --server tls://tenon.example.com:4222 --nkey reviewer.nk --page https://review.example.com`,
		Args: takes(),
		RunE: a.connected(func(ctx context.Context, conn *connection.Conn, _ []string) error {
			link, actor, err := reviewpage.SignIn(ctx, conn, page)
			if err != nil {
				return err
			}
			if !a.out.JSON {
				terminal.Note("Open this link to review as " + actor + ". It works once, within five minutes.")
			}
			return a.out.Print(pageLink{link}, func(p *display.Page) { p.Line(link) })
		}),
	}
	cmd.Flags().StringVar(&page, "page", "", "sign in to the page at this `URL` (or with --server, TENON_PAGE)")
	cmd.AddCommand(a.uiServeCommand())
	return cmd
}

func (a *app) uiServeCommand() *cobra.Command {
	var options web.ServeOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the review page of a deployment",
		Long: `Serve the review page of the deployment at --server. It needs no key and no home.
A stack that tenon up runs serves the page already.`,
		Example: `  tenon ui serve --server nats://127.0.0.1:4222
  tenon ui serve --server tls://nats:4222 --ca ca.pem --http :8443 --host review.example.com --tls-cert page.pem`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.NATS, options.CAFile = a.options.ServerURL(), a.options.CAFile()
			if options.NATS == "" {
				return failure.WithNext(failure.Invalid("server", "is missing: give the NATS URL of the deployment"), "tenon ui serve --server URL")
			}
			return web.Serve(cmd.Context(), options, func(url string) error {
				return a.out.Print(pageLink{url}, func(p *display.Page) {
					p.Line("The review page is at " + url)
					p.Next("tenon ui --server URL --nkey FILE --page " + url)
				})
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Address, "http", "127.0.0.1:0", "listen on `HOST:PORT`")
	flags.StringSliceVar(&options.Hosts, "host", nil, "also answer to this host `NAME`; may be repeated")
	flags.StringVar(&options.CertFile, "tls-cert", "", "serve TLS with the certificate in this PEM `FILE`")
	flags.StringVar(&options.KeyFile, "tls-key", "", "the certificate's key, if it is in another `FILE`")
	return cmd
}
