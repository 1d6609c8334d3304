package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// runFlags holds what the command line says of a task.
type runFlags struct {
	spec                  protocol.TaskSpec
	dir, patch            string
	checks, allow, budget []string
	live, noFile          bool
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.spec
	flags.SortFlags = false
	flags.StringArrayVar(&f.checks, "check", nil, "require that this shell `COMMAND` passes on the changed state (repeatable)")
	flags.StringArrayVar(&s.Write, "write", nil, "allow changes only under this `PATH` or pattern (repeatable)")
	flags.StringArrayVar(&s.Protect, "protect", nil, "allow no change to this `PATH` or pattern (repeatable)")
	flags.StringArrayVar(&s.ProtectExisting, "protect-existing", nil, "allow new files under this `PATH` or pattern, and no change to those that exist (repeatable)")
	flags.StringSliceVar((*[]string)(&s.Accept), "accept", nil, "the `ACTORS` who may approve, or auto for when every check passes")
	flags.IntVar(&s.Quorum, "quorum", 0, "need `N` approvals")
	flags.StringVar(&s.Objective, "objective", "", "what the task is for; an agent finds this `TEXT` in $TENON_OBJECTIVE")
	flags.StringVar(&s.Model, "model", "", "have the model `NAME` make the change, or with an agent, serve the agent")
	flags.StringVar(&f.patch, "patch", "", "take the change from this patch `FILE` (- for stdin)")
	flags.BoolVar(&f.live, "live", false, "run the command in the workspace itself, where it cannot be undone")
	flags.StringVar(&s.Observe, "observe", "", "a `COMMAND` whose output shows a live command's effect outside the workspace")
	flags.IntVar(&s.Tries, "tries", 0, "try up to `N` times, given the failed checks' output (default 1)")
	flags.StringVar((*string)(&s.Timeout), "timeout", "", "end one try after this `DURATION` (default 1h)")
	flags.StringSliceVar(&f.budget, "budget", nil, "spend at most `KIND=N` of tokens, usd, seconds or turns")
	flags.StringVar(&s.Expires, "expires", "", "end the grant at this `TIME`, or after this duration")
	flags.StringVar((*string)(&s.Land), "land", "", "`WHEN` the change lands: after-accept (the default) or before-accept")
	flags.BoolVar(&s.Commit, "commit", false, "also commit the change to a new branch tenon/TASK (needs --allow version_control)")
	flags.StringSliceVar(&f.allow, "allow", nil, "add a `CAPABILITY`, such as remote (the network) or version_control")
	flags.StringArrayVar(&s.Read, "read", nil, "let commands read this `PATH` on the host (repeatable)")
	flags.StringArrayVar(&s.Deps, "deps", nil, "let commands read this ignored `PATH`, such as node_modules (repeatable)")
	flags.StringSliceVar(&s.Env, "env", nil, "give commands the variable `NAME` from this shell")
	flags.StringVarP(&f.dir, "dir", "C", "", "work on the folder `DIR` (default: the git root here, else this folder)")
	flags.StringVar(&s.Workspace, "workspace", "", "work on the registered workspace `NAME`")
	flags.StringVar(&s.Directive, "directive", "", "act under the directive `ID` (default: the one that you hold)")
	flags.StringVar(&s.Key, "key", "", "answer a repeat of this `KEY` from the record, and run nothing again")
	flags.BoolVar(&f.noFile, "no-file", false, "do not use the workspace's tenon.yaml")
}

// apply writes the flags over what the task file said.
func (f *runFlags) apply(flags *pflag.FlagSet, o *order) error {
	s, given := &o.spec, &f.spec
	replace := func(field string, set func()) {
		if flags.Changed(field) {
			set()
			o.lines.Forget(field)
		}
	}
	replace("write", func() { s.Write = given.Write })
	replace("accept", func() { s.Accept = given.Accept })
	replace("quorum", func() { s.Quorum = given.Quorum })
	replace("objective", func() { s.Objective = given.Objective })
	replace("model", func() { s.Model = given.Model })
	replace("observe", func() { s.Observe = given.Observe })
	replace("tries", func() { s.Tries = given.Tries })
	replace("timeout", func() { s.Timeout = given.Timeout })
	replace("expires", func() { s.Expires = given.Expires })
	replace("land", func() { s.Land = given.Land })
	replace("commit", func() { s.Commit = given.Commit })
	replace("workspace", func() { s.Workspace = given.Workspace })
	replace("directive", func() { s.Directive = given.Directive })
	replace("key", func() { s.Key = given.Key })
	s.Protect = append(s.Protect, given.Protect...)
	s.ProtectExisting = append(s.ProtectExisting, given.ProtectExisting...)
	s.Deps = append(s.Deps, given.Deps...)
	s.Env = append(s.Env, given.Env...)
	for _, path := range given.Read {
		s.Read = append(s.Read, absolute(path))
	}
	for _, command := range f.checks {
		if check := (protocol.Check{Run: command}); !slices.Contains(s.Checks, check) {
			s.Checks = append(s.Checks, check)
		}
	}
	for _, capability := range f.allow {
		s.AlsoAllow = append(s.AlsoAllow, protocol.Capability(capability))
	}
	return f.applyBudget(o)
}

func (f *runFlags) applyBudget(o *order) error {
	for _, limit := range f.budget {
		o.spec.Budget = cmp.Or(o.spec.Budget, &protocol.Budget{})
		b := o.spec.Budget
		kind, value, _ := strings.Cut(limit, "=")
		field, known := map[string]**protocol.Amount{"tokens": &b.Tokens, "usd": &b.USD, "seconds": &b.Seconds, "turns": &b.Turns}[kind]
		amount := protocol.Unlimited
		if !known || value != "unlimited" && json.Unmarshal([]byte(value), &amount) != nil || value == "null" {
			return invalid("budget", "%.80q is not a limit; write tokens=50000, usd=2.5, seconds=600 or turns=3, with no commas in the number", limit)
		}
		*field = &amount
		o.lines.Forget("budget." + kind)
	}
	return nil
}
