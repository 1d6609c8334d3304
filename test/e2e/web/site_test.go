package web

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// A site is a stack on which bot submits tasks under the directive nightly, and reviewer accepts them.
type site struct {
	*harness.Stack
	t   *testing.T
	dir string
	bot *client.Client
}

func newSite(t *testing.T, files map[string]string) *site {
	t.Helper()
	s := &site{Stack: harness.Start(t), t: t}
	s.dir = s.Workspace("shop", files)
	s.AddActor("bot")
	s.AddActor("reviewer")
	tokens, turns := protocol.Amount(2e6), protocol.Amount(5000)
	s.delegate("owner", protocol.DirectiveSpec{
		ID: "nightly", Holder: "bot", Objective: "Work through the backlog overnight",
		Grant: protocol.Grant{
			Accept: []string{"reviewer", "owner", "auto"}, AlsoAllow: []protocol.Capability{protocol.CapDestructive},
			Land: protocol.LandBeforeAccept, Expires: "7d", Budget: &protocol.Budget{Tokens: &tokens, Turns: &turns},
		},
	})
	s.bot = s.Client("bot")
	return s
}

func (s *site) delegate(actor string, spec protocol.DirectiveSpec) {
	s.t.Helper()
	_, err := s.Client(actor).Delegate(s.t.Context(), spec)
	harness.Must(s.t, err)
}

// run has bot run a task, which must settle with this status.
func (s *site) run(want protocol.Status, spec protocol.TaskSpec) protocol.Result {
	s.t.Helper()
	if spec.Workspace == "" {
		spec.Workspace = "shop"
	}
	spec.Directive = "nightly"
	result, err := s.bot.Run(s.t.Context(), spec)
	if harness.Must(s.t, err); result.Status != want {
		s.t.Fatalf("%q is %s, want %s: %s", spec.Objective, result.Status, want, result.Message)
	}
	return result
}

// propose returns a task that waits for approval of one file.
func (s *site) propose(objective, path, text string) protocol.Result {
	s.t.Helper()
	return s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Objective: objective, Proposer: protocol.Proposer{Files: map[string]string{path: text}},
		Grant: protocol.Grant{Checks: []protocol.Check{{File: path}}},
	})
}

// manual returns a task that waits for approval of one file, and a function that gives it another change.
func (s *site) manual(path, text string) (task protocol.Result, swap func(text string) protocol.Result) {
	s.t.Helper()
	id := s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Objective: "A task that its client steps", Drive: protocol.DriveManual, Tries: 5,
		Grant: protocol.Grant{Checks: []protocol.Check{{File: path}}},
	}).Task
	swap = func(text string) (result protocol.Result) {
		s.t.Helper()
		call := protocol.CallRequest{Task: id, Proposer: protocol.Proposer{Files: map[string]string{path: text}}}
		harness.Must(s.t, s.bot.Do(s.t.Context(), protocol.VerbCallRequest, call, &result))
		harness.Must(s.t, s.bot.Do(s.t.Context(), protocol.VerbCheckRequest, protocol.CheckRequest{Task: id}, &result))
		return result
	}
	return swap(text), swap
}

func (s *site) get(task protocol.TaskID) protocol.Result {
	s.t.Helper()
	result, err := s.bot.Wait(s.t.Context(), task)
	harness.Must(s.t, err)
	return result
}

// link runs tenon ui.
func (s *site) link(actor string, flags ...string) string {
	s.t.Helper()
	var printed struct {
		URL string `json:"url"`
	}
	s.Tenon("", append([]string{"--as", actor, "ui", "--json"}, flags...)...).Want(0).JSON(&printed)
	return printed.URL
}

func (s *site) page(task protocol.TaskID) string { return s.HTTP + "/tasks/" + string(task) }

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}
