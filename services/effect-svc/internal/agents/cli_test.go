//go:build agentcli && linux

package agents_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/agents"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gateway"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	isolated    = "TENON_TEST_ISOLATED"
	upstreamKey = "made-up-upstream-key"
)

// TestMain moves the suite into namespaces with only loopback and a uid other than 0, and drops the environment.
func TestMain(m *testing.M) {
	if os.Getenv(isolated) != "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("unshare", append([]string{"--map-user=1000", "--map-group=1000", "--keep-caps", "--net", "--pid",
		"--kill-child", "--mount-proc", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...)...)
	cmd.Env = []string{isolated + "=1", "PATH=" + os.Getenv("PATH"), "TMPDIR=/var/tmp"}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "the isolated suite failed:", err)
		os.Exit(1)
	}
}

type meter struct {
	mu            sync.Mutex
	budget, spent int64
}

func (m *meter) Begin(context.Context, modelapi.Request) (modelapi.Attempt, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.budget > 0 && m.spent >= m.budget {
		return 0, &modelapi.BudgetError{}
	}
	return 0, nil
}

func (m *meter) End(_ context.Context, _ modelapi.Attempt, r modelapi.Result) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Usage != nil {
		m.spent += r.Usage.Total()
	}
	return nil
}

type run struct {
	argv     []string
	model    *scripted.Model
	id       string
	feedback string
	meter    meter

	dir      string
	gateway  *gateway.Gateway
	progress string
	ending   agents.Ending
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *run) start(t *testing.T) {
	t.Helper()
	upstream := httptest.NewServer(r.model)
	defer upstream.Close()
	model := protocol.Model{Name: "canned", API: agents.API(r.argv), URL: upstream.URL, KeyEnv: "KEY", ID: r.id}
	endpoint := must(modelapi.Resolve(model, func(string) string { return upstreamKey }))
	r.gateway = gateway.New(gateway.Config{Endpoints: []modelapi.Endpoint{endpoint}, Meter: &r.meter})
	defer func() { _ = r.gateway.Close() }()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = r.gateway.Serve(listener) }()

	home := t.TempDir()
	r.dir = t.TempDir()
	must(exec.Command("git", "init", "-q", r.dir).Output())
	launch := agents.Prepare(agents.Setup{Argv: r.argv, URL: "http://" + listener.Addr().String(), Token: r.gateway.Token(),
		Home: home, Model: model, Objective: "the objective", Feedback: []byte(r.feedback)})
	for name, data := range launch.Files {
		name = filepath.Join(home, name)
		must(0, os.MkdirAll(filepath.Dir(name), 0o700))
		must(0, os.WriteFile(name, data, 0o600))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	output := agents.NewOutput(r.argv, func(line string) { r.progress += line + "\n" })
	cmd := exec.CommandContext(ctx, launch.Argv[0], launch.Argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.dir, output.Stdout(), output.Stderr(), time.Second
	cmd.Env = append(launch.Env, "HOME="+home, "PATH="+os.Getenv("PATH"))
	err := cmd.Run()
	r.ending = output.Finish()
	t.Logf("%q: %v\n%s%+v\n%s", launch.Argv, err, r.progress, r.ending, r.gateway.LastFailure())
	if cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s did not start or did not end; it must be on PATH", r.argv[0])
	}
}

func (r *run) wantSent(t *testing.T, texts ...string) {
	t.Helper()
	calls := r.model.Calls()
	for _, text := range texts {
		if len(calls) == 0 || !bytes.Contains(calls[0].Body, []byte(text)) {
			t.Errorf("the first of %d calls lacks %q", len(calls), text)
		}
	}
	if r.meter.spent != r.model.Tokens() {
		t.Errorf("metered %d tokens; the endpoint counted %d", r.meter.spent, r.model.Tokens())
	}
}

func eachCLI(t *testing.T, test func(t *testing.T, argv []string)) {
	for _, argv := range [][]string{{"claude", "-p", "write the note"}, {"codex", "exec", "write the note"}} {
		t.Run(argv[0], func(t *testing.T) { test(t, argv) })
	}
}

func TestCLIDoesTheTask(t *testing.T) {
	eachCLI(t, func(t *testing.T, argv []string) {
		r := run{argv: argv, model: scripted.New(scripted.Step{Shell: "env > note.txt"}, scripted.Step{Text: "I wrote the note."})}
		r.start(t)
		r.wantSent(t, "write the note")
		env, err := os.ReadFile(filepath.Join(r.dir, "note.txt"))
		if err != nil || bytes.Contains(env, []byte(upstreamKey)) || !bytes.Contains(env, []byte(os.Getenv("PATH"))) {
			t.Errorf("its shell should have the PATH and not the key: %v\n%s", err, env)
		}
		if r.ending != (agents.Ending{Words: "I wrote the note."}) || !strings.Contains(r.progress, "env > note.txt") || strings.Contains(r.progress, `{"`) {
			t.Errorf("ending %+v, progress %q", r.ending, r.progress)
		}
		if keys := r.model.Keys(); len(keys) != 1 || keys[0] != upstreamKey {
			t.Errorf("the endpoint saw the keys %q", keys)
		}
	})
}

func TestCLIGetsObjectiveFeedbackAndModel(t *testing.T) {
	eachCLI(t, func(t *testing.T, argv []string) {
		r := run{argv: argv[:1], id: "local-coder", feedback: "FAIL TestParse", model: scripted.New(scripted.Step{Text: "Done."})}
		r.start(t)
		r.wantSent(t, "the objective", "FAIL TestParse", `"model":"local-coder"`)
	})
}

func TestCLIGivesUpOnASpentBudget(t *testing.T) {
	eachCLI(t, func(t *testing.T, argv []string) {
		r := run{argv: argv, meter: meter{budget: 1000}, model: scripted.New(scripted.Step{Shell: "true", Input: 390, Output: 10})}
		r.start(t)
		if r.model.Tokens() != 1200 || r.gateway.Err() == nil || r.ending.Failure == "" || strings.Contains(r.progress, "billing") {
			t.Errorf("spent %d; gateway: %v; ending %+v", r.model.Tokens(), r.gateway.Err(), r.ending)
		}
	})
}

func TestCLIGivesUpOnABadKey(t *testing.T) {
	eachCLI(t, func(t *testing.T, argv []string) {
		r := run{argv: argv, model: scripted.New(scripted.Step{Status: 401, Text: "bad key " + upstreamKey})}
		r.start(t)
		if !strings.Contains(r.gateway.LastFailure(), "check the key in KEY") || r.ending.Failure == "" || strings.Contains(r.progress, upstreamKey) {
			t.Errorf("gateway: %s; ending %+v", r.gateway.LastFailure(), r.ending)
		}
	})
}
