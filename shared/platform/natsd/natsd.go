// Package natsd runs a real NATS server in this process, with Tenon's accounts. It is not API.
package natsd

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/accounts"
	"github.com/tenon-runtime/tenon/shared/platform/atomicfile"
)

// Config says where a server keeps its files and where it listens.
type Config struct {
	// Accounts is a folder that [accounts.Prepare] has written, and Store the folder for the streams.
	Accounts, Store string
	// Listen is HOST:PORT, where port 0 takes any that is free.
	Listen string
	// TLS, if set, is a PEM file with a certificate and its key. Clients outside the process must then use TLS.
	TLS string
	Log *slog.Logger
}

// Server is a running server.
type Server struct {
	nats *server.Server
	url  string
}

// Start returns when the server has recovered its streams and takes connections.
func Start(config Config) (*Server, error) {
	options, err := configure(config)
	if err != nil {
		return nil, err
	}
	ns, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("configuring NATS: %w", err)
	}
	log := &logger{log: config.Log, fatal: make(chan error, 1)}
	ns.SetLogger(log, false, false)
	// Start returns once it listens, or has logged why it cannot.
	ns.Start()
	select {
	case err = <-log.fatal:
	default:
		if !ns.ReadyForConnections(time.Minute) {
			err = context.DeadlineExceeded
		}
	}
	if err != nil {
		ns.Shutdown()
		return nil, fmt.Errorf("starting NATS: %w", err)
	}
	return &Server{nats: ns, url: clientURL(config, ns.Addr().(*net.TCPAddr))}, nil
}

// configure goes through a file, since a reload reads that file again and refuses any setting that differs.
func configure(config Config) (*server.Options, error) {
	host, portText, err := net.SplitHostPort(config.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("%q is not an address to listen on; write HOST:PORT, as in 127.0.0.1:4222", config.Listen)
	}
	if port == 0 {
		portText = strconv.Itoa(server.RANDOM_PORT)
	}
	// By default an acknowledged write can stay off the disk for two minutes.
	text := fmt.Sprintf("server_name: tenon\nhost: %s\nport: %s\njetstream: {store_dir: %s, sync_interval: always}\ninclude %q\n",
		quote(host), portText, quote(config.Store), accounts.ConfigFile)
	if config.TLS != "" {
		text += fmt.Sprintf("tls: {cert_file: %s, key_file: %[1]s}\n", quote(config.TLS))
	}
	path := filepath.Join(config.Accounts, "server.conf")
	if err := atomicfile.Write(path, []byte(text)); err != nil {
		return nil, err
	}
	options, err := server.ProcessConfigFile(path)
	if err != nil {
		return nil, fmt.Errorf("the NATS configuration is damaged (%w); remove the folder %s, which is made again from the ledger",
			err, config.Accounts)
	}
	options.NoSigs = true
	return options, nil
}

// quote writes s as a string of the server's configuration language, whose escapes are not Go's.
func quote(s string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

func clientURL(config Config, addr *net.TCPAddr) string {
	scheme, host := "nats://", addr.IP.String()
	if config.TLS != "" {
		scheme = "tls://"
	}
	if addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

// URL returns the address for clients on this host.
func (s *Server) URL() string { return s.url }

// Connect connects without a socket. The options must hold a key, as any client's do.
func (s *Server) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append(options, nats.InProcessServer(s.nats))...)
}

// Node returns the server as an [accounts.Keeper] needs it.
func (s *Server) Node() accounts.Node {
	return accounts.Node{Name: s.url, Dial: s.Connect, Reload: func(context.Context) error { return s.nats.Reload() }}
}

// Clients returns the number of connections, in this process or not.
func (s *Server) Clients() int { return s.nats.NumClients() }

// Stop returns when the server has closed its files.
func (s *Server) Stop() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
