package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// useHostToolchains gives the command this user's PATH and home, and nothing
// else of this process's environment.
func (w *world) useHostToolchains() {
	w.Environ = nil
	for _, name := range []string{"PATH", "HOME", "GOPATH", "GOMODCACHE"} {
		w.Environ = append(w.Environ, name+"="+os.Getenv(name))
	}
}

func (w *world) stageHolds(want string) {
	w.Helper()
	out, err := exec.Command("ls", "-A", w.Dir).Output()
	if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != want {
		w.Errorf("the stage holds %q, %v; want %q", got, err, want)
	}
}

// The packages import no standard library, which would take long to compile.
func TestGoBuildsOfflineAndThenWarm(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.useHostToolchains()
		modules := w.user + "/go/pkg/mod"
		w.Environ = append(w.Environ, "GOMODCACHE="+modules)
		w.write(modules+"/example.test/dep@v1.0.0/dep.go", "package dep\nconst N = 1\n")
		w.write(modules+"/cache/download/example.test/dep/@v/v1.0.0.mod", "module example.test/dep\n")
		w.write(modules+"/cache/download/example.test/dep/@v/v1.0.0.ziphash", "h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=")
		w.write(w.Dir+"/go.mod", "module m\ngo 1.21\nrequire example.test/dep v1.0.0\n")
		w.write(w.Dir+"/m.go", "package m\nimport \"example.test/dep\"\nconst N = dep.N\n")
		if out := w.works(`GONOSUMDB=example.test go build -mod=mod -v`); !strings.Contains(out, "example.test/dep") {
			w.Errorf("the first build compiled %q", out)
		}
		if w.level == full { // another stage has the same path inside
			must(w, os.Rename(w.Dir, w.Dir+"2"))
			w.Dir += "2"
		}
		if out := w.works(`go build -v`); out != "" {
			w.Errorf("the second build compiled %q", out)
		}
		w.write(modules+"/cache/vcs/x/config", "secret")
		w.refuses(`cat "$GOMODCACHE/cache/vcs/x/config"`, `touch "$GOMODCACHE/example.test/dep@v1.0.0/dep.go"`)
		w.stageHolds("go.mod go.sum m.go src")
	})
}
