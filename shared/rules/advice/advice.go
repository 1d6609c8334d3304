// Package advice names the command that a person would type next. Every reply carries it, so that the CLI, the page,
// MCP and a client over NATS all give the same. It is not API.
package advice

import (
	"fmt"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Next returns the command for a task with this result. Blocker is the task that holds its workspace, if one does.
func Next(t *record.Task, r protocol.Result, blocker protocol.TaskID) string {
	switch landed := t.Landed(); {
	case r.Status == protocol.StatusRunning:
		return command("log --follow --task", t.ID)
	case r.Status == protocol.StatusUnresolved:
		return command("reconcile", t.ID) + " --outcome effect|no-effect --reason REASON"
	case r.Reason == protocol.ReasonWorkspaceBusy:
		return command("show", blocker)
	case r.Reason == protocol.ReasonApprovalNeeded:
		return command("accept", t.ID)
	case r.Reason == protocol.ReasonAuthorityNeeded && r.Directive != protocol.RootDirective:
		return "tenon directive show " + r.Directive
	case r.Reason == protocol.ReasonAuthorityNeeded:
		return command("cancel", t.ID)
	case t.Ended != nil && landed != nil && landed.Kind == protocol.ActionApply:
		return command("undo", t.ID)
	case r.Files > 0 && r.Status != protocol.StatusWaiting:
		return command("diff", t.ID)
	default:
		return Why(t.ID)
	}
}

// Why returns the command that explains a task.
func Why(task protocol.TaskID) string { return command("why", task) }

func command(name string, task protocol.TaskID) string { return fmt.Sprintf("tenon %s %s", name, task) }
