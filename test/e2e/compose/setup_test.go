package compose

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// This needs no Docker, so a change to the CLI cannot break a first `docker compose up` unnoticed.
func TestTheSetupCommandsRunWithTheirDefaults(t *testing.T) {
	s := harness.Start(t)
	setup, variable := regexp.MustCompile(`command: \[tenon, (deploy, init, .*)\]`), regexp.MustCompile(`\$\{\w+:-([^}]*)\}`)
	mount := regexp.MustCompile(`:/volumes/([\w-]+)`)
	var mounts [][]string // The second file extends the first.
	for _, file := range []string{"compose.yaml", "compose.cluster.yaml"} {
		text, err := os.ReadFile(filepath.Join(harness.Root(t), "deploy", file))
		harness.Must(t, err)
		found := setup.FindStringSubmatch(string(text))
		if found == nil {
			t.Fatalf("%s has no setup command", file)
		}
		volumes := harness.TempDir(t)
		mounts = append(mounts, mount.FindAllStringSubmatch(string(text), -1)...)
		for _, m := range mounts {
			harness.Must(t, os.MkdirAll(filepath.Join(volumes, m[1]), 0o700))
		}
		line := strings.NewReplacer(`"`, "", "/volumes", volumes).Replace(variable.ReplaceAllString(found[1], "$1"))
		s.Tenon("", strings.Split(line, ", ")...).Want(0)
	}
}
