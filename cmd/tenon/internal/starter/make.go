package starter

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// maxIncludes bounds the include lines that are followed.
const maxIncludes = 32

var (
	makeInclude = lazy.Regexp(`(?m)^-?include +(.*)$`)
	makeRule    = lazy.Regexp(`(?m)^([^\s#:=][^#:=\n]*)::?([^:=\n].*)?$`)
)

// makefile finds a target that runs the tests. Beside a language's own test command, "check" is often only a linter.
func makefile(r repo, hasOtherChecks bool) Plan {
	// Make reads the first of these. One that is generated and ignored is not in a stage.
	names := r.used("GNUmakefile", "makefile", "Makefile")
	if len(names) == 0 {
		return Plan{}
	}
	rules := makeRules(r, names[0])
	targets := []string{"test", "tests", "check"}
	switch {
	case hasOtherChecks:
		targets = []string{"test", "tests"}
	case slices.Contains(rules["check"], "test") || slices.Contains(rules["check"], "tests"):
		// Then "test" may be just the program that "check" runs.
		targets = []string{"check"}
	}
	targets = only(targets, func(target string) bool {
		_, found := rules[target]
		return found
	})
	if len(targets) == 0 {
		return Plan{}
	}
	command := "make " + targets[0]
	if venv := virtualEnvironment(r); venv != "" {
		command = `PATH="$PWD/` + venv + `/bin:$PATH" ` + command
	}
	return Plan{
		Kinds:           []string{"Make"},
		Checks:          []string{command},
		ProtectExisting: testsOfMake(r),
		// A new GNUmakefile or makefile would be read in place of Makefile.
		Protect: append([]string{names[0], "**/*[Mm]akefile"}, r.used("**/*.mk")...),
	}
}

// makeRules maps each target of a makefile, and of the files that it includes, to its prerequisites.
func makeRules(r repo, name string) map[string][]string {
	text := r.text(name)
	for _, include := range makeInclude().FindAllStringSubmatch(text, maxIncludes) {
		for _, included := range r.find(strings.Fields(include[1])...) {
			if len(text) < maxManifestBytes {
				text += "\n" + r.text(included)
			}
		}
	}
	rules := map[string][]string{}
	for _, rule := range makeRule().FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
		for target := range strings.FieldsSeq(rule[1]) {
			rules[target] = append(rules[target], strings.Fields(rule[2])...)
		}
	}
	return rules
}

// testsOfMake goes by sources and scripts, since a built test program may be committed, and is then built again.
func testsOfMake(r repo) []string {
	patterns := []string{"**/check.sh"}
	for _, extension := range []string{"c", "cc", "cpp", "h", "sh", "bats"} {
		for _, name := range []string{"test", "tests", "test[-_]*", "*[-_]test", "*[-_]tests"} {
			patterns = append(patterns, "**/"+name+"."+extension)
		}
	}
	return append(testFolders(r), r.used(patterns...)...)
}
