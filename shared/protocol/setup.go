package protocol

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// The limits of setup.
const (
	MaxSetupSteps = 8
	// SetupTimeout bounds one step.
	SetupTimeout = 30 * time.Minute
)

// SetupStep makes ignored outputs from inputs, as npm ci makes node_modules from the manifest and the lockfile.
type SetupStep struct {
	// Run is a command for sh -c. Its folder holds the inputs and nothing else.
	Run string `json:"run"`
	// Inputs and Outputs are patterns. An output can also be $GOMODCACHE or $CARGO_HOME, for the folder that this names.
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
	// Net is all that the step reaches, and is no part of the task's own.
	Net []string `json:"net,omitempty"`
	// Env names those of the task's variables that the step gets.
	Env []string `json:"env,omitempty"`
}

// packageFolders are the outputs that lie outside the workspace.
var packageFolders = []string{"$GOMODCACHE", "$CARGO_HOME"}

// Title returns the start of the step's command.
func (s SetupStep) Title() string { return fmt.Sprintf("%.200s", strings.TrimSpace(s.Run)) }

// Paths returns the outputs that lie in the workspace.
func (s SetupStep) Paths() (patterns []string) {
	for _, output := range s.Outputs {
		if !slices.Contains(packageFolders, output) {
			patterns = append(patterns, strings.TrimSuffix(path.Clean(output), "/**"))
		}
	}
	return patterns
}

// Variables returns the names of the other outputs.
func (s SetupStep) Variables() (names []string) {
	for _, folder := range packageFolders {
		if slices.Contains(s.Outputs, folder) {
			names = append(names, folder[1:])
		}
	}
	return names
}

// SetupOutcome says where a step's outputs came from.
type SetupOutcome string

// The outcomes. With own, they are the user's, and with reused an earlier run's.
const (
	SetupRan    SetupOutcome = "ran"
	SetupReused SetupOutcome = "reused"
	SetupOwn    SetupOutcome = "own"
	SetupFailed SetupOutcome = "failed"
)

// SetupRun is what one step came to, before one agent or check.
type SetupRun struct {
	// Step is its place in the task's setup, from 1, and Name its title.
	Step int    `json:"step"`
	Name string `json:"name"`
	// Inputs is the hash of the step and its inputs. Changed says that a change has altered those.
	Inputs  Hash         `json:"inputs"`
	Changed bool         `json:"changed,omitempty"`
	Outcome SetupOutcome `json:"outcome"`
	Exit    *int         `json:"exit,omitempty"`
	// Seconds are part of those of the call or the check.
	Seconds float64 `json:"seconds,omitempty"`
	Net     Traffic `json:"net,omitzero"`
}

func (f *fields) setup(steps []SetupStep) {
	f.rule(len(steps) <= MaxSetupSteps, "setup", "has %d steps and the limit is %d", len(steps), MaxSetupSteps)
	made := map[string]bool{}
	each(f, steps, "setup", func(s SetupStep, at string) {
		f.given(s.Run, at+".run")
		f.text(s.Run, at+".run", MaxText)
		f.rule(len(s.Inputs) > 0, at+".inputs", "is required: name the files that the step reads, such as package.json")
		each(f, s.Inputs, at+".inputs", f.pattern)
		f.rule(len(s.Outputs) > 0, at+".outputs", "is required: name what the step makes, such as node_modules")
		each(f, s.Outputs, at+".outputs", func(output, at string) {
			f.output(output, at)
			f.rule(!made[path.Clean(output)], at, "%.200q is an output twice; join the steps into one, with &&", output)
			made[path.Clean(output)] = true
		})
		each(f, s.Net, at+".net", f.host)
		each(f, s.Env, at+".env", f.variable)
	})
}

func (f *fields) output(value, field string) {
	if strings.HasPrefix(value, "$") || strings.HasPrefix(value, "~") {
		f.rule(slices.Contains(packageFolders, value), field, "outside the workspace, only %s can be outputs", strings.Join(packageFolders, " and "))
		return
	}
	f.pattern(value, field)
	f.rule(strings.Trim(path.Clean(value), "*/.") != "", field, "%.200q is the whole workspace; name what the step makes, such as node_modules", value)
}
