package service

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Main is the whole of a service's own binary. It exits with 0 after SIGINT or SIGTERM, with 1 if the service
// fails or refuses to start, and with 2 for a bad flag or variable.
func Main(name work.Service, run Run) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(exitCode(ctx, name, run, os.Args[1:], os.Getenv, os.Stderr))
}

func exitCode(ctx context.Context, name work.Service, run Run, args []string, getenv func(string) string, stderr io.Writer) int {
	s, err := parseSettings(name, args, getenv, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		_, _ = fmt.Fprintf(stderr, "%s: %v; see %[1]s --help\n", name, err)
		return 2
	}
	if s.health {
		if err := CheckHealth(ctx, s.http, "/readyz"); err != nil {
			_, _ = fmt.Fprintf(stderr, "%s: %v\n", name, err)
			return 1
		}
		return 0
	}
	log := slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: s.level})).With("component", name.On(s.host))
	if err := runAlone(ctx, name, run, s, log); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Canceled)) {
		log.Error("stopped", "error", err)
		return 1
	}
	log.Info("stopped")
	return 0
}

// Once runs a job in a service's place, with the Env that the service's variables describe.
func Once(ctx context.Context, name work.Service, job Run) error {
	s, err := parseSettings(name, nil, os.Getenv, io.Discard)
	if err != nil {
		return err
	}
	return runAlone(ctx, name, job, s, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
}

// CheckHealth returns nil if the server that listens on this host at address answers path with 200.
func CheckHealth(ctx context.Context, address, path string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "0" {
		return errors.New("a health check needs the service's --http HOST:PORT, with a port other than 0")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, port)+path, nil)
	if err != nil {
		return err
	}
	direct := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return errors.New(strings.TrimSpace(string(body)))
	}
	return nil
}
