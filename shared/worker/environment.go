package worker

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/redact"
)

// readEnvironment finds the caller's environment, or else the worker's, and the secrets that the grant passes on.
func (j *Job) readEnvironment() {
	var given bool
	if handle := j.Task.Spec.Shell; handle != "" {
		j.environ, given = j.host.env.Shell(handle)
	}
	if !given {
		j.environ = os.Environ()
	}
	for _, name := range listed(j.Task.Grant.Env) {
		if j.secrets == nil {
			j.secrets = map[string]string{}
		}
		if j.secrets[name] = j.Getenv(name); j.secrets[name] == "" && !given && j.Task.Spec.Shell != "" {
			j.lost = append(j.lost, name)
		}
	}
}

// Getenv reads the calling shell's environment if the worker holds it, and otherwise the worker's own.
func (j *Job) Getenv(name string) string {
	for _, entry := range slices.Backward(j.environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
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

// listed returns what a list of a grant names. One that does not limit names nothing.
func listed(list []string) []string {
	if slices.Equal(list, []string{protocol.Any}) {
		return nil
	}
	return list
}
