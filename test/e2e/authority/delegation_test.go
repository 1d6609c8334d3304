package authority_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	open      = protocol.VerbDirectiveOpen
	supersede = protocol.VerbDirectiveSupersede
	revoke    = protocol.VerbDirectiveRevoke
)

func TestDelegationOnlyNarrows(t *testing.T) {
	s := start(t, "bot")
	first := s.want("", "owner", open, `{"id": "first", "holder": "bot", "allow": ["read", "write"], "budget": {"tokens": 1000}}`)
	s.want("", "owner", open, `{"id": "second", "holder": "bot", "allow": ["read"], "budget": {"tokens": 500}}`)

	reader := s.want("", "bot", open, `{"id": "reader", "parent": "first", "allow": ["read"]}`)
	equal := s.want("", "bot", open, `{"id": "equal", "parent": "first", "allow": ["read", "write"], "budget": {"tokens": 1000}}`)

	for _, c := range []struct {
		child  string
		reason protocol.Reason
		field  string
	}{
		{`"parent": "first", "allow": ["execute"]`, protocol.ReasonWidening, "allow"},
		{`"parent": "first", "budget": {"tokens": 2000}`, protocol.ReasonWidening, "budget.tokens"},
		{`"parent": "first", "budget": {"tokens": "unlimited"}`, protocol.ReasonWidening, "budget.tokens"},
		{`"parent": "unknown"`, protocol.ReasonNotHolder, "parent"},
		{`"parent": "root"`, protocol.ReasonNotHolder, "parent"},
		{`"id": "itself", "parent": "itself"`, protocol.ReasonNotHolder, "parent"},
		{`"id": "first", "parent": "first"`, protocol.ReasonNameInUse, "id"},
		{`"id": "reader", "parent": "first"`, protocol.ReasonNameInUse, "id"},
		{`"parent": "second", "allow": ["write"], "objective": "second allows write"`, protocol.ReasonWidening, "allow"},
		{`"parent": "second", "also_allow": ["write"]`, protocol.ReasonWidening, "allow"},
	} {
		r := s.want(c.reason, "bot", open, "{%s}", c.child)
		if event := s.event(r.Seq); r.Field != c.field || event.Kind != protocol.KindDirectiveRefused || event.Actor != "bot" {
			t.Errorf("%s: got the field %q, and %s by %s", c.child, r.Field, event.Kind, event.Actor)
		}
	}
	s.want(protocol.ReasonBadRequest, "bot", open, `{"parent": "second", "allow": ["write"], "parent_grant": {"allow": ["write"]}}`)

	s.restart()
	grandchild := s.want("", "bot", open, `{"id": "grandchild", "parent": "reader", "allow": ["read"]}`)
	for child, parent := range map[protocol.Seq]protocol.Seq{reader.Seq: first.Seq, equal.Seq: first.Seq, grandchild.Seq: reader.Seq} {
		if cause := s.event(child).Cause; cause != parent {
			t.Errorf("event %d has the cause %d, want its parent's event %d", child, cause, parent)
		}
	}
	if opened := s.Events("", protocol.KindDirectiveOpened); len(opened) != 5 {
		t.Errorf("%d directives were opened, want 5", len(opened))
	}
}

func (s *team) allows(directive, path string) bool {
	s.t.Helper()
	var r protocol.Resolution
	harness.Must(s.t, s.Client("bot").Do(s.t.Context(), protocol.VerbGrantResolve, protocol.ResolveRequest{Directive: directive, Paths: []string{path}}, &r))
	if !slices.Contains(r.Chain, directive) || r.Allowed != (r.Reason == "") {
		s.t.Errorf("%s under %s: the resolution %+v lacks its chain or its reason", path, directive, r)
	}
	return r.Allowed
}

func TestWherePathsCannotBeComparedBothLimitsApply(t *testing.T) {
	s := start(t, "bot")
	s.want("", "owner", open, `{"id": "parent", "holder": "bot", "write": ["src/[a-m]*"]}`)
	s.want(protocol.ReasonWidening, "bot", open, `{"parent": "parent", "write": ["docs"]}`)
	s.want("", "bot", open, `{"id": "child", "parent": "parent", "write": ["src/[k-z]*"]}`)
	for path, want := range map[string]bool{"src/a.go": false, "src/l.go": true, "src/z.go": false} {
		if s.allows("child", path) != want {
			t.Errorf("%s: want allowed = %v", path, want)
		}
	}
}

func TestSupersessionAndRevocation(t *testing.T) {
	s := start(t, "bot", "helper")
	s.want("", "owner", open, `{"id": "parent", "holder": "bot", "write": ["src", "docs"]}`)
	s.want("", "bot", open, `{"id": "child", "holder": "helper", "write": ["src", "docs"]}`)

	s.want(protocol.ReasonNotHolder, "bot", supersede, `{"id": "parent", "reason": "more for me"}`)
	s.want(protocol.ReasonNotHolder, "helper", revoke, `{"id": "parent", "reason": "from below"}`)
	s.want(protocol.ReasonWidening, "bot", supersede, `{"id": "child", "write": ["etc"], "reason": "more than I have"}`)

	changed := s.want("", "owner", supersede, `{"id": "parent", "version": 1, "write": ["src", "web"], "reason": "docs moved"}`)
	s.want(protocol.ReasonSuperseded, "owner", supersede, `{"id": "parent", "version": 1, "write": ["docs"], "reason": "too late"}`)
	if event := s.event(changed.Seq); event.Actor != "owner" || harness.Data[protocol.DirectiveStated](t, event).Reason != "docs moved" {
		t.Errorf("the supersession is recorded as %s by %s", event.Data, event.Actor)
	}
	if !s.allows("parent", "web/a") || !s.allows("child", "src/a") || s.allows("child", "docs/a") || s.allows("child", "web/a") {
		t.Error("the parent must gain web, and the child must be cut down to src")
	}

	s.want("", "owner", revoke, `{"id": "parent", "reason": "done"}`)
	s.restart()
	s.want(protocol.ReasonRevoked, "helper", protocol.VerbTaskRun, `{"files": {"src/a": "a"}}`)
	s.want(protocol.ReasonRevoked, "helper", open, `{"parent": "child"}`)
	s.want(protocol.ReasonRevoked, "owner", supersede, `{"id": "parent", "reason": "bring it back"}`)
}
