package authority

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
	"github.com/tenon-runtime/tenon/shared/rules/grant"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// office holds directives as the ledger would, and puts requests to Decide.
type office struct {
	directives map[string]*record.Directive
	now        time.Time
}

func newOffice() *office {
	root := &record.Directive{Spec: protocol.DirectiveSpec{ID: "root", Holder: protocol.Operator}, Version: 1}
	return &office{directives: map[string]*record.Directive{"root": root}, now: epoch}
}

func (o *office) facts() facts {
	actors := map[string]*record.Actor{}
	for _, name := range []string{protocol.Operator, "bot", "ci"} {
		actors[name] = &record.Actor{}
	}
	return facts{AuthorityFacts: &work.AuthorityFacts{Directives: o.directives, Actors: actors}, Now: o.now}
}

func (o *office) ask(actor string, verb protocol.Verb, request any) *protocol.Problem {
	item := &work.Item{Op: work.OpRequest, Now: o.now, Authority: o.facts().AuthorityFacts}
	item.Authority.Request = &record.Request{Actor: actor, Verb: verb, Body: []byte(canonical(request))}
	switch d := Decide(item).Events[0].Data.(type) {
	case *protocol.Refused:
		return &d.Problem
	case *protocol.DirectiveStated:
		o.directives[d.Directive.ID] = &record.Directive{Spec: d.Directive, By: actor, At: d.At, Version: d.Version}
	case *protocol.DirectiveRevoked:
		o.directives[d.ID].Revoked = true
	}
	return nil
}

func some[T any](t *rapid.T, choices ...T) []T {
	if rapid.IntRange(0, 2).Draw(t, "omitted") > 0 {
		return nil
	}
	return append([]T{}, rapid.SliceOfN(rapid.SampledFrom(choices), 0, 3).Draw(t, "list")...)
}

func anyGrant(t *rapid.T) protocol.Grant {
	patterns := []string{".", "src", "src/**", "src/a", "src/*.go", "**/*.go", "docs", "{src,docs}/a", "src/[a-m]*", "*", "**/.gitignore"}
	amount := func() *protocol.Amount {
		return rapid.SampledFrom([]*protocol.Amount{nil, nil, new(protocol.Amount(5)), new(protocol.Amount(50)), new(protocol.Unlimited)}).Draw(t, "amount")
	}
	return protocol.Grant{
		Allow: some(t, protocol.Capabilities()...), AlsoAllow: some(t, protocol.Capabilities()...), Workspaces: some(t, "a", "b"),
		Write: some(t, patterns...), Protect: some(t, patterns[1:]...), Checks: some(t, protocol.Check{Run: "one"}, protocol.Check{Run: "two"}),
		Accept: some(t, "auto", "ci", "bot"), Quorum: rapid.IntRange(0, 2).Draw(t, "quorum"), Budget: &protocol.Budget{Tokens: amount(), Turns: amount()},
		Expires: rapid.SampledFrom([]string{"", "", "1h", "9h"}).Draw(t, "expires"), Models: some(t, "m", "n"),
		Land: rapid.SampledFrom([]protocol.Land{"", protocol.LandAfterAccept, protocol.LandBeforeAccept}).Draw(t, "land"),
		Read: some(t, "/", "/opt", "/opt/a", "/opt-b"), Deps: some(t, "*", "vendor", "vendor/a"), Env: some(t, "A", "B"),
	}
}

