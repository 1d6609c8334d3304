package starter

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-runtime/tenon/shared/rules/pattern"
)

// A project is a repository, and what the task file for it must say. Its lists of paths are separated by spaces.
type project struct {
	files   files
	ignored string

	check, deps, note string
	// tests can be added and not changed, steering cannot be touched, and free files are the agent's to edit.
	tests, steering, free string
}

const (
	withTests   = `{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}`
	workspaces  = `{"workspaces": ["packages/*"]}`
	placeholder = `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`
	testFunc    = "def test_a(): pass\n"
)

var projects = map[string]project{
	"go, with an ignored vendor": {
		files: files{"go.mod": "", "vendor/modules.txt": ""}, ignored: "vendor",
		check: "go test ./...", deps: "vendor", tests: "a/a_test.go a/testdata/in", steering: "go.mod a/go.mod go.work", free: "a/a.go",
	},
	"go, with a committed vendor": {files: files{"go.mod": "", "vendor/modules.txt": ""}, check: "go test ./..."},
	"go.work beside a module": {
		files: files{"go.mod": "", "go.work": "go 1.22\nuse (\n\t.\n\t./b // not ./c\n)\nreplace c => ./c\n", "b/go.mod": "", "c/go.mod": ""}, ignored: "go.work",
		check: "go test ./... ./b/...", deps: "go.work",
	},
	"vitest": {
		files: files{"package.json": withTests, "vitest.config.ts": "", "node_modules/a/package.json": ""},
		check: "npm test", deps: "node_modules",
		tests: "src/a.test.ts", steering: "package.json vitest.config.ts vitest.config.mjs vite.config.js .npmrc", free: "src/a.ts",
	},
	"node, not installed yet": {
		files: files{"package.json": withTests, "pnpm-lock.yaml": ""}, check: "npm test", deps: "node_modules", note: "pnpm install",
	},
	"pnpm workspace": {
		files: files{"package.json": "{}", "pnpm-workspace.yaml": "", "node_modules/.modules.yaml": "", "packages/a/package.json": withTests, "packages/a/test/a.js": ""},
		check: "pnpm --recursive test", deps: "**/node_modules",
		tests: "packages/a/test/a.js", steering: "packages/a/package.json pnpm-workspace.yaml packages/a/vitest.config.ts", free: "packages/a/a.js",
	},
	"workspace with a test script of its own": {
		files: files{"package.json": withTests, "pnpm-workspace.yaml": "", "node_modules/x": "", "packages/a/package.json": withTests},
		check: "npm test", deps: "**/node_modules",
	},
	"npm workspace": {
		files: files{"package.json": workspaces, "node_modules/x": "", "packages/a/package.json": withTests, "packages/b/package.json": "{}"},
		check: "npm test --workspaces --if-present", deps: "**/node_modules",
	},
	"workspace where a package has npm's failing script": {
		files: files{"package.json": workspaces, "node_modules/x": "", "packages/it's: #1/package.json": withTests, "packages/b/package.json": placeholder},
		check: `(cd './packages/it'\''s: #1' && npm test)`, deps: "**/node_modules",
	},
	"workspace whose packages import built files": {
		files: files{
			"package.json": workspaces, "node_modules/x": "", "packages/b/dist/index.js": "", "packages/d/index.js": "",
			"packages/a/package.json": `{"name": "a", "main": "dist/a.js", "scripts": {"build": "tsc", "test": "jest"}, "dependencies": {"b": "*", "d": "*"}}`,
			"packages/b/package.json": `{"name": "b", "main": "dist/index.js", "scripts": {"build": "tsc"}, "dependencies": {"c": "*"}}`,
			"packages/c/package.json": `{"name": "c", "exports": {".": {"import": "./lib/c.js"}}, "scripts": {"build": "tsc"}}`,
			"packages/d/package.json": `{"name": "d", "main": "index", "scripts": {"build": "tsc"}}`,
		},
		ignored: "packages/b/dist",
		check:   "(cd ./packages/c && npm run build) && (cd ./packages/b && npm run build) && npm test --workspaces --if-present",
		deps:    "**/node_modules", steering: "packages/a/jest.config.js",
	},
	"yarn with node_modules": {
		files: files{"package.json": workspaces, "yarn.lock": "", ".yarnrc.yml": "nodeLinker: node-modules\n", "node_modules/x": "", "packages/a/package.json": withTests},
		check: "npm test --workspaces --if-present", deps: "**/node_modules .yarn", steering: ".yarnrc.yml",
	},
	"yarn with Plug'n'Play": {
		files: files{"package.json": workspaces, "yarn.lock": "", ".pnp.cjs": "", "packages/a/package.json": withTests}, ignored: ".pnp.cjs",
		check: "yarn workspaces foreach --all run test", deps: ".pnp.* .yarn",
	},
	"yarn with its global cache": {
		files: files{"package.json": withTests, ".pnp.cjs": `"packageLocation": "../.yarn/berry/cache/a.zip/"`},
		check: "yarn test", deps: ".pnp.* .yarn", note: "enableGlobalCache",
	},
	"python, flat, with pytest only in its venv": {
		files: files{"setup.py": "", "a/__init__.py": "", "a/tests/test_a.py": testCase, "venv/pyvenv.cfg": "", "venv/lib/python3.12/site-packages/pytest/test_x.py": ""},
		check: "venv/bin/python -m pytest", deps: "venv",
		tests: "a/tests/data.json test_b.py", steering: "conftest.py a/tests/conftest.py pytest.ini .pytest.ini pyproject.toml tox.ini", free: "a/a.py",
	},
	"python, editable, with generated files": {
		files:   files{"pyproject.toml": "", "src/a/__init__.py": "", "src/a/_version.py": "", "src/a.egg-info/PKG-INFO": "", "test_a.py": testFunc, ".venv/pyvenv.cfg": "", ".venv/lib/python3.12/site-packages/a.pth": ""},
		ignored: ".venv src/a/_version.py src/a.egg-info",
		check:   "PYTHONPATH=src .venv/bin/python -m pytest", deps: ".venv **/*.egg-info **/_version.py", note: "install it in .venv",
	},
	"python, where src is a package": {files: files{"src/__init__.py": "", "src/types.py": "", "test_a.py": testFunc}, check: "python3 -m pytest"},
	"uv, not synced yet": {
		files: files{"pyproject.toml": "", "uv.lock": "", "test_a.py": testFunc}, check: ".venv/bin/python -m pytest", deps: ".venv", note: "uv sync",
	},
	"poetry, with its environment elsewhere": {
		files: files{"pyproject.toml": "[tool.poetry]\n", "test_a.py": testFunc}, check: "python3 -m pytest", note: "poetry run",
	},
	"unittest, in folders that are no packages": {
		files: files{"tests/unit/test_a.py": testCase, "lib/a/__init__.py": "", "lib/a/test_b.py": testCase, "tools/test_server.py": ""},
		check: "python3 -m unittest discover -s lib && python3 -m unittest discover -s tests/unit",
	},
	"tests that unittest would pass over": {files: files{"test_a.py": testCase, "test_b.py": "import a\n" + testFunc}, check: "python3 -m pytest"},
	"django":                              {files: files{"manage.py": "", "a/tests.py": testCase}, check: "python3 manage.py test", tests: "a/tests.py", steering: "manage.py"},
	"cargo workspace": {
		files: files{"Cargo.toml": "[workspace]\nmembers = []\n", "Cargo.lock": "", "target/CACHEDIR.TAG": ""}, ignored: "target Cargo.lock",
		check: "cargo test --offline --workspace", deps: "Cargo.lock", tests: "a/tests/a.rs", steering: "a/Cargo.toml .cargo/config.toml", free: "a/src/lib.rs",
	},
	"names in another letter case": {
		files: files{"Cargo.toml": "", "Tests/a.rs": ""}, check: "cargo test --offline", tests: "Tests/a.rs tests/b.rs",
	},
	"maven": {
		files: files{"pom.xml": ""}, check: "mvn --offline --batch-mode test",
		tests: "a/src/test/java/ATest.java", steering: "pom.xml a/pom.xml .mvn/maven.config", free: "src/main/java/A.java",
	},
	"maven's wrapper, not executable": {
		files: files{"pom.xml": "", "mvnw": "", ".mvn/wrapper/maven-wrapper.jar": ""}, ignored: ".mvn/wrapper/maven-wrapper.jar",
		check: "sh mvnw --offline --batch-mode test", deps: ".mvn/wrapper/maven-wrapper.jar", steering: "mvnw",
	},
	"gradle's wrapper": {
		files: files{"settings.gradle.kts": "", "gradlew": "#!/bin/sh\n", "gradle/libs.versions.toml": ""}, check: "./gradlew --offline --no-daemon test",
		tests: "app/src/test/kotlin/A.kt", steering: "gradlew app/build.gradle app/build.gradle.kts gradle/libs.versions.toml", free: ".gradle/lock",
	},
	"gradle, with ignored settings that may hold passwords": {
		files: files{"build.gradle": "", "gradle.properties": ""}, ignored: "gradle.properties", check: "gradle --offline --no-daemon test",
	},
	"make, where test is the program that check runs": {
		files: files{"Makefile": "test: test.c\n\tcc -o test test.c\ncheck: \\\n  test\n\t./test\n", "test.c": "", "test": ""},
		check: "make check", tests: "test.c", steering: "Makefile makefile GNUmakefile", free: "test lib.c",
	},
	"make, with the target in an included file": {
		files: files{"makefile": "include mk/*.mk\n", "mk/test.mk": "lint test:\n"}, check: "make test", steering: "mk/test.mk GNUmakefile",
	},
	"make, generated and ignored":     {files: files{"Makefile": "check:\n"}, ignored: "Makefile"},
	"make check beside a language":    {files: files{"go.mod": "", "Makefile": "check:\n\tgolint\n"}, check: "go test ./..."},
	"make test, with a venv of tools": {files: files{"setup.py": "", ".venv/pyvenv.cfg": "", "Makefile": "test:\n"}, check: `PATH="$PWD/.venv/bin:$PATH" make test`, deps: ".venv"},
}

