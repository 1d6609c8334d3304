package proof

import (
	"slices"
	"strconv"
	"testing"
)

// of returns the first event of a kind in the task that has a key.
func (f *forger) of(key, kind string, pairs ...string) *node {
	f.t.Helper()
	return f.find(kind, append(pairs, "task", f.find("task.created", "data.spec.key", key).text("task"))...)
}

// askedBy puts a request and its answer under another name.
func (f *forger) askedBy(actor string, answer *node) {
	f.edit(f.request(answer), "actor", strconv.Quote(actor))
	f.edit(answer, "actor", strconv.Quote(actor))
}

// letThrough rewrites a refused follow-up as one that is like another.
func (f *forger) letThrough(reason, like string, pairs ...string) {
	refusal := f.find("task.refused", "data.reason", reason)
	request, id := f.request(refusal), refusal.at("task").value
	from := request.at("data.from").value
	created := f.insert(refusal, f.of(like, "task.created"), "task", id, "cause", request.text("seq"), "data.request", request.text("seq"),
		"data.spec.key", "", "data.spec.only", "", "data.spec.comment", "", "data.spec.from", from, "data.origin.task", from)
	created.set(pairs...)
	f.insert(created, f.find("task.replaced"), "task", from, "cause", created.text("seq"), "data.by", id)
	f.drop(refusal)
}

