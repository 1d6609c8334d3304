package starter

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

type files map[string]string

const testCase = "class T(unittest.TestCase): pass"

// optional matches the start of a line that the user may switch on.
var optional = regexp.MustCompile(`(?m)^# ([a-z]+:|  - )`)

func TestFitsTheRepository(t *testing.T) {
	for name, c := range map[string]struct {
		files                  files
		checks, protects, deps string
	}{
		"go":                {files{"go.mod": "", "tools/test_gen.py": ""}, "go test ./...", "**/*_test.go", ""},
		"node":              {files{"package.json": "\ufeff" + `{"scripts": {"test": "jest"}}`, "node_modules/x/a.js": ""}, "npm test", "package.json", "node_modules"},
		"node, no script":   {files{"package.json": `{"scripts": {"test": "echo no test specified"}}`, "a.test.mjs": ""}, "node --test", "**/*.test.*", ""},
		"node, no tests":    {files{"package.json": "{", "node_modules/x/a.test.js": ""}, "", "**/*.test.*", "node_modules"},
		"pytest in a venv":  {files{"pyproject.toml": "[tool.pytest]", "src/a.py": "", "tests/test_a.py": testCase, ".venv/pyvenv.cfg": ""}, "PYTHONPATH=src .venv/bin/python -m pytest", "**/conftest.py", ".venv"},
		"plain test funcs":  {files{"test_a.py": "def test_a(): pass"}, "python3 -m pytest", "**/test_*.py", ""},
		"unittest":          {files{"tests/__init__.py": "", "tests/test_a.py": testCase}, "python3 -m unittest", "tests", ""},
		"unittest, no init": {files{"tests/a_test.py": testCase}, "python3 -m unittest discover -s tests -p '*_test.py'", "tests", ""},
		"rust":              {files{"Cargo.toml": ""}, "cargo test --offline", "**/tests/**", ""},
		"make":              {files{"go.mod": "", "Makefile": "all:\r\ntest: all\r\n"}, "make test", "Makefile", ""},
		"make, no target":   {files{"go.mod": "", "Makefile": "test := 1\n.PHONY: test\nunit-test:\n"}, "go test ./...", "**/*_test.go", ""},
		"two languages":     {files{"go.mod": "", "Cargo.toml": ""}, "go test ./...; cargo test --offline", "**/tests/**", ""},
		"nothing":           {files{"notes.txt": ""}, "", FileName, ""},
	} {
		t.Run(name, func(t *testing.T) {
			fsys := fstest.MapFS{}
			for path, text := range c.files {
				fsys[path] = &fstest.MapFile{Data: []byte(text)}
			}
			text := Detect(fsys).YAML()
			spec := runnable(t, text)
			var checks []string
			for _, check := range spec.Checks {
				checks = append(checks, check.Run)
			}
			if strings.Join(checks, "; ") != c.checks || !slices.Contains(slices.Concat(spec.Protect, spec.ProtectExisting), c.protects) || strings.Join(spec.Deps, " ") != c.deps {
				t.Errorf("got\n%s", text)
			}
			if all := runnable(t, optional.ReplaceAll(text, []byte("$1"))); all.Tries != 3 || len(all.Checks) == 0 {
				t.Errorf("the commented lines gave %+v", all)
			}
		})
	}
}

// runnable reads a task file and completes it as the command line would.
func runnable(t *testing.T, text []byte) protocol.TaskSpec {
	t.Helper()
	spec, _, err := taskfile.Task(bytes.NewReader(text))
	if err == nil {
		spec.Agent = []string{"true"}
		err = spec.Validate()
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return spec
}