func (p project) detect(save func(string) string) Plan {
	fsys := fstest.MapFS{}
	for name, text := range p.files {
		fsys[name] = &fstest.MapFile{Data: []byte(save(text)), Mode: 0o644}
		if strings.HasPrefix(text, "#!") {
			fsys[name].Mode = 0o755
		}
	}
	return Detect(fsys, strings.Fields(p.ignored)...)
}

func asItIs(text string) string { return text }

func covered(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

func TestRealLayouts(t *testing.T) {
	for name, p := range projects {
		t.Run(name, func(t *testing.T) {
			plan := p.detect(asItIs)
			spec := runnable(t, plan.YAML())
			var checks []string
			for _, check := range spec.Checks {
				checks = append(checks, check.Run)
			}
			if got := strings.Join(checks, "\n"); got != p.check {
				t.Errorf("the check is %q, want %q", got, p.check)
			}
			if got := strings.Join(spec.Deps, " "); got != p.deps {
				t.Errorf("the deps are %q, want %q", got, p.deps)
			}
			if got := strings.Join(plan.Notes, "\n"); !strings.Contains(got, p.note) || p.note == "" && got != "" {
				t.Errorf("the notes are %q, want %q", got, p.note)
			}
			for _, name := range strings.Fields(p.tests) {
				if !covered(spec.ProtectExisting, name) || covered(spec.Protect, name) {
					t.Errorf("%s is not a test that can be added and not changed", name)
				}
			}
			for _, name := range append(strings.Fields(p.steering), FileName) {
				if !covered(spec.Protect, name) {
					t.Errorf("%s is not protected", name)
				}
			}
			for _, name := range strings.Fields(p.free) {
				if covered(slices.Concat(spec.Protect, spec.ProtectExisting), name) {
					t.Errorf("%s is protected", name)
				}
			}
		})
	}
}

func TestNoPatternIsANearMiss(t *testing.T) {
	for name, p := range projects {
		plan := p.detect(asItIs)
		for _, written := range slices.Concat(plan.Protect, plan.ProtectExisting) {
			// A file that the pattern would match, but for its letter case.
			stray := strings.ToUpper(strings.NewReplacer("**", "x", "*", "x", "?", "x", "[Mm]", "m", "[-_]", "_").Replace(written))
			for _, stray := range []string{stray, "node_modules/" + stray} {
				with := project{files: maps.Clone(p.files), ignored: p.ignored}
				with.files[stray] = ""
				spec := runnable(t, with.detect(asItIs).YAML())
				with.files[FileName] = ""
				observed := slices.DeleteFunc(slices.Sorted(maps.Keys(with.files)), func(name string) bool { return covered(strings.Fields(p.ignored), name) })
				workspace := pattern.Workspace{
					Root: "/shop", Files: slices.Values(observed), Link: func(string) string { return "" },
					Holds:   func(name string) bool { return coversAny(name, observed) },
					TypedIn: func(string) []string { return nil },
				}
				if miss := pattern.NearMiss(spec.Grant, workspace); miss != nil {
					t.Errorf("%s, with %s: %s", name, stray, miss.Message())
				}
			}
		}
	}
}

func TestManifestsSavedOnWindows(t *testing.T) {
	onWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, p := range projects {
		if got, want := string(p.detect(onWindows).YAML()), string(p.detect(asItIs).YAML()); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}
