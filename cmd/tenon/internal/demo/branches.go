package demo

import (
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// spare is the branches' workspace, so that the main path's file shows that path alone.
const spare = "spare"

func (r *run) branches() {
	r.AddWorkspace(spare, map[string]string{file: draft})
	r.wrongGrant()
	r.staleState()
	r.reusedKey()
	r.crashedCheck()
	r.failedCheck()
	r.Expect(r.Read(spare, file) == draft, "a branch that stopped changed the file")
	r.crashedEffect() // last, since it leaves the workspace waiting for a person
}

func (r *run) stopped(a scratch.Answer, format string, args ...any) {
	r.report.Branches = append(r.report.Branches, Branch{a.Status, a.Reason, fmt.Sprintf(format, args...), a.Task})
}

func supplying(text string) protocol.TaskSpec {
	return protocol.TaskSpec{Workspace: spare, Directive: directive, Proposer: protocol.Proposer{Files: map[string]string{file: text + "\n"}}}
}

func (r *run) lastCheck(t scratch.Answer) protocol.CheckCompleted {
	return scratch.Last[protocol.CheckCompleted](r.Stack, t.Task, protocol.KindCheckCompleted).Data
}

func (r *run) wrongGrant() {
	spec := supplying(sentence)
	spec.Directive = readOnly
	r.stopped(r.bot.Reach(protocol.ReasonCapability, protocol.VerbTaskRun, spec), "a change is asked for under the %s grant", readOnly)
}

func (r *run) staleState() {
	spec := supplying(sentence)
	spec.Drive = protocol.DriveManual
	t := r.step(protocol.VerbTaskSubmit, spec)
	t = r.step(protocol.VerbCallRequest, protocol.CallRequest{Task: t.Task, Decision: t.Decision})
	r.Write(spare, file, "Backups run on Sundays.\n")
	t = r.bot.Reach(protocol.ReasonWorkspaceMoved, protocol.VerbCheckRequest, protocol.CheckRequest{Task: t.Task, Decision: t.Decision})
	r.stopped(t, "someone edits the file before the check; its verdict is %s", r.lastCheck(t).Verdict)
	r.Write(spare, file, draft)
}

func (r *run) reusedKey() {
	spec := task()
	spec.Objective = "Say that there are no backups."
	t := r.bot.Reach(protocol.ReasonKeyReused, protocol.VerbTaskSubmit, spec)
	r.stopped(t, "the first task's key is sent with another %s", t.Refusal.Field)
}

func (r *run) crashedCheck() {
	spec := supplying(sentence)
	spec.Checks = []protocol.Check{{Name: "crashes", Run: "kill -KILL $$"}}
	r.stopped(r.bot.Reach(protocol.ReasonCheckError, protocol.VerbTaskRun, spec), "a check crashes, which is neither a pass nor a fail")
}

func (r *run) failedCheck() {
	t := r.bot.Reach(protocol.ReasonCheckFailed, protocol.VerbTaskRun, supplying(sentence+" "+marker))
	r.stopped(t, "a proposal leaves %s in; it never reaches the file", marker)
}

func (r *run) crashedEffect() {
	spec := protocol.TaskSpec{Key: "send", Workspace: spare, Command: []string{"sh", "-c", "echo sent >> outbox.txt; kill -KILL $$"}}
	t := r.Owner.Reach(protocol.ReasonEffectUnknown, protocol.VerbTaskRun, spec)
	r.Owner.Reach(protocol.ReasonEffectUnknown, protocol.VerbTaskRun, spec)
	r.Expect(strings.Count(r.Read(spare, "outbox.txt"), "sent") == 1, "the live command did not act exactly once")
	r.stopped(t, "a command acts, then dies; asked again, it is not run twice")
	r.report.Containment = scratch.Last[protocol.ActionCompleted](r.Stack, t.Task, protocol.KindActionCompleted).Data.Containment
}