// powers lists what a grant lets its holder do, by trying things.
func powers(g protocol.Effective) (list []string) {
	can := func(what string, allowed bool) {
		if allowed {
			list = append(list, what)
		}
	}
	for _, c := range g.Allow {
		can(string(c), true)
	}
	for _, file := range []string{"x", "x.go", "src/a", "src/a/b", "src/b.go", "src/z/z.go", "src-old/a", "docs/a", ".gitignore", "src/.gitignore"} {
		can("write "+file, grant.PathScope(g, []string{file}) == nil && len(g.Write) > 0)
	}
	for _, name := range []string{"a", "b", "m", "n", "A", "B", "auto", "ci", "bot", protocol.Operator} {
		for field, names := range map[string][]string{"workspace": g.Workspaces, "model": g.Models, "env": g.Env, "accept": g.Accept} {
			can(field+" "+name, covered(names, name, same))
		}
	}
	for _, path := range []string{"/etc", "/opt/x", "/opt/a/x", "/opt-b", "vendor/x", "vendor/a", "secret"} {
		can("read "+path, covered(g.Read, path, within))
		can("deps "+path, covered(g.Deps, path, within))
	}
	for _, run := range []string{"one", "two"} {
		can("skip "+run, !required(g.Checks, protocol.Check{Run: run}))
	}
	for _, spent := range []int64{6, 60} {
		left := budget.Tighten(budget.Left{}, g.Budget, protocol.Spend{Tokens: spent, Turns: spent})
		can(fmt.Sprint("tokens ", spent), left.NoModelBudget() == nil)
		can(fmt.Sprint("turns ", spent), left.NoTurns() == nil)
	}
	for hours := range 30 {
		can(fmt.Sprint("hour ", hours), !g.Expired(epoch.Add(time.Duration(hours)*time.Hour)))
	}
	can("alone", g.Quorum < 2)
	can("land first", g.Land == protocol.LandBeforeAccept)
	return list
}

func TestNoDirectiveEverHasMoreThanAnAncestor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o, ids := newOffice(), []string{"root"}
		for step := range 25 {
			o.now = o.now.Add(5 * time.Minute)
			actor, id := rapid.SampledFrom([]string{protocol.Operator, "bot"}).Draw(t, "actor"), rapid.SampledFrom(ids).Draw(t, "id")
			switch n := rapid.IntRange(0, 9).Draw(t, "verb"); {
			case n == 0:
				_ = o.ask(actor, protocol.VerbDirectiveRevoke, protocol.RevokeRequest{ID: id})
			case n < 5:
				spec := protocol.DirectiveSpec{ID: id, Grant: anyGrant(t)}
				_ = o.ask(actor, protocol.VerbDirectiveSupersede, protocol.SupersedeRequest{DirectiveSpec: spec, Version: o.directives[id].Version})
			default:
				// Stored without asking, as if a supersession had since cut its parent down: resolution must hold by itself.
				spec := protocol.DirectiveSpec{ID: fmt.Sprint("d", step), Parent: id, Holder: "bot", Grant: anyGrant(t)}
				if o.ask(actor, protocol.VerbDirectiveOpen, spec) != nil {
					o.directives[spec.ID] = &record.Directive{Spec: spec, By: actor, At: o.now, Version: 1}
				}
				ids = append(ids, spec.ID)
			}
		}
		f := o.facts()
		for _, id := range ids[1:] {
			c := f.chain(id)
			own := powers(c.grant())
			for n := 2; n < len(c); n++ {
				above := c[:n].grant()
				if len(above.Write) == 0 {
					above.Write = [][]string{{".", "**/.gitignore"}}
				}
				allowed := powers(above)
				if i := slices.IndexFunc(own, func(p string) bool { return !slices.Contains(allowed, p) }); i >= 0 {
					t.Fatalf("%s has %q and its ancestor %s does not", id, own[i], c[:n].id())
				}
				if f.inactive(c[:n]) != nil && f.inactive(c) == nil {
					t.Fatalf("%s outlives its ancestor %s", id, c[:n].id())
				}
			}
		}
	})
}

