//go:build release

package release

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// correction names a test of a release by its package's folder and a pattern for go test -skip.
type correction struct{ release, pkg, test, why string }

// The release's untagged end-to-end tests run as they were written. Only their harness is altered.
func TestTheReleasesOwnEndToEndTests(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		source, overlay := r.source(t), buildThePresent(t, r)
		found := false
		for dir := range strings.Lines(mustRun(t, source, "go", "list", "-f", "{{.Dir}}", "./...")) {
			dir = strings.TrimSpace(dir)
			if filepath.Base(filepath.Dir(dir)) != "e2e" {
				continue
			}
			found = true
			pkg := filepath.Base(dir)
			t.Run(pkg, func(t *testing.T) {
				t.Parallel()
				t.Log(mustRun(t, dir, "go", "test", "-count=1", "-timeout=45m", "-overlay="+overlay, "-skip="+corrected(t, r, pkg)))
			})
		}
		if !found {
			t.Error("the release has no package in a folder e2e")
		}
	})
}

// corrected returns the pattern of a package's tests that are left out.
func corrected(t *testing.T, r release, pkg string) string {
	var patterns []string
	for _, c := range corrections {
		if c.release == r.name() && c.pkg == pkg {
			t.Logf("leaving out %s: %s", c.test, c.why)
			patterns = append(patterns, "^"+strings.ReplaceAll(c.test, "/", "$/^")+"$")
		}
	}
	return strings.Join(patterns, "|")
}

// buildThePresent returns an overlay for go test. Under it, the release's harness runs the go tool in the present
// module, and so finds its binaries and its manual there. Only the tests' own programs still come from the release.
func buildThePresent(t *testing.T, r release) string {
	const call = `cmd := exec.Command("go", args...)`
	file := glob(t, r.source(t), "*", "harness", "binary.go")[0]
	text := readFile(t, file)
	if strings.Count(text, call) != 1 {
		t.Fatalf("%s should run the go tool in one place, with %s", file, call)
	}
	redirected := fmt.Sprintf(`%s; if !strings.Contains(args[len(args)-1], "/testdata/") { cmd.Dir = %q }`, call, harness.Root(t))
	dir := harness.TempDir(t)
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{file: filepath.Join(dir, "binary.go")}})
	harness.Must(t, err)
	harness.WriteFiles(t, dir, map[string]string{"binary.go": strings.Replace(text, call, redirected, 1), "overlay.json": string(overlay)})
	return filepath.Join(dir, "overlay.json")
}
