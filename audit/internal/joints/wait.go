package joints

import (
	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
)

// A task waits for trouble to pass, and awaits another task.
const (
	wait  = "wait"
	await = "await"
)

// troubled reports whether a worker's reason is trouble that passes, and remembers that the task has met it.
func (t *task) troubled(reason string) bool {
	passes := reason == "environment_needed" || reason == "workspace_unavailable"
	if passes {
		t.trouble = reason
	}
	return passes
}

// waits holds a decision to wait against what the workers have seen, and returns its reason.
func (j *Judge) waits(t *task, p *event.Problem) string {
	if !j.need(p != nil && p.Status == "waiting", finding.Decision, "it does not say what the task waits for") {
		return ""
	}
	j.need(p.Reason == t.trouble || p.Reason == "workspace_moving" && t.change != nil, finding.Decision, "it waits for no trouble that a worker has recorded")
	return p.Reason
}

func (j *Judge) resumed(t *task, d *event.Resumed) {
	shell := ""
	if j.asked == nil {
		j.follows(wait)
	} else {
		shell = j.asked.Asked.Step.Shell
		j.need(t.trouble != "", finding.Decision, "the task waits for neither its environment nor its workspace")
		j.unless(finding.Grant, j.stranger(t))
	}
	j.need(d.Shell == shell, finding.Request, "its shell is not that of a request")
	t.trouble = ""
}
