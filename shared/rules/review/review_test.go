package review

import (
	"path"
	"strings"
	"testing"
)

func TestKinds(t *testing.T) {
	for want, paths := range map[string]string{
		"":             "src/parse.go README.md latest/contest.py src/Latest.java docs/testing.md src/build/x.go src/attest.rs",
		"tests":        "a_test.go pkg/testdata/x tests/a.sh test_a.py conftest.py web/a.spec.tsx src/ParserTest.java jest.config.js",
		"build":        "Makefile sub/GNUmakefile go.mod web/package.json Cargo.lock pyproject.toml Dockerfile.dev .cargo/config.toml",
		"ci":           ".github/workflows/ci.yml .gitlab-ci.yml Jenkinsfile .husky/pre-commit .github/CODEOWNERS",
		"agent_config": "AGENTS.md sub/CLAUDE.md .claude/settings.json .claude .mcp.json tenon.yaml",
		"tests,build":  "tests/Makefile",
	} {
		for p := range strings.FieldsSeq(paths) {
			var kinds []string
			for _, w := range Warnings([]string{p}) {
				kinds = append(kinds, w.Kind)
			}
			if got := strings.Join(kinds, ","); got != want {
				t.Errorf("%s is %q, want %q", p, got, want)
			}
		}
	}
}

func TestPatternsCanMatch(t *testing.T) {
	for _, r := range rules {
		for pattern := range strings.FieldsSeq(r.names + " " + r.folders) {
			if _, err := path.Match(pattern, ""); err != nil || pattern != strings.ToLower(pattern) {
				t.Errorf("%q is malformed or not in lower case", pattern)
			}
		}
	}
}

func TestSentences(t *testing.T) {
	got := ""
	for _, w := range Warnings([]string{"Makefile", "tests/d", "tests/c", "tests/b\n", "tests/a", "tests/a", "main.go"}) {
		got += Sentence(w) + "\n"
	}
	const want = `This change touches 4 test files (tests/a, tests/b<U+000A>, tests/c and 1 more): a passing check may prove less than it did.
This change touches 1 build file (Makefile): a check may now run something else.
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
