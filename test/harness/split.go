package harness

import (
	"net/http"
	"os"
	"path"
	"regexp"
	"testing"

	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// service is one of a split stack's six, running or not.
type service struct {
	process *process
	http    string
	logFrom int // where this run begins in the log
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

// WantRunning ends the test if `tenon up`, or a service of a split stack, is not alive.
func (s *Stack) WantRunning() {
	s.t.Helper()
	processes := []*process{s.server}
	for _, service := range s.services {
		processes = append(processes, service.process)
	}
	for _, p := range processes {
		if !p.running() {
			s.t.Fatalf("%s has ended: %s", p.name, p.cmd.ProcessState)
		}
	}
}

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
	earlier, _ := os.ReadFile(s.path("logs", string(name)+".log"))
	env = append([]string{"TENON_HTTP=127.0.0.1:0"}, env...)
	s.services[name] = &service{process: s.launch(string(name), []string{binary}, env), logFrom: len(earlier)}
}

// A service chooses its own port and logs it. One that the test chose could be taken before the service listens.
var loggedAddress = regexp.MustCompile(`"msg":"starting".*"http":"([^"]+)"`)

func (s *Stack) awaitService(name work.Service) {
	s.t.Helper()
	started := s.services[name]
	Eventually(s.t, string(name)+" is ready", func() bool {
		if !s.Running(name) {
			return true
		}
		log, err := os.ReadFile(s.path("logs", string(name)+".log"))
		Must(s.t, err)
		found := loggedAddress.FindSubmatch(log[started.logFrom:])
		if found == nil {
			return false
		}
		started.http = string(found[1])
		reply, err := http.Get(started.http + "/readyz")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
	s.HTTP = s.services[work.Ledger].http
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
