package starter

import (
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxManifestBytes is how much of a file is read.
	maxManifestBytes = 1 << 20
	// maxEntries bounds the search for test files.
	maxEntries = 20_000
)

type repo struct{ fs.FS }

func (r repo) present(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := fs.Stat(r.FS, name)
		return err != nil
	})
}

func (r repo) has(names ...string) bool { return len(r.present(names...)) > 0 }

func (r repo) text(name string) string {
	if info, err := fs.Stat(r.FS, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := r.Open(name)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	data, _ := io.ReadAll(io.LimitReader(f, maxManifestBytes))
	return strings.TrimPrefix(string(data), "\ufeff")
}

func (r repo) mentions(word string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(r.text(name), word) })
}

// find lists the project's own files whose name matches.
func (r repo) find(name *regexp.Regexp) []string {
	var found []string
	seen := 0
	_ = fs.WalkDir(r.FS, ".", func(p string, d fs.DirEntry, err error) error {
		switch seen++; {
		case seen > maxEntries:
			return fs.SkipAll
		case err != nil || p == ".":
		case d.IsDir() && (d.Name()[0] == '.' || slices.Contains([]string{"node_modules", "vendor", "venv", "site-packages", "target"}, d.Name())):
			return fs.SkipDir
		case !d.IsDir() && name.MatchString(d.Name()):
			found = append(found, p)
		}
		return nil
	})
	return found
}

func golang(r repo) Plan {
	p := Plan{Kinds: []string{"Go"}, Protect: []string{"**/*_test.go", "**/testdata/**"}}
	switch {
	case r.has("go.mod"):
		p.Checks = []string{"go test ./..."}
	case r.has("go.work"):
		p.Checks = []string{"go test work"}
	default:
		return Plan{}
	}
	return p
}

var nodeTest = regexp.MustCompile(`^(.*[._-]test|test(-.*)?)\.[cm]?js$`)

func node(r repo) Plan {
	if !r.has("package.json") {
		return Plan{}
	}
	p := Plan{Kinds: []string{"Node"}, Deps: r.present("node_modules")}
	p.Protect = append(r.present("test", "tests", "spec", "test.js"), "**/*.test.*", "**/*.spec.*", "**/__tests__/**")
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal([]byte(r.text("package.json")), &manifest) // a broken manifest has no test script
	switch script := manifest.Scripts.Test; {
	case script != "" && !strings.Contains(script, "no test specified"):
		// The manifest says what the check runs, so it is part of the check.
		p.Checks, p.Protect = []string{nodeCommand(r)}, append(p.Protect, "package.json")
	case len(r.find(nodeTest)) > 0:
		p.Checks = []string{"node --test"}
	}
	return p
}

// nodeCommand prefers npm, which runs any manager's scripts from node_modules
// and, unlike a Corepack shim, needs no download first.
func nodeCommand(r repo) string {
	switch {
	case r.has("bun.lock", "bun.lockb"):
		return "bun run test"
	case r.has(".pnp.cjs"):
		return "yarn test"
	}
	return "npm test"
}

var pythonTest = regexp.MustCompile(`^(test_.*|tests?|.*_test)\.py$`)

func python(r repo) Plan {
	tests := r.find(pythonTest)
	manifests := r.present("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "requirements.txt", "requirements-dev.txt")
	// A stray script does not make another language's project a Python one.
	if len(manifests) == 0 && (len(tests) == 0 || r.has("go.mod", "go.work", "package.json", "Cargo.toml")) {
		return Plan{}
	}
	p := Plan{Kinds: []string{"Python"}}
	p.Protect = append(r.present("test", "tests", "test.py", "tests.py", "pytest.ini"), "**/test_*.py", "**/*_test.py")
	command := "python3"
	for _, venv := range []string{"venv", ".venv"} {
		if r.has(venv + "/pyvenv.cfg") {
			command, p.Deps = venv+"/bin/python", []string{venv}
		}
	}
	// An editable install points at the workspace, not at the copy under test.
	if r.has("src") {
		command = "PYTHONPATH=src " + command
	}
	switch {
	case len(tests) == 0:
	case r.has("pytest.ini", "conftest.py", "tests/conftest.py") || r.mentions("pytest", manifests...) || !r.mentions("TestCase", tests...):
		p.Checks, p.Protect = []string{command + " -m pytest"}, append(p.Protect, "**/conftest.py")
	default:
		p.Checks = []string{command + " -m unittest" + discovery(r, tests)}
	}
	return p
}

// discovery returns the arguments without which unittest would find no tests.
func discovery(r repo, tests []string) string {
	args := ""
	for _, dir := range []string{"test", "tests"} {
		inside := func(p string) bool { return strings.HasPrefix(p, dir+"/") }
		if slices.ContainsFunc(tests, inside) && !r.has(dir+"/__init__.py") {
			args = " -s " + dir
		}
	}
	if !slices.ContainsFunc(tests, func(p string) bool { return strings.HasPrefix(path.Base(p), "test") }) {
		args += ` -p '*_test.py'`
	}
	if args == "" {
		return ""
	}
	return " discover" + args
}

func rust(r repo) Plan {
	if !r.has("Cargo.toml") {
		return Plan{}
	}
	return Plan{Kinds: []string{"Rust"}, Checks: []string{"cargo test --offline"}, Protect: []string{"**/tests/**"}}
}

func makefile(r repo) Plan {
	names := r.present("GNUmakefile", "Makefile", "makefile")
	if len(names) == 0 {
		return Plan{}
	}
	for _, target := range []string{"test", "check"} {
		if regexp.MustCompile(`(?m)^([\w-]+ +)*` + target + `( +[\w-]+)* *::?([^:=]|$)`).MatchString(r.text(names[0])) {
			return Plan{Kinds: []string{"Make"}, Checks: []string{"make " + target}, Protect: append(r.present("test", "tests"), names[0])}
		}
	}
	return Plan{}
}
