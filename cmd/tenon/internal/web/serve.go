package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// ServeOptions say how the page is served on its own.
type ServeOptions struct {
	Config
	// Address is HOST:PORT.
	Address string
	// CertFile, if set, turns TLS on. KeyFile defaults to the same file.
	CertFile, KeyFile string
}

// Serve serves the page, and /healthz, until ctx ends. It calls ready with the page's URL once it listens.
func Serve(ctx context.Context, options ServeOptions, ready func(url string) error) error {
	listener, url, err := options.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	mux := http.NewServeMux()
	mux.Handle("/", New(ctx, options.Config))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxBody}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := ready(url); err != nil {
		return err
	}
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (o ServeOptions) listen() (listener net.Listener, url string, err error) {
	for _, host := range o.Hosts {
		if net.ParseIP(host) == nil && (host == "" || strings.ContainsAny(host, ":/*")) {
			return nil, "", &protocol.Invalid{Field: "host", Message: fmt.Sprintf("%.80q is not a plain name, such as review.example.com", host)}
		}
	}
	if _, err := os.Stat(o.CAFile); o.CAFile != "" && err != nil {
		return nil, "", &protocol.Invalid{Field: "ca", Message: err.Error()}
	}
	secure := o.CertFile != "" || o.KeyFile != ""
	certificate, err := tls.LoadX509KeyPair(o.CertFile, cmp.Or(o.KeyFile, o.CertFile))
	if secure && err != nil {
		return nil, "", &protocol.Invalid{Field: "tls-cert", Message: err.Error()}
	}
	if listener, err = net.Listen("tcp", o.Address); err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --http", err)
	}
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if !secure {
		return listener, "http://" + net.JoinHostPort(host, port), nil
	}
	if len(o.Hosts) > 0 {
		host = o.Hosts[0]
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + net.JoinHostPort(host, port), nil
}
