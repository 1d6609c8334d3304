package display

import (
	"slices"
	"strings"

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
		p.Field(label, dependency(r, id, d.Dependencies[id]))
		label = ""
	}
	if more := len(r.After) - MaxDependencies; more > 0 {
		p.Field("", "and ", Number(more), " more")
	}
	if len(d.LeftAbove) > 0 {
		p.Field("warning", In(Yellow, "still in the workspace, though built on this change: "+List(d.LeftAbove, len(d.LeftAbove))+"; an undo runs no checks"))
	}
	if others := Companions(r); len(others) > 0 {
		p.Field(GroupVerb(r), List(others, len(others)))
	}
}

// MaxDependencies is how many of the tasks that one builds on its summary lists.
const MaxDependencies = 8

func dependency(r protocol.Result, named protocol.TaskID, latest protocol.Result) Text {
	text := Join(named)
	if latest.Task != "" && latest.Task != named {
		text = Join(latest.Task, ", in place of ", named)
	}
	if latest.Status == "" {
		return text
	}
	text = Join(text, "  ", Label(latest), aside(words(latest.Reason)))
	if overtaken(r, latest) {
		text = Join(text, In(Yellow, "; the checks below ran without that follow-up, and run again before this lands"))
	}
	return text
}

// overtaken reports whether a waiting task was last checked on a dependency's change that has been replaced since.
func overtaken(r, latest protocol.Result) bool {
	under := func(l protocol.Layer) bool { return l.Task == latest.Task }
	checked := r.Status == protocol.StatusWaiting && len(r.Checks) > 0 && len(r.Under) > 0
	return checked && latest.From != "" && !latest.Landed && latest.Workspace == r.Workspace && !slices.ContainsFunc(r.Under, under)
}

// Caveat says what a person must know before typing a stopped task's next command, or is empty.
func Caveat(r protocol.Result) string {
	switch {
	case r.ReplacedBy != "":
		return ""
	case r.Reason == protocol.ReasonDependencyStopped && r.Change == "":
		return "it has no change to save; submit it again, under a new key if it has one"
	case r.Reason == protocol.ReasonDependencyStopped && r.Stranded:
		return "to keep building on the task that stopped, follow that one up first; otherwise this goes on without it"
	case r.Reason == protocol.ReasonCheckFailed && strings.HasPrefix(r.Next, "tenon retry"):
		return "it failed after the workspace had moved; if the change must follow what landed there, use revise or checkout"
	default:
		return ""
	}
}
