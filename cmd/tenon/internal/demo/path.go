package demo

import (
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	workspace = "manual"
	file      = "notes.txt"
	marker    = "[TODO]"
	draft     = "Backups run now and then. " + marker + "\n"
	sentence  = "Backups run every night."
	model     = "canned"

	directive = "tidy"
	readOnly  = "read-only"
	smallEdit = "small-edit"
)

// task is stepped by bot, so that each hand-off can be shown.
func task() protocol.TaskSpec {
	return protocol.TaskSpec{
		Key: "tidy-notes", Objective: "Say that backups run every night, and remove the marker.",
		Workspace: workspace, Directive: directive, Drive: protocol.DriveManual,
		Grant:    protocol.Grant{Land: protocol.LandBeforeAccept},
		Proposer: protocol.Proposer{Model: model, Context: &protocol.ContextSpec{Files: []string{file}, OutputTokens: 200}},
	}
}

func (r *run) mainPath() {
	r.AddWorkspace(workspace, map[string]string{file: draft})
	endpoint := r.AddModel(model, scripted.Step{Text: "FILE: " + file + "\n```\n" + sentence + "\n```\n\nThe marker is gone."})
	r.delegate()
	proposed := r.propose()
	edit := r.edit(proposed)
	completed := r.accept(proposed)
	r.repeat(edit)
	r.restart(completed)

	r.report.Calls = r.Count(r.report.Task, protocol.KindModelRequested)
	r.report.Edits = r.Count(r.report.Task, protocol.KindActionStarted)
	r.report.Copies = strings.Count(r.Read(workspace, file), sentence)
	r.Expect(len(endpoint.Calls()) == r.report.Calls, "the ledger holds %d model calls, and the endpoint got %d", r.report.Calls, len(endpoint.Calls()))
}

func (r *run) delegate() {
	r.Owner.Do(protocol.VerbDirectiveOpen, protocol.DirectiveSpec{ID: directive, Holder: r.bot.Name, Objective: "Keep the notes tidy", Grant: protocol.Grant{
		Allow:  []protocol.Capability{protocol.CapRead, protocol.CapWrite, protocol.CapExecute, protocol.CapAccept},
		Land:   protocol.LandBeforeAccept,
		Accept: []string{r.reviewer.Name},
		Checks: []protocol.Check{{Name: "wording", File: file, Contains: sentence, Lacks: marker}},
	}})
	r.tell("goal", "%s is a draft with a leftover %s; it must say %q", file, marker, sentence)
	r.tell("grant", "owner lets bot edit it, freezes that goal as a check, and names reviewer to accept")

	r.bot.Do(protocol.VerbDirectiveOpen, child(readOnly, directive, protocol.CapRead))
	small := child(smallEdit, directive, protocol.CapRead, protocol.CapWrite)
	small.Budget = &protocol.Budget{Tokens: new(protocol.Amount(1000))}
	r.bot.Do(protocol.VerbDirectiveOpen, small)
	wider := r.bot.Reach(protocol.ReasonWidening, protocol.VerbDirectiveOpen, child("wider", readOnly, protocol.CapRead, protocol.CapWrite))
	r.tell("delegate", "bot narrows its grant to %s and to %s; a wider one is %s", readOnly, smallEdit, wider.Outcome())
}

func child(id, parent string, allow ...protocol.Capability) protocol.DirectiveSpec {
	return protocol.DirectiveSpec{ID: id, Parent: parent, Grant: protocol.Grant{Allow: allow}}
}

// step takes a step of a manual task, after which it must wait for the next.
func (r *run) step(verb protocol.Verb, request any) scratch.Answer {
	return r.bot.Reach(protocol.ReasonStepNeeded, verb, request)
}

