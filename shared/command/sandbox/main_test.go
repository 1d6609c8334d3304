package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// actors are the small programs that tests run inside, by starting this binary
// as `act NAME ARG…`.
var actors = map[string]func(args []string) error{}

func TestMain(m *testing.M) {
	Init()
	if len(os.Args) > 2 && os.Args[1] == "act" {
		if err := actors[os.Args[2]](os.Args[3:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

const (
	full     = protocol.ContainmentFull
	landlock = protocol.ContainmentLandlock
	none     = protocol.ContainmentNone
)

var sandboxes = map[protocol.Containment]*Sandbox{full: New(Options{}), landlock: New(Options{Max: landlock})}

// world is a user's machine in small: a home, a workspace, Tenon's home with a
// stage in it, and a folder outside them all.
type world struct {
	testing.TB
	*Sandbox
	Spec
	level                               protocol.Containment
	root, user, tenon, live, out, actor string
}

func newWorld(t testing.TB, level protocol.Containment) *world {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, RemoveAll(root)) })
	actor, err := os.Executable()
	must(t, err)
	w := &world{TB: t, Sandbox: sandboxes[level], level: level, root: root, actor: actor,
		user: root + "/user", tenon: root + "/tenon", live: root + "/live", out: root + "/outside"}
	for _, path := range []string{w.user + "/.ssh/id", w.tenon + "/owner.nk", w.live + "/.env", w.out + "/file"} {
		w.write(path, "secret")
	}
	w.write(w.live+"/src/a", "a")
	w.write(w.tenon+"/stage/src/a", "a")
	w.Spec = Spec{
		Dir: w.tenon + "/stage", Workspace: w.live, Cache: w.tenon + "/cache", Scratch: w.tenon + "/tmp",
		Read: []string{actor}, Hide: []string{w.tenon, w.live + "/.env"}, Timeout: 2 * time.Minute,
		Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + w.user},
		Env:     []string{"ACTOR=" + actor, "OUT=" + w.out, "LIVE=" + w.live, "USERS=" + w.user, "TENON=" + w.tenon, "GORACE=atexit_sleep_ms=0"},
	}
	return w
}

func atBothLevels(t *testing.T, test func(w *world)) {
	for _, level := range []protocol.Containment{full, landlock} {
		t.Run(string(level), func(t *testing.T) { test(worldAt(t, level)) })
	}
}

// worldAt returns a world whose commands run at level. Where the host lacks that, it checks
// that Tenon says so and does not claim it, and then skips or fails.
func worldAt(t *testing.T, level protocol.Containment) *world {
	t.Helper()
	w := newWorld(t, level)
	sup := w.Support()
	if sup.Level != level {
		res, _, err := w.try("touch ran")
		var refused *UncontainedError
		if res.Level != sup.Level || sup.Reason == "" || sup.Remedy == "" ||
			sup.Level == none && (!errors.As(err, &refused) || exists(w.Dir+"/ran")) {
			t.Fatalf("support %+v gave %+v, %v", sup, res, err)
		}
		harness.LacksLevel(t, level, sup.Reason)
	}
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) write(path, text string) {
	w.Helper()
	must(w, os.MkdirAll(filepath.Dir(path), 0o755))
	must(w, os.WriteFile(path, []byte(text), 0o755))
}

func (w *world) holds(path, want string) {
	w.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		w.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func (w *world) try(script string) (Result, string, error) {
	var out strings.Builder
	spec := w.Spec
	spec.Argv, spec.Stdout = []string{"sh", "-ec", script}, &out
	res, err := w.Run(context.Background(), spec)
	return res, out.String(), err
}

// works runs each script, wants it to succeed, and returns the last output.
func (w *world) works(scripts ...string) (output string) {
	w.Helper()
	for _, script := range scripts {
		res, out, err := w.try(script)
		if err != nil || res.ExitCode != 0 || res.Level != w.level {
			w.Errorf("%s: %+v, %v\n%s", script, res, err, out)
		}
		output = out
	}
	return output
}

// refuses runs each script, wants it to fail, and returns the last output.
func (w *world) refuses(scripts ...string) (output string) {
	w.Helper()
	for _, script := range scripts {
		res, out, err := w.try(script)
		if err != nil || res.ExitCode <= 0 || strings.Contains(out, "secret") || strings.Contains(out, "panic") {
			w.Errorf("%s was not refused: %+v, %v\n%s", script, res, err, out)
		}
		output = out
	}
	return output
}

func (w *world) hints(script, want string) {
	w.Helper()
	out := w.refuses(script)
	if hint := Hint([]byte(out), w.Spec); !strings.Contains(hint, want) {
		w.Errorf("the hint for %q is %q, want %q in it", out, hint, want)
	}
}

func BenchmarkRun(b *testing.B) {
	for _, level := range []protocol.Containment{full, landlock} {
		b.Run(string(level), func(b *testing.B) {
			w := newWorld(b, level)
			w.works("true")
			for b.Loop() {
				w.works("true")
			}
		})
	}
}
