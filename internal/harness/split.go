package harness

import (
	"net"
	"net/http"
	"os"
	"path"
	"testing"

	"github.com/tenon-runtime/tenon/shared/work"
)

// service is one of a split stack's six, running or not.
type service struct {
	process *process
	http    string
}

// Split runs the six services as separate binaries on one new home, and `tenon up` as their NATS server.
func Split(t testing.TB, options ...Option) *Stack {
	t.Helper()
	s := newStack(t, options)
	s.services = map[work.Service]*service{}
	s.Up()
	for _, name := range work.Services() {
		s.launchService(name, nil)
	}
	for _, name := range work.Services() {
		s.awaitService(name)
	}
	return s
}

// Start starts a service of a split stack again, with further NAME=value pairs in its environment. It returns when
// the service is ready, or has ended: it may have reached a crash point by then.
func (s *Stack) Start(name work.Service, env ...string) {
	s.t.Helper()
	s.launchService(name, env)
	s.awaitService(name)
}

// Stop shuts a service of a split stack down.
func (s *Stack) Stop(name work.Service) { s.services[name].process.stop() }

// Kill ends a service of a split stack with SIGKILL.
func (s *Stack) Kill(name work.Service) { s.services[name].process.kill() }

// Running reports whether a service of a split stack is alive.
func (s *Stack) Running(name work.Service) bool { return s.services[name].process.running() }

// Signal sends a signal, such as SIGSTOP, to a service of a split stack.
func (s *Stack) Signal(name work.Service, signal os.Signal) {
	s.t.Helper()
	Must(s.t, s.services[name].process.cmd.Process.Signal(signal))
}

// ServiceHTTP returns the URL under which a service of a split stack now has /metrics, /healthz and /readyz.
func (s *Stack) ServiceHTTP(name work.Service) string { return s.services[name].http }

func (s *Stack) launchService(name work.Service, env []string) {
	s.t.Helper()
	if old := s.services[name]; old != nil && old.process.running() {
		s.t.Fatalf("%s is running already", name)
	}
	binary := Binary(s.t, path.Join("services", string(name)), s.config.tags...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(s.t, err)
	Must(s.t, listener.Close())
	at := listener.Addr().String()
	env = append([]string{"TENON_HTTP=" + at}, env...)
	s.services[name] = &service{process: s.launch(string(name), []string{binary}, env), http: "http://" + at}
	s.HTTP = s.services[work.Ledger].http
}

func (s *Stack) awaitService(name work.Service) {
	s.t.Helper()
	Eventually(s.t, string(name)+" is ready", func() bool {
		if !s.Running(name) {
			return true
		}
		reply, err := http.Get(s.ServiceHTTP(name) + "/readyz")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
}

// reviveLedger brings back as much as an export needs.
func (s *Stack) reviveLedger() {
	if !s.server.running() {
		s.Up()
	}
	if !s.Running(work.Ledger) {
		s.Start(work.Ledger)
	}
}
