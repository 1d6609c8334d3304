package proof

import (
	"slices"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

var groups made

// groupExport has a chain of tasks, known by their keys: a, b (a retry of first), c and d. The group of a, b and c
// fails. Then a and b land together, c fails alone, and d stops with it.
func groupExport(t *testing.T) fstest.MapFS {
	return groups.once(t, func(s *harness.Stack, export string) {
		p, waits := player{t, s}, protocol.ReasonApprovalNeeded
		s.AddActor("bot")
		s.AddActor("reviewer")
		dir := s.Workspace("shop", map[string]string{"notes": "draft\n"})
		p.send("owner", protocol.VerbDirectiveOpen, "", `{"id":"team","holder":"bot","accept":["reviewer"],"also_allow":["remote"],"jobs":1,
			"checks":[{"run":"test ! -e moved || test ! -e c"},{"file":"notes"}]}`)
		a := p.send("bot", protocol.VerbTaskRun, waits, `{"key":"a","files":{"a":"a\n"}}`)
		first := p.send("bot", protocol.VerbTaskRun, waits, `{"key":"first","after":["a"],"agent":["cp","a","b"]}`)
		b := p.send("bot", protocol.VerbTaskRun, waits, `{"key":"b","from":%q}`, first.Task)
		c := p.send("bot", protocol.VerbTaskRun, waits, `{"key":"c","after":[%q],"agent":["cp","b","c"]}`, first.Task)
		d := p.send("bot", protocol.VerbTaskRun, waits, `{"key":"d","after":["c"],"files":{"d":"d\n"}}`)

		const approval = `{"task":%q,"change":%q}`
		p.send("reviewer", protocol.VerbTaskAccept, protocol.ReasonDependency, approval, c.Task, c.Change)
		p.send("reviewer", protocol.VerbTaskAccept, protocol.ReasonDependency, approval, b.Task, b.Change)
		harness.WriteFiles(t, dir, map[string]string{"moved": ""})
		p.send("reviewer", protocol.VerbTaskAccept, "", approval, a.Task, a.Change)
		harness.Eventually(t, "the last task stops", func() bool { return len(p.Events(d.Task, protocol.KindTaskStopped)) > 0 })
		s.Tenon("", "export", export).Want(0)
	})
}

// last returns the last event of a kind in the task that has a key.
func (f *forger) last(key, kind string, pairs ...string) *node {
	f.t.Helper()
	backward := f.fork(f.t)
	slices.Reverse(backward.events)
	return backward.of(key, kind, pairs...)
}

func (f *forger) id(key string) string { return f.of(key, "task.created").at("task").value }

func (f *forger) ids(keys ...string) string {
	list := ""
	for _, key := range keys {
		list += "," + f.id(key)
	}
	return "[" + list[1:] + "]"
}

// before returns the event that stands before another.
func (f *forger) before(e *node) *node { return f.events[slices.Index(f.events, e)-1] }

// copyOfRun returns the last verdict on the command that was shared.
func (f *forger) copyOfRun() *node {
	return f.last("b", "check.completed", "actor", "ledger-svc", "data.exit", "0")
}

// letReach gives a task the network, in its request and in all that follows from that.
func (f *forger) letReach(key string) {
	created := f.of(key, "task.created")
	f.edit(f.request(created), "data.body.also_allow", `["remote"]`)
	f.edit(created, "data.spec.also_allow", `["remote"]`, "data.grant.allow", `["read","write","execute","remote","accept"]`)
}

func TestCorruptionsOfGroups(t *testing.T) {
	t.Parallel()
	dropped := func(kind string, pairs ...string) func(*forger) {
		return func(f *forger) { f.drop(f.last("b", kind, pairs...)) }
	}
	edited := func(kind string, pairs ...string) func(*forger) {
		return func(f *forger) { f.edit(f.last("b", kind), pairs...) }
	}
	added := func(kind string) func(*forger) {
		return func(f *forger) { f.insert(f.last("b", kind), f.last("b", kind), "task", f.id("c")) }
	}
	// beforeStart has an actor ask for something when every member is authorised.
	beforeStart := func(f *forger, task, verb, body, kind, data string) {
		asked := f.insert(f.before(f.last("a", "action.started")), f.find("request.received"), "task", task, "data", `{"verb":"`+verb+`","body":`+body+`}`)
		f.insert(asked, asked, "kind", strconv.Quote(kind), "cause", asked.text("seq"), "data", data, "data.request", asked.text("seq"))
	}
	testCorruptions(t, groupExport(t), []corruption{
		{"a member that was never formed", "group", "no decision has put the task in one", func(f *forger) {
			f.edit(f.last("b", "decision.recorded", "data.operation", "rebase"), "data.group", "")
		}},
		{"a member that was never stacked", "group", "not followed by the change.rebased", dropped("change.rebased")},
		{"a member that was never checked", "acceptance", "has not passed", func(f *forger) { f.drop(f.copyOfRun()) }},
		{"a member that was never accepted", "acceptance", "not been accepted on this state", dropped("task.accepted")},
		{"a member that was never approved", "acceptance", "not recorded", func(f *forger) {
			approval := f.of("b", "approval.recorded")
			f.drop(f.request(approval), approval, f.of("b", "task.accepted"))
		}},
		{"a member that was never authorised", "action", "never authorised", dropped("action.authorized")},
		{"a member that is only named", "group", "that were stacked", func(f *forger) {
			for _, key := range []string{"a", "b"} {
				f.edit(f.last(key, "change.rebased"), "data.group.tasks", f.ids("a", "b", "d"))
			}
		}},
		{"states that do not link", "group", "the tasks before it lead to", edited("change.rebased", "data.before", otherHash)},
		{"a whole that is not its last state", "group", "that were stacked", func(f *forger) {
			for _, key := range []string{"a", "b"} {
				f.edit(f.last(key, "change.rebased"), "data.group.candidate", otherHash)
			}
		}},
		{"a member that is checked on its own part", "check", "not bound", func(f *forger) {
			f.edit(f.last("a", "check.requested"), "data.state", f.last("a", "change.rebased").at("data.candidate").value)
		}},
		{"the verdict of another check", "group", "verdict of another check", func(f *forger) {
			f.edit(f.find("check.requested", "seq", f.copyOfRun().text("data.check")), "data.check.run", `"a stricter test"`)
		}},
		{"the verdict of another state", "group", "not a copy of a pass", func(f *forger) { f.edit(f.copyOfRun(), "data.state", otherHash) }},
		{"the verdict of no group", "group", "may be shared", func(f *forger) {
			f.edit(f.copyOfRun(), "data.shared", f.of("a", "check.completed", "data.exit", "0").text("seq"))
		}},
		{"the verdict of a run that failed", "group", "may be shared", func(f *forger) {
			f.edit(f.before(f.copyOfRun()), "data.verdict", `"fail"`, "data.exit", "1", "data.message", `"it failed"`)
		}},
		{"a copy that a worker writes", "identity", "ledger-svc", func(f *forger) { f.edit(f.copyOfRun(), "actor", `"verifier-svc"`) }},
		{"a start that leaves a member out", "group", "not followed by the action.started", dropped("action.started")},
		{"an outcome that leaves a member out", "group", "not followed by the action.completed", dropped("action.completed")},
		{"a start that adds a member", "action", "may still start", added("action.started")},
		{"an outcome that adds a member", "action", "under way", added("action.completed")},
		{"a member with another outcome", "group", "not a copy", edited("action.completed", "data.after", otherHash)},
		{"a member that starts by itself", "group", "only the first task", edited("action.started", "data.shared", "", "actor", `"effect-svc"`)},
		{"a member that lands as if alone", "group", "names the group 0", edited("action.requested", "data.group", "")},
		{"members of different reach", "group", "differs in remote", func(f *forger) { f.letReach("a") }},
		{"a member that was cancelled before the start", "group", "was broken before this start", func(f *forger) {
			beforeStart(f, f.id("b"), "task.cancel", `{"task":`+f.id("b")+`}`, "task.cancelled", `{"reason":"cancelled"}`)
		}},
		{"members that were revoked before the start", "grant", "action.started: the directive", func(f *forger) {
			beforeStart(f, `""`, "directive.revoke", `{"id":"team"}`, "directive.revoked", `{"id":"team"}`)
		}},
		{"a failed group that a task does not leave", "group", "not followed by the group.left", dropped("group.left")},
		{"a group that is left for no reason", "group", "broke the group", func(f *forger) {
			group := f.last("b", "action.requested").text("data.group")
			f.insert(f.last("b", "change.rebased"), f.of("a", "group.left"), "data.group", group)
		}},
		{"a stop for a check that failed only on the group", "decision", "of the task alone", func(f *forger) {
			stop := f.insert(f.of("c", "group.left"), f.last("c", "decision.recorded"), "task", f.id("a"))
			f.insert(stop, f.of("c", "task.stopped"), "task", f.id("a"))
		}},
	})
}

func TestCorruptionsOfAfter(t *testing.T) {
	t.Parallel()
	layers := func(pairs ...string) func(*forger) {
		return func(f *forger) { f.edit(f.of("c", "change.observed"), pairs...) }
	}
	unbound := func(key string) func(*forger) {
		return func(f *forger) {
			f.edit(f.request(f.of(key, "task.created")), "data.after", "")
			f.edit(f.of(key, "task.created"), "data.after", "")
		}
	}
	testCorruptions(t, groupExport(t), []corruption{
		{"a start before the dependency has passed", "after", "neither passed", func(f *forger) { f.drop(f.of("a", "check.completed")) }},
		{"a landing before the dependency", "after", "has not landed", func(f *forger) {
			await := f.of("b", "decision.recorded", "data.operation", "await")
			f.insert(await, f.of("a", "action.requested"), "task", f.id("b"))
		}},
		{"a dependent that is earlier in a group", "after", "comes before its dependency", func(f *forger) {
			f.replace(`"tasks":`+f.ids("a", "b", "c"), `"tasks":`+f.ids("a", "c", "b"))
			f.drop(f.of("b", "decision.recorded", "data.operation", "rebase"))
		}},
		{"a layer of a task that is no dependency", "after", "of no dependency", func(f *forger) {
			f.edit(f.of("first", "change.observed"), "data.under.0.task", f.id("first"))
		}},
		{"a layer that is another's change", "after", "no change that has passed", func(f *forger) {
			layers("data.under.1.change", f.of("a", "change.observed").at("data.change").value)(f)
		}},
		{"a layer that its proof does not give", "change", "its change and proof give", layers("data.under.0.before", otherHash)},
		{"layers that do not link", "after", "those before it lead to", layers("data.under.1.before", otherHash)},
		{"layers that do not reach the change", "after", "its layers lead to", layers("data.under.1", "")},
		{"layers in the wrong order", "after", "comes before its dependency", func(f *forger) {
			under := f.of("c", "change.observed").at("data.under")
			layers("data.under", "["+under.parts[1].String()+","+under.parts[0].String()+"]")(f)
		}},
		{"a layer with less reach", "after", "less reach in remote", func(f *forger) { f.letReach("c") }},
		{"after that is dropped from a task", "after", "as its request does", func(f *forger) { f.edit(f.of("c", "task.created"), "data.after", "") }},
		{"after that is dropped from its request too", "after", "not recorded as coming after", unbound("c")},
		{"after that is dropped from a follow-up", "after", "as its origin does", unbound("b")},
		{"a key that is taken for another task", "after", "not recorded as coming after", func(f *forger) {
			f.edit(f.request(f.of("d", "task.created")), "data.after", f.ids("a"))
			f.edit(f.of("d", "task.created"), "data.after", f.ids("a"))
		}},
		{"an await with no cause", "after", "no dependency that has yet to land", func(f *forger) {
			f.edit(f.of("a", "decision.recorded", "data.operation", "ask_human"), "data.operation", `"await"`, "data.problem.reason", `"dependency"`)
		}},
		{"a stop for a dependency that has not stopped", "after", "has stopped", func(f *forger) {
			f.drop(f.last("c", "decision.recorded"), f.of("c", "task.stopped"))
		}},
		{"more agents than jobs", "budget", "which has jobs: 1", func(f *forger) { f.drop(f.of("first", "call.completed")) }},
	})
}
