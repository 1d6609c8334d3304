package worker

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/command/redact"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
)

// readEnvironment finds the caller's environment, or else the worker's, and the secrets that the grant passes on.
func (j *Job) readEnvironment() {
	var given bool
	if handle := j.Shell; handle != "" {
		j.environ, given = j.host.env.Shell(handle)
	}
	if !given {
		j.environ = os.Environ()
	}
	for _, name := range grant.Named(j.Grant.Env) {
		if j.secrets == nil {
			j.secrets = map[string]string{}
		}
		if j.secrets[name] = j.Getenv(name); j.secrets[name] == "" && !given && j.Shell != "" {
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
