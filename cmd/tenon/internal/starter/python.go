package starter

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// maxDiscoveries is how many runs of unittest one check may need. Beyond that, pytest is asked for.
const maxDiscoveries = 16

const noVenv = "there is no .venv yet; run uv sync"

func python(r repo) Plan {
	tests := only(r.find("**/test_*.py", "**/*_test.py", "**/test.py", "**/tests.py"), func(name string) bool {
		return !strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "vendor/")
	})
	manifests := r.find("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "*requirements*.txt", "requirements/*.txt")
	// A stray script does not make another language's project a Python one.
	if len(manifests) == 0 && (len(tests) == 0 || r.has("go.mod", "go.work", "package.json", "Cargo.toml", "pom.xml")) {
		return Plan{}
	}
	p := Plan{Kinds: []string{"Python"}}
	p.ProtectExisting = slices.Concat(testFolders(r), r.used("**/test.py", "**/tests.py"), []string{"**/test_*.py", "**/*_test.py"})

	interpreter, venv := "python3", virtualEnvironment(r)
	switch {
	case venv == "" && r.has("uv.lock"):
		venv, p.Notes = ".venv", []string{noVenv}
	case venv == "" && (r.has("poetry.lock") || r.mentions("[tool.poetry", "pyproject.toml")):
		p.Notes = []string{"Poetry's environment is not in this folder; start tenon in it, as in: poetry run tenon check"}
	}
	if venv != "" {
		interpreter, p.Deps = venv+"/bin/python", []string{venv}
	}
	p.Deps = append(p.Deps, installProducts(r)...)
	// With this, a project under src need not be installed. Where src is itself a package, its modules would hide others.
	if r.covers("src/**/*.py") && !r.has("src/__init__.py") {
		interpreter = "PYTHONPATH=src " + interpreter
	}

	runs := discoveries(r, tests)
	switch {
	case len(tests) == 0:
		return p
	case needsPytest(r, manifests, tests) || installedIn(r, venv, "pytest") && !r.has("manage.py") || len(runs) > maxDiscoveries:
		p.Checks = []string{interpreter + " -m pytest"}
		p.Protect = []string{"**/conftest.py", "**/pytest.*", "**/.pytest.*", "**/pyproject.toml", "**/setup.cfg", "**/tox.ini"}
		sealed := !r.mentions("include-system-site-packages = true", venv+"/pyvenv.cfg")
		if sealed && installedIn(r, venv, "*") && !installedIn(r, venv, "pytest") {
			p.Notes = append(p.Notes, "the tests need pytest; install it in "+venv)
		}
	case r.has("manage.py"):
		p.Checks, p.Protect = []string{interpreter + " manage.py test"}, []string{"manage.py"}
	default:
		for i, arguments := range runs {
			runs[i] = interpreter + " -m unittest" + arguments
		}
		p.Checks, p.Protect = []string{strings.Join(runs, " && ")}, []string{"**/unittest.py"}
	}
	p.Protect = append(p.Protect, "**/sitecustomize.py")
	return p
}

// virtualEnvironment returns the folder of the project's own, or "".
func virtualEnvironment(r repo) string {
	for _, dir := range []string{".venv", "venv", "env", ".env"} {
		if r.has(dir + "/pyvenv.cfg") {
			return dir
		}
	}
	return ""
}

func installedIn(r repo, venv, module string) bool {
	found, _ := fs.Glob(r.fsys, venv+"/lib/*/site-packages/"+module) // the pattern is well formed
	return len(found) > 0
}

// installProducts returns patterns for the ignored files that an editable install leaves among the sources.
func installProducts(r repo) []string {
	var patterns []string
	for _, name := range []string{"*.egg-info", "_version.py", "version.py", "*.cpython-*.so", "*.abi3.so"} {
		for ignored := range r.ignored {
			if matches, _ := path.Match(name, path.Base(ignored)); matches {
				patterns = union(patterns, []string{"**/" + name})
			}
		}
	}
	return patterns
}

// pytestOnly finds a test that unittest would pass over in silence, or could not import.
var pytestOnly = lazy.Regexp(`(?m)^((async )?def test|class Test\w*(\(\))?:|(import|from) pytest\b)`)

func needsPytest(r repo, manifests, tests []string) bool {
	return r.covers("**/conftest.py") || r.has("pytest.ini", "pytest.toml") || r.mentions("pytest", manifests...) ||
		!r.mentions("TestCase", tests...) ||
		slices.ContainsFunc(tests, func(name string) bool { return pytestOnly().MatchString(r.text(name)) })
}

// discoveries returns the arguments of each run of unittest that it takes to find all the tests. One run looks only
// into packages, and only for one pattern.
func discoveries(r repo, tests []string) []string {
	runs := map[string]bool{}
	for _, test := range tests {
		start := path.Dir(test)
		for start != "." && r.has(start+"/__init__.py") {
			start = path.Dir(start)
		}
		arguments := ""
		if start != "." {
			arguments = " -s " + display.Command(start)
		}
		if !strings.HasPrefix(path.Base(test), "test") {
			arguments += ` -p '*_test.py'`
		}
		if arguments != "" {
			arguments = " discover" + arguments
		}
		// A script that is only named like a test would make a run with no tests, which newer Pythons fail.
		if text := r.text(test); strings.Contains(text, "TestCase") || strings.Contains(text, "def test") {
			runs[arguments] = true
		}
	}
	return slices.Sorted(maps.Keys(runs))
}
