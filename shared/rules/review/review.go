// Package review points a reviewer at the files in a change that can alter
// what a check means or how an agent behaves next time. It goes by names
// alone, and for secrets by a few known forms, so no warning is no proof.
// The package is not public API.
package review

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A rule recognises one kind of file, at any depth. Its lists are separated by
// spaces and, but for suffixes, matched without regard to case.
type rule struct {
	kind     string
	noun     string
	risk     string
	folders  string // a folder anywhere above the file
	names    string // patterns for the file's own name
	suffixes string // ends of the name before its extension, as in ParserTest.java
}

var rules = []rule{
	{
		kind: "tests", noun: "test", risk: "a passing check may prove less than it did",
		folders: "test tests testdata __tests__ __snapshots__ __mocks__ spec e2e cypress fixtures",
		names: `*_test.* test_*.* *_tests.* *_unittest.* *.test.* *.spec.* *_spec.* *.cy.* test.* tests.* *.snap *.golden
			*.bats *.feature *.tftest.hcl conftest.py pytest.ini .pytest.ini pytest.toml .coveragerc jest.config.* jest.setup.*
			vitest.config.* vitest.workspace.* playwright.config.* cypress.config.* karma.conf.* .mocharc* .rspec phpunit.xml*`,
		suffixes: "Test Tests Spec",
	},
	{
		kind: "build", noun: "build", risk: "a check may now run something else",
		folders: ".cargo .mvn gradle buildsrc",
		names: `makefile makefile.* gnumakefile *.mk justfile .justfile taskfile.y*ml magefile.go cmakelists.txt *.cmake
			meson.build configure configure.ac build build.bazel workspace module.bazel *.bzl .bazelrc build.sh build.zig
			go.mod go.sum go.work go.work.sum .golangci.* .goreleaser.* package.json package-lock.json npm-shrinkwrap.json
			pnpm-*.yaml .npmrc .yarnrc* tsconfig*.json deno.json* babel.config.* .babelrc* vite.config.* webpack.config.*
			rollup.config.* eslint.config.* .eslintrc* pyproject.toml setup.py setup.cfg tox.ini noxfile.py requirements*.txt
			pipfile sitecustomize.py cargo.toml build.rs rust-toolchain* pom.xml mvnw gradlew *.gradle *.gradle.kts
			gradle.properties build.sbt gemfile rakefile *.gemspec composer.json mix.exs package.swift *.csproj *.fsproj *.sln
			directory.build.* *.lock *.nix dockerfile dockerfile.* *.dockerfile containerfile compose.y*ml
			docker-compose*.y*ml .tool-versions mise.toml .envrc .gitattributes .gitmodules`,
	},
	{
		kind: "ci", noun: "CI", risk: "CI and git hooks run outside Tenon, often with secrets",
		folders: ".github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab/ci .circleci .buildkite .woodpecker .tekton .husky .githooks",
		names: `*.gitlab-ci.y*ml jenkinsfile jenkinsfile.* .travis.yml azure-pipelines*.y*ml bitbucket-pipelines.yml .drone.yml
			.woodpecker.y*ml appveyor.yml .appveyor.yml .cirrus.yml cloudbuild.y*ml buildspec.y*ml action.y*ml codeowners
			dependabot.y*ml renovate.json* .pre-commit-config.yaml lefthook.y*ml`,
	},
	{
		kind: "agent_config", noun: "agent configuration", risk: "later agents may get other instructions or rights",
		folders: ".claude .codex .cursor .gemini .windsurf .continue .roo .clinerules .agents .opencode .github/instructions .github/prompts .github/agents",
		names: `agents.md agents.override.md claude.md claude.local.md gemini.md copilot-instructions.md .cursorrules .windsurfrules
			.clinerules .mcp.json mcp.json .aider* opencode.json* tenon.y*ml tenon.json`,
	},
}

// Warnings sorts the changed paths that deserve a closer look by kind: tests,
// build, ci and agent_config, in that order. A path can be of several kinds.
func Warnings(paths []string) []protocol.Warning {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	var warnings []protocol.Warning
	for i, matches := range matchers() {
		var found []string
		for _, p := range paths {
			if matches(p) {
				found = append(found, p)
			}
		}
		if len(found) > 0 {
			warnings = append(warnings, protocol.NewWarning(rules[i].kind, found))
		}
	}
	return warnings
}

var matchers = sync.OnceValue(func() (all []func(string) bool) {
	for _, r := range rules {
		all = append(all, r.matcher())
	}
	return all
})

func (r rule) matcher() func(string) bool {
	folders, names, suffixes := strings.Fields(r.folders), strings.Fields(r.names), strings.Fields(r.suffixes)
	for i, folder := range folders {
		folders[i] = "/" + folder + "/"
	}
	// Most names have no wildcard, and are quicker to look up than to match.
	exact := map[string]bool{}
	var patterns []pattern
	for _, name := range names {
		if parts := strings.Split(name, "*"); len(parts) > 1 {
			patterns = append(patterns, parts)
		} else {
			exact[name] = true
		}
	}
	return func(p string) bool {
		// The closing slash lets a link in a folder's place count as that folder.
		lower, stem := "/"+strings.ToLower(p)+"/", strings.TrimSuffix(p, path.Ext(p))
		name := path.Base(lower)
		return exact[name] ||
			slices.ContainsFunc(folders, func(f string) bool { return strings.Contains(lower, f) }) ||
			slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(stem, s) }) ||
			slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(name) })
	}
}

// pattern is a name that has been cut at its wildcards.
type pattern []string

func (p pattern) matches(name string) bool {
	// Nearly every name fails at one of its ends, which is quick to see.
	if !strings.HasPrefix(name, p[0]) || !strings.HasSuffix(name, p[len(p)-1]) {
		return false
	}
	ok, _ := path.Match(strings.Join(p, "*"), name) // a test checks the patterns
	return ok
}

// maxNamed is how many paths a sentence names before it counts the rest.
const maxNamed = 3

// Sentence says what w means, in one line that is safe to print.
func Sentence(w protocol.Warning) string {
	noun, risk := visible.Line(w.Kind), "read with care"
	for _, r := range rules {
		if r.kind == w.Kind {
			noun, risk = r.noun, r.risk
		}
	}
	files := "files"
	if w.Files() == 1 {
		files = "file"
	}
	first := w.Paths[:min(len(w.Paths), maxNamed)]
	named := visible.Line(strings.Join(first, ", "))
	if more := w.Files() - len(first); more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	if w.Kind == KindSecret {
		return fmt.Sprintf("This change adds what looks like a private key or a vendor's token to %d %s (%s): "+
			"the record keeps it even after a rejection, until the operator runs tenon erase.", w.Files(), files, named)
	}
	return fmt.Sprintf("This change touches %d %s %s (%s): %s.", w.Files(), noun, files, named, risk)
}
