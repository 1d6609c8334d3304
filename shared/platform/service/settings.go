package service

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Confinement is how far the operator lets a worker's containment be lowered.
type Confinement struct {
	Level            protocol.Containment
	AllowUncontained bool
}

// ConfinementFrom reads TENON_CONTAINMENT and TENON_ALLOW_UNCONTAINED.
func ConfinementFrom(getenv func(string) string) (Confinement, error) {
	var c Confinement
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	c.define(flags)
	return c, fromEnvironment(flags, getenv)
}

func (c *Confinement) define(flags *flag.FlagSet) {
	flags.Func("containment", "the highest `level` of containment to use (default: the best there is)", func(s string) error {
		switch c.Level = protocol.Containment(s); c.Level {
		case protocol.ContainmentFull, protocol.ContainmentLandlock, protocol.ContainmentNone:
			return nil
		}
		return errors.New("use full, landlock or none")
	})
	flags.BoolFunc("allow-uncontained", "run commands even where they cannot be contained", func(s string) (err error) {
		if c.AllowUncontained, err = strconv.ParseBool(s); err != nil {
			return errors.New("use 1 or 0")
		}
		return nil
	})
}

// settings is what a service that runs by itself is told.
type settings struct {
	home, server, ca, http, host string
	replicas                     int
	level                        slog.Level
	health                       bool
	Confinement
}

func isWorker(s work.Service) bool { return s == work.Effect || s == work.Verifier }

// parseSettings reads flags, and for each one that is not given, its variable.
func parseSettings(name work.Service, args []string, getenv func(string) string, usage io.Writer) (settings, error) {
	s := settings{replicas: 1}
	flags := flag.NewFlagSet(string(name), flag.ContinueOnError)
	flags.StringVar(&s.home, "home", "", "the `folder` with this service's key and files (default $XDG_STATE_HOME/tenon)")
	flags.StringVar(&s.server, "server", "", "the `URL` of each NATS server, with commas between (default: the one that runs on the home)")
	flags.StringVar(&s.ca, "ca", "", "a PEM `file` of the authorities that vouch for the servers (default: the home's tls/ca.pem, else the system's)")
	flags.StringVar(&s.http, "http", "127.0.0.1:0", "the `address` for /metrics, /healthz and /readyz")
	flags.TextVar(&s.level, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error")
	if name == work.Ledger {
		flags.IntVar(&s.replicas, "replicas", 1, "the `number` of copies of each stream: 1, 3 or 5")
	}
	if isWorker(name) {
		flags.StringVar(&s.host, "host", protocol.LocalHost, "the `name` of the worker host")
		s.define(flags)
	}
	if err := fromEnvironment(flags, getenv); err != nil {
		return s, err
	}
	flags.BoolVar(&s.health, "health", false, "ask the service at --http whether it is ready, and exit with 0 if so")
	flags.SetOutput(io.Discard)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		_, _ = fmt.Fprintf(usage, "Usage: %s [flags]\n\nEach flag but -health has a variable, such as TENON_LOG_LEVEL for -log-level.\n\n", name)
		flags.SetOutput(usage)
		flags.PrintDefaults()
		return s, err
	case err != nil:
		return s, err
	case flags.NArg() > 0:
		return s, fmt.Errorf("%.80q is not a flag", flags.Arg(0))
	case s.replicas != 1 && s.replicas != 3 && s.replicas != 5:
		return s, errors.New("--replicas must be 1, 3 or 5")
	case isWorker(name) && !protocol.ValidName(s.host):
		return s, fmt.Errorf("--host %.80q is not a name: use lower-case letters, digits, - and _", s.host)
	}
	return s, nil
}

func fromEnvironment(flags *flag.FlagSet, getenv func(string) string) (err error) {
	flags.VisitAll(func(f *flag.Flag) {
		variable := "TENON_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := strings.TrimSpace(getenv(variable)); value != "" && err == nil {
			if err = f.Value.Set(value); err != nil {
				err = fmt.Errorf("%s cannot be %.80q: %w", variable, value, err)
			}
		}
	})
	return err
}
