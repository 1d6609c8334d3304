package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/command/shellenv"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/localsock"
	"github.com/tenon-runtime/tenon/shared/platform/natsd"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Options say how a stack runs. The zero value is all six services on free loopback ports.
type Options struct {
	// Listen and HTTP are HOST:PORT. Beyond loopback, NATS requires TLS.
	Listen, HTTP string
	// Idle, unless zero, ends the stack after that long with no running task and no client.
	Idle time.Duration
	// Background says that [Connect] started this process. Idle and Log are then the stack's to choose.
	Background bool
	// Without names the services that run elsewhere.
	Without []work.Service
	// AllowUncontained does what TENON_ALLOW_UNCONTAINED does.
	AllowUncontained bool
	// Page serves every path that is not for monitoring. Its context ends with the stack.
	Page func(context.Context, Info) http.Handler
	// BeforeLedger is called with the ledger's Env before any service starts.
	BeforeLedger func(context.Context, service.Env) error
	OnReady      func(Info)
	Log          *slog.Logger
}

type stack struct {
	home    *home.Home
	options Options
	runs    map[work.Service]service.Run
	log     *slog.Logger
	build   build
	life    context.Context // ends when the stack is to stop
	end     context.CancelCauseFunc
	report  *os.File      // where a background stack's starter waits
	settled chan struct{} // closed once the stack has started or failed to

	// These are set while it starts.
	info    Info
	server  *natsd.Server
	shells  *shellenv.Store
	monitor *service.Monitor
	running []*running

	mu      sync.Mutex
	outcome reply
	busy    bool
	used    time.Time
}

// Up runs a stack until ctx ends, [Down] is called or a service fails. A background stack gives way to it.
func Up(ctx context.Context, h *home.Home, options Options) error {
	return up(ctx, h, options, services())
}

func up(ctx context.Context, h *home.Home, options Options, runs map[work.Service]service.Run) error {
	s := &stack{home: h, options: options, runs: runs, build: thisBuild(), settled: make(chan struct{})}
	s.log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	s.life, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)

	err = s.serve(lock)
	if _, left := errors.AsType[leaving](err); left || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		s.log.Info("stopped", "why", err.Error())
		return nil
	}
	return err
}

func (s *stack) lock(ctx context.Context) (lock *lockFile, err error) {
	if s.options.Background {
		s.log = slog.New(slog.NewJSONHandler(boundedLog{s.home}, nil))
		lock, s.report, err = inherit(s.home)
		return lock, err
	}
	other, lock, err := findOrLock(ctx, s.home, request{Op: opReplace})
	switch {
	case lock != nil || err != nil:
		return lock, err
	case other.Background:
		return nil, fmt.Errorf("a stack runs in the background on %s and has a task in hand; let it finish, or stop it with `tenon down`", s.home.Dir)
	}
	return nil, fmt.Errorf("a stack already runs on %s, at %s; stop it with `tenon down`, or choose another --home", s.home.Dir, other.NATS)
}

// leaving is a reason to stop that is no failure.
type leaving string

func (l leaving) Error() string { return string(l) }

func (s *stack) leave(why leaving) { s.end(why) }

// serve returns why the stack stopped.
func (s *stack) serve(lock *lockFile) error {
	control, err := localsock.Listen(socketPath(s.home))
	if err != nil {
		return s.settle(err)
	}
	defer func() {
		if lock.guards(s.home) { // otherwise that name may belong to a new home's stack
			_ = os.Remove(socketPath(s.home))
		}
		_ = control.Close()
	}()
	go localsock.Serve(control, s.control)

	stop, err := s.start()
	if err = s.settle(err); err == nil {
		s.log.Info("ready", "nats", s.info.NATS, "http", s.info.HTTP, "pid", os.Getpid())
		if s.options.OnReady != nil {
			s.options.OnReady(s.info)
		}
		s.watch(lock)
		err = context.Cause(s.life)
	}
	return cmp.Or(stop(), err)
}

// settle tells all who wait how the start went, and returns its error.
func (s *stack) settle(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcome, s.used = reply{Info: s.info, Background: s.options.Background}, time.Now()
	if _, left := errors.AsType[leaving](err); left || errors.Is(err, context.Canceled) {
		s.outcome.Leaving = true
	} else if err != nil {
		s.outcome.Error = err.Error()
	}
	if s.report != nil {
		_ = json.NewEncoder(s.report).Encode(s.outcome) // its starter may have been interrupted
		_ = s.report.Close()
	}
	close(s.settled)
	return err
}

// start returns a function that stops whatever did start, even with an error.
func (s *stack) start() (stop func() error, err error) {
	stopHTTP := func() {}
	stop = func() error {
		stopHTTP()
		err := s.stopServices()
		if s.shells != nil {
			s.shells.Close()
		}
		if s.server != nil {
			s.server.Stop()
		}
		return err
	}
	confinement, err := service.ConfinementFrom(os.Getenv)
	if err == nil && s.options.Background {
		s.options.Idle, err = idleFrom(os.Getenv("TENON_IDLE"))
	}
	if err != nil {
		return stop, err
	}
	confinement.AllowUncontained = confinement.AllowUncontained || s.options.AllowUncontained
	if err := s.home.PrepareServer(); err != nil {
		return stop, err
	}
	if err := s.startServer(); err != nil {
		return stop, err
	}
	if s.shells, err = shellenv.Listen(s.home.RunDir()); err != nil {
		return stop, err
	}
	listener, err := s.listenHTTP()
	if err != nil {
		return stop, err
	}
	var page http.Handler
	if s.options.Page != nil {
		page = s.options.Page(s.life, s.info)
	}
	s.monitor = service.NewMonitor(s.principals()...)
	stopHTTP = s.monitor.Serve(listener, page)
	return stop, s.startServices(confinement)
}
