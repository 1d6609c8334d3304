// Package authority_test holds the real binaries to who may do what.
package authority_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.Scripts(t, "testdata")
}

// team is a stack with the workspace "notes", whose actors speak plain JSON over plain NATS.
type team struct {
	*harness.Stack
	t     *testing.T
	dir   string
	conns map[string]*nats.Conn
}

func start(t *testing.T, actors ...string) *team {
	t.Parallel()
	s := &team{Stack: harness.Start(t), t: t, conns: map[string]*nats.Conn{}}
	s.dir = s.Workspace("notes", map[string]string{"notes.txt": "draft\n"})
	for _, name := range actors {
		s.AddActor(name)
	}
	return s
}

func (s *team) restart() {
	s.Down()
	s.Up()
	clear(s.conns)
}

// reply is a result or a refusal.
type reply struct {
	protocol.Result
	Refused bool
	Field   string
	Seq     protocol.Seq
	text    string
}

func (s *team) send(actor string, verb protocol.Verb, format string, args ...any) reply {
	s.t.Helper()
	if s.conns[actor] == nil {
		s.conns[actor] = s.Conn(actor)
	}
	msg, err := s.conns[actor].Request(verb.Subject(), fmt.Appendf(nil, format, args...), harness.Patience)
	harness.Must(s.t, err)
	r := reply{text: string(msg.Data)}
	harness.Must(s.t, json.Unmarshal(msg.Data, &r))
	return r
}

// want sends a request whose reply must have a reason, which is empty for success. A refusal must be an event.
func (s *team) want(reason protocol.Reason, actor string, verb protocol.Verb, format string, args ...any) reply {
	s.t.Helper()
	r := s.send(actor, verb, format, args...)
	if r.Reason != reason {
		s.t.Fatalf("%s by %s, %s: want the reason %q, got %s", verb, actor, fmt.Sprintf(format, args...), reason, r.text)
	}
	if r.Refused && reason.Status() != protocol.StatusInvalid {
		s.wantRecorded(r)
	}
	return r
}

func (s *team) wantRecorded(r reply) {
	s.t.Helper()
	refuses := func(e protocol.Event) bool {
		var d protocol.Refused
		return json.Unmarshal(e.Data, &d) == nil && d.Reason == r.Reason && (e.Seq == r.Seq || e.Kind == protocol.KindActionDenied && d.Action == r.Seq)
	}
	if !slices.ContainsFunc(s.Events(""), refuses) {
		s.t.Errorf("the ledger does not hold the refusal %s", r.text)
	}
}

func (s *team) event(seq protocol.Seq) protocol.Event { return s.Events("")[seq-1] }

func (s *team) wantNotes(text string) {
	s.t.Helper()
	if got := harness.ReadFiles(s.t, s.dir)["notes.txt"]; got != text {
		s.t.Errorf("notes.txt holds %q, want %q", got, text)
	}
}
