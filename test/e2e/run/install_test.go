package run_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func goEnv(t *testing.T, name string) string {
	t.Helper()
	out, err := exec.Command("go", "env", name).Output()
	harness.Must(t, err)
	return strings.TrimSpace(string(out))
}

func TestFromSource(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Down()
	bin := harness.TempDir(t)
	inCheckout := func(args ...string) harness.Outcome {
		cmd := s.Command(harness.Root(t), filepath.Join(goEnv(t, "GOROOT"), "bin", "go"), args...)
		// With other flags than the test's own, nothing in the build cache would fit.
		cmd.Env = append(cmd.Env, "GOBIN="+bin, "GOPROXY=off", "GOFLAGS=-buildvcs=false "+goEnv(t, "GOFLAGS"),
			"CGO_ENABLED="+goEnv(t, "CGO_ENABLED"), "GOCACHE="+goEnv(t, "GOCACHE"), "GOMODCACHE="+goEnv(t, "GOMODCACHE"))
		return s.Run(cmd).Want(0)
	}

	if out := inCheckout("run", "./cmd/tenon", "demo"); !strings.Contains(out.Stdout, "completed") {
		t.Errorf("go run ./cmd/tenon demo printed:\n%s", out.Stdout)
	}

	inCheckout("install", "./cmd/tenon")
	dir := harness.TempDir(t)
	s.Run(s.Command(dir, filepath.Join(bin, "tenon"), "run", "--check", "test -s a.txt", "--accept", "auto", "--", "sh", "-c", "echo a > a.txt")).Want(0)
	_, err := os.Stat(filepath.Join(dir, "a.txt"))
	harness.Must(t, err)
}
