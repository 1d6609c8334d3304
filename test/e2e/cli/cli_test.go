// Package cli_test uses the tenon command as a person or a script would.
package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.Scripts(t, "testdata")
}

func TestEveryCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.NoAudit())
	manual := harness.ReadFiles(t, harness.Root(t)+"/docs")["cli.md"]
	var visit func(words ...string)
	visit = func(words ...string) {
		name := strings.Join(append([]string{"tenon"}, words...), " ")
		if help := s.Tenon("", append(words, "--help")...).Want(0).Stdout; !strings.Contains(help, "Examples:") {
			t.Errorf("%s --help has no example", name)
		} else if !strings.Contains(help, name+" [command]") {
			if !strings.Contains(manual, "`"+name) {
				t.Errorf("docs/cli.md does not list %s", name)
			}
			return
		}
		for line := range strings.Lines(s.Tenon("", append(append([]string{"__complete"}, words...), "")...).Stdout) {
			if sub, _, ok := strings.Cut(line, "\t"); ok && sub != "help" && sub != "completion" {
				visit(append(words[:len(words):len(words)], sub)...)
			}
		}
	}
	visit()
	for _, flag := range regexp.MustCompile(`(?m)^ +(?:-., )?(--[a-z-]+)`).FindAllStringSubmatch(s.Tenon("", "run", "--help").Stdout, -1) {
		if !strings.Contains(manual, flag[1]) {
			t.Errorf("docs/cli.md does not list tenon run %s", flag[1])
		}
	}
}