func TestCorruptionsOfFollowUps(t *testing.T) {
	t.Parallel()
	created := func(key string, pairs ...string) func(*forger) {
		return func(f *forger) { f.edit(f.of(key, "task.created"), pairs...) }
	}
	selfApproval := func(f *forger) {
		refusal := f.of("retried", "approval.refused")
		f.edit(refusal, "kind", `"approval.recorded"`, "data.external", "true", "data.change", f.request(refusal).at("data.body.change").value)
	}
	testCorruptions(t, threadExport(t), []corruption{
		{"a retry that drops its producers", "follow_up", "producers must be", created("retried", "data.origin.producers", `["reviewer"]`)},
		{"a retry that drops its suppliers", "follow_up", "producers must be", created("retried", "data.origin.suppliers", "")},
		{"an amender who is no producer", "follow_up", "producers must be", created("amended", "data.origin.producers", `["bot"]`)},
		{"a producer's approval of a retry", "approval", "produced the change", selfApproval},
		{"a producer's approval of a retry that names no producer", "approval", "produced the change", func(f *forger) {
			created("retried", "data.origin.producers", "[]", "data.origin.suppliers", "")(f)
			selfApproval(f)
		}},
		{"a retry with the change of an earlier try", "follow_up", "not its origin's", func(f *forger) {
			earlier := f.of("unfinished", "change.observed", "data.unfinished", "true")
			f.edit(f.of("own", "change.observed"), "data.change", earlier.at("data.change").value, "data.candidate", earlier.at("data.candidate").value)
		}},
		{"a retry that names another change as its origin's", "follow_up", "its origin is not", func(f *forger) {
			created("own", "data.origin.change", f.of("merged", "change.observed").at("data.change").value)(f)
		}},
		{"a retry with a file that was to be left out", "merge", "", func(f *forger) { f.replace(`"only":["src/list.txt"]`, `"only":["src/first.txt"]`) }},
		{"a dropped frozen check", "check", "frozen checks", created("revised", "data.checks.1", "")},
		{"a directive's check that is dropped under another", "check", "frozen checks", created("own", "data.checks.0", "")},
		{"a limit that is dropped under another directive", "follow_up", "its protect", created("own", "data.spec.protect", "", "data.grant.protect", "")},
		{"a write list that holds more under another directive", "follow_up", "allows more", func(f *forger) {
			f.edit(f.of("revised", "grant.resolved"), "data.grant.write", `[["src/half.txt"],["src"]]`)
		}},
		{"a follow-up under a revoked grant", "grant", "revoked", func(f *forger) { f.letThrough("revoked", "revised") }},
		{"a follow-up under a grant that has expired", "grant", "task.created: the grant expired", func(f *forger) {
			f.replace(`"3650d"`, f.of("merged", "action.completed").at("time").value)
		}},
		{"an acceptor's follow-up of what was undone", "follow_up", "cancelled or undone", func(f *forger) { f.letThrough("not_holder", "retried") }},
		{"a renewed at", "follow_up", "a new at", func(f *forger) { created("retried", "data.at", f.of("retried", "task.created").at("time").value)(f) }},
		{"a follow-up by a stranger", "follow_up", "no acceptor", func(f *forger) { f.askedBy("stranger", f.of("retried", "task.created")) }},
		{"a takeover by an acceptor", "follow_up", "takes a holder", func(f *forger) { f.askedBy("reviewer", f.of("own", "task.created")) }},
		{"an agent that an acceptor asks for", "follow_up", "takes a holder", func(f *forger) {
			f.edit(f.request(f.of("revised", "task.created")), "data.body.agent", `["mine"]`)
			created("revised", "data.spec.agent", `["mine"]`)(f)
		}},
		{"an agent that nobody asked for", "follow_up", "its agent", created("revised", "data.spec.agent", `["mine"]`)},
		{"a budget that nobody asked for", "follow_up", "its budget", created("revised", "data.spec.budget.turns", "9", "data.grant.budget.turns", "9")},
		{"spending that is not carried", "budget", "carries 0 turns", created("revised", "data.origin.spent.turns", "")},
		{"a revision past its origin's budget", "budget", "2 of 2 turns", func(f *forger) { f.replace(`"budget":{"turns":3}`, `"budget":{"turns":2}`) }},
		{"two follow-ups of one task", "follow_up", "followed up already", func(f *forger) { f.letThrough("superseded", "retried") }},
		{"a follow-up of a change that has landed", "follow_up", "in the workspace", func(f *forger) {
			at := slices.Index(f.events, f.request(f.of("merged", "action.requested", "data.kind", "undo")))
			f.drop(slices.Clone(f.events[at:slices.Index(f.events, f.request(f.of("again", "task.created")))])...)
		}},
		{"a follow-up that replaces nothing", "follow_up", "not followed by", func(f *forger) { f.drop(f.of("retried", "task.replaced")) }},
		{"a replacement with no follow-up", "follow_up", "right behind", func(f *forger) {
			f.insert(f.of("own", "call.requested"), f.find("task.replaced"), "task", f.of("own", "task.created").at("task").value)
		}},
		{"an inherited approval", "acceptance", "not recorded", func(f *forger) {
			f.insert(f.of("retried", "check.completed"), f.of("merged", "task.accepted"), "task", f.of("retried", "task.created").at("task").value,
				"data.request", "", "data.change", f.of("retried", "change.observed").at("data.change").value)
		}},
		{"a dismissal by a stranger", "approval", "not one of", func(f *forger) { f.askedBy("stranger", f.find("task.dismissed")) }},
		{"a resume by a stranger", "grant", "no acceptor", func(f *forger) { f.askedBy("stranger", f.find("task.resumed", "actor", "reviewer")) }},
		{"a wait for nothing", "decision", "no trouble", func(f *forger) {
			f.edit(f.find("decision.recorded", "data.operation", "wait"), "data.problem.reason", `"environment_needed"`)
		}},
	})
}

func TestCorruptionsOfAnUnfinishedChange(t *testing.T) {
	t.Parallel()
	// then puts an event of another task behind the unfinished change, as being about that.
	then := func(kind string, fields ...string) func(*forger) {
		return func(f *forger) {
			observed := f.find("change.observed", "data.unfinished", "true")
			e := f.insert(observed, f.of("own", kind), "task", observed.at("task").value, "data.change", observed.at("data.change").value)
			for pair := range slices.Chunk(fields, 2) {
				e.set("data."+pair[0], observed.at("data."+pair[1]).value)
			}
		}
	}
	testCorruptions(t, threadExport(t), []corruption{
		{"it is scoped", "scope", "not about the task's change", then("scope.resolved")},
		{"it is checked", "check", "not bound", then("check.requested", "state", "candidate")},
		{"it is applied", "action", "not the task's change", then("action.requested", "before", "before", "candidate", "candidate")},
		{"it passes for finished", "change", "unfinished exactly", func(f *forger) {
			f.edit(f.find("change.observed", "data.unfinished", "true"), "data.unfinished", "")
		}},
	})
}
