package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// jobIn returns a job on a workspace, whose caller's shell has the secret TOKEN.
func jobIn(t *testing.T, home, workspace string) *Job {
	t.Helper()
	put(t, home+"/actors/owner.nk", "seed")
	shell := func(string) ([]string, bool) { return []string{"TOKEN=hunter2hunter2"}, true }
	h, err := open(service.Env{Dir: t.TempDir(), Home: home, Log: quiet, Shell: shell}, 1)
	must(t, err)
	return newJob(t.Context(), h, &work.Item{Worker: &work.WorkerFacts{
		Shell: "handle", Grant: protocol.Effective{Env: []string{"TOKEN"}}, Workspace: protocol.Workspace{Name: "w", Path: workspace},
	}})
}

func TestNoStateHoldsTenonsHome(t *testing.T) {
	dir := t.TempDir()
	refused := func(job *Job, says string) {
		t.Helper()
		if _, err := job.Scan(t.Context()); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	job := jobIn(t, dir+"/.tenon", dir)
	refused(job, "holds Tenon's own folder")
	must(t, exec.Command("git", "init", "-q", dir).Run())
	refused(job, "holds Tenon's own folder")
	refused(jobIn(t, dir+"/.tenon", dir+"/.tenon/actors"), "lies in Tenon's own folder")
	refused(jobIn(t, dir+"/.tenon", dir+"/gone"), "does not exist")

	put(t, dir+"/.gitignore", ".tenon\n")
	_, err := job.Scan(t.Context())
	must(t, err)
}

func TestAProblemIsFitToRecord(t *testing.T) {
	job := jobIn(t, t.TempDir(), t.TempDir())
	cause := protocol.Problemf(protocol.ReasonBadPatch, "\x1b[2J hunter2hunter2\n%s", strings.Repeat("x", 1<<20)).On([]string{"hunter2hunter2"})
	p := job.Problem(cause, protocol.ReasonWorkerError)
	if p.Reason != protocol.ReasonBadPatch || len(p.Message) > 2*maxMessage || strings.ContainsAny(p.Message, "\x1b\n") ||
		strings.Contains(p.Message+p.Paths[0], "hunter2") {
		t.Errorf("got %.200v", p)
	}
	if p := job.Problem(job.Guard(func() error { panic("oh") }), protocol.ReasonWorkerError); p.Reason != protocol.ReasonWorkerError {
		t.Errorf("a panic gave %+v", p)
	}
}

func TestTheSecondsBudgetShortensATimeout(t *testing.T) {
	job := &Job{WorkerFacts: &work.WorkerFacts{Left: budget.Left{Seconds: new(10.0)}}}
	for got, want := range map[Allowance]Allowance{
		job.Allow(time.Second, 0): {time.Second, false},
		job.Allow(time.Hour, 4):   {6 * time.Second, true},
		job.Allow(time.Hour, 11):  {time.Millisecond, true},
	} {
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestASweepSparesCachesInUseAndRecentOnes(t *testing.T) {
	c := &caches{dir: t.TempDir(), log: quiet}
	for age, name := range []string{"recent", "old", "busy"} {
		put(t, filepath.Join(c.dir, name, "go", "object"), strings.Repeat("x", 1<<20))
		must(t, os.Chtimes(filepath.Join(c.dir, name), time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	done, err := c.use(t.Context(), filepath.Join(c.dir, "busy"))
	must(t, err)
	c.sweep(3 << 19)
	for name, kept := range map[string]bool{"recent": true, "old": false, "busy": true} {
		if _, err := os.Stat(filepath.Join(c.dir, name, "go")); (err == nil) != kept {
			t.Errorf("%s: %v", name, err)
		}
	}
	done()
	c.sweeps.Wait()
	if c.sweepIsDue(time.Now()) || !c.sweepIsDue(time.Now().Add(2*sweepEvery)) {
		t.Error("a sweep should be due once in an interval")
	}
}

func TestAStandbyWaitsForTheFirstWorker(t *testing.T) {
	dir := t.TempDir()
	first, err := takeOver(t.Context(), dir, quiet)
	must(t, err)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if second, err := takeOver(impatient, dir, quiet); second != nil || err != nil {
		t.Fatalf("got %v, %v while the first worker serves", second, err)
	}
	go func() { _ = first.Close() }()
	second, err := takeOver(t.Context(), dir, quiet)
	must(t, errors.Join(err, second.Close()))
}
