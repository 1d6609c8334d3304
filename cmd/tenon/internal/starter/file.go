package starter

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// YAML returns the task file. It names no agent: the command line adds one.
func (p Plan) YAML() []byte {
	var b strings.Builder
	b.WriteString("# A Tenon task. Try its checks with: tenon check\n# Run it with: tenon run -- AGENT COMMAND\n\n")
	b.WriteString("# objective: Fix the parser   # the agent finds this in $TENON_OBJECTIVE\n\n")
	if len(p.Checks) == 0 {
		b.WriteString("# No test command was found, so only your review guards a change.\n")
		b.WriteString("# Name one here; it runs on a private copy, and exit 0 is a pass.\n# checks:\n#   - run: ./run-tests.sh\n")
	} else {
		b.WriteString("# A change lands only if these pass. They run on a private copy, with no network.\nchecks:\n")
		for _, command := range p.Checks {
			fmt.Fprintf(&b, "  - run: %s\n", scalar(command))
		}
	}
	writeList(&b, "protect_existing", "The agent may add tests here, and may not change or remove one.", p.ProtectExisting)
	writeList(&b, "protect", "These steer a test run. The agent may not change, add or remove them.", p.Protect)
	writeList(&b, "deps", "Paths that git ignores, and that the agent and the checks need.", p.Deps)
	writeSetup(&b, p.Setup)
	b.WriteString("\n# write: [src]   # allow changes only here\n# tries: 3       # try again, given the failed check's output\n")
	if len(p.Checks) > 0 {
		b.WriteString("# accept: auto   # land without review when every check passes\n")
	}
	return []byte(b.String())
}

func writeList(b *strings.Builder, field, comment string, items []string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(b, "\n# %s\n%s:\n", comment, field)
	for _, item := range items {
		fmt.Fprintf(b, "  - %s\n", strconv.Quote(item))
	}
}

func writeSetup(b *strings.Builder, steps []protocol.SetupStep) {
	if len(steps) == 0 {
		return
	}
	b.WriteString("\n# This installs the dependencies when they change or are missing, and reaches only the hosts in net.\n")
	b.WriteString("# To allow a bump, take its inputs out of protect.\nsetup:\n")
	list := func(items []string) string {
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = strconv.Quote(item)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	for _, step := range steps {
		fmt.Fprintf(b, "  - run: %s\n    inputs: %s\n    outputs: %s\n    net: %s\n", scalar(step.Run), list(step.Inputs), list(step.Outputs), list(step.Net))
	}
}

// plainText is what YAML reads as it stands.
var plainText = lazy.Regexp(`^[\w.(][\w ./=&()$"'*-]*$`)

func scalar(text string) string {
	if plainText().MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
