package authority_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	call   = protocol.VerbCallRequest
	check  = protocol.VerbCheckRequest
	act    = protocol.VerbActionRequest
	accept = protocol.VerbTaskAccept
	step   = protocol.ReasonStepNeeded
)

func TestAManualTaskPassesTheSameGates(t *testing.T) {
	s := limited(t)
	r := s.want(step, "bot", protocol.VerbTaskSubmit, `{"drive": "manual", "tries": 2}`)
	task := r.Task
	s.want(protocol.ReasonOutOfTurn, "bot", act, `{"task": %q}`, task)
	s.want(protocol.ReasonNotHolder, "other", call, `{"task": %q, "files": {"notes.txt": "done"}}`, task)

	s.want(step, "bot", call, `{"task": %q, "decision": %d, "files": {"notes.txt": "nearly"}}`, task, r.Decision)
	if r = s.want(step, "bot", check, `{"task": %q}`, task); r.Checks[0].Verdict != protocol.VerdictFail || r.Operation != protocol.OpCall {
		t.Errorf("after a failed check: %s", r.text)
	}
	before := s.want(step, "bot", call, `{"task": %q, "files": {"notes.txt": "done"}}`, task)

	s.restart()
	r = s.want(step, "bot", protocol.VerbTaskGet, `{"task": %q}`, task)
	if r.Operation != protocol.OpCheck || r.Decision != before.Decision {
		t.Errorf("a restart turned %s into %s", before.text, r.text)
	}
	s.want(protocol.ReasonApprovalNeeded, "bot", check, `{"task": %q, "decision": %d}`, task, r.Decision)
	s.want(protocol.ReasonNotAccepted, "bot", act, `{"task": %q}`, task)
	s.want(protocol.ReasonApprovalNeeded, "bot", protocol.VerbTaskWait, `{"task": %q}`, task)
	s.want(step, "owner", accept, `{"task": %q, "change": %q}`, task, r.Change)
	s.wantNotes("draft\n")
	s.want("", "bot", act, `{"task": %q}`, task)
	s.wantNotes("done")

	calls := s.Events(task, protocol.KindCallRequested)
	cited, uncited := harness.Data[protocol.CallRequested](t, calls[0]), harness.Data[protocol.CallRequested](t, calls[1])
	if cited.External || cited.Decision == 0 || !uncited.External || uncited.Decision != 0 {
		t.Errorf("the calls are recorded as %+v and %+v", cited.Governed, uncited.Governed)
	}
	if a := harness.Data[protocol.TaskAccepted](t, s.Events(task, protocol.KindTaskAccepted)[0]); a.Basis != protocol.BasisArtifact {
		t.Errorf("an acceptance before any action has the basis %s", a.Basis)
	}
}

func TestAScheduledTaskCannotBeStepped(t *testing.T) {
	s := limited(t)
	task := s.want(protocol.ReasonApprovalNeeded, "bot", protocol.VerbTaskRun, `{"files": {"notes.txt": "done"}}`).Task
	for _, verb := range []protocol.Verb{call, check, act} {
		s.want(protocol.ReasonOutOfTurn, "bot", verb, `{"task": %q}`, task)
	}
	s.wantNotes("draft\n")
}

func TestAClaimsStandingFollowsItsChecks(t *testing.T) {
	s := limited(t)
	task := s.want(step, "bot", protocol.VerbTaskSubmit, `{"drive": "manual"}`).Task
	s.want(step, "bot", call, `{"task": %q, "files": {"notes.txt": "done"}}`, task)
	claim := s.want(step, "bot", protocol.VerbClaimRecord, `{"task": %q, "text": "It is done."}`, task).Claims[0].Seq
	s.want(protocol.ReasonSelfEvidence, "bot", check, `{"task": %q, "claim": %d, "check": {"run": "true"}}`, task, claim)
	for _, c := range []struct {
		run  string
		want protocol.Standing
	}{{"exit 127", protocol.StandingUnresolved}, {"true", protocol.StandingSupported}, {"false", protocol.StandingContested}} {
		r := s.want(step, "owner", check, `{"task": %q, "claim": %d, "check": {"run": %q}}`, task, claim, c.run)
		if r.Claims[0].Standing != c.want {
			t.Errorf("after %q the claim is %s, want %s", c.run, r.Claims[0].Standing, c.want)
		}
	}
}
