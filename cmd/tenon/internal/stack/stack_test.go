package stack

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/platform/home"
	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/platform/natsd"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

func connect(t *testing.T, h *home.Home) Info {
	t.Helper()
	info, err := Connect(t.Context(), h)
	check(t, err)
	return info
}

// command runs binary as a command that needs the stack on dir.
func command(t *testing.T, binary, dir string, environ ...string) {
	t.Helper()
	cmd := exec.Command(binary, "connect", dir)
	cmd.Env = append(environ, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+os.Getenv("GOCOVERDIR"))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func self(t *testing.T) string {
	binary, err := os.Executable()
	check(t, err)
	return binary
}

func asOwner(t *testing.T, h *home.Home, url string, options ...nats.Option) (*nats.Conn, error) {
	key, err := keyfile.Read(h.ActorKeyFile(protocol.Operator))
	check(t, err)
	return nats.Connect(url, append(options, key.Option())...)
}

func stopped(h *home.Home) func() bool {
	return func() bool { _, running := Running(h); return !running }
}

// foreground runs a stack in this process until the test ends.
func foreground(t *testing.T, h *home.Home, options Options, runs map[work.Service]service.Run) (Info, <-chan error) {
	t.Helper()
	ready, ended := make(chan Info, 1), make(chan error, 1)
	options.OnReady = func(info Info) { ready <- info }
	go func() { ended <- up(t.Context(), h, options, runs) }()
	select {
	case info := <-ready:
		return info, ended
	case err := <-ended:
		t.Fatal(err)
		return Info{}, nil
	}
}

func TestEightFirstUsesStartOneStack(t *testing.T) {
	h := newHome(t)
	check(t, os.RemoveAll(h.Dir))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { command(t, self(t), h.Dir) })
	}
	wg.Wait()
	nc, err := asOwner(t, h, connect(t, h).NATS)
	check(t, err)
	nc.Close()
	if n := len(lives(t, h)); n != 1 {
		t.Errorf("%d stacks started", n)
	}
	for _, want := range []bool{true, false} {
		if was, err := Down(t.Context(), h); err != nil || was != want {
			t.Errorf("Down = %v, %v; want %v", was, err, want)
		}
	}
}

func TestAKilledStackIsReplacedAtTheSameAddress(t *testing.T) {
	h := newHome(t)
	first := connect(t, h)
	check(t, syscall.Kill(lives(t, h)[0].PID, syscall.SIGKILL))
	eventually(t, "it is gone", stopped(h))
	if second := connect(t, h); second != first || len(lives(t, h)) != 2 {
		t.Errorf("after %v came %v", first, second)
	}
	if _, err := HandOver(t.Context(), h, []string{"A=b"}); err != nil {
		t.Errorf("the dead stack's socket is in the way: %v", err)
	}
}

func TestATakenPortIsPassedOverUnlessItWasAskedFor(t *testing.T) {
	h := newHome(t)
	taken, err := net.Listen("tcp", anyLoopbackPort)
	check(t, err)
	defer taken.Close()
	if err := up(t.Context(), h, Options{Listen: taken.Addr().String()}, standIns()); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("listening on a taken port: %v", err)
	}
	check(t, remember(h.AddressFile(), "nats://"+taken.Addr().String()))
	if info := connect(t, h); strings.HasSuffix(info.NATS, taken.Addr().String()) {
		t.Errorf("the stack claims %s", info.NATS)
	}
}

func TestEveryCallerSeesWhyTheLedgerRefuses(t *testing.T) {
	h := newHome(t)
	put(t, h, "refuse", "the stream is behind the checkpoint")
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			if _, err := Connect(t.Context(), h); err == nil || err.Error() != "ledger-svc: the stream is behind the checkpoint" {
				t.Errorf("Connect: %v", err)
			}
		})
	}
	wg.Wait()
	check(t, os.Remove(filepath.Join(h.Dir, "refuse")))
	connect(t, h)
}

