package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestResult(t *testing.T) {
	atBothLevels(t, func(w *world) {
		if res, out, err := w.try(`echo a; echo b >&2; echo c; exit 7`); err != nil || res.ExitCode != 7 || out != "a\nb\nc\n" {
			w.Errorf("got %+v, %q, %v", res, out, err)
		}
		if res, _, err := w.try(`kill -TERM $$`); err != nil || res.ExitCode != -1 || res.Signal != syscall.SIGTERM {
			w.Errorf("got %+v, %v", res, err)
		}
		var stderr strings.Builder
		w.Stderr = &stderr
		if out := w.works(`echo a; echo b >&2`); out != "a\n" || stderr.String() != "b\n" {
			w.Errorf("got %q and %q", out, &stderr)
		}
	})
}

func TestFailureToStartIsNotFailureOfTheSandbox(t *testing.T) {
	atBothLevels(t, func(w *world) {
		must(w, os.WriteFile(w.Dir+"/plain", nil, 0o644))
		w.write(w.out+"/agent", "#!/bin/sh\n")
		var start *StartError
		for program, want := range map[string]error{"no-such-program": fs.ErrNotExist, "./plain": fs.ErrPermission} {
			w.Argv = []string{program}
			if _, err := w.Run(w.Context(), w.Spec); !errors.As(err, &start) || !errors.Is(err, want) || errors.Is(err, ErrSetup) {
				w.Errorf("%s: %v", program, err)
			}
		}
		w.Argv = []string{w.out + "/agent", "--from=" + w.out + "/file", "/bin/sh", w.out, "/no/such"}
		_, err := w.Run(w.Context(), w.Spec)
		if !errors.As(err, &start) || !strings.Contains(Hint([]byte(err.Error()), w.Spec), "--read "+w.out+"/agent") {
			w.Errorf("an ungranted program: %v", err)
		}
		w.Read = HostFiles(w.Argv)
		if res, err := w.Run(w.Context(), w.Spec); err != nil || res.ExitCode != 0 || !slices.Equal(w.Read, []string{w.out + "/agent", w.out + "/file"}) {
			w.Errorf("with %q: %+v, %v", w.Read, res, err)
		}
		w.Dir += "/missing"
		if _, err := w.Run(w.Context(), w.Spec); !errors.Is(err, ErrSetup) {
			w.Errorf("a missing work folder: %v", err)
		}
	})
}

func TestBounds(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.MaxOutput, w.MaxProcesses = 1000, 10
		if res, out, err := w.try(`yes`); err != nil || res.Exceeded != LimitOutput || len(out) != 1000 {
			w.Errorf("got %+v, %d bytes, %v", res, len(out), err)
		}
		if res, _, err := w.try(`for i in $(seq 20); do sleep 60 & done; wait`); err != nil || res.Exceeded != LimitProcesses {
			w.Errorf("got %+v, %v", res, err)
		}
		w.Timeout = 50 * time.Millisecond
		if res, _, err := w.try(`trap "" TERM; sleep 60`); err != nil || !res.TimedOut || res.ExitCode != -1 {
			w.Errorf("got %+v, %v", res, err)
		}
	})
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestCancel(t *testing.T) {
	atBothLevels(t, func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		w.Argv, w.Stdout = []string{"sh", "-c", "echo started; sleep 60"}, writerFunc(cancel)
		if res, err := w.Run(ctx, w.Spec); !errors.Is(err, context.Canceled) || res.TimedOut || res.Signal != syscall.SIGKILL {
			w.Errorf("got %+v, %v", res, err)
		}
	})
}

func TestLevelNoneRunsOnlyWhenAllowed(t *testing.T) {
	w := newWorld(t, none)
	for _, limit := range []protocol.Containment{none, "ful"} {
		w.Sandbox = New(Options{Max: limit})
		var refused *UncontainedError
		if res, _, err := w.try("touch ran"); !errors.As(err, &refused) || res.Level != none || exists(w.Dir+"/ran") {
			t.Errorf("limit %q: %+v, %v", limit, res, err)
		}
	}
	w.Sandbox = New(Options{Max: none, AllowNone: true})
	w.works(`sleep 60 & cat $OUT/file > copy`)
	w.holds(w.Dir+"/copy", "secret")
}

func TestTrimCache(t *testing.T) {
	w := newWorld(t, none)
	w.write(w.Cache+"/large/locked/file", strings.Repeat("x", 100_000))
	w.write(w.Cache+"/small/file", "x")
	must(t, os.Chmod(w.Cache+"/large/locked", 0o500))
	must(t, os.Symlink(w.out, w.Cache+"/link"))
	if n, err := TrimCache(w.Cache, 1<<20); err != nil || n < 100_000 {
		t.Errorf("within the bound: %d, %v", n, err)
	}
	if n, err := TrimCache(w.Cache, 50_000); err != nil || n > 50_000 || exists(w.Cache+"/large") || !exists(w.Cache+"/small/file") {
		t.Errorf("past the bound: %d, %v", n, err)
	}
	if n, err := TrimCache(w.Cache, 0); err != nil || n != 0 {
		t.Errorf("to nothing: %d, %v", n, err)
	}
	w.holds(w.out+"/file", "secret")
}

func TestHint(t *testing.T) {
	w := newWorld(t, none)
	w.write(w.out+"/a b\x1b", "")
	for output, want := range map[string]string{
		"--- FAIL: TestParse\nwant 1, got 2":                      "",
		"open /no/such/file: no such file or directory":           "",
		"cat: " + w.tenon + "/owner.nk: Permission denied":        "",
		"/bin/sh: 1: cannot create a/b: Directory nonexistent":    "",
		"UNKNOWN_NAME is not set":                                 "",
		"curl: (6) Could not resolve host: example.test":          "--allow remote",
		"module lookup disabled by GOPROXY=off":                   "--allow remote",
		"sh: cannot create /srv/x: Read-only file system":         "no flag",
		"cat: .env: No such file or directory":                    "--deps .env",
		"cat: '" + w.out + "/a b\x1b': No such file or directory": "--read '" + w.out + `/a b\x1b'`,
	} {
		if got := Hint([]byte(output), w.Spec); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("Hint(%q) = %q, want %q", output, got, want)
		}
	}
}

func TestACommandThatTimesOutHasRunForAllOfItsTimeout(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.Timeout = 20 * time.Millisecond
		var started time.Time
		w.Timed = func() func() {
			time.Sleep(2 * w.Timeout) // as a busy machine may hold the worker up
			started = time.Now()
			return func() {}
		}
		res, _, err := w.try(`sleep 60`)
		if ran := time.Since(started); err != nil || !res.TimedOut || min(ran, res.Duration) < w.Timeout {
			w.Errorf("after %s got %+v, %v", ran, res, err)
		}
	})
}