func TestAChildWithMoreOfAnyFieldIsRefused(t *testing.T) {
	o := newOffice()
	parent := protocol.Grant{
		Allow: []protocol.Capability{protocol.CapRead, protocol.CapWrite}, Workspaces: []string{"a"}, Write: []string{"src", "*.md"},
		Accept: []string{"ci", "bot"}, Quorum: 2, Budget: &protocol.Budget{Tokens: new(protocol.Amount(1000))}, Expires: "1h",
		Models: []string{"m"}, Read: []string{"/opt"}, Deps: []string{"vendor"}, Env: []string{"A"},
	}
	open := func(parent string, g protocol.Grant) *protocol.Problem {
		return o.ask(protocol.Operator, protocol.VerbDirectiveOpen, protocol.DirectiveSpec{ID: parent + "-child", Parent: parent, Grant: g})
	}
	if p := open("root", parent); p != nil {
		t.Fatal(p)
	}
	for _, more := range []struct {
		field string
		protocol.Grant
	}{
		{"allow", protocol.Grant{Allow: []protocol.Capability{protocol.CapExecute}}},
		{"allow", protocol.Grant{AlsoAllow: []protocol.Capability{protocol.CapRemote}}},
		{"workspaces", protocol.Grant{Workspaces: []string{"b"}}},
		{"write", protocol.Grant{Write: []string{"src-old"}}},
		{"write", protocol.Grant{Write: []string{"**/*.md"}}},
		{"write", protocol.Grant{Write: []string{"."}}},
		{"accept", protocol.Grant{Accept: []string{"auto"}}},
		{"quorum", protocol.Grant{Quorum: 1}},
		{"budget.tokens", protocol.Grant{Budget: &protocol.Budget{Tokens: new(protocol.Amount(2000))}}},
		{"budget.tokens", protocol.Grant{Budget: &protocol.Budget{Tokens: new(protocol.Unlimited)}}},
		{"expires", protocol.Grant{Expires: "2h"}},
		{"land", protocol.Grant{Land: protocol.LandBeforeAccept}},
		{"models", protocol.Grant{Models: []string{"n"}}},
		{"read", protocol.Grant{Read: []string{"/opt-b"}}},
		{"deps", protocol.Grant{Deps: []string{".env"}}},
		{"env", protocol.Grant{Env: []string{"B"}}},
	} {
		if p := open("root-child", more.Grant); p == nil || p.Reason != protocol.ReasonWidening || p.Field != more.field {
			t.Errorf("%s: got %+v", canonical(more.Grant), p)
		}
	}
	for _, within := range []protocol.Grant{parent, {}, {Write: []string{"src/**/*.go", "./src/", "README.md"}, Read: []string{"/opt/a"}}} {
		if p := open("root-child", within); p != nil {
			t.Errorf("%s: %v", canonical(within), p)
		}
	}
}

func TestScope(t *testing.T) {
	for _, c := range []struct {
		write, protect []string
		file           string
		want           protocol.Reason
	}{
		{[]string{"src"}, nil, "src/a/b.go", ""},
		{[]string{"src/**"}, nil, "src/a/b.go", ""},
		{[]string{"./src/"}, nil, "src/a", ""},
		{[]string{"src"}, nil, "src-old/a", protocol.ReasonOutOfScope},
		{[]string{}, nil, "a", protocol.ReasonOutOfScope},
		{[]string{"app/[id]"}, nil, "app/[id]/page.tsx", ""},
		{nil, []string{"app/[id]"}, "app/[id]/page.tsx", protocol.ReasonProtected},
		{[]string{"src"}, []string{"**/*_test.go"}, "src/a_test.go", protocol.ReasonProtected},
		{nil, []string{"**/*_test.go"}, "a_test.go", protocol.ReasonProtected},
		{nil, []string{"conf/prod.yaml"}, "conf", protocol.ReasonProtected},
		{nil, nil, "sub/.git/config", protocol.ReasonProtected},
		{nil, nil, ".gitignore", protocol.ReasonProtected},
		{[]string{"src"}, nil, "src/.gitignore", protocol.ReasonProtected},
		{[]string{"src/.gitignore"}, nil, "src/.gitignore", ""},
	} {
		var got protocol.Reason
		if p := grant.PathScope(narrow(rootGrant(), link{Grant: protocol.Grant{Write: c.write, Protect: c.protect}}), []string{c.file}); p != nil {
			got = p.Reason
		}
		if got != c.want {
			t.Errorf("write %q, protect %q, %s: got %q, want %q", c.write, c.protect, c.file, got, c.want)
		}
	}
}

func TestAnEmptyListStaysEmptyOnTheWire(t *testing.T) {
	var d record.Directive
	data, _ := work.Encode(record.Directive{Spec: protocol.DirectiveSpec{Grant: protocol.Grant{Allow: []protocol.Capability{}, Write: []string{}, Accept: []string{}}}})
	if err := work.Decode(data, &d); err != nil || d.Spec.Allow == nil || d.Spec.Write == nil || d.Spec.Accept == nil || d.Spec.Models != nil {
		t.Errorf("%s came back as %+v (%v), which would inherit what it gave up", data, d.Spec.Grant, err)
	}
}
