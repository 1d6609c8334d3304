package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"

	"github.com/nats-io/nkeys"
	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/web"
	"github.com/tenon-runtime/tenon/shared/client"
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
		RunE: a.connected(func(ctx context.Context, s *session, _ []string) error {
			request, err := linkRequest(s, page)
			if err != nil {
				return err
			}
			link, actor, err := web.Link(ctx, request)
			if err != nil {
				return err
			}
			if !a.json {
				note("Open this link to review as " + actor + ". It works once, within five minutes.")
			}
			return a.print(pageLink{link}, func(p *display.Page) { p.Line(link) })
		}),
	}
	cmd.Flags().StringVar(&page, "page", "", "sign in to the page at this `URL` (or with --server, TENON_PAGE)")
	cmd.AddCommand(a.uiServeCommand())
	return cmd
}

func linkRequest(s *session, page string) (request web.LinkRequest, err error) {
	switch {
	case page != "":
		request.Page = page
	case s.local == nil:
		if request.Page = os.Getenv("TENON_PAGE"); request.Page == "" {
			return request, invalid("page", "with --server, also say where the review page is, as in --page https://review.example.com")
		}
	default:
		// A stack holds its port while it answers on the home's private socket. If it still does, the nonce was its own.
		request.Page, request.Confirm = s.stack.HTTP, func() error {
			if now, running := stack.Running(s.local); !running || now != s.stack {
				return withNext(errors.New("the stack stopped during the sign-in"), "tenon ui")
			}
			return nil
		}
	}
	if request.Key, err = nkeys.ParseDecoratedUserNKey(s.config.Seed); err != nil {
		return request, client.ErrBadKey
	}
	request.Transport, err = trusting(s.config.CAFile)
	return request, err
}

// trusting returns a transport that trusts the deployment's authorities as well as the system's.
func trusting(caFile string) (http.RoundTripper, error) {
	if caFile == "" {
		return http.DefaultTransport, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, invalid("ca", "%v", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(pem)
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}, nil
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
			options.NATS, options.CAFile = a.serverURL(), cmp.Or(a.ca, os.Getenv("TENON_CA"))
			if options.NATS == "" {
				return withNext(invalid("server", "is missing: give the NATS URL of the deployment"), "tenon ui serve --server URL")
			}
			return web.Serve(cmd.Context(), options, func(url string) error {
				return a.print(pageLink{url}, func(p *display.Page) {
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
