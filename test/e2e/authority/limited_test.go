package authority_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// limited gives bot and other a directive each, with a check that the operator requires.
func limited(t *testing.T) *team {
	s := start(t, "bot", "other")
	for _, name := range []string{"bot", "other"} {
		s.want("", "owner", open, `{"id": "for-%s", "holder": %[1]q, "accept": ["owner", %[1]q], "checks": [{"name": "required", "file": "notes.txt", "contains": "done"}]}`, name)
	}
	return s
}

// ledgerStream returns every message of the ledger's stream, as the operator reads it.
func (s *team) ledgerStream() (messages []string) {
	js, err := s.Conn("owner").JetStream()
	harness.Must(s.t, err)
	info, err := js.StreamInfo(protocol.StreamLedger)
	harness.Must(s.t, err)
	for seq := range info.State.LastSeq {
		msg, err := js.GetMsg(protocol.StreamLedger, seq+1)
		harness.Must(s.t, err)
		messages = append(messages, string(msg.Data))
	}
	return messages
}

func TestALimitedActorCannotWriteToTheLedger(t *testing.T) {
	s := limited(t)
	conn := s.Conn("bot")
	inner := []string{
		"tenon.ledger", "tenon.blob.x", "tenon.answer", "tenon.bus.answer.acceptance-svc", "tenon.bus.work.effect-svc",
		"tenon.svc.blob.put", "tenon.events._.actor.added", "tenon.cmd.owner.directive.open", "tenon.intake.owner.task.submit",
	}
	api := []string{
		"$JS.API.STREAM.PURGE.TENON_LEDGER", "$JS.API.STREAM.DELETE.TENON_LEDGER", "$JS.API.STREAM.MSG.GET.TENON_LEDGER",
		"$JS.API.CONSUMER.CREATE.TENON_LEDGER",
	}
	for _, subject := range append(api, inner...) {
		reply, err := conn.Request(subject, []byte(`{}`), harness.Patience)
		if !errors.Is(err, nats.ErrNoResponders) && (err != nil || !strings.Contains(string(reply.Data), "not enabled")) {
			harness.Must(t, err)
			t.Errorf("%s answers a limited actor: %s", subject, reply.Data)
		}
	}

	// An answer goes to the reply subject in the actor's own account, and nowhere else.
	for _, subject := range inner {
		own, err := conn.SubscribeSync(subject)
		harness.Must(t, err)
		for _, via := range []string{"tenon.req.ledger.status", "tenon.pub.task.submit", "$JS.API.INFO"} {
			harness.Must(t, conn.PublishRequest(via, subject, []byte("{}")))
			_, err := own.NextMsg(harness.Patience)
			harness.Must(t, err)
		}
	}

	s.want("", "owner", open, `{"id": "afterwards"}`)
	for i, commit := range s.ledgerStream() {
		if !strings.HasPrefix(commit, `{"v":`) {
			t.Errorf("message %d of the ledger is not the ledger's own: %.200s", i+1, commit)
		}
	}
	for _, event := range s.Events("", protocol.KindRequestInvalid, protocol.KindProposalRefused) {
		if event.Actor != "bot" {
			t.Errorf("something reached the ledger as %s: %s", event.Actor, event.Data)
		}
	}
	s.restart()
}

func TestALimitedActorCannotSpeakAsAnother(t *testing.T) {
	s := limited(t)
	s.want(protocol.ReasonBadRequest, "bot", open, `{"parent": "root", "actor": "owner"}`)
	s.want(protocol.ReasonBadRequest, "bot", "owner.directive.open", `{"parent": "root"}`)
	s.want(protocol.ReasonNotHolder, "bot", protocol.VerbTaskRun, `{"directive": "for-other", "files": {"notes.txt": "done"}}`)
	s.want(protocol.ReasonNotOperator, "bot", protocol.VerbWorkspaceAdd, `{"name": "mine", "path": %q}`, harness.TempDir(t))
	s.want(protocol.ReasonNotOperator, "bot", protocol.VerbActorDisable, `{"name": "other"}`)

	reply, err := s.Conn("bot").RequestMsg(&nats.Msg{
		Subject: protocol.VerbLedgerStatus.Subject(), Data: []byte("{}"),
		Header: nats.Header{"Nats-Request-Info": {`{"acc": "actor_owner", "user": "owner"}`}, "Tenon-Actor": {"owner"}},
	}, harness.Patience)
	if err != nil || !strings.Contains(string(reply.Data), `"actor":"bot"`) {
		t.Errorf("with the operator's name in its headers, bot got %v, %v", reply, err)
	}
}

