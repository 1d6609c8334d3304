package worker

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/command/redact"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// readEnvironment chooses the job's environment, and finds the secrets that the grant passes on from it.
func (j *Job) readEnvironment() {
	j.environ, j.lost = j.chooseEnvironment()
	for _, name := range grant.Named(j.Grant.Env) {
		if j.secrets == nil {
			j.secrets = map[string]string{}
		}
		j.secrets[name] = j.Getenv(name)
	}
}

// chooseEnvironment returns the one in which the task was submitted, while that is to be had. Otherwise it is a later one
// of the submitter's, or the worker's own, and lost names the variables that the task needs and that it lacks.
func (j *Job) chooseEnvironment() (environ, lost []string) {
	if !j.FollowUp && j.Shell == "" {
		return os.Environ(), nil
	}
	if environ, held := j.host.env.Shell(j.Shell); held && !j.FollowUp {
		j.fromShell = true
		return environ, nil
	}
	var offered [][]string
	for _, handle := range j.Shells {
		if environ, held := j.host.env.Shell(handle); held {
			offered = append(offered, environ)
		}
	}
	environ = slices.MinFunc(append(offered, os.Environ()), func(a, b []string) int { return len(j.lacking(a)) - len(j.lacking(b)) })
	j.fromShell = slices.ContainsFunc(offered, func(shell []string) bool { return slices.Equal(shell, environ) })
	// Another actor's shell only fills the gaps. With its PATH, a reviewer could choose the agent and the checks.
	for _, name := range j.lacking(environ) {
		if value, set := j.Borrow(name); set {
			environ = append(environ, name+"="+value)
		}
	}
	return environ, j.lacking(environ)
}

// Borrow reads a variable of the last actor, other than the submitter, who let the task go on.
func (j *Job) Borrow(name string) (value string, set bool) {
	lent, _ := j.host.env.Shell(j.Lent)
	return lookup(lent, name)
}

func (j *Job) lacking(environ []string) (names []string) {
	for _, name := range grant.Named(j.Grant.Env) {
		if _, set := lookup(environ, name); !set && !slices.Contains(j.Unset, name) {
			names = append(names, name)
		}
	}
	return names
}

// NeedsEnvironment says why no command of the task can run yet, or returns nil.
func (j *Job) NeedsEnvironment() error {
	if len(j.lost) == 0 {
		return nil
	}
	return protocol.Problemf(protocol.ReasonEnvironmentNeeded,
		"the task needs $%s, which the worker no longer holds, since variables are never stored; "+
			"set that in your shell (to nothing, to do without), and let the task go on from there", strings.Join(j.lost, ", $")).At("env")
}

// WithoutValue lists the granted variables that the task does without.
func (j *Job) WithoutValue() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(j.secrets)), func(name string) bool {
		return j.secrets[name] != "" || slices.Contains(j.lost, name)
	})
}

// Getenv reads the calling shell's environment if the worker holds it, and otherwise the worker's own.
func (j *Job) Getenv(name string) string {
	value, _ := lookup(j.environ, name)
	return value
}

func lookup(environ []string, name string) (value string, set bool) {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Redact returns data without the values of the variables that the grant passes on.
func (j *Job) Redact(data []byte) []byte {
	if len(j.secrets) == 0 {
		return data
	}
	return redact.Bytes(data, j.secrets)
}

// RedactText is [Job.Redact] for text.
func (j *Job) RedactText(text string) string {
	if len(j.secrets) == 0 {
		return text
	}
	return string(j.Redact([]byte(text)))
}

// SecretIn names a variable of the grant whose value is in data, or returns "".
func (j *Job) SecretIn(data []byte) string {
	for _, name := range slices.Sorted(maps.Keys(j.secrets)) {
		if !bytes.Equal(data, redact.Bytes(data, map[string]string{name: j.secrets[name]})) {
			return name
		}
	}
	return ""
}

// SettingsEnv is [Job.Getenv] for finding an agent's settings. The keys that are stored under the worker's own HOME are
// the operator's, so another actor's task that falls back on the worker's environment gets no HOME.
func (j *Job) SettingsEnv(name string) string {
	workersOwn := slices.Contains([]string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}, name) && !j.fromShell
	if workersOwn && j.Submitter != protocol.Operator {
		return ""
	}
	return j.Getenv(name)
}
