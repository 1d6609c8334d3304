package run_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestATasksEventsTellItsStory(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("notes", map[string]string{"notes.txt": "draft\n"})
	s.AddActor("bot")
	_, err := s.Client(protocol.Operator).Delegate(t.Context(), protocol.DirectiveSpec{ID: "tidy", Holder: "bot", Grant: protocol.Grant{
		Write: []string{"notes.txt"}, Checks: []protocol.Check{{Run: "grep -q done notes.txt"}},
	}})
	harness.Must(t, err)
	task := string(s.Tenon(dir, "--as", "bot", "run", "--json", "--", "sh", "-c", "echo done > notes.txt").Want(3).Result().Task)
	s.Tenon(dir, "accept", task).Want(0)

	// From here on, nothing is read but the task's own lines.
	events := map[protocol.Kind]protocol.Event{}
	for line := range strings.Lines(s.Tenon(dir, "log", "--json", "--task", task).Want(0).Stdout) {
		var event protocol.Event
		harness.Must(t, json.Unmarshal([]byte(line), &event))
		events[event.Kind] = event
	}
	created := harness.Data[protocol.TaskCreated](t, events[protocol.KindTaskCreated])
	call := harness.Data[protocol.CallCompleted](t, events[protocol.KindCallCompleted])
	change := harness.Data[protocol.ChangeObserved](t, events[protocol.KindChangeObserved])
	check := harness.Data[protocol.CheckCompleted](t, events[protocol.KindCheckCompleted])
	accepted := harness.Data[protocol.TaskAccepted](t, events[protocol.KindTaskAccepted])
	action := harness.Data[protocol.ActionCompleted](t, events[protocol.KindActionCompleted])

	for _, c := range []struct {
		question  string
		got, want any
	}{
		{"who asked", events[protocol.KindTaskCreated].Actor, "bot"},
		{"for what", slices.Contains(created.Spec.Agent, "echo done > notes.txt"), true},
		{"under which directives", created.Chain, []string{"root", "tidy"}},
		{"with which scope", created.Grant.Write, [][]string{{"notes.txt"}}},
		{"who required the check", created.Checks[0].By, "owner"},
		{"what was reported", call.Report, protocol.ReportSucceeded},
		{"what was observed", change.Paths, []string{"notes.txt"}},
		{"which state was checked", []any{check.State, check.Verdict}, []any{change.Candidate, protocol.VerdictPass}},
		{"who approved", events[protocol.KindApprovalRecorded].Actor, "owner"},
		{"why it was accepted", []any{accepted.Change, accepted.State, accepted.Checks, accepted.Approvers},
			[]any{change.Change, check.State, []protocol.Seq{check.Check}, []string{"owner"}}},
		{"what landed", []any{action.Before, action.After, action.Effect}, []any{change.Before, check.State, protocol.EffectObserved}},
		{"what completed it", events[protocol.KindTaskCompleted].Cause, events[protocol.KindTaskAccepted].Seq},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s:\n%s", c.question, diff)
		}
	}
	if !change.Candidate.Valid() || change.Candidate == change.Before {
		t.Errorf("the change goes from %q to %q", change.Before, change.Candidate)
	}
}