func TestALimitedActorCannotApproveItsOwnWork(t *testing.T) {
	s := limited(t)
	for _, source := range []string{`"files": {"notes.txt": "done"}`, `"agent": ["sh", "-c", "echo done > notes.txt"]`} {
		task := s.want(protocol.ReasonApprovalNeeded, "bot", protocol.VerbTaskRun, `{%s}`, source)
		s.want(protocol.ReasonSelfAcceptance, "bot", protocol.VerbTaskAccept, `{"task": %q, "change": %q}`, task.Task, task.Change)
		s.want(protocol.ReasonNotAcceptor, "other", protocol.VerbTaskAccept, `{"task": %q, "change": %q}`, task.Task, task.Change)
		s.want(protocol.ReasonWidening, "bot", protocol.VerbTaskRun, `{%s, "also_allow": ["accept_own"]}`, source)
		s.want(protocol.ReasonWidening, "bot", protocol.VerbTaskRun, `{%s, "accept": "auto"}`, source)
		s.want(protocol.ReasonWidening, "bot", protocol.VerbTaskRun, `{%s, "accept": "other"}`, source)
	}
	s.wantNotes("draft\n")
}

func TestALimitedActorCannotReadAnothersTask(t *testing.T) {
	s := limited(t)
	conn := s.Conn("bot")
	overheard, err := conn.SubscribeSync(">")
	harness.Must(t, err)
	harness.Must(t, conn.Flush())
	theirs := s.want(protocol.ReasonApprovalNeeded, "other", protocol.VerbTaskRun, `{"key": "theirs", "objective": "private", "files": {"notes.txt": "done"}}`)
	mine := s.want(protocol.ReasonApprovalNeeded, "bot", protocol.VerbTaskRun, `{"files": {"notes.txt": "done too"}}`)

	task := `"task": "` + string(theirs.Task) + `"`
	hash := `"hash": "` + string(theirs.Change) + `"`
	for _, c := range []struct {
		verb   protocol.Verb
		fields string
	}{
		{protocol.VerbTaskGet, task}, {protocol.VerbTaskWait, task}, {protocol.VerbTaskOutput, task}, {protocol.VerbLogRead, task},
		{protocol.VerbTaskCancel, task}, {protocol.VerbTaskGet, `"key": "theirs"`}, {protocol.VerbLogRead, ""},
		{protocol.VerbBlobGet, hash}, {protocol.VerbBlobGet, hash + "," + task}, {protocol.VerbBlobGet, hash + `, "task": "` + string(mine.Task) + `"`},
		{protocol.VerbBlobList, ""}, {protocol.VerbLedgerExport, ""}, {protocol.VerbDirectiveShow, `"id": "for-other"`},
	} {
		if r := s.send("bot", c.verb, "{%s}", c.fields); !r.Refused || strings.Contains(r.text, "private") || strings.Contains(r.text, "for-other\"]") {
			t.Errorf("%s {%s} gave %s", c.verb, c.fields, r.text)
		}
	}
	if list := s.send("bot", protocol.VerbTaskList, "{}").text; strings.Contains(list, string(theirs.Task)) || !strings.Contains(list, string(mine.Task)) {
		t.Errorf("bot's list is %s", list)
	}

	// Only bot's own traffic, which came later, may have been heard.
	if first, err := overheard.NextMsg(harness.Patience); err != nil || !strings.Contains(string(first.Data), "done too") {
		t.Errorf("bot overheard %v, %v", first, err)
	}
}

func TestALimitedActorCannotDropARequiredCheck(t *testing.T) {
	s := limited(t)
	s.want("", "bot", open, `{"id": "lax", "checks": []}`)
	for _, way := range []string{
		`"directive": "for-bot", "checks": []`, `"directive": "for-bot", "checks": null`, `"directive": "lax"`,
		`"directive": "for-bot", "checks": [{"name": "required", "file": "notes.txt"}]`,
	} {
		s.want(protocol.ReasonCheckFailed, "bot", protocol.VerbTaskRun, `{"files": {"notes.txt": "skipped"}, %s}`, way)
	}

	task := s.want(protocol.ReasonStepNeeded, "bot", protocol.VerbTaskSubmit, `{"directive": "lax", "drive": "manual", "files": {"notes.txt": "skipped"}}`).Task
	change := s.want(protocol.ReasonStepNeeded, "bot", protocol.VerbCallRequest, `{"task": %q}`, task).Change
	r := s.want(protocol.ReasonStepNeeded, "bot", protocol.VerbCheckRequest, `{"task": %q, "check": {"name": "required", "file": "notes.txt"}}`, task)
	if r.Checks[0].Verdict != "" {
		t.Errorf("a check of the caller's own stands in for the required one: %s", r.text)
	}
	s.want(protocol.ReasonUnchecked, "owner", protocol.VerbTaskAccept, `{"task": %q, "change": %q}`, task, change)
	s.want(protocol.ReasonUnchecked, "bot", protocol.VerbActionRequest, `{"task": %q}`, task)
	s.wantNotes("draft\n")
}
