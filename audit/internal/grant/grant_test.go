package grant

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

func link(t *testing.T, grant string) *Link {
	t.Helper()
	l := &Link{By: "owner", At: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), Directive: "d"}
	if err := json.Unmarshal([]byte(grant), &l.Grant); err != nil {
		t.Fatal(err)
	}
	return l
}

func underRoot(t *testing.T, grant string) *event.Effective {
	t.Helper()
	l := link(t, grant)
	l.UnderRoot = true
	return Narrow(Root(), l)
}

func TestAChildWithMoreOfAnyFieldIsWiderAndGetsNoMore(t *testing.T) {
	const parentGrant = `{"allow":["read","write"],"workspaces":["shop"],"write":["src"],"accept":["reviewer"],"quorum":2,
		"budget":{"tokens":1000},"expires":"7d","models":["small"],"read":["/opt/sdk"],"deps":["vendor"],"env":["CI"]}`
	parent := underRoot(t, parentGrant)
	var m Matcher
	for _, narrower := range []string{`{}`, parentGrant, `{"write":["src/**/*.go"],"read":["/opt/sdk/lib"],"budget":{"usd":"unlimited"},"expires":"1h"}`} {
		if field := m.Wider(parent, link(t, narrower)); field != "" {
			t.Errorf("%s is called wider in %s", narrower, field)
		}
	}
	for child, want := range map[string]string{
		`{"allow":["read","write","execute"]}`: "allow", `{"also_allow":["remote"]}`: "allow",
		`{"workspaces":["shop","bank"]}`: "workspaces", `{"write":["**"]}`: "write", `{"write":["src","docs"]}`: "write",
		`{"accept":["reviewer","auto"]}`: "accept", `{"quorum":1}`: "quorum", `{"budget":{"tokens":1001}}`: "budget",
		`{"budget":{"tokens":"unlimited"}}`: "budget", `{"expires":"2027-01-09"}`: "expires", `{"land":"before-accept"}`: "land",
		`{"models":["small","large"]}`: "models", `{"read":["/opt"]}`: "read", `{"deps":["vendor","vendored"]}`: "deps", `{"env":["CI","TOKEN"]}`: "env",
	} {
		if got := m.Wider(parent, link(t, child)); got != want {
			t.Errorf("%s is wider in %q, want %q", child, got, want)
		}
		g := Narrow(parent, link(t, child))
		if field := Differs(g, parent); field != "" && field != "write" || m.Refuses(g, "docs/a") == "" {
			t.Errorf("%s got another %s than its parent has", child, field)
		}
	}
}

func TestScope(t *testing.T) {
	for _, c := range []struct{ grant, allowed, refused string }{
		{`{}`, "a .github/ci.yml", ".git/config sub/.GIT/HEAD .gitignore src/.gitignore"},
		{`{"write":[]}`, "", "a"},
		{`{"write":["./src/"]}`, "src src/a/b", "srcs a/src src/.gitignore"},
		{`{"write":["src/**"]}`, "src/a src/a/b", "a"},
		{`{"write":["**/.gitignore"]}`, ".gitignore a/.gitignore", "a"},
		{`{"write":["*.{go,md}","a?c"]}`, "a.go b.md abc/d", "src/a.go a.txt a/c"},
		{`{"write":["[a-c]x","[!a-c]y","\\*"]}`, "bx dy *", "dx by a"},
		{`{"write":["app/[id]"]}`, "app/[id]/page app/i", "app/x"},
		{`{"write":["{a/**,b{1,2}}/c"]}`, "a/c a/x/y/c b2/c", "b/c"},
		{`{"protect":["**/*_test.go","ci/run.sh"]}`, "a.go ci/other", "a_test.go a/b/c_test.go ci/run.sh ci"},
	} {
		var m Matcher
		g := underRoot(t, c.grant)
		for file := range strings.FieldsSeq(c.allowed) {
			if why := m.Refuses(g, file); why != "" {
				t.Errorf("under %s, %s %s", c.grant, file, why)
			}
		}
		for file := range strings.FieldsSeq(c.refused) {
			if m.Refuses(g, file) == "" {
				t.Errorf("under %s, %s may be changed", c.grant, file)
			}
		}
	}
}

func TestAPatternThatExplodesMatchesNothing(t *testing.T) {
	if new(Matcher).matches(strings.Repeat("{a,b}", 200), strings.Repeat("a", 200)) {
		t.Error("it was multiplied out")
	}
}
