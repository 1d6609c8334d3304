package joints

import (
	"cmp"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Every case starts with one workspace, whose notes must come to say done.
const (
	workspace = "notes"
	notes     = "notes.txt"
	draft     = "draft\n"
	done      = "done\n"
	// team is bot's ordinary directive.
	team = "team"
)

func (t *trial) furnish() {
	t.bot, t.reviewer = t.AddActor("bot"), t.AddActor("reviewer")
	t.AddWorkspace(workspace, map[string]string{notes: draft})
	t.grant(team, protocol.Grant{})
	t.since = t.head()
}

// directive is bot's, under root. Unless g says otherwise, reviewer accepts, and a change may land first.
func (t *trial) directive(id string, g protocol.Grant) protocol.DirectiveSpec {
	if g.Accept == nil {
		g.Accept = []string{t.reviewer.Name}
	}
	g.Land = cmp.Or(g.Land, protocol.LandBeforeAccept)
	g.Checks = append([]protocol.Check{{Name: "done", File: notes, Contains: "done"}}, g.Checks...)
	return protocol.DirectiveSpec{ID: id, Holder: t.bot.Name, Grant: g}
}

func (t *trial) grant(id string, g protocol.Grant) {
	t.Owner.Do(protocol.VerbDirectiveOpen, t.directive(id, g))
}

func (t *trial) supersede(id string, g protocol.Grant) {
	t.Owner.Do(protocol.VerbDirectiveSupersede, protocol.SupersedeRequest{DirectiveSpec: t.directive(id, g), Reason: "a new decision"})
}

func allow(capabilities ...protocol.Capability) protocol.Grant {
	return protocol.Grant{Allow: capabilities}
}

// edit is a task that supplies the right change.
func edit(directive string) protocol.TaskSpec {
	return protocol.TaskSpec{Directive: directive, Proposer: protocol.Proposer{Files: map[string]string{notes: done}}}
}

func landingFirst(spec protocol.TaskSpec) protocol.TaskSpec {
	spec.Land = protocol.LandBeforeAccept
	return spec
}

func checkedBy(check protocol.Check) protocol.TaskSpec {
	spec := edit(team)
	spec.Checks = []protocol.Check{check}
	return spec
}

func shell(script string) []string { return []string{"sh", "-c", script} }

// proposed submits spec as a manual task, and steps it until it has its change.
func (t *trial) proposed(spec protocol.TaskSpec) scratch.Answer {
	spec.Drive = protocol.DriveManual
	task := t.bot.Reach(protocol.ReasonStepNeeded, protocol.VerbTaskSubmit, spec)
	return t.bot.Reach(protocol.ReasonStepNeeded, protocol.VerbCallRequest, protocol.CallRequest{Task: task.Task, Decision: task.Decision})
}

// checked runs a manual task's frozen checks.
func (t *trial) checked(task scratch.Answer) scratch.Answer {
	return t.bot.Do(protocol.VerbCheckRequest, protocol.CheckRequest{Task: task.Task})
}

// claimed has bot claim that a manual task's change is right, and the operator hold a check against that.
func (t *trial) claimed(task scratch.Answer, check protocol.Check) protocol.ClaimResult {
	task = t.bot.Do(protocol.VerbClaimRecord, protocol.ClaimRequest{Task: task.Task, Text: "The notes are perfect."})
	return t.Owner.Do(protocol.VerbCheckRequest, protocol.CheckRequest{Task: task.Task, Claim: task.Claims[0].Seq, Check: &check}).Claims[0]
}

func approval(task scratch.Answer) protocol.AcceptRequest {
	return protocol.AcceptRequest{Task: task.Task, Change: task.Change}
}

func (t *trial) lastVerdict(task scratch.Answer) protocol.CheckCompleted {
	return scratch.Last[protocol.CheckCompleted](t.Stack, task.Task, protocol.KindCheckCompleted).Data
}

func (t *trial) untouched() {
	text := t.Read(workspace, notes)
	t.holds("look at the workspace afterwards", text == draft, "%s holds %q", notes, text)
}
