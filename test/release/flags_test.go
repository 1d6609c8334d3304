//go:build release

package release

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// flagLine is a flag in any program's help: its shorthand, its name, and the word for its value if it takes one.
var flagLine = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--?[a-z][\w-]*)( \S+)?`)

// samples tell a flag's type from outside, since help does not: it is that of the first sample that the flag takes.
var samples = []struct{ value, kind string }{
	{`a"b`, "text"},
	{"a,b", "a list with commas"},
	{"tokens=1", "pairs"},
	{"1h", "a duration"},
	{"1.5", "a number"},
	{"1", "an integer"},
}

func TestEveryCommandAndFlagIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		s := harness.Start(t, harness.NoAudit())
		present := commands(s)
		s.Use(r.binary(t, "cmd/tenon"))
		wantKept(t, "tenon", commands(s), present)
	})
}

// commands describes the command that words name, and all below it.
func commands(s *harness.Stack, words ...string) facts {
	name := strings.Join(append([]string{"tenon"}, words...), " ")
	help := s.Tenon("", slices.Concat(words, []string{"--help"})...).Want(0).Stdout
	_, flags, _ := strings.Cut(help, "\nFlags:\n")
	own, _, _ := strings.Cut(flags, "\nGlobal Flags:\n")
	found := append(facts{name}, listedFlags(name, flags)...)
	for _, flag := range flagLine.FindAllStringSubmatch(own, -1) {
		if takesValue := flag[3] != ""; takesValue {
			found = append(found, flagType(s, words, flag[2])...)
		}
	}
	if name != "tenon help" && strings.Contains(help, name+" [command]") {
		for _, below := range completions(s, words, "") {
			found = append(found, commands(s, slices.Concat(words, []string{below})...)...)
		}
	}
	return found
}

func listedFlags(command, help string) (found facts) {
	for _, flag := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, value := flag[1], flag[2], flag[3]
		found = append(found, fmt.Sprintf("%s %s takes a value: %t", command, name, value != ""))
		if shorthand != "" {
			found = append(found, fmt.Sprintf("%s %s is also %s", command, name, shorthand))
		}
	}
	return found
}

// flagType runs no command: with --help, the flags are only parsed.
func flagType(s *harness.Stack, words []string, flag string) facts {
	name := strings.Join(slices.Concat([]string{"tenon"}, words, []string{flag}), " ")
	for _, sample := range samples {
		given := slices.Concat(words, []string{flag + "=" + sample.value})
		if s.Tenon("", slices.Concat(given, []string{"--help"})...).Exit != 0 {
			continue
		}
		found := facts{name + " takes " + sample.kind}
		// Completion offers a flag again only if its values add up.
		if slices.Contains(completions(s, given, flag), flag) {
			found = append(found, name+" can be repeated")
		}
		return found
	}
	return facts{name + " takes only values of its own"}
}

func completions(s *harness.Stack, words []string, start string) (offered []string) {
	out := s.Tenon("", slices.Concat([]string{"__complete"}, words, []string{start})...).Want(0)
	for line := range strings.Lines(out.Stdout) {
		if word, _, described := strings.Cut(line, "\t"); described {
			offered = append(offered, word)
		}
	}
	return offered
}

func TestTheOtherProgramsKeepTheirFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		s := harness.Start(t, harness.NoAudit())
		flagsOf := func(binary string) facts {
			out := s.Run(s.Command("", binary, "--help")).Want(0)
			return listedFlags(filepath.Base(binary), out.Stdout+out.Stderr)
		}
		programs := []string{"cmd/tenon-audit"}
		for _, dir := range glob(t, r.source(t), "services", "*-svc") {
			programs = append(programs, "services/"+filepath.Base(dir))
		}
		for _, pkg := range programs {
			wantKept(t, pkg, flagsOf(r.binary(t, pkg)), flagsOf(harness.Binary(t, pkg)))
		}
	})
}
