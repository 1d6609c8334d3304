package sandbox

import (
	"net"
	"os"
	"strings"
	"testing"
)

func TestHintsNeedEvidence(t *testing.T) {
	w := newWorld(t, none)
	w.Environ = append(w.Environ, "RUST_BACKTRACE=1", "DEBUG=1", "USER=me", "LANG=C", "TOKEN=secret")
	for _, name := range []string{
		"node_modules/vite/index.js", "node_modules/.bin/vitest", "packages/a/node_modules/@s/b/index.js",
		".venv/lib/python3.13/site-packages/yaml/__init__.py", ".venv/bin/pytest", "build/out", ".git/hooks/x",
	} {
		w.write(w.live+"/"+name, "")
	}
	w.write(w.Dir+"/packages/a/index.js", "")
	must(t, os.Symlink(w.live, w.root+"/link"))
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = server.Close() }()
	paths := strings.NewReplacer("$LIVE", w.live, "$ROOT", w.root, "$OUT", w.out, "$SERVER", server.Addr().String())

	for _, c := range []struct{ output, want string }{
		// Failures that would be the same by hand.
		{"ModuleNotFoundError: No module named 'nope'", ""},
		{"FileNotFoundError: [Errno 2] No such file or directory: 'nope.txt'", ""},
		{"NameError: name 'DEBUG' is not defined", ""},
		{"ReferenceError: USER is not defined", ""},
		{"./a.go:3:9: undefined: DEBUG", ""},
		{"a.c:1:9: error: 'DEBUG' undeclared; missing include?", ""},
		{"note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace", ""},
		{"warning: LANG is not set", ""},
		{"Error: Cannot find module './nope'\n  code: 'MODULE_NOT_FOUND'", ""},
		{"Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'nope' imported from $LIVE/src/a", ""},
		{`✘ [ERROR] Could not resolve "./nope"`, ""},
		{"npm error ERESOLVE could not resolve", ""},
		{"[ERROR] Failed to execute goal on project a: Could not resolve dependencies for project", ""},
		{"java.lang.ClassNotFoundException: a.B", ""},
		{"Usage: cargo test [--offline] [--locked]", ""},
		{"--- FAIL: TestOfflineMode: offline mode is off", ""},
		{"n.go:2:8: no required module provides package example.test/x; to add it:", ""},
		{"sh: 1: nope: not found", ""},
		{"error: cannot find value `x` in this build", ""},
		{"mkdir: cannot create directory '/no/such/x': No such file or directory", ""},
		{"dial tcp 127.0.0.1:1: connect: connection refused", ""},
		{"dial tcp 127.0.0.1:1: i/o timeout", ""},
		{"cannot open .git/hooks/x", ""},

		// The workspace is the stage, and is never to be opened.
		{"cat: $LIVE/src/a: Permission denied", ""},
		{"ls: cannot open directory '$LIVE': Permission denied", ""},
		{"ls: cannot open directory '$ROOT': Permission denied", ""},
		{"cat: $ROOT/link/src/a: No such file or directory", ""},
		{"touch: cannot touch '$LIVE/src/new': Permission denied", ""},
		{"cat: $LIVE/build/out: No such file or directory", "--deps build."},

		{"ls: build: No such file or directory", "--deps build."},
		{"cat: $OUT/file: No such file or directory", "--read $OUT/file."},
		{"touch: cannot touch '$OUT/new': No such file or directory", "no flag"},
		{"\x1b[31mModuleNotFoundError\x1b[0m: No module named '\x1b[1myaml\x1b[0m'\r\n", "--deps .venv."},
		{"sh: 1: pytest: not found", "--deps .venv."},
		{"sh: 1: vitest: not found", "--deps node_modules."},
		{"Cannot find package 'vite' imported from $LIVE/packages/a/index.js", "--deps node_modules."},
		{"Cannot find package '@s/b' imported from $LIVE/packages/a/index.js", "--deps packages/a/node_modules."},
		{"KeyError: 'TOKEN'", "--env TOKEN."},
		{"error: environment variable `TOKEN` not defined at compile time", "--env TOKEN."},
		{"Missing required environment variable: TOKEN", "--env TOKEN."},
		{"Error: connect ECONNREFUSED $SERVER", "--allow remote"},
		{"dial tcp 192.0.2.1:443: connect: connection refused", "--allow remote"},
		{"Error: getaddrinfo ENOTFOUND example.test", "--allow remote"},
		{"m.go:2:8: module lookup disabled by GOPROXY=off", "go mod download"},
		{"go: writing go.mod cache: mkdir $OUT/pkg/mod/cache/download/example.test: read-only file system", "go mod download"},
		{"As a reminder, you're using offline mode (--offline) which can sometimes cause surprising resolution failures", "cargo fetch"},
	} {
		output, want := paths.Replace(c.output), paths.Replace(c.want)
		if got := Hint([]byte(output), w.Spec); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("Hint(%q) = %q, want %q", output, got, want)
		}
	}
}

func TestGoWithoutItsModulesIsToldToDownloadThem(t *testing.T) {
	atBothLevels(t, func(w *world) {
		w.useHostToolchains()
		modules := w.user + "/go/pkg/mod"
		w.Environ = append(w.Environ, "GOMODCACHE="+modules)
		w.write(w.Dir+"/go.mod", "module m\ngo 1.21\nrequire example.test/dep v1.0.0\n")
		w.write(w.Dir+"/go.sum", "example.test/dep v1.0.0 h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=\n")
		w.write(w.Dir+"/m.go", "package m\nimport _ \"example.test/dep\"\n")
		w.hints("go build", "go mod download")
		must(w, os.MkdirAll(modules+"/cache/download", 0o755))
		w.hints("go build", "go mod download")
	})
}
