package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A session is one actor's connection to a deployment.
type session struct {
	*client.Client
	config client.Config
	// local is the home whose stack this is, and stack its addresses. With --server they are nil and empty.
	local *home.Home
	stack stack.Info
}

// homePath returns the home's folder, without creating it.
func (a *app) homePath() (string, error) {
	if a.homeDir != "" {
		return a.homeDir, nil
	}
	dir, err := home.Default()
	if err != nil {
		return "", invalid("home", "%v", err)
	}
	return dir, nil
}

// home opens the home, and creates it on first use.
func (a *app) home() (*home.Home, error) {
	dir, err := a.homePath()
	if err != nil {
		return nil, err
	}
	h, err := home.Open(dir)
	if err != nil {
		return nil, invalid("home", "%v", err)
	}
	return h, nil
}

// serverURL returns the remote deployment that the caller named, if any. A flag wins over a variable.
func (a *app) serverURL() string {
	if a.server != "" || a.homeDir != "" {
		return a.server
	}
	return os.Getenv("TENON_SERVER")
}

// keyFile returns the key that the caller named by its file, if any.
func (a *app) keyFile() string {
	if a.nkey != "" || a.as != "" || a.serverURL() == "" {
		return a.nkey
	}
	return os.Getenv("TENON_NKEY")
}

func (a *app) seed() ([]byte, error) {
	if a.as != "" && a.nkey != "" {
		return nil, invalid("as", "--as and --nkey each say who is calling; give one of them")
	}
	if file := a.keyFile(); file != "" {
		key, err := keyfile.Read(file)
		if err != nil {
			return nil, invalid("nkey", "%v", err)
		}
		return key.Seed, nil
	}
	h, err := a.home()
	if err != nil {
		return nil, err
	}
	seed, err := h.ActorSeed(cmp.Or(a.as, protocol.Operator))
	if err != nil {
		return nil, withNext(invalid("as", "%v", err), "tenon actor list")
	}
	return seed, nil
}

// connect reaches the deployment that the flags name, or else the home's own stack, which it starts if need be.
func (a *app) connect(ctx context.Context) (*session, error) {
	seed, err := a.seed()
	if err != nil {
		return nil, err
	}
	return a.connectWith(ctx, seed)
}

func (a *app) connectWith(ctx context.Context, seed []byte) (s *session, err error) {
	s = &session{config: client.Config{URL: a.serverURL(), Seed: seed, CAFile: a.ca}}
	if s.config.URL != "" {
		s.config.CAFile = cmp.Or(a.ca, os.Getenv("TENON_CA"))
		if err := checkCA(s.config.CAFile); err != nil {
			return nil, err
		}
	} else if a.ca != "" {
		return nil, invalid("ca", "goes with --server; this home's own stack needs none")
	} else {
		if s.local, err = a.home(); err != nil {
			return nil, err
		}
		if s.stack, err = stack.Connect(ctx, s.local); err != nil {
			return nil, err
		}
		s.config.URL, s.config.CAFile = s.stack.NATS, s.stack.CA
	}
	s.Client, err = client.Connect(s.config)
	switch _, malformed := errors.AsType[*url.Error](err); {
	case malformed:
		return nil, invalid("server", "is not a URL such as nats://127.0.0.1:4222")
	case errors.Is(err, client.ErrNotAdmitted):
		return nil, fmt.Errorf("%w: its actor was never added there, is disabled, or has a newer key", err)
	case err != nil && s.local == nil:
		return nil, fmt.Errorf("%w; check --server, and --ca if the server uses TLS", err)
	case err != nil:
		return nil, err
	}
	return s, nil
}

func checkCA(file string) error {
	if file == "" {
		return nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return invalid("ca", "%v", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(pem) {
		return invalid("ca", "%s holds no PEM certificate", file)
	}
	return nil
}

// connected returns a command's RunE, which calls run with a session and closes it afterwards.
func (a *app) connected(run func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer s.Close()
		return run(cmd.Context(), s, args)
	}
}

// ask sends a request, once it is known to be valid, and returns its reply.
func ask[Reply any](ctx context.Context, s *session, verb protocol.Verb, request protocol.Request) (Reply, error) {
	var reply Reply
	if err := request.Validate(); err != nil {
		return reply, err
	}
	err := s.Do(ctx, verb, request, &reply)
	return reply, err
}

func (s *session) whoAmI(ctx context.Context) (protocol.LedgerStatus, error) {
	return ask[protocol.LedgerStatus](ctx, s, protocol.VerbLedgerStatus, protocol.Empty{})
}
