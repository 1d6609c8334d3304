package harness

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

type config struct {
	env, tags []string
	noAudit   bool
	holdPorts bool
	binary    string
}

// Option changes how a stack or a folder of scripts runs.
type Option func(*config)

// Env adds NAME=value pairs to the environment of every program.
func Env(pairs ...string) Option { return func(c *config) { c.env = append(c.env, pairs...) } }

// Tags builds the binaries with build tags, such as crashpoints.
func Tags(tags ...string) Option { return func(c *config) { c.tags = append(c.tags, tags...) } }

// NoAudit leaves out the audit at the end, for a test that damages its home.
func NoAudit() Option { return func(c *config) { c.noAudit = true } }

// Executable starts with another tenon than this module's, such as a release's. [Stack.Use] changes it later.
func Executable(binary string) Option { return func(c *config) { c.binary = binary } }

func configure(options []Option) (c config) {
	for _, option := range options {
		option(&c)
	}
	return c
}

// Stack is a running deployment, with a user who is its operator.
type Stack struct {
	*user
	Home string
	// URL is that of NATS, and stays the same across restarts. HTTP is that of the page and the metrics; in a split
	// stack it is ledger-svc's.
	URL, HTTP string

	config   config
	server   *process
	upHTTP   string
	services map[work.Service]*service // nil unless split
}

// Start runs `tenon up` on a new home.
func Start(t testing.TB, options ...Option) *Stack {
	t.Helper()
	s := newStack(t, options)
	s.Up()
	return s
}

func newStack(t testing.TB, options []Option) *Stack {
	t.Helper()
	c := configure(options)
	u := newUser(t, c)
	s := &Stack{user: u, Home: u.path("home"), config: c}
	if c.holdPorts {
		s.URL, s.upHTTP = "nats://"+holdPort(t), "http://"+holdPort(t)
	}
	t.Cleanup(s.stopAll)
	t.Cleanup(s.auditAtEnd)
	return s
}

// Up starts `tenon up` again, with further NAME=value pairs in its environment, and returns when it is ready.
// In a split stack that is the NATS server alone.
func (s *Stack) Up(env ...string) {
	s.t.Helper()
	if s.server.running() {
		s.t.Fatal("the stack is up already")
	}
	argv := []string{s.binary, "up", "--json", "--listen", address(s.URL), "--http", address(s.upHTTP)}
	if s.services != nil {
		for _, name := range work.Services() {
			argv = append(argv, "--without", string(name))
		}
	}
	s.server = s.launch("up", argv, env)
	var ready struct{ NATS, HTTP string }
	line := s.server.firstLine()
	if json.Unmarshal(line, &ready) != nil || ready.NATS == "" {
		s.t.Fatalf("tenon up printed %s", line)
	}
	if s.URL, s.upHTTP = ready.NATS, ready.HTTP; s.services == nil {
		s.HTTP = ready.HTTP
	}
}

// address returns where an earlier run listened, or else a free port.
func address(earlier string) string {
	if u, err := url.Parse(earlier); err == nil && u.Host != "" {
		return u.Host
	}
	return "127.0.0.1:0"
}

// Down shuts down `tenon up`. A later tenon command would start a stack of its own.
func (s *Stack) Down() { s.server.stop() }

// Crash ends `tenon up` with SIGKILL.
func (s *Stack) Crash() { s.server.kill() }

// Exited is closed once the latest `tenon up` has ended, at a crash point for example.
func (s *Stack) Exited() <-chan struct{} { return s.server.exited }

// Log returns what a service of a split stack has logged, or with the name "up" what `tenon up` has.
func (s *Stack) Log(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.path("logs", name+".log"))
	Must(s.t, err)
	return string(text)
}

// Client connects as an actor, until the test ends.
func (s *Stack) Client(actor string) *client.Client {
	s.t.Helper()
	seed, err := os.ReadFile(s.KeyFile(actor))
	Must(s.t, err)
	c, err := client.Connect(client.Config{URL: s.URL, Seed: seed, Patience: Patience})
	Must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

// Conn is a plain NATS connection with an actor's key, until the test ends.
func (s *Stack) Conn(actor string, options ...nats.Option) *nats.Conn {
	s.t.Helper()
	key, err := nats.NkeyOptionFromSeed(s.KeyFile(actor))
	Must(s.t, err)
	conn, err := nats.Connect(s.URL, append(options, key, nats.Timeout(Patience))...)
	Must(s.t, err)
	s.t.Cleanup(conn.Close)
	return conn
}

// AddActor registers an actor, and keeps its key in the home.
func (s *Stack) AddActor(name string) {
	s.t.Helper()
	h, err := home.Open(s.Home)
	Must(s.t, err)
	key, err := h.NewActorKey(name)
	Must(s.t, err)
	Must(s.t, s.Client(protocol.Operator).Do(s.t.Context(), protocol.VerbActorAdd, protocol.ActorKey{Name: name, Key: key}, nil))
}

// Workspace makes a folder with these files and registers it. [Stack.Repo] makes it a git repository.
func (s *Stack) Workspace(name string, files map[string]string) (dir string) {
	s.t.Helper()
	dir = s.path("work", name)
	WriteFiles(s.t, dir, files)
	Must(s.t, s.Client(protocol.Operator).Do(s.t.Context(), protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: dir}, nil))
	return dir
}

// Events returns a task's events, or with no task the whole ledger. With kinds, it keeps only those.
func (s *Stack) Events(task protocol.TaskID, kinds ...protocol.Kind) (events []protocol.Event) {
	s.t.Helper()
	owner := s.Client(protocol.Operator)
	defer owner.Close()
	for event, err := range owner.Events(s.t.Context(), task, 0) {
		Must(s.t, err)
		if len(kinds) == 0 || slices.Contains(kinds, event.Kind) {
			events = append(events, event.Event)
		}
	}
	return events
}

// Data decodes an event's data, as in Data[protocol.TaskAccepted](t, event).
func Data[T any](t testing.TB, event protocol.Event) (data T) {
	t.Helper()
	Must(t, json.Unmarshal(event.Data, &data))
	return data
}

func (s *Stack) auditAtEnd() {
	if s.config.noAudit || s.t.Failed() {
		return
	}
	if s.services != nil {
		s.reviveLedger()
	}
	s.audit()
}

func (s *Stack) stopAll() {
	for _, name := range slices.Backward(work.Services()) {
		if s.services[name] != nil {
			s.Stop(name)
		}
	}
	ended := !s.server.running()
	s.Down()
	if ended {
		s.Tenon("", "down") // a command may have started a stack since
	}
	if s.t.Failed() {
		logs, _ := filepath.Glob(s.path("logs", "*.log"))
		for _, log := range logs {
			logEnd(s.t, log)
		}
	}
}
