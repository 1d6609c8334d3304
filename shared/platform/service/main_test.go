package service_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/command/shellenv"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/natstest"
)

// TestMain lets the test binary play a service's own binary.
func TestMain(m *testing.M) {
	if name := os.Getenv("PLAY"); name != "" {
		service.Main(work.Service(name), play)
	}
	os.Exit(m.Run())
}

func play(ctx context.Context, env service.Env) error {
	if key := os.Getenv("ADMIT"); key != "" {
		actors := []protocol.ActorKey{{Name: protocol.Operator, Key: env.OperatorKey}, {Name: "bot", Key: key}}
		if err := env.Accounts.Sync(ctx, actors, nil); err != nil {
			return err
		}
	}
	env.Ready(true)
	env.Log.Info("playing", "containment", env.Containment)
	<-ctx.Done()
	return nil
}

func binary(t *testing.T, name work.Service, environ []string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(environ, "PLAY="+string(name), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir())
	return cmd
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type logLine struct{ Msg, HTTP, Error, Containment string }

// start returns a function that reads the log up to a message.
func start(t *testing.T, cmd *exec.Cmd) func(msg string) logLine {
	stderr, err := cmd.StderrPipe()
	check(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(stderr)
	return func(msg string) (line logLine) {
		t.Helper()
		for line.Msg != msg {
			if !lines.Scan() {
				t.Fatalf("the log ended before %q, with %+v", msg, line)
			}
			check(t, json.Unmarshal(lines.Bytes(), &line))
		}
		return line
	}
}

func TestAServiceRidesOutARestartAndStopsCleanly(t *testing.T) {
	s := natstest.Start(t)
	cmd := binary(t, work.Effect, []string{"TENON_HOME=" + s.Home.Dir, "TENON_CONTAINMENT=none"}, "--server", s.URL, "--containment", "landlock")
	await := start(t, cmd)
	address := strings.TrimPrefix(await("starting").HTTP, "http://")
	if got := await("playing").Containment; got != "landlock" {
		t.Errorf("the level is %q, and not the flag's", got)
	}
	if handle, err := shellenv.HandOver(t.Context(), s.Home.RunDir(), nil); handle == "" {
		t.Errorf("the worker takes no environment: %v", err)
	}
	s.Restart(t)
	await("connected to NATS again")
	check(t, binary(t, work.Effect, nil, "--health", "--http", address).Run())
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	await("stopped")
	check(t, cmd.Wait())
}

func TestAServiceThatIsNotAdmittedSaysSoAndWaits(t *testing.T) {
	s := natstest.Start(t)
	_, err := keyfile.Ensure(s.Home.ServiceKeyFile(work.Verifier.On("far")))
	check(t, err)
	await := start(t, binary(t, work.Verifier, nil, "--home", s.Home.Dir, "--server", s.URL, "--host", "far"))
	address := strings.TrimPrefix(await("starting").HTTP, "http://")
	if why := await("waiting for NATS").Error; !strings.Contains(why, "tenon worker add") {
		t.Errorf("it waits because %s", why)
	}
	check(t, service.CheckHealth(t.Context(), address, "/healthz"))
	if out, err := binary(t, work.Verifier, nil, "--health", "--http", address).CombinedOutput(); err == nil || !strings.Contains(string(out), "not ready: verifier-svc_far") {
		t.Errorf("the health check: %v: %s", err, out)
	}
	s.Env(t, work.Verifier.On("far"))
	await("playing")
}

func TestALedgerOnItsOwnKeepsTheAccounts(t *testing.T) {
	s := natstest.Start(t)
	bot, err := keyfile.New()
	check(t, errors.Join(err, os.WriteFile(s.Home.AddressFile(), []byte(s.URL+"\n"), 0o600)))
	start(t, binary(t, work.Ledger, []string{"ADMIT=" + bot.Public}, "--home", s.Home.Dir))("playing")
	nc, err := nats.Connect(s.URL, bot.Option())
	check(t, err)
	nc.Close()
}

func TestAServiceIsNotReadyWithoutItsConnection(t *testing.T) {
	conn := natstest.Start(t).Env(t, "effect-svc").Conn
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	monitor := service.NewMonitor("effect-svc")
	defer monitor.Serve(listener, nil)()
	_, ready := monitor.Attach("effect-svc", conn)
	ready(true)
	check(t, service.CheckHealth(t.Context(), listener.Addr().String(), "/readyz"))
	conn.Close()
	if service.CheckHealth(t.Context(), listener.Addr().String(), "/readyz") == nil {
		t.Error("it is still ready")
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	dir := natstest.Start(t).Home.Dir
	for _, c := range []struct {
		name          work.Service
		environ, args string
		exit          int
		want          string
	}{
		{work.Effect, "TENON_CONTAINMENT=some", "", 2, "use full, landlock or none"},
		{work.Effect, "TENON_ALLOW_UNCONTAINED=maybe", "", 2, "TENON_ALLOW_UNCONTAINED"},
		{work.Effect, "", "--host a.b", 2, "is not a name"},
		{work.Ledger, "", "--replicas 2", 2, "1, 3 or 5"},
		{work.Scheduler, "", "--host far", 2, "not defined"},
		{work.Scheduler, "", "--help", 0, "TENON_LOG_LEVEL"},
		{work.Scheduler, "", "--health", 1, "port other than 0"},
		{work.Scheduler, "", "", 1, "name one with --server"},
		{work.Scheduler, "", "--server 127.0.0.1:1 --ca missing.pem", 1, "--ca missing.pem"},
		{work.Effect, "", "--host far", 1, "there is no key at"},
	} {
		cmd := binary(t, c.name, append(strings.Fields(c.environ), "TENON_HOME="+dir), strings.Fields(c.args)...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.exit || !strings.Contains(string(out), c.want) {
			t.Errorf("%s %s %s: %v: %s", c.environ, c.name, c.args, cmd.ProcessState, out)
		}
	}
}
