package cases

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestGoUnderTheUsersHomeNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	home := harness.TempDir(t)
	installGo(t, filepath.Join(home, "sdk", "go"))
	path := strings.Join([]string{filepath.Join(home, "sdk", "go", "bin"), "/usr/bin", "/bin"}, string(os.PathListSeparator))
	s := harness.Start(t, harness.Env("HOME="+home, "PATH="+path))
	dir := s.Workspace("prices", map[string]string{
		"go.mod":        "module prices\n\ngo 1.21\n",
		"price.go":      "package prices\n\nconst Tea = 2\n",
		"price_test.go": "package prices\n\nimport \"testing\"\n\nfunc TestTea(t *testing.T) {\n\tif Tea != 3 {\n\t\tt.Fail()\n\t}\n}\n",
	})
	s.Repo(dir)
	s.Tenon(dir, "init").Want(0)

	for _, run := range []struct {
		agent, changed string
		warm           bool
	}{
		{"gofmt -r '2 -> 3' -w price.go", "price.go", false},
		{"go env GOROOT > NOTES", "NOTES", true},
	} {
		got := s.Tenon(dir, "run", "--json", "--accept", "auto", "--", "sh", "-c", run.agent).Want(0).Result()
		output, err := s.Client(protocol.Operator).Blob(t.Context(), got.Task, got.Checks[0].Output)
		harness.Must(t, err)
		if !slices.Equal(got.Changed, []string{run.changed}) || strings.Contains(string(output), "(cached)") != run.warm {
			t.Errorf("%s changed %q, and its check printed %s", run.agent, got.Changed, output)
		}
	}
	if root := harness.ReadFiles(t, dir)["NOTES"]; !strings.HasPrefix(root, home) {
		t.Errorf("the agent ran the Go in %s", root)
	}
}

// installGo puts this machine's Go in dir, without its tests.
func installGo(t *testing.T, dir string) {
	t.Helper()
	out, err := exec.Command("go", "env", "GOROOT").Output()
	harness.Must(t, err)
	root := os.DirFS(strings.TrimSpace(string(out)))
	harness.Must(t, os.CopyFS(dir, withoutTests{root}))
}

type withoutTests struct{ fs.FS }

func (w withoutTests) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(w.FS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return slices.Contains([]string{"test", "testdata", "api"}, e.Name()) || strings.HasSuffix(e.Name(), "_test.go")
	}), err
}
