// Package reviewpage ties the review page, which is package web, to a stack, and signs the caller in to it.
package reviewpage

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/web"
	"github.com/tenon-runtime/tenon/shared/client"
)

// Handler returns the review page that a home's own stack serves.
func Handler(ctx context.Context, info stack.Info) http.Handler {
	return web.New(ctx, web.Config{NATS: info.NATS, CAFile: info.CA})
}

// SignIn returns a one-time link to the page at this URL, or with none, to the deployment's own.
func SignIn(ctx context.Context, conn *connection.Conn, page string) (link, actor string, err error) {
	request, err := linkRequest(conn, page)
	if err != nil {
		return "", "", err
	}
	return web.Link(ctx, request)
}

func linkRequest(conn *connection.Conn, page string) (request web.LinkRequest, err error) {
	switch {
	case page != "":
		request.Page = page
	case conn.Home == nil:
		request.Page = os.Getenv("TENON_PAGE")
		if request.Page == "" {
			return request, failure.Invalid("page", "with --server, also say where the review page is, as in --page https://review.example.com")
		}
	default:
		// A stack holds its port while it answers on the home's private socket. If it still does, the nonce was its own.
		request.Page, request.Confirm = conn.Stack.HTTP, func() error {
			if now, running := stack.Running(conn.Home); !running || now != conn.Stack {
				return failure.WithNext(errors.New("the stack stopped during the sign-in"), "tenon ui")
			}
			return nil
		}
	}
	if request.Key, err = nkeys.ParseDecoratedUserNKey(conn.Config.Seed); err != nil {
		return request, client.ErrBadKey
	}
	request.Transport, err = trusting(conn.Config.CAFile)
	return request, err
}

// trusting returns a transport that trusts the deployment's authorities as well as the system's.
func trusting(caFile string) (http.RoundTripper, error) {
	if caFile == "" {
		return http.DefaultTransport, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, failure.Invalid("ca", "%v", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	roots.AppendCertsFromPEM(pem)
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}, nil
}
