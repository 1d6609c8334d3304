package display

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Queued is the word for a running task that waits for its turn.
const Queued = "queued"

// Label returns the word for where a task stands, in its colour.
func Label(r protocol.Result) Text {
	if r.Queued != nil {
		return In(Yellow, Queued)
	}
	return Status(r.Status)
}

// Companions returns the other tasks of a task's group.
func Companions(r protocol.Result) []protocol.TaskID {
	return slices.DeleteFunc(slices.Clone(r.Group), func(id protocol.TaskID) bool { return id == r.Task })
}

// GroupVerb goes before the names of a task's companions.
func GroupVerb(r protocol.Result) string {
	switch r.Status {
	case protocol.StatusCompleted:
		return "landed with"
	case protocol.StatusRunning:
		return "landing with"
	default:
		return "grouped with"
	}
}

// GroupNote tells a person who watches a task that it has been put in a group. It is empty if it is in none.
func GroupNote(r protocol.Result) string {
	others := Companions(r)
	if len(others) == 0 {
		return ""
	}
	return "it is checked together with " + List(others, len(others)) + "; a failure of the whole counts against no one task"
}

// Progress returns the word for a check that has no verdict.
func Progress(r protocol.Result, c protocol.CheckResult) string {
	switch {
	case c.Seq == 0, r.Status != protocol.StatusRunning:
		return notRun
	case r.Queued != nil:
		return Queued
	default:
		return string(protocol.StatusRunning)
	}
}

const notRun = "not run"

// RunNote says that a check's run is not of this task's change alone, or is empty.
func RunNote(r protocol.Result, c protocol.CheckResult) string {
	switch {
	case c.Shared != 0:
		return "on the whole group, in a run that it shared"
	case len(r.Group) > 0 && c.Seq != 0:
		return "on the whole group"
	default:
		return ""
	}
}

// together writes what a task builds on, and what it lands with.
func together(p *Page, r protocol.Result, d Detail) {
	label := "builds on"
	for _, id := range r.After[:min(len(r.After), MaxDependencies)] {
		p.Field(label, dependency(id, d.Dependencies[id]))
		label = ""
	}
	if more := len(r.After) - MaxDependencies; more > 0 {
		p.Field("", "and ", Number(more), " more")
	}
	if others := Companions(r); len(others) > 0 {
		p.Field(GroupVerb(r), List(others, len(others)))
	}
}

// MaxDependencies is how many of the tasks that one builds on its summary lists.
const MaxDependencies = 8

func dependency(named protocol.TaskID, latest protocol.Result) Text {
	text := Join(named)
	if latest.Task != "" && latest.Task != named {
		text = Join(latest.Task, ", in place of ", named)
	}
	if latest.Status == "" {
		return text
	}
	return Join(text, "  ", Label(latest), aside(words(latest.Reason)))
}
