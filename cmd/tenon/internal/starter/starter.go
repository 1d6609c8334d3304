// Package starter writes the task file that tenon init leaves in a repository.
package starter

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// FileName is where the task file belongs, at the root of the repository.
const FileName = "tenon.yaml"

// A Plan is what was learned about a repository. Every word in it is this
// package's own, never text from the repository.
type Plan struct {
	Kinds   []string // such as "Go"; none when nothing was recognised
	Checks  []string // test commands; none when no tests were found
	Protect []string
	Deps    []string
}

// Detect looks at a repository's files. What it cannot read counts as absent.
func Detect(fsys fs.FS) Plan {
	r := repo{fsys}
	var all Plan
	for _, detect := range []func(repo) Plan{golang, node, python, rust} {
		all.add(detect(r))
	}
	// A test target is the project's own word on how it is tested.
	if p := makefile(r); len(p.Checks) > 0 {
		all.Checks = nil
		all.add(p)
	}
	if len(all.Kinds) == 0 {
		all.Protect = r.present("test", "tests", "spec")
	}
	all.Protect = append(all.Protect, FileName)
	return all
}

func (p *Plan) add(other Plan) {
	p.Kinds = append(p.Kinds, other.Kinds...)
	p.Checks = append(p.Checks, other.Checks...)
	p.Deps = append(p.Deps, other.Deps...)
	for _, pattern := range other.Protect {
		if !slices.Contains(p.Protect, pattern) {
			p.Protect = append(p.Protect, pattern)
		}
	}
}

// YAML returns the task file. It names no agent: the command line adds one.
func (p Plan) YAML() []byte {
	var b strings.Builder
	b.WriteString("# A Tenon task. Run it with: tenon run -- AGENT COMMAND\n\n")
	b.WriteString("# objective: Fix the parser   # the agent finds this in $TENON_OBJECTIVE\n\n")
	if len(p.Checks) == 0 {
		b.WriteString("# No test command was found, so only your review guards a change.\n")
		b.WriteString("# Name one here; it runs on a private copy, and exit 0 is a pass.\n# checks:\n#   - run: ./run-tests.sh\n")
	} else {
		b.WriteString("# A change lands only if these pass. They run on a private copy, with no network.\nchecks:\n")
		for _, command := range p.Checks {
			fmt.Fprintf(&b, "  - run: %s\n", command)
		}
	}
	b.WriteString("\n# The agent may not change, add or remove these, so it cannot rewrite the tests.\nprotect:\n")
	for _, pattern := range p.Protect {
		fmt.Fprintf(&b, "  - %s\n", strconv.Quote(pattern))
	}
	if len(p.Deps) > 0 {
		fmt.Fprintf(&b, "\n# Ignored folders that the agent and the checks may read.\ndeps: [%s]\n", strings.Join(p.Deps, ", "))
	}
	b.WriteString("\n# write: [src]   # allow changes only here\n# tries: 3       # try again, given the failed check's output\n")
	if len(p.Checks) > 0 {
		b.WriteString("# accept: auto   # land without review when every check passes\n")
	}
	return []byte(b.String())
}
