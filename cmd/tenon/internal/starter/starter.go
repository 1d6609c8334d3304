// Package starter writes the task file that tenon init leaves in a repository.
package starter

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// FileName is where the task file belongs, at the root of the repository.
const FileName = "tenon.yaml"

// A Plan is what was learned about a repository. Its only words from the repository are names and registries in Checks
// and Setup, which are quoted for the shell.
type Plan struct {
	Kinds  []string // such as "Go"; none when nothing was recognised
	Checks []string // test commands; none when no tests were found
	// ProtectExisting covers the tests, and Protect the files that say which of them run, and how.
	ProtectExisting []string
	Protect         []string
	Deps            []string
	Setup           []protocol.SetupStep
	// Notes say what the user must do before the checks can pass.
	Notes []string
}

// Detect looks at a repository's files, given the paths that git ignores there. What it cannot read counts as absent.
func Detect(fsys fs.FS, ignored ...string) Plan { return newRepo(fsys, ignored).plan() }

// DetectFor is [Detect] with the setup that fits a user.
func DetectFor(u User, fsys fs.FS, ignored ...string) Plan {
	r := newRepo(fsys, ignored)
	p := r.plan()
	p.addSetup(r, u)
	return p
}

func (r repo) plan() Plan {
	var all Plan
	for _, detect := range []func(repo) Plan{golang, node, python, rust, maven, gradle} {
		all.add(detect(r))
	}
	// A test target is the project's own word on how it is tested.
	if p := makefile(r, len(all.Checks) > 0); len(p.Checks) > 0 {
		all.Checks = nil
		all.add(p)
	}
	if len(all.Kinds) == 0 {
		all.ProtectExisting = append(testFolders(r), r.used("spec")...)
	}
	// Tenon observes what is installed too, unless git ignores it.
	observed := r.walk(func(string) bool { return false })
	all.ProtectExisting = inCaseOf(observed, all.ProtectExisting)
	all.Protect = append(inCaseOf(observed, all.Protect), FileName)
	return all
}

// testFolders returns patterns for the folders that are called test or tests, at any depth.
func testFolders(r repo) (patterns []string) {
	for _, name := range []string{"test", "tests"} {
		switch {
		case r.covers("*/**/" + name + "/*"):
			patterns = append(patterns, "**/"+name+"/**")
		case r.covers(name + "/*"):
			patterns = append(patterns, name)
		}
	}
	return patterns
}

func (p *Plan) add(other Plan) {
	p.Kinds = union(p.Kinds, other.Kinds)
	p.Checks = union(p.Checks, other.Checks)
	p.ProtectExisting = union(p.ProtectExisting, other.ProtectExisting)
	p.Protect = union(p.Protect, other.Protect)
	p.Deps = union(p.Deps, other.Deps)
	p.Notes = union(p.Notes, other.Notes)
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// inCaseOf respells each pattern that misses the files only by letter case, as **/tests/** misses Tests. A task with
// such a pattern is refused.
func inCaseOf(files, patterns []string) []string {
	lower := make([]string, len(files))
	for i, name := range files {
		lower[i] = strings.ToLower(name)
	}
	respelt := slices.Clone(patterns)
	for i, pattern := range patterns {
		if !coversAny(pattern, files) && coversAny(strings.ToLower(pattern), lower) {
			respelt[i] = eitherCase(pattern)
		}
	}
	return respelt
}

var classOrLetter = lazy.Regexp(`\[[^]]*]|[a-zA-Z]`)

func eitherCase(pattern string) string {
	return classOrLetter().ReplaceAllStringFunc(pattern, func(part string) string {
		if len(part) > 1 {
			return part
		}
		return "[" + strings.ToUpper(part) + strings.ToLower(part) + "]"
	})
}
