package apply_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/apply"
	"github.com/tenon-runtime/tenon/test/harness"
	. "github.com/tenon-runtime/tenon/test/treetest"
)

// One change with every kind of step.
var (
	before = Files{"edited": "1", "mode": "1", "gone/deep/a": "1", "file": "1", "folder/a": "1", "link": Link("edited"), "same": "1"}
	after  = Files{"edited": "2", "mode": Mode(0o755, "1"), "new/deep/a": "2", "file/a": "2", "folder": "2", "link": Link("mode"), "same": "1"}
)

const killed = ""

func TestInterruptions(t *testing.T) {
	harness.Slow(t)
	t.Parallel()
	program := filepath.Join(t.TempDir(), "applier")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-tags", "crashpoints", "-o", program, "./testdata/applier").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	from, to := Write(t, t.TempDir(), before), Write(t, t.TempDir(), after)
	run := func(t *testing.T, verb, dir, crashAt, failAt string) string {
		t.Helper()
		cmd := exec.Command(program, verb, dir, from, to)
		cmd.Env = []string{"TENON_CRASH_AT=" + crashAt, "TENON_FAIL_AT=" + failAt}
		out, err := cmd.Output()
		if err != nil && (cmd.ProcessState == nil || cmd.ProcessState.Exited()) {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	expect := func(t *testing.T, dir, got, want string) {
		t.Helper()
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if files, settled := map[string]Files{"applied": after, "untouched": before}[want]; settled {
			Expect(t, dir, files)
		}
	}

	for _, c := range []struct {
		point   string
		hits    int
		outcome string
	}{
		{"temp", 6, "untouched"}, {"prepared", 1, "untouched"},
		{"removed", 3, "applied"}, {"folder", 3, "applied"}, {"renamed", 6, "applied"}, {"swapped", 1, "applied"}, {"synced", 1, "applied"},
	} {
		for hit := range c.hits {
			point := fmt.Sprintf("apply.%s:%d", c.point, hit+1)
			t.Run("a crash at "+point, func(t *testing.T) {
				dir := Write(t, t.TempDir(), before)
				expect(t, dir, run(t, "apply", dir, point, ""), killed)
				expect(t, dir, run(t, "recover", dir, "", ""), c.outcome)
				expect(t, dir, run(t, "recover", dir, "", ""), c.outcome)
			})
		}
	}
	for _, point := range []string{"rename:1", "rename:2", "rename:3", "rename:4", "rename:5", "rename:6", "sync:1"} {
		t.Run("a failure at "+point+" is taken back", func(t *testing.T) {
			dir := Write(t, t.TempDir(), before)
			expect(t, dir, run(t, "apply", dir, "", "apply."+point), "untouched")
		})
	}
	t.Run("a recovery that crashes at every step still ends", func(t *testing.T) {
		dir := Write(t, t.TempDir(), before)
		expect(t, dir, run(t, "apply", dir, "apply.removed", ""), killed)
		for range 6 {
			expect(t, dir, run(t, "recover", dir, "apply.renamed", ""), killed)
		}
		expect(t, dir, run(t, "recover", dir, "apply.renamed", ""), "applied")
	})
	t.Run("a recovery that cannot finish takes it back", func(t *testing.T) {
		dir := Write(t, t.TempDir(), before)
		expect(t, dir, run(t, "apply", dir, "apply.renamed:3", ""), killed)
		expect(t, dir, run(t, "recover", dir, "", "apply.rename:2"), "untouched")
	})
	t.Run("a crash while taking it back", func(t *testing.T) {
		dir := Write(t, t.TempDir(), before)
		expect(t, dir, run(t, "apply", dir, "apply.renamed:5", "apply.rename:4"), killed)
		expect(t, dir, run(t, "recover", dir, "", ""), "applied")
	})
	t.Run("a failure to take it back is unknown", func(t *testing.T) {
		dir := Write(t, t.TempDir(), before)
		expect(t, dir, run(t, "apply", dir, "", "apply.rename"), "unknown")
	})
}

func TestRecoveryLeavesAFileThatIsNeitherToAPerson(t *testing.T) {
	half := Files{"a": "new", "b": "the user's", "c": "old"}
	dir := Write(t, t.TempDir(), half)
	c, fetch := Change(t, Files{"a": "old", "b": "old", "c": "old"}, Files{"a": "new", "b": "new", "c": "new"})
	_, err := apply.Recover(dir, c, fetch)
	if unknown, ok := errors.AsType[*apply.UnknownError](err); !ok || fmt.Sprint(unknown.Paths) != "[b]" {
		t.Errorf("got %v", err)
	}
	Expect(t, dir, half)
}