func TestTheBackgroundStackKeepsNoSecret(t *testing.T) {
	h := newHome(t)
	command(t, self(t), h.Dir, "PATH=/opt/bin", "ANTHROPIC_API_KEY=hush", "HTTPS_PROXY=http://me:hush@127.0.0.1:1", "http_proxy=http://127.0.0.1:1")
	got := lives(t, h)[0].Environ
	if strings.Contains(strings.Join(got, " "), "hush") || !slices.Contains(got, "PATH=/opt/bin") || !slices.Contains(got, "http_proxy=http://127.0.0.1:1") {
		t.Errorf("its environment is %q", got)
	}
}

// rebuilt returns a copy of the test binary with another build id and the given age.
func rebuilt(t *testing.T, age time.Duration) string {
	id, err := exec.Command("go", "tool", "buildid", self(t)).Output()
	check(t, err)
	id = bytes.TrimSpace(id)
	code, err := os.ReadFile(self(t))
	check(t, err)
	info, err := os.Stat(self(t))
	check(t, err)
	path, made := filepath.Join(t.TempDir(), "tenon"), info.ModTime().Add(-age)
	check(t, os.WriteFile(path, bytes.Replace(code, id, bytes.Repeat([]byte("x"), len(id)), 1), 0o700))
	if runtime.GOOS == "darwin" {
		check(t, exec.Command("codesign", "--force", "--sign", "-", path).Run())
	}
	check(t, os.Chtimes(path, made, made))
	return path
}

func TestAStackGivesWayToANewerBinaryOnceItsWorkIsDone(t *testing.T) {
	h := newHome(t)
	old := rebuilt(t, time.Hour)
	put(t, h, "busy", "")
	command(t, old, h.Dir)
	first := connect(t, h)
	if len(lives(t, h)) != 1 {
		t.Fatal("a busy stack was replaced")
	}
	check(t, os.Remove(filepath.Join(h.Dir, "busy")))
	eventually(t, "it gives way", func() bool { return connect(t, h) == first && len(lives(t, h)) == 2 })
	if command(t, old, h.Dir); len(lives(t, h)) != 2 {
		t.Error("it gave way to an older binary")
	}
}

func TestWhichBuildIsNewer(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for _, c := range []struct {
		a, b build
		want bool
	}{
		{build{"a", "v1.1.0", early}, build{"b", "v1.0.0", late}, true},
		{build{"a", "v1.0.0", late}, build{"b", "v1.1.0", early}, false},
		{build{"a", "(devel)", late}, build{"b", "v1.1.0", early}, true},
		{build{"a", "v1.0.0+dirty", late}, build{"b", "v1.0.0+dirty", early}, true},
		{build{"a", "(devel)", late}, build{"a", "(devel)", early}, false},
		{build{}, build{"a", "(devel)", early}, false},
	} {
		if got := c.a.newerThan(c.b); got != c.want {
			t.Errorf("%v newer than %v: %v", c.a, c.b, got)
		}
	}
}

func TestAStackOutlivesItsBinary(t *testing.T) {
	h := newHome(t)
	binary := rebuilt(t, -time.Hour)
	command(t, binary, h.Dir)
	kept, err := keepCopy(binary, filepath.Join(t.TempDir(), "kept"))
	check(t, errors.Join(err, os.Remove(binary)))
	if command(t, kept, h.Dir); len(lives(t, h)) != 1 {
		t.Error("the same build, under another name, replaced the stack")
	}
}

func TestAStackExitsWhenIdleAndOnlyThen(t *testing.T) {
	h := newHome(t)
	const idle = 100 * time.Millisecond
	staysUp := func(while string) {
		time.Sleep(4 * idle)
		if stopped(h)() {
			t.Fatalf("it left while %s", while)
		}
	}
	put(t, h, "busy", "")
	command(t, self(t), h.Dir, "TENON_IDLE="+idle.String())
	staysUp("a task ran")
	nc, err := asOwner(t, h, connect(t, h).NATS)
	check(t, errors.Join(err, os.Remove(filepath.Join(h.Dir, "busy"))))
	staysUp("a client was connected")
	nc.Close()
	eventually(t, "it leaves", stopped(h))
}

