package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// A caller on another host has a key, and neither the home nor the workspace.
func TestFromAnotherHost(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	shop := s.Workspace("shop", map[string]string{"notes.txt": "draft\n"})
	elsewhere := harness.TempDir(t)
	tenon := func(args ...string) harness.Outcome {
		cmd := s.Command(elsewhere, "tenon", args...)
		cmd.Env = append(cmd.Env, "TENON_HOME="+filepath.Join(elsewhere, "home"), "TENON_SERVER="+s.URL, "TENON_NKEY="+s.KeyFile("owner"), "SECRET=mine-alone")
		return s.Run(cmd)
	}

	out := tenon("run", "--json", "--env", "SECRET", "--check", "true", "--accept", "auto", "--", "sh", "-c", `echo "[$SECRET]" > notes.txt`).Want(0)
	if got := harness.ReadFiles(t, shop)["notes.txt"]; out.Result().Workspace != "shop" || got != "[]\n" {
		t.Errorf("in workspace %s, the agent saw %q; want shop, and nothing of the caller's shell", out.Result().Workspace, got)
	}
	if left := harness.ReadFiles(t, elsewhere); len(left) > 0 {
		t.Errorf("it left files on the caller's host: %v", left)
	}

	s.Down()
	if out := tenon("inbox").Want(1); !strings.Contains(out.Stderr, "check --server") {
		t.Errorf("with the server away it says: %s", out.Stderr)
	}
	s.Up()
}
