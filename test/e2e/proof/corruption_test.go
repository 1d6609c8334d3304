package proof

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const otherHash = `"sha256:1111111111111111111111111111111111111111111111111111111111111111"`

type corruption struct {
	name, rule, saying string
	forge              func(f *forger)
}

// replace rewrites every event alike, so that no two of them disagree.
func (f *forger) replace(old, with string) {
	for i, e := range f.events {
		f.events[i] = parse(strings.ReplaceAll(e.String(), old, with))
	}
}

func testCorruptions(t *testing.T, export fstest.MapFS, corruptions []corruption) {
	honest := newForger(t, export)
	t.Run("renumbering and signing again are no corruption", func(t *testing.T) {
		f := honest.fork(t)
		f.insert(f.events[0], f.events[0], "kind", `"request.invalid"`, "actor", `"owner"`, "data", `{"status":"invalid","reason":"bad_request"}`)
		if report := f.audit(); !report.OK || !report.Anchored {
			t.Fatal(report)
		}
	})
	for _, c := range corruptions {
		t.Run(c.name, func(t *testing.T) {
			f := honest.fork(t)
			c.forge(f)
			if report := f.audit(); !broke(report, c.rule, c.saying) || broke(report, "chain", "") || broke(report, "checkpoint", "") {
				t.Errorf("want %s: %q, with a sound chain and checkpoint; got:\n%s", c.rule, c.saying, report)
			}
		})
	}
}

func TestCorruptionsOfTheDemo(t *testing.T) {
	t.Parallel()
	testCorruptions(t, demoExport(t), []corruption{
		{"a forged completion cause", "completion", "its cause", func(f *forger) {
			f.edit(f.find("task.completed"), "cause", f.find("action.completed").text("seq"))
		}},
		{"an altered bound observation", "check", "not bound", func(f *forger) {
			f.edit(f.find("action.completed", "data.effect", "observed"), "data.after", otherHash)
		}},
		{"a deleted child directive", "delegation", "read-only", func(f *forger) {
			child := f.find("directive.opened", "data.directive.id", "read-only")
			f.drop(child, f.request(child))
		}},
		{"a changed instruction on a replay", "replay", "differs", func(f *forger) {
			f.edit(f.request(f.find("action.replayed", "data.key", "tidy-notes")), "data.body.objective", `"Something else."`)
		}},
		{"a deleted refusal", "request", "has no answer", func(f *forger) { f.drop(f.find("directive.refused")) }},
		{"a deleted refusal, declared to be in flight", "request", "has no answer", func(f *forger) {
			refusal := f.find("approval.refused")
			f.drop(refusal)
			f.files["unanswered"] = &fstest.MapFile{Data: []byte(refusal.text("data.request"))}
		}},
		{"a replay rewritten as a second effect", "replay", "already stands for an action", forgeSecondEffect},
		{"a replay rewritten as a second task", "replay", "already stands for a task", func(f *forger) {
			replay := f.find("action.replayed", "data.key", "tidy-notes")
			f.insert(replay, f.find("task.created"), "task", `"t-second"`, "cause", replay.text("cause"), "data.request", replay.text("cause"), "data.at", replay.at("time").value)
			f.edit(f.request(replay), "task", `"t-second"`)
			f.drop(replay)
		}},
		{"an error rewritten as a pass", "check", "exit code", func(f *forger) {
			f.edit(f.find("check.completed", "data.name", "crashes"), "data.verdict", `"pass"`, "data.reason", "", "data.message", "")
		}},
		{"a fail rewritten as a pass", "check", "its file gives fail", func(f *forger) {
			f.edit(f.find("check.completed", "data.verdict", "fail"), "data.verdict", `"pass"`, "data.message", "")
		}},
		{"an acceptance forged for the unresolved task", "acceptance", "no known outcome", func(f *forger) {
			unknown := f.find("action.completed", "data.effect", "unknown")
			f.insert(f.events[len(f.events)-1], f.find("task.accepted"), "task", unknown.at("task").value, "data.request", "", "data.checks", "[]",
				"data.change", f.find("change.observed", "task", unknown.text("task")).at("data.change").value,
				"data.state", unknown.at("data.after").value, "data.action", unknown.text("data.action"))
		}},
		{"a deleted call receipt", "call", "no receipt", func(f *forger) { f.drop(f.find("model.completed")) }},
		{"a deleted call completion", "call", "call.completed", func(f *forger) { f.drop(f.find("call.completed")) }},
		{"a deleted denial", "action", "not followed by", func(f *forger) { f.drop(f.find("action.denied"), f.find("state.observed")) }},
		{"a forged registration of a widened child", "delegation", "more in allow", func(f *forger) {
			refusal := f.find("directive.refused")
			f.insert(refusal, f.find("directive.opened", "data.directive.id", "read-only"),
				"cause", f.find("directive.opened", "data.directive.id", "read-only").text("seq"), "data.request", refusal.text("data.request"),
				"data.directive", f.request(refusal).at("data.body").clone().set("holder", `"bot"`).String(), "data.at", refusal.at("time").value)
			f.drop(refusal)
		}},
		{"a rewritten grandchild cause", "delegation", "its cause", func(f *forger) {
			f.edit(f.find("directive.opened", "data.directive.id", "proofread"), "cause", f.find("directive.opened", "data.directive.id", "tidy").text("seq"))
		}},
		{"a start added to a denied action", "action", "it was denied", func(f *forger) {
			denial := f.find("action.denied")
			f.insert(denial, f.find("action.started"), "cause", denial.text("data.action"), "data.action", denial.text("data.action"))
		}},
		{"a denial rewritten as an authorisation", "grant", "lacks the capability write", func(f *forger) {
			denial := f.find("action.denied")
			f.edit(denial, "kind", `"action.authorized"`, "data.grant", f.find("action.authorized").at("data.grant").String())
		}},
		{"the producer's refused approval let through", "approval", "produced the change", func(f *forger) {
			refusal := f.find("approval.refused")
			f.edit(refusal, "kind", `"approval.recorded"`, "data.external", "true", "data.change", f.request(refusal).at("data.body.change").value)
		}},
		{"a verdict in the scheduler's name", "identity", "verifier-svc", func(f *forger) { f.edit(f.find("check.completed"), "actor", `"scheduler-svc"`) }},
		{"an external step passed off as governed", "decision", "external", func(f *forger) {
			f.edit(f.find("action.requested", "data.external", "true"), "data.external", "", "data.decision", f.find("decision.recorded").text("seq"))
		}},
		{"an action on a refuted claim", "claim", "relies on", func(f *forger) {
			f.edit(f.find("check.completed"), "data.verdict", `"fail"`, "data.message", `"no"`)
		}},
		{"a success that changed nothing", "effect", "readings show no change", func(f *forger) {
			done := f.find("action.completed")
			f.edit(done, "data.after", done.at("data.before").value)
		}},
	})
}