func TestAStackEndsWithItsHome(t *testing.T) {
	h := newHome(t)
	_, ended := foreground(t, h, Options{}, standIns())
	check(t, os.RemoveAll(h.Dir))
	check(t, <-ended)
}

func TestUpReplacesOnlyAnIdleBackgroundStack(t *testing.T) {
	h := newHome(t)
	refused := func(want string) {
		t.Helper()
		if err := up(t.Context(), h, Options{}, standIns()); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("Up: %v, want %q", err, want)
		}
	}
	put(t, h, "busy", "")
	connect(t, h)
	refused("has a task in hand")
	_, err := Down(t.Context(), h)
	check(t, errors.Join(err, os.Remove(filepath.Join(h.Dir, "busy"))))
	connect(t, h)
	_, ended := foreground(t, h, Options{}, standIns())
	refused("already runs")
	_, err = Down(t.Context(), h)
	check(t, errors.Join(err, <-ended))
}

func TestTheLedgerStopsLastAndAFailureStopsAll(t *testing.T) {
	fail := make(chan struct{})
	order := make(chan work.Principal, 2)
	quiet := func(ctx context.Context, env service.Env) error {
		env.Ready(true)
		<-ctx.Done()
		order <- env.Principal
		return nil
	}
	failing := func(_ context.Context, env service.Env) error {
		env.Ready(true)
		<-fail
		return errors.New("broken")
	}
	_, ended := foreground(t, newHome(t), Options{}, map[work.Service]service.Run{work.Ledger: quiet, work.Effect: quiet, work.Verifier: failing})
	close(fail)
	if err := <-ended; err == nil || err.Error() != "verifier-svc: broken" {
		t.Errorf("Up: %v", err)
	}
	if first := <-order; first != "effect-svc" {
		t.Errorf("%s stopped first", first)
	}
}

func TestHTTPServesMonitoringAndThePage(t *testing.T) {
	page := func(_ context.Context, info Info) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, info.NATS) })
	}
	info, _ := foreground(t, newHome(t), Options{Page: page}, standIns())
	for path, want := range map[string]string{
		"/readyz": "ready", "/healthz": "ok", "/metrics": `tenon_ready{component="effect-svc"} 1`, "/tasks": info.NATS,
	} {
		response, err := http.Get(info.HTTP + path)
		check(t, err)
		body, err := io.ReadAll(response.Body)
		check(t, errors.Join(err, response.Body.Close()))
		if response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
			t.Errorf("%s: %s: %.200s", path, response.Status, body)
		}
	}
}

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:0": false, "[::1]:4222": false, "localhost:4222": false, "0.0.0.0:4222": true, ":4222": true, "build.example:4222": true,
	} {
		if _, got := beyondLoopback(address); got != want {
			t.Errorf("%s: %v", address, got)
		}
	}
}

func TestTheHomesAuthorityVouchesForTheServer(t *testing.T) {
	h := newHome(t)
	check(t, h.PrepareServer())
	pair, err := (&stack{home: h}).certify("")
	check(t, err)
	server, err := natsd.Start(natsd.Config{
		Accounts: h.AccountsDir(), Store: h.StoreDir(), Listen: anyLoopbackPort, TLS: pair, Log: slog.New(slog.DiscardHandler),
	})
	check(t, err)
	defer server.Stop()
	nc, err := asOwner(t, h, server.URL(), nats.RootCAs(h.CAFile()))
	check(t, err)
	nc.Close()
	if _, err := asOwner(t, h, strings.Replace(server.URL(), "tls:", "nats:", 1)); err == nil {
		t.Error("a client that does not trust the authority connected")
	}
	key, err := keyfile.Read(h.ServiceKeyFile("ledger-svc"))
	check(t, err)
	inProcess, err := server.Connect(key.Option())
	check(t, err)
	inProcess.Close()
}
