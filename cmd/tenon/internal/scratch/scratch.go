// Package scratch plays a scenario on the real services, in a home of its own that is removed afterwards.
//
// A scenario is written like a test: a step that cannot be taken ends it, and [Play] returns why. Only the goroutine
// that Play calls may use the stack.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/stack"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// patience bounds a whole scenario, which takes about a second on an idle host.
const patience = 3 * time.Minute

// Stack is a NATS server and the services, running in this process.
type Stack struct {
	// Owner is the operator.
	Owner *Actor

	ctx  context.Context
	dir  string
	home *home.Home
	url  string
	// running closes what lasts until the next restart, and lasting what outlives one.
	running, lasting []func() error
}

// failure is what [Stack.Must] panics with.
type failure struct{ error }

// Play starts a stack, less any services named, and calls scenario.
//
// Scenarios run only Tenon's own fixed commands, so the stack runs them even where it cannot contain them.
func Play(ctx context.Context, scenario func(*Stack), without ...work.Service) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the scratch stack gave no answer within %v", patience))
	defer cancel()
	dir, err := os.MkdirTemp("", "tenon-")
	if err != nil {
		return fmt.Errorf("making a scratch folder: %w; set TMPDIR to a folder that you can write to", err)
	}
	s := &Stack{ctx: ctx, dir: dir}
	defer func() {
		err = errors.Join(err, closeAll(&s.running), closeAll(&s.lasting), os.RemoveAll(dir))
	}()
	return s.Try(func() {
		s.home, err = home.Open(filepath.Join(dir, "home"))
		s.Must(err)
		s.Owner = &Actor{Name: protocol.Operator, stack: s}
		s.Start(without...)
		scenario(s)
	})
}

// Try calls steps, and returns what ended them early.
func (s *Stack) Try(steps func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			if err = cause.error; s.ctx.Err() != nil {
				err = context.Cause(s.ctx)
			}
		default:
			panic(cause)
		}
	}()
	steps()
	return nil
}

// Must ends the scenario on an error.
func (s *Stack) Must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Expect ends the scenario unless ok.
func (s *Stack) Expect(ok bool, format string, args ...any) {
	if !ok {
		s.Must(fmt.Errorf(format, args...))
	}
}

// Await returns once done reports true.
func (s *Stack) Await(done func() bool) {
	for !done() {
		s.Must(s.ctx.Err())
		time.Sleep(5 * time.Millisecond)
	}
}

// Context ends with the scenario.
func (s *Stack) Context() context.Context { return s.ctx }

// Start starts a stopped stack from its files, less any services named.
func (s *Stack) Start(without ...work.Service) {
	ctx, cancel := context.WithCancel(s.ctx)
	ready, ended := make(chan stack.Info, 1), make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = stack.Up(ctx, s.home, stack.Options{Without: without, AllowUncontained: true, OnReady: func(info stack.Info) { ready <- info }})
	}()
	s.running = append(s.running, func() error {
		cancel()
		<-ended
		return err
	})
	select {
	case info := <-ready:
		s.url = info.NATS
	case <-ended:
		s.Must(errors.New("the scratch stack did not start"))
	}
}

// Stop stops the server and every service, and closes all connections.
func (s *Stack) Stop() { s.Must(closeAll(&s.running)) }

// Restart stops the stack and starts it again, less any services named.
func (s *Stack) Restart(without ...work.Service) {
	s.Stop()
	s.Start(without...)
}

func closeAll(closers *[]func() error) (err error) {
	for _, closer := range slices.Backward(*closers) {
		err = errors.Join(err, closer())
	}
	*closers = nil
	return err
}

// Path returns a path in the scenario's own folder. The home is "home".
func (s *Stack) Path(elem ...string) string { return filepath.Join(s.dir, filepath.Join(elem...)) }

// AddWorkspace makes a folder with these files, and registers it.
func (s *Stack) AddWorkspace(name string, files map[string]string) {
	for file, text := range files {
		s.Write(name, file, text)
	}
	s.Owner.Do(protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: s.Path("work", name)})
}

// Write writes a workspace's file behind Tenon's back.
func (s *Stack) Write(workspace, file, text string) {
	path := s.Path("work", workspace, file)
	s.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.Must(os.WriteFile(path, []byte(text), 0o644))
}

// Read returns a workspace's file as it is on disk, or nothing if there is none.
func (s *Stack) Read(workspace, file string) string {
	text, err := os.ReadFile(s.Path("work", workspace, file))
	if !errors.Is(err, os.ErrNotExist) {
		s.Must(err)
	}
	return string(text)
}

// AddModel registers an endpoint on loopback that gives the same canned reply to every call.
func (s *Stack) AddModel(name string, reply scripted.Step) *scripted.Model {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	model := scripted.New(reply)
	server := &http.Server{Handler: model, ReadHeaderTimeout: patience}
	go func() { _ = server.Serve(listener) }()
	s.lasting = append(s.lasting, server.Close)
	s.Owner.Do(protocol.VerbModelAdd, protocol.Model{Name: name, API: protocol.APIOpenAI, URL: "http://" + listener.Addr().String()})
	return model
}