func forgeSecondEffect(f *forger) {
	replay := f.find("action.replayed", "data.key", "edit")
	request, first := replay.text("data.request"), replay.text("data.original")
	again := f.insert(replay, f.find("action.requested", "seq", first), "cause", request, "data.request", request)
	seq := again.text("seq")
	authorized := f.insert(again, f.find("action.authorized"), "cause", seq, "data.request", request, "data.action", seq)
	started := f.insert(authorized, f.find("action.started"), "cause", authorized.text("seq"), "data.action", seq)
	f.insert(started, f.find("action.completed"), "cause", seq, "data.action", seq)
	f.drop(replay)
}

// Most of these change a limit in every event that states it. The ledger then agrees with itself, and only deriving
// what the limit allows can show that it was passed.
func TestCorruptionsOfALongerHistory(t *testing.T) {
	t.Parallel()
	rewrite := func(old, with string) func(*forger) { return func(f *forger) { f.replace(old, with) } }
	testCorruptions(t, historyExport(t), []corruption{
		{"more turns than the budget", "budget", "2 of 2 turns", rewrite(`"turns":20`, `"turns":2`)},
		{"a model call past the budget", "budget", "320 of 320 tokens", func(f *forger) {
			f.replace(`"tokens":90000`, `"tokens":320`)
			f.insert(f.find("model.completed"), f.find("model.requested"), "data.attempt", "2")
		}},
		{"a cheaper model call", "budget", "prices", func(f *forger) { f.edit(f.find("model.completed"), "data.usd", "0") }},
		{"fewer approvals than the quorum", "acceptance", "quorum is 3", rewrite(`"quorum":2`, `"quorum":3`)},
		{"one approval counted twice", "acceptance", "not recorded", rewrite(`"approvers":["reviewer","ci"]`, `"approvers":["reviewer","reviewer"]`)},
		{"a change outside write", "scope", "outside write", rewrite(`["src"]`, `["lib"]`)},
		{"a change to a protected path", "scope", "protected", rewrite(`**/*.lock`, `**/large.*`)},
		{"an approval by someone who is not named", "approval", "not one of", rewrite(`["reviewer","ci"]`, `["reviewer","owner"]`)},
		{"a check that was made easier", "check", "frozen check", func(f *forger) { f.edit(f.find("check.requested"), "data.check.lacks", `"nothing"`) }},
		{"a pass that proves nothing", "check", "inconclusive", rewrite(`"before":"fail"`, `"before":"pass"`)},
		{"a signature moved to another approval", "approval", "signature is not", func(f *forger) {
			later := f.find("approval.recorded", "task", f.find("model.requested").text("task"))
			f.replace(later.text("data.signature"), f.find("approval.recorded").text("data.signature"))
		}},
		{"an effect after a revocation", "grant", "revoked", func(f *forger) {
			revocation, start := f.find("directive.revoked"), f.find("action.started")
			request := f.insert(f.events[slices.Index(f.events, start)-1], f.request(revocation), "actor", `"owner"`, "data.body.id", `"nightly"`)
			f.insert(request, revocation, "actor", `"owner"`, "cause", request.text("seq"), "data.request", request.text("seq"), "data.id", `"nightly"`)
		}},
		{"a supersession by the directive's own holder", "delegation", "holds no directive above", func(f *forger) {
			supersession := f.find("directive.superseded")
			f.edit(f.request(supersession), "actor", `"bot"`)
			f.edit(supersession, "actor", `"bot"`)
		}},
		{"a task under a grant that had expired", "grant", "expired", rewrite(`"3650d"`, `"1ns"`)},
		{"a candidate that the change does not give", "change", "proof give", func(f *forger) {
			f.replace(strconv.Quote(f.find("change.rebased").text("data.candidate")), otherHash)
		}},
		{"a file left off a change's list", "change", "paths", func(f *forger) { f.edit(f.find("change.observed"), "data.paths", `["src/a.txt"]`, "data.files", "1") }},
		{"a rejected change left in the workspace", "action", "no rollback", func(f *forger) {
			at := slices.Index(f.events, f.find("action.requested", "data.kind", "rollback"))
			f.drop(slices.Clone(f.events[at : at+3])...)
		}},
		{"a reconciliation without authority", "grant", "holds no directive", func(f *forger) {
			word := f.find("action.reconciled")
			f.edit(f.request(word), "actor", `"reviewer"`)
			f.edit(word, "actor", `"reviewer"`)
		}},
	})
}