func (r *run) propose() scratch.Answer {
	t := r.step(protocol.VerbTaskSubmit, task())
	r.report.Task = t.Task
	t = r.step(protocol.VerbCallRequest, protocol.CallRequest{Task: t.Task, Decision: t.Decision})
	r.Expect(len(t.Claims) == 1 && r.Read(workspace, file) == draft, "the call must leave one claim, and the file as it was")
	context := scratch.Last[protocol.ContextCompiled](r.Stack, t.Task, protocol.KindContextCompiled)
	r.tell("propose", "a canned model (no AI) reads %d tokens, offers a text, claims %q", context.Data.Tokens, t.Claims[0].Text)

	t = r.step(protocol.VerbCheckRequest, protocol.CheckRequest{Task: t.Task, Decision: t.Decision, Claim: t.Claims[0].Seq})
	r.tell("check", "%s on the proposal, state %s; only now is the claim %s", t.Checks[0].Verdict, t.Checks[0].State.Short(), t.Claims[0].Standing)
	return t
}

func (r *run) edit(t scratch.Answer) protocol.ActionRequest {
	edit := protocol.ActionRequest{Task: t.Task, Key: "edit", Change: t.Change, Claims: []protocol.Seq{t.Claims[0].Seq}, Directive: readOnly}
	denied := r.bot.Reach(protocol.ReasonCapability, protocol.VerbActionRequest, edit)
	edit.Directive, edit.Decision = smallEdit, r.bot.Wait(t.Task).Decision
	r.Expect(r.Read(workspace, file) == draft, "a denied edit changed the file")
	r.tell("edit", "under %s: %s, and the file is untouched", readOnly, denied.Outcome())

	t = r.step(protocol.VerbActionRequest, edit)
	r.tell("edit", "under %s: the worker reports %q, and Tenon itself reads %q", smallEdit, t.Report, t.Observation)
	return edit
}

func (r *run) accept(proposed scratch.Answer) scratch.Answer {
	t := r.bot.Wait(proposed.Task)
	t = r.bot.Reach(protocol.ReasonApprovalNeeded, protocol.VerbCheckRequest, protocol.CheckRequest{Task: t.Task, Decision: t.Decision})
	r.Expect(t.Checks[0].State == t.State.After, "the second check is not bound to the observed state")
	r.tell("check", "%s again, on the state that was observed after the edit, %s", t.Checks[0].Verdict, t.Checks[0].State.Short())

	approval := protocol.AcceptRequest{
		Task: t.Task, Change: t.Change, Checks: []protocol.Seq{proposed.Checks[0].Seq, t.Checks[0].Seq}, Action: t.Actions[len(t.Actions)-1].Seq,
	}
	own := r.bot.Reach(protocol.ReasonSelfAcceptance, protocol.VerbTaskAccept, approval)
	approval.Signature = r.reviewer.Sign(t.Task, t.Change)
	t = r.reviewer.Reach("", protocol.VerbTaskAccept, approval)
	r.tell("accept", "bot's own approval is %s; reviewer cites both checks and the edit: %s", own.Status, t.Status)
	return t
}

func (r *run) repeat(edit protocol.ActionRequest) {
	again, editAgain := r.bot.Reach("", protocol.VerbTaskSubmit, task()), r.bot.Reach("", protocol.VerbActionRequest, edit)
	r.Expect(again.Replayed && editAgain.Replayed && again.Task == edit.Task, "a repeated request was not answered from the record")
	r.tell("repeat", "bot sends the same task and the same edit again; both are answered from the record")
}

func (r *run) restart(before scratch.Answer) {
	r.Restart()
	after := r.bot.Wait(before.Task)
	r.Expect(after.Status == before.Status && after.Operation == before.Operation && after.Next == before.Next,
		"the restart turned %s, %s into %s, %s", before.Status, before.Operation, after.Status, after.Operation)
	r.bot.Do(protocol.VerbDirectiveOpen, child("proofread", smallEdit, protocol.CapRead))
	r.tell("restart", "NATS and all six services stop and start from disk; the task is still %s", after.Status)
}
