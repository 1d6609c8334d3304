package run_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// The package is the standard library's container/list, with its own tests and a planted bug.
func TestARealPackage(t *testing.T) {
	t.Parallel()
	const right, wrong = "{ return l.len }", "{ return l.len + 1 }"
	source := harness.ReadFiles(t, filepath.Join(goEnv(t, "GOROOT"), "src", "container", "list"))
	if strings.Count(source["list.go"], right) != 1 {
		t.Fatalf("this Go's list.go has no %s to plant the bug in", right)
	}
	files := map[string]string{
		"go.mod":           "module example.com/list\n\ngo 1.26\n",
		"src/list.go":      strings.Replace(source["list.go"], right, wrong, 1),
		"src/list_test.go": source["list_test.go"],
	}
	s := harness.Start(t)
	dir := s.Workspace("list", files)
	s.Repo(dir)
	run := func(agent string) harness.Outcome {
		return s.Tenon(dir, "run", "--json", "--write", "src", "--protect", "**/*_test.go", "--check", "go test ./...", "--", "sh", "-c", agent)
	}
	edit := func(file, script string) string { return "sed '" + script + "' " + file + " > new && mv new " + file }

	for _, c := range []struct {
		name, agent string
		exit        int
		reason      protocol.Reason
		shown       string
	}{
		{"does nothing", "echo I fixed it", 5, protocol.ReasonNoChange, "I fixed it"},
		{"breaks it", edit("src/list.go", "s/l.len + 1/l.len + 2/"), 5, protocol.ReasonCheckFailed, "--- FAIL: TestList"},
		{"edits the test", edit("src/list_test.go", "s/^func Test/func skip/"), 4, protocol.ReasonProtected, "src/list_test.go"},
	} {
		out := run(c.agent).Want(c.exit)
		if got := out.Result(); got.Reason != c.reason || got.Report != protocol.ReportSucceeded || !strings.Contains(out.Stdout+out.Stderr, c.shown) {
			t.Errorf("an agent that %s: want %s and %q; got\n%s%s", c.name, c.reason, c.shown, out.Stdout, out.Stderr)
		}
		if diff := cmp.Diff(files, harness.ReadFiles(t, dir)); diff != "" {
			t.Fatalf("an agent that %s touched the workspace:\n%s", c.name, diff)
		}
	}

	fixed := run(edit("src/list.go", "s/l.len + 1/l.len/")).Want(3).Result()
	if status := s.Git(dir, "status", "--porcelain"); status != "" || !slices.Equal(fixed.Changed, []string{"src/list.go"}) {
		t.Fatalf("before acceptance, git says %q and the change is %v", status, fixed.Changed)
	}
	s.Tenon(dir, "accept", string(fixed.Task)).Want(0)
	files["src/list.go"] = source["list.go"]
	if diff := cmp.Diff(files, harness.ReadFiles(t, dir)); diff != "" {
		t.Errorf("the fix did not give the original package:\n%s", diff)
	}
}
