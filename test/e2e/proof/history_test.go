package proof

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// made holds an export that is made once. Callers must not change its files.
type made struct {
	sync.Mutex
	files fstest.MapFS
}

func (m *made) once(t *testing.T, write func(s *harness.Stack, dir string)) fstest.MapFS {
	t.Helper()
	m.Lock()
	defer m.Unlock()
	if m.files == nil {
		dir := filepath.Join(harness.TempDir(t), "export")
		write(harness.Start(t), dir)
		m.files = readExport(t, dir)
	}
	return m.files
}

var demo, history made

func demoExport(t *testing.T) fstest.MapFS {
	return demo.once(t, func(s *harness.Stack, dir string) { s.Tenon("", "demo", dir).Want(0) })
}

func historyExport(t *testing.T) fstest.MapFS {
	return history.once(t, func(s *harness.Stack, dir string) {
		playHistory(t, s)
		s.Tenon("", "export", dir).Want(0)
	})
}

// firstTask is bot's. One of its files is too large to ride in an event.
var firstTask = fmt.Sprintf(`{"key":"first","directive":"nightly","objective":"Fill <a> & <b>","commit":true,"also_allow":["version_control"],
	"files":{"src/a.txt":"good\n","src/large.txt":%q}}`, strings.Repeat("A line that is repeated.\n", 200))

type player struct {
	t *testing.T
	*harness.Stack
}

// send makes a request, whose result must have a reason.
func (p player) send(actor string, verb protocol.Verb, reason protocol.Reason, format string, args ...any) (result protocol.Result) {
	p.t.Helper()
	harness.Must(p.t, p.Client(actor).Do(p.t.Context(), verb, json.RawMessage(fmt.Sprintf(format, args...)), &result))
	for result.Status == protocol.StatusRunning {
		harness.Must(p.t, p.Client("owner").Do(p.t.Context(), protocol.VerbTaskWait, protocol.TaskRef{Task: result.Task}, &result))
	}
	if result.Reason != reason {
		p.t.Fatalf("%s by %s: got %s (%s), want %q", verb, actor, result.Reason, result.Message, reason)
	}
	return result
}

func (p player) sign(actor string, r protocol.Result) {
	p.t.Helper()
	_, err := p.Client(actor).Approve(p.t.Context(), r.Task, r.Change)
	harness.Must(p.t, err)
}

// playHistory goes where the demo does not: a quorum, a rebase, a commit, a rollback, a supersession, a priced model,
// an agent, an undo, a reconciliation and a revocation. It leaves bot's task "open" waiting for reviewer.
func playHistory(t *testing.T, s *harness.Stack) {
	p := player{t, s}
	for _, name := range []string{"bot", "reviewer", "ci"} {
		s.AddActor(name)
	}
	dir := s.Workspace("shop", map[string]string{"src/a.txt": "draft\n", "docs/guide.txt": "draft\n"})
	s.Repo(dir)
	endpoint := httptest.NewServer(scripted.New(scripted.Step{Text: "FILE: src/model.txt\n```\nproposed\n```\n", Input: 300, Output: 20}))
	defer endpoint.Close()
	p.send("owner", protocol.VerbModelAdd, "", `{"name":"small","api":"openai","url":%q,"input_price":3,"output_price":15}`, endpoint.URL)
	const nightly = `"id":"nightly","holder":"bot","also_allow":["version_control"],"write":["src"],"protect":["**/*.lock"],"land":"before-accept",
		"accept":["reviewer","ci"],"budget":{"turns":20,"tokens":90000},"checks":[{"file":"src/a.txt","lacks":"bad"}]`
	p.send("owner", protocol.VerbDirectiveOpen, "", `{%s,"quorum":2}`, nightly)

	first := p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, "%s", firstTask)
	p.sign("reviewer", first)
	harness.WriteFiles(t, dir, map[string]string{"docs/guide.txt": "edited meanwhile\n"})
	p.send("ci", protocol.VerbTaskAccept, "", `{"task":%q,"change":%q}`, first.Task, first.Change)

	p.send("bot", protocol.VerbTaskRun, protocol.ReasonOutOfScope, `{"files":{"docs/guide.txt":"mine\n"}}`)
	early := p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"land":"before-accept","files":{"src/early.txt":"early\n"}}`)
	p.send("reviewer", protocol.VerbTaskReject, protocol.ReasonRejected, `{"task":%q,"reason":"not now"}`, early.Task[len("t-"):9])

	asked := p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"objective":"Propose a file","model":"small"}`)
	p.send("owner", protocol.VerbDirectiveSupersede, "", `{%s,"reason":"one approval is enough"}`, nightly)
	p.sign("reviewer", asked)
	p.send("bot", protocol.VerbTaskWait, "", `{"task":%q}`, asked.Task)

	agent := p.send("owner", protocol.VerbTaskRun, "", `{"agent":["sh","-c","echo b > src/b.txt"],"accept":"auto","checks":[{"run":"test -s src/b.txt","fails_before":true}]}`)
	p.send("owner", protocol.VerbTaskUndo, protocol.ReasonUndone, `{"task":%q}`, agent.Task)
	live := p.send("owner", protocol.VerbTaskRun, protocol.ReasonEffectUnknown, `{"command":["true"]}`)
	p.send("owner", protocol.VerbTaskReconcile, protocol.ReasonNoChange, `{"task":%q,"outcome":"no-effect","reason":"it does nothing"}`, live.Task)

	p.send("bot", protocol.VerbDirectiveOpen, "", `{"id":"brief","holder":"ci","accept":["reviewer","reviewer"],"expires":"3650d"}`)
	brief := p.send("ci", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"files":{"src/brief.txt":"brief\n"}}`)
	p.send("bot", protocol.VerbDirectiveRevoke, "", `{"id":"brief","reason":"done"}`)
	p.send("bot", protocol.VerbTaskWait, protocol.ReasonRevoked, `{"task":%q}`, brief.Task)
	p.send("owner", protocol.VerbActorDisable, "", `{"name":"ci"}`)
	p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"key":"open","files":{"src/open.txt":"open\n"}}`)
}
