package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/command/shellenv"
	"github.com/tenon-runtime/tenon/shared/platform/accounts"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// runAlone builds the Env of a service that has the process to itself, and runs it.
func runAlone(ctx context.Context, name work.Service, run Run, s settings, log *slog.Logger) error {
	p := name.On(s.host)
	h, key, err := openHome(s.home, p)
	if err != nil {
		return err
	}
	to, err := findServers(s, h)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.http)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --http", err)
	}
	monitor := NewMonitor(p)
	defer monitor.Serve(listener, nil)()
	log.Info("starting", "http", "http://"+listener.Addr().String(), "home", h.Dir)

	conn, err := to.connect(ctx, key, p, log)
	if err != nil {
		return err
	}
	defer Close(conn)
	env := Env{
		Conn: conn, Principal: p, Dir: h.ServiceDir(p), Log: log, Replicas: s.replicas, Busy: func(bool) {},
		Home: h.Dir, Shell: func(string) ([]string, bool) { return nil, false },
		Containment: s.Level, AllowUncontained: s.AllowUncontained,
	}
	env.Metrics, env.Ready = monitor.Attach(p, conn)
	if err := os.MkdirAll(env.Dir, 0o700); err != nil {
		return err
	}
	if isWorker(name) {
		shells, err := shellenv.Listen(h.RunDir())
		if err != nil {
			return err
		}
		defer shells.Close()
		env.Shell = shells.Lookup
	}
	if name == work.Ledger {
		keeper, err := to.keeper(h, key, log)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go keeper.Run(ctx)
		env.Accounts, env.OperatorKey = keeper, keeper.OperatorKey()
	}
	return run(ctx, env)
}

func openHome(dir string, p work.Principal) (h *home.Home, key keyfile.Key, err error) {
	if dir == "" {
		if dir, err = home.Default(); err != nil {
			return nil, key, err
		}
	}
	if h, err = home.OpenService(dir); err != nil {
		return nil, key, err
	}
	if key, err = keyfile.Read(h.ServiceKeyFile(p)); errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("there is no key at %s; give --home the folder that `tenon up`, the compose set-up or `tenon worker add` made for this service",
			h.ServiceKeyFile(p))
	}
	return h, key, err
}

// servers is a NATS deployment, and how to trust it.
type servers struct {
	urls  []string
	trust []nats.Option
}

func findServers(s settings, h *home.Home) (servers, error) {
	if s.server == "" {
		address, err := os.ReadFile(h.AddressFile())
		if err != nil {
			return servers{}, fmt.Errorf("no server has run on the home %s; name one with --server", h.Dir)
		}
		s.server = string(address)
	}
	to := servers{urls: strings.Fields(strings.ReplaceAll(s.server, ",", " "))}
	if _, err := os.Stat(h.CAFile()); s.ca == "" && err == nil && strings.Contains(s.server, "tls://") {
		s.ca = h.CAFile()
	}
	if s.ca != "" {
		to.trust = []nats.Option{nats.RootCAs(s.ca)}
	}
	// An option that cannot be applied would otherwise look like a server that is away.
	for _, option := range to.trust {
		if err := option(&nats.Options{}); err != nil {
			return to, fmt.Errorf("--ca %s: %w", s.ca, err)
		}
	}
	if len(to.urls) == 0 {
		return to, errors.New("--server names no server")
	}
	return to, nil
}

// connect waits for a server that admits key, for as long as it takes.
func (to servers) connect(ctx context.Context, key keyfile.Key, p work.Principal, log *slog.Logger) (*nats.Conn, error) {
	options := append(ConnOptions(key, string(p), log), to.trust...)
	said := ""
	for attempt := 1; ; attempt++ {
		conn, err := nats.Connect(strings.Join(to.urls, ","), options...)
		if err == nil {
			return conn, nil
		}
		if errors.Is(err, nats.ErrAuthorization) {
			err = fmt.Errorf("the server does not admit the key %s; a further host is admitted by `tenon worker add`", key.Public)
		}
		if err.Error() != said {
			said = err.Error()
			log.Warn("waiting for NATS", "servers", to.urls, "error", err)
		}
		select {
		case <-time.After(reconnectDelay(attempt)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (to servers) keeper(h *home.Home, ledger keyfile.Key, log *slog.Logger) (*accounts.Keeper, error) {
	system, err := keyfile.Read(h.SystemKeyFile())
	if err != nil {
		return nil, err
	}
	nodes := make([]accounts.Node, len(to.urls))
	for i, url := range to.urls {
		nodes[i] = accounts.External(url, system, to.trust...)
	}
	return accounts.NewKeeper(h.AccountsDir(), ledger, nodes, log)
}
