package display

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

func TestTheWorkspaceIsCalledUntouchedOnlyIfItIs(t *testing.T) {
	type actions = []protocol.ActionResult
	applied := protocol.ActionResult{Kind: protocol.ActionApply, Observation: protocol.ObservationChanged, Effect: protocol.EffectObserved}
	undone := applied
	undone.Kind = protocol.ActionUndo
	for name, c := range map[string]struct {
		actions actions
		want    string
	}{
		"no action":        {nil, "untouched"},
		"a refused apply":  {actions{{Kind: protocol.ActionApply, Reason: protocol.ReasonStateMismatch}}, "untouched"},
		"one taken back":   {actions{{Kind: protocol.ActionApply, Observation: protocol.ObservationUnchanged, Effect: protocol.EffectNone}}, "untouched"},
		"one under way":    {actions{{Kind: protocol.ActionApply}}, "under way"},
		"an apply":         {actions{applied}, "2 files changed in your workspace"},
		"a refused undo":   {actions{applied, {Kind: protocol.ActionUndo, Reason: protocol.ReasonWorkspaceMoved}}, "2 files changed in your workspace"},
		"a failed commit":  {actions{applied, {Kind: protocol.ActionCommit, Effect: protocol.EffectUnknown}}, "2 files changed in your workspace"},
		"an undo":          {actions{applied, undone}, "put back"},
		"no reading":       {actions{{Kind: protocol.ActionLive, Observation: protocol.ObservationUnavailable, Effect: protocol.EffectUnknown}}, "may have changed"},
		"an idle command":  {actions{{Kind: protocol.ActionLive, Observation: protocol.ObservationUnchanged, Effect: protocol.EffectNone}}, "after the live command"},
		"a person's word":  {actions{{Kind: protocol.ActionLive, Effect: protocol.EffectUnknown, Reconciled: protocol.OutcomeNoEffect}}, "recorded: no-effect"},
		"a failed command": {actions{{Kind: protocol.ActionLive, Observation: protocol.ObservationChanged, Effect: protocol.EffectUnknown}}, "as it should"},
	} {
		if got := whereabouts(protocol.Result{Change: "sha256:1", Files: 2, Actions: c.actions}); !strings.HasSuffix(got, c.want) {
			t.Errorf("after %s: %q, want it to end in %q", name, got, c.want)
		}
	}
}

func TestNoTextInAResultReachesTheTerminalAsItIs(t *testing.T) {
	const bad = "a\x1b[2J\r\u202e\xff\nt-1  completed"
	list := []string{bad}
	var screen strings.Builder
	p := New(&screen, false)
	Task(p, protocol.Result{
		Task: "t-1", Status: protocol.StatusWaiting, Reason: protocol.ReasonApprovalNeeded, Message: bad, Objective: bad, Key: bad,
		Change: "sha256:1", Changed: list, Files: 1, Paths: []string{bad + "2"}, Warnings: []protocol.Warning{{Kind: bad, Paths: list}},
		Call:   &protocol.CallResult{Source: protocol.SourceAgent, Repairs: list},
		Claims: []protocol.ClaimResult{{Text: bad}}, Checks: []protocol.CheckResult{{Name: bad, Message: bad + "2", Output: "sha256:2"}},
	}, Detail{Full: true, Outputs: map[protocol.Hash][]byte{"sha256:2": []byte(bad)}})
	Refusal(p, protocol.Refusal{Problem: protocol.Problem{Status: protocol.StatusDenied, Message: bad}, Next: bad})
	live := NewLive(p)
	for _, b := range []byte(bad) {
		live.Chunk(protocol.Chunk{Source: bad, Data: []byte{b}})
	}
	live.Close()
	if got := screen.String(); strings.ContainsAny(got, "\x1b\r\u202e\ufffd") || strings.Contains(got, "\nt-1") {
		t.Errorf("the screen shows:\n%q", got)
	}
}

func TestTheFilesAtFaultAreListedFirst(t *testing.T) {
	r := protocol.Result{Status: protocol.StatusDenied, Reason: protocol.ReasonProtected, Change: "sha256:1", Files: 5000, Paths: []string{"z_test.go"}}
	for i := range 100 {
		r.Changed = append(r.Changed, Number(i))
	}
	r.Changed = append(r.Changed, "z_test.go")
	var screen strings.Builder
	Task(New(&screen, false), r, Detail{})
	if lines := strings.Split(screen.String(), "\n"); strings.Join(strings.Fields(lines[3]), " ") != "z_test.go protected" ||
		!strings.Contains(screen.String(), "and 4,980 more") {
		t.Errorf("the screen shows:\n%s", screen.String())
	}
}
