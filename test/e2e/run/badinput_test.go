package run_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// badBodies are wrong for every verb. Each answer must name the cause.
func badBodies() []struct{ name, body, cause string } {
	return []struct{ name, body, cause string }{
		{"a misspelt field", `{"tsak": "t-1"}`, "tsak"},
		{"a claimed name", `{"actor": "owner"}`, "actor"},
		{"cut short", `{"ta`, "JSON"},
		{"not JSON", "task: t-1", "JSON"},
		{"not an object", `[1, 2]`, "object"},
		{"not UTF-8", "{\"task\": \"\xff\"}", "UTF-8"},
		{"deeply nested", `{"checks": ` + strings.Repeat("[", 100_000), "checks"},
		{"oversized", `{"task": "` + strings.Repeat("a", protocol.MaxRequestBytes) + `"}`, "limit"},
	}
}

func TestBadRequestsOnEverySubject(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := s.Workspace("notes", nil)
	waiting := s.Tenon(dir, "run", "--json", "--", "sh", "-c", "echo done > notes.txt").Want(3).Result()

	conn := s.Conn(protocol.Operator)
	refuse := func(subject, name, body, cause string) {
		t.Helper()
		reply, err := conn.Request(subject, []byte(body), harness.Patience)
		harness.Must(t, err)
		var r protocol.Refusal
		if json.Unmarshal(reply.Data, &r) != nil || !r.Refused || r.Status != protocol.StatusInvalid || !strings.Contains(r.Message, cause) || len(reply.Data) > 4<<10 {
			t.Errorf("%s, %s: want a short refusal that names %q; got %.300s", subject, name, cause, reply.Data)
		}
	}
	for _, bad := range badBodies() {
		for _, verb := range protocol.Verbs() {
			refuse(verb.Subject(), bad.name, bad.body, bad.cause)
		}
	}
	refuse(protocol.RequestPrefix+"task.rnu", "a misspelt verb", "{}", "task.rnu")
	for _, path := range []string{"../out.txt", "/etc/out.txt", "a/../../out.txt"} {
		refuse(protocol.VerbTaskRun.Subject(), "a path that leaves", `{"files": {"`+path+`": "x"}}`, "out.txt")
	}

	s.Tenon(dir, "accept", string(waiting.Task)).Want(0)
	if created := s.Events("", protocol.KindTaskCreated); len(created) != 1 {
		t.Errorf("the ledger holds %d tasks, want only the good one", len(created))
	}
}

func TestBadPublishedRequestsAreRecordedAndBlockNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.Workspace("notes", nil)
	bodies := append(badBodies(), struct{ name, body, cause string }{"no key", `{"files": {"a.txt": "a"}}`, "key"})
	for _, bad := range bodies {
		publish(t, s, bad.body)
	}
	publish(t, s, `{"key": "good", "files": {"a.txt": "a"}, "checks": [{"file": "a.txt"}], "accept": "auto"}`)
	if result := awaitKey(t, s, "good"); result.Status != protocol.StatusCompleted {
		t.Errorf("the good task is %s: %s", result.Status, result.Message)
	}

	harness.Eventually(t, "each is recorded", func() bool { return len(s.Events("", protocol.KindRequestInvalid)) >= len(bodies) })
	var messages string
	for _, event := range s.Events("", protocol.KindRequestInvalid) {
		messages += harness.Data[protocol.Refused](t, event).Message + "\n"
	}
	for _, bad := range bodies {
		if !strings.Contains(messages, bad.cause) {
			t.Errorf("%s: no event names %q among:\n%s", bad.name, bad.cause, messages)
		}
	}
}
