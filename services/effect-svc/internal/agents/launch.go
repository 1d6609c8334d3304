package agents

import (
	"fmt"
	"slices"
	"strings"
)

// words is a command line.
type words []string

// options returns the words before any "--".
func (w words) options() words {
	if end := slices.Index(w, "--"); end >= 0 {
		return w[:end]
	}
	return w
}

// given returns the first of the flags that the command has, or "".
func (w words) given(flags ...string) string {
	for _, word := range w.options() {
		if name, _, _ := strings.Cut(word, "="); slices.Contains(flags, name) {
			return name
		}
	}
	return ""
}

// rewrite replaces each value of the flags, given as "--flag value", "--flag=value" or "-fvalue".
func (w words) rewrite(change func(value string) string, flags ...string) {
	options := w.options()
	for i, word := range options {
		name, value, joined := strings.Cut(word, "=")
		switch known := slices.Contains(flags, name); {
		case known && joined:
			options[i] = name + "=" + change(value)
		case known && i+1 < len(options):
			options[i+1] = change(options[i+1])
		case len(word) > 2 && slices.Contains(flags, word[:2]):
			options[i] = word[:2] + change(word[2:])
		}
	}
}

// values returns each value of the flags.
func (w words) values(flags ...string) (values []string) {
	slices.Clone(w).rewrite(func(value string) string {
		values = append(values, value)
		return value
	}, flags...)
	return values
}

// value returns the last value of the flags, or "".
func (w words) value(flags ...string) string {
	values := w.values(flags...)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// Why a flag cannot work under Tenon.
const (
	inWorktree = "does the work in a git worktree, where Tenon would see no change, and a stage is already a private copy"
	elsewhere  = "does the work in another process or on another machine, where Tenon can neither meter nor observe it"
	ownSandbox = "needs the CLI's own sandbox, which cannot start inside Tenon's"
)

// refuse returns an error if the command has one of the flags.
func (w words) refuse(why string, flags ...string) error {
	if flag := w.given(flags...); flag != "" {
		return fmt.Errorf("%s %s; leave that flag out", flag, why)
	}
	return nil
}

type launch struct {
	argv     words
	env      map[string]string
	settings object // the CLI's settings file in the private home
	files    map[string][]byte
}

// add inserts a flag and its value, unless the user gave that flag or one of the others.
func (l *launch) add(at int, flag []string, others ...string) {
	if l.argv.given(append(others, flag[0])...) == "" {
		l.argv = slices.Insert(l.argv, at, flag...)
	}
}

// subcommand sees that the command has one of the modes, by default the first, and returns where its flags go.
func (l *launch) subcommand(modes ...string) int {
	if i := slices.IndexFunc(l.argv.options(), func(word string) bool { return slices.Contains(modes, word) }); i >= 0 {
		return i + 1
	}
	l.argv = slices.Insert(l.argv, 1, modes[0])
	return 2
}

// defaultPrompt gives the objective to a command that has no words but its name and perhaps its mode.
func (l *launch) defaultPrompt(s Setup, modes ...string) {
	if s.Objective != "" && (len(l.argv) == 1 || (len(l.argv) == 2 && slices.Contains(modes, l.argv[1]))) {
		l.argv = append(l.argv, "--", s.Objective)
	}
}

// feedbackOnStdin uses the one way in that no flag of the user's can displace: the CLIs add their stdin to the prompt.
func (l *launch) feedbackOnStdin(s Setup) {
	if len(s.Feedback) > 0 {
		l.argv = append([]string{"/bin/sh", "-c", `exec "$@" <"$HOME/` + feedbackFile + `"`, "sh"}, l.argv...)
	}
}
