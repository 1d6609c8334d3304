// Package run_test follows a change from request to completion, through the real binaries.
package run_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func examples(t *testing.T) string { return filepath.Join(harness.Root(t), "examples") }

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.Scripts(t, "testdata", harness.Env("EXAMPLES="+examples(t)))
}

func TestEveryExampleIsRunAndListed(t *testing.T) {
	script, err := os.ReadFile("testdata/examples.txtar")
	harness.Must(t, err)
	files := harness.ReadFiles(t, examples(t))
	for name := range files {
		if name != "README.md" && !strings.Contains(files["README.md"], "("+name+")") {
			t.Errorf("examples/README.md does not list %s", name)
		}
		if strings.HasSuffix(name, ".yaml") && !strings.Contains(string(script), "$EXAMPLES/"+name) {
			t.Errorf("examples.txtar does not run %s", name)
		}
	}
}
