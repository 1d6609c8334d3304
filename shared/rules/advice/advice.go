// Package advice names the command that a person would type next. Every reply carries it, so that the CLI, the page,
// MCP and a client over NATS all give the same. It is not API.
package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Next returns the command for a task with this result. Blocker is the task that holds its workspace, or
// that it builds on and waits for.
func Next(t *record.Task, r protocol.Result, blocker protocol.TaskID) string {
	switch landed := t.Landed(); {
	case r.Status == protocol.StatusRunning:
		return command("log --follow --task", t.ID)
	case r.Status == protocol.StatusUnresolved:
		return reconcile(t.ID)
	case t.Unpublished() != nil && r.Reason == protocol.ReasonPushRejected:
		return command("undo", t.ID)
	case t.Unpublished() != nil, r.PullRequest != nil && t.LastAction().Kind == protocol.ActionUndo && t.LastAction().Observed():
		return command("publish", t.ID)
	case r.Reason == protocol.ReasonWorkspaceBusy, r.Reason == protocol.ReasonDependency:
		return command("show", blocker)
	case r.Reason == protocol.ReasonApprovalNeeded:
		return command("accept", t.ID)
	case r.Reason == protocol.ReasonAuthorityNeeded && t.Origin != nil:
		return command("retry", t.ID) + " --accept ACTOR"
	case r.Reason == protocol.ReasonAuthorityNeeded && r.Directive != protocol.RootDirective:
		return "tenon directive show " + r.Directive
	case r.Reason == protocol.ReasonAuthorityNeeded:
		return command("cancel", t.ID)
	case r.Reason == protocol.ReasonEnvironmentNeeded && len(t.Approvals) > 0:
		return command("accept", t.ID)
	case r.Reason == protocol.ReasonEnvironmentNeeded:
		return command("retry", t.ID)
	case t.ReplacedBy != "":
		return command("show", t.ReplacedBy)
	case r.Reason == protocol.ReasonSecretInChange && t.Input != "" && t.Erased == 0:
		return command("erase", t.ID) + " --reason REASON"
	case t.Dropped != 0:
		return Why(t.ID)
	case t.Stranded():
		return save(t)
	case t.Ended != nil && landed != nil && landed.Kind == protocol.ActionApply:
		return command("undo", t.ID)
	case r.Files > 0 && r.Status != protocol.StatusWaiting:
		return command("diff", t.ID)
	default:
		return Why(t.ID)
	}
}

// save returns the command that saves a stranded change: a retry if the change may be good as it is, and otherwise
// more work on it.
func save(t *record.Task) string {
	c, end := t.Latest(), t.Ended
	// Checks run again only on a change that has passed them, or that the workspace moved under.
	passedBefore := end.Reason == protocol.ReasonCheckFailed && c.Rebases > 0
	conflicts := end.Reason == protocol.ReasonWorkspaceMoved && len(end.Paths) > 0
	outside := c.Denied != nil && c.Denied.Reason == end.Reason && len(end.Paths) > 0
	failed := end.Status == protocol.StatusFailed && end.Reason != protocol.ReasonApplyFailed && !passedBefore
	needsWork := c.Unfinished || conflicts || outside || failed
	switch {
	case outside && len(end.Paths) < c.Files:
		return command("retry", t.ID) + onlyAllowed(c, end.Paths)
	case end.Reason == protocol.ReasonBudget && !c.Unfinished:
		return again(t) + " --budget LIMIT"
	case end.Reason == protocol.ReasonLimit && !c.Unfinished:
		return again(t)
	case !needsWork:
		return again(t)
	case !record.Generated(record.SourceOf(t.Spec.Proposer, "")):
		return command("checkout", t.ID) + " DIR"
	case end.Reason == protocol.ReasonBudget:
		return command("revise", t.ID) + " -m TEXT --budget LIMIT" + sameFiles(t)
	default:
		return command("revise", t.ID) + " -m TEXT" + sameFiles(t)
	}
}

// again returns the command that makes the same attempt once more. A follow-up that stopped before it had a change of its
// own still has its origin's, so a bare retry would lose the edits, the comment or the choice of files.
func again(t *record.Task) string {
	retry := command("retry", t.ID)
	switch {
	case t.Origin == nil || t.Latest().Seq != 0:
		return retry
	case t.Input != "":
		return command("amend", t.ID) + " DIR"
	case t.Spec.Comment != "":
		return command("revise", t.ID) + " -m TEXT" + sameFiles(t)
	default:
		return retry + sameFiles(t)
	}
}

// sameFiles repeats a choice of files that never took effect.
func sameFiles(t *record.Task) string {
	if len(t.Spec.Only) == 0 || t.Latest().Seq != 0 {
		return ""
	}
	return only(t.Spec.Only)
}

// plainPath needs no quotes in a shell, and is neither a pattern nor a flag.
var plainPath = lazy.Regexp(`^[\w.][\w./+-]*$`)

// onlyAllowed returns the flags that keep the files which were not denied.
func onlyAllowed(c *record.Change, denied []string) string {
	allowed := slices.DeleteFunc(slices.Clone(c.Paths), func(path string) bool { return slices.Contains(denied, path) })
	if c.Files > len(c.Paths) {
		return only(nil)
	}
	return only(allowed)
}

// only returns the flags that keep these paths, as far as a short command can name them.
func only(paths []string) string {
	const most = 5
	unfit := func(path string) bool { return !plainPath().MatchString(path) }
	if len(paths) == 0 || len(paths) > most || slices.ContainsFunc(paths, unfit) {
		return " --only PATH"
	}
	return " --only " + strings.Join(paths, " --only ")
}

// BeforeErasure returns the command for a task that cannot be erased yet.
func BeforeErasure(t *record.Task) string {
	switch {
	case t.Unresolved() != nil:
		return reconcile(t.ID)
	case t.Ended == nil:
		return command("cancel", t.ID)
	default:
		return command("show", t.ID)
	}
}

func reconcile(task protocol.TaskID) string {
	return command("reconcile", task) + " --outcome effect|no-effect --reason REASON"
}

// Why returns the command that explains a task.
func Why(task protocol.TaskID) string { return command("why", task) }

func command(name string, task protocol.TaskID) string { return fmt.Sprintf("tenon %s %s", name, task) }
