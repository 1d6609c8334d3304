package proof

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// unswept matches the fields that carry no authority, hash or verdict: words for people, measurements that are taken
// as recorded, and what the forger mends anyway.
var unswept = regexp.MustCompile(`^(v|seq|prev|time)$|\.(message|why|field|words|text|nonce|name|containment|http_status|limit|unobserved|warnings|repairs|seconds|items)(\.|$)`)

// A harmless case is a change that leaves a ledger which an honest run could have written.
type harmless struct {
	matches string
	reason  string
}

// others gives a field another value that it could really have.
var others = map[string][]string{
	"verdict": {"pass", "fail", "error"}, "actor": {"owner", "bot"}, "holder": {"owner", "bot"}, "by": {"owner", "bot"},
	"report": {"succeeded", "failed"}, "observation": {"changed", "unchanged"}, "effect": {"observed", "none"},
	"land": {"before-accept", "after-accept"}, "status": {"completed", "denied"}, "operation": {"check", "apply"},
	"allow": {"destructive", "read"}, "accept": {"bot", "owner"}, "acceptors": {"bot", "owner"}, "approvers": {"bot", "owner"},
	"parent": {"root", "tidy"}, "source": {"supplied", "agent"}, "at": {"2001-01-01T00:00:00Z"}, "expires": {"2101-01-01T00:00:00Z"},
}

var indexes = regexp.MustCompile(`\.\d+`)

func altered(field string, leaf *node) string {
	text, isText := strings.CutPrefix(strings.TrimSuffix(leaf.value, `"`), `"`)
	if number, err := strconv.ParseFloat(leaf.value, 64); err == nil {
		return fmt.Sprint(number + 1)
	}
	switch values := others[field[strings.LastIndexByte(field, '.')+1:]]; {
	case leaf.open != 0:
		return `["bot"]`
	case !isText:
		return strconv.FormatBool(text != "true")
	case values != nil:
		return strconv.Quote(values[(slices.Index(values, text)+1)%len(values)])
	case len(text) < 16:
		return `"` + text + `x"`
	case text[10] == 'a':
		return `"` + text[:10] + "b" + text[11:] + `"`
	default: // a hash, a key or base64 stays well formed
		return `"` + text[:10] + "a" + text[11:] + `"`
	}
}

// describe names an event by what the list of harmless cases needs to know.
func (f *forger) describe(e *node) string {
	kind := e.text("kind")
	switch kind {
	case "request.received":
		for _, answer := range f.events {
			if answer.text("data.request") == e.text("seq") {
				return "request for " + answer.text("kind")
			}
		}
	case "check.completed":
		return kind + "/" + e.text("data.verdict")
	case "action.completed":
		return kind + "/" + e.text("data.effect")
	case "decision.recorded":
		return kind + "/" + e.text("data.problem.status")
	}
	return kind
}

// mutations calls try with a name and a forger for each change of the sweep to one event.
func (f *forger) mutations(t *testing.T, i int, try func(string, *forger)) {
	e, name := f.events[i], f.describe(f.events[i])
	g := f.fork(t)
	g.drop(e)
	try("drop "+name, g)

	g = f.fork(t)
	g.insert(e, e)
	try("double "+name, g)

	if i > 0 {
		before, relation := f.events[i-1], "swap in one task "
		if e.text("task") == "" || e.text("task") != before.text("task") {
			relation = "swap apart "
		}
		g = f.fork(t)
		g.events[i-1], g.events[i] = e.clone().set("time", before.at("time").value), before.clone().set("time", e.at("time").value)
		try(relation+f.describe(before)+" with "+name, g)
	}
	e.leaves("", func(path string, leaf *node) {
		if field := indexes.ReplaceAllString(path, ""); !unswept.MatchString(field) {
			g := f.fork(t)
			g.edit(e, path, altered(field, leaf))
			try("alter "+name+" "+field, g)
		}
	})
}

func TestSweep(t *testing.T) {
	t.Parallel()
	sweep(t, newForger(t, demoExport(t)), harmlessCases)
}

func TestSweepOfMergesFollowUpsAndWaits(t *testing.T) {
	t.Parallel()
	sweep(t, newForger(t, threadExport(t)), slices.Concat(harmlessCases, harmlessInThreads))
}

func sweep(t *testing.T, f *forger, harmlessCases []harmless) {
	var excuses []*regexp.Regexp
	for _, h := range harmlessCases {
		excuses = append(excuses, regexp.MustCompile(h.matches))
	}
	tried, excused := 0, map[string]int{}
	for i := range f.events {
		f.mutations(t, i, func(name string, g *forger) {
			tried++
			// The chain and the checkpoint are sound, so only a rule about the events themselves can object.
			if !g.audit().OK {
				return
			}
			if h := slices.IndexFunc(excuses, func(re *regexp.Regexp) bool { return re.MatchString(name) }); h >= 0 {
				excused[harmlessCases[h].reason]++
			} else {
				t.Errorf("event %d: %s: the audit still passes", i+1, name)
			}
		})
	}
	t.Logf("%d changes to %d events", tried, len(f.events))
	for _, h := range harmlessCases {
		t.Logf("%4d passed: %s", excused[h.reason], h.reason)
	}
}

var harmlessCases = []harmless{
	{`^swap (apart|in one task) .* with request for `, "a request may arrive a moment sooner"},
	{`^alter request for \w+\.refused data\.body\.`, "a request that was refused did nothing, whatever it said"},
	{`^alter .* data\.(problem\.)?(reason|paths)$|^alter (action.completed/unknown|change.rebased) data.problem.status$`, "the wording of a no changes, and it stays a no"},
	{`^(drop decision.recorded/(waiting|unresolved)|alter decision.recorded/waiting data.operation)$`, "advice to a client or a person, which no step cites"},
	{`^alter request for action.replayed data.body.decision$`, "a repeat is answered from the record, and follows no decision"},
	{`^alter .* data\.inline$`, "an earlier event holds the same blob"},
	{`^alter (check.completed/error|state.observed) data.state$|^alter change.observed data.place.folder$`, "a reading that nothing rests on"},
	{`^alter (context.compiled|model.requested|model.completed) data\.(tokens|usage\.\w+|api)$`, "a worker's measurement, which stays within the budget"},
}

var harmlessInThreads = []harmless{
	{`^alter \w+\.resolved data\.denied\.|^alter call.completed data\.(problem\.status|report|observation)$`, "a denial or a failure is put otherwise, and stays one"},
	{`^alter (call.started data.command|call.completed data.exit|change.rebased data.(moved|renamed)|action.completed/observed data.after)$`,
		"what a worker ran or read, where no later event rests on it"},
	{`^alter (decision.recorded/waiting data.rest|request for (directive.revoked|task.dismissed) data.body.reason)$`, "a duration, or words for people"},
	{`^(drop|double) action.authorized$`, "the authorisation of an action that its worker then refused"},
	{`^swap in one task check.completed/pass with check.completed/pass$`, "checks run side by side"},
}
