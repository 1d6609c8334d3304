package display

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// SetupNote says where a step's outputs came from, and which hosts it asked for.
func SetupNote(run protocol.SetupRun) string {
	var parts []string
	switch run.Outcome {
	case protocol.SetupOwn:
		parts = append(parts, "not run: your own outputs were used")
	case protocol.SetupReused:
		parts = append(parts, "not run: an earlier result was reused")
	default:
		parts = append(parts, string(run.Outcome)+" in "+Seconds(run.Seconds))
	}
	if run.Changed {
		parts[0] += ", for the changed inputs"
	}
	hosts := func(what string, list []string) {
		if len(list) > 0 {
			parts = append(parts, what+" "+List(list, len(list)))
		}
	}
	hosts("reached", run.Net.Reached)
	hosts("could not reach", run.Net.Failed)
	hosts("was refused", slices.Concat(run.Net.Refused, run.Net.Blocked))
	return strings.Join(parts, "; ")
}

// BehindNote tells the user what a landed change has left for them to do.
func BehindNote(paths []string) string {
	return "your own " + List(paths, len(paths)) + " is now behind the changed dependencies; install them again, since Tenon never writes there"
}

func setup(p *Page, r protocol.Result) {
	label := "setup"
	for _, run := range r.Setup {
		p.Field(label, Brief(run.Name, 100), aside(SetupNote(run)))
		label = ""
	}
	if len(r.Behind) > 0 {
		p.Field("note", In(Yellow, BehindNote(r.Behind)))
	}
}

// Steps writes a task's setup in full, for a person who is to allow it.
func Steps(p *Page, steps []protocol.SetupStep) {
	for _, step := range steps {
		p.Field("setup", step.Run)
		p.Field("", "  from ", strings.Join(step.Inputs, ", "))
		p.Field("", "  makes ", strings.Join(step.Outputs, ", "))
		p.Field("", "  reaches ", In(Yellow, cmp.Or(strings.Join(step.Net, ", "), "no host")))
		if len(step.Env) > 0 {
			p.Field("", "  gets ", In(Yellow, strings.Join(step.Env, ", ")))
		}
	}
}
