// Package agents knows how to run an agent CLI unattended behind the gateway, and how to read what it prints.
//
// [Choose] reads what the user has chosen for the CLI. [Prepare] turns that into a command, variables and a private
// home. [Output] reads the run. Each known agent has a file of its own.
package agents

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Setup describes one run of an agent.
type Setup struct {
	Argv      []string // as the user gave it
	URL       string   // the gateway as the agent reaches it, without /v1
	Token     string
	Home      string         // the private HOME as the agent sees it
	Dir       string         // the stage as the agent sees it
	Stage     fs.FS          // the stage's files
	Model     protocol.Model // the endpoint that serves it
	APIs      []protocol.API // what the gateway's endpoints speak
	Choices   Choices
	Remote    bool   // the grant has the whole network, and with it the vendors' hosted tools
	Contained bool   // it runs in Tenon's sandbox
	Objective string // the prompt, if Argv has nothing but the agent's name
	Feedback  []byte // what the file named by TENON_FEEDBACK holds; empty on the first try
	Revising  bool   // Feedback begins with a reviewer's comment, and needs no introduction
}

// Launch is how to start the agent, with a closed stdin.
type Launch struct {
	Argv  []string          // never holds the token, so it can be recorded
	Env   []string          // NAME=value, sorted; it must win over the user's variables
	Files map[string][]byte // to write first, by slash-separated path below Home
}

// recipe is all that Tenon knows about one agent.
type recipe struct {
	api     protocol.API // the only API that it speaks; empty if it has a choice
	choose  func(c *Choices, argv words, u User) error
	prepare func(s Setup, l *launch)
	event   func(o *Output, line []byte) bool // reads one line of its JSON stream
}

func recipeFor(argv []string) recipe {
	if len(argv) > 0 {
		switch path.Base(argv[0]) {
		case "claude":
			return recipe{protocol.APIAnthropic, chooseClaude, prepareClaude, (*Output).claudeEvent}
		case "codex":
			return recipe{protocol.APIResponses, chooseCodex, prepareCodex, (*Output).codexEvent}
		case "gemini":
			return recipe{protocol.APIGemini, chooseGemini, prepareGemini, (*Output).geminiEvent}
		case "opencode":
			return recipe{"", chooseOpencode, prepareOpencode, (*Output).opencodeEvent}
		case "aider":
			return recipe{choose: chooseAider, prepare: prepareAider}
		}
	}
	return recipe{choose: chooseOther, prepare: prepareOther}
}

// API returns the one API that a command is known to need. It is empty if the command has a choice, or is unknown.
func API(argv []string) protocol.API { return recipeFor(argv).api }

// PrintsEvents reports whether the command is an agent that prints a stream of JSON, which [Output] can read.
func PrintsEvents(argv []string) bool { return recipeFor(argv).event != nil }

// Prepare returns how to start s.Argv. A flag that the user gave is never added again.
func Prepare(s Setup) Launch {
	l := &launch{argv: slices.Clone(s.Argv), env: map[string]string{}, settings: object{}, files: map[string][]byte{}}
	if s.Model.ID == "" { // otherwise the user's choices are about another model than the one that will answer
		maps.Copy(l.env, s.Choices.env)
		maps.Copy(l.settings, s.Choices.settings)
	}
	if s.Revising {
		l.files[feedbackFile] = s.Feedback
	} else if len(s.Feedback) > 0 {
		l.files[feedbackFile] = append([]byte(feedbackIntro), s.Feedback...)
	}
	recipeFor(s.Argv).prepare(s, l)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		env = append(env, name+"="+l.env[name])
	}
	return Launch{Argv: l.argv, Env: env, Files: l.files}
}

const (
	feedbackFile  = ".tenon-feedback.md"
	feedbackIntro = "An earlier try at this task failed, and its changes were discarded. Do the task again, so that this does not recur:\n\n"
)

// present returns those of the names that are files in the stage.
func (s Setup) present(names ...string) (found []string) {
	if s.Stage == nil {
		return nil
	}
	for _, name := range names {
		if info, err := fs.Stat(s.Stage, name); err == nil && info.Mode().IsRegular() {
			found = append(found, name)
		}
	}
	return found
}
