package proof

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

var threads made

// threadExport has merges, follow-ups and waits. Its tasks are known by their keys.
func threadExport(t *testing.T) fstest.MapFS {
	return threads.once(t, func(s *harness.Stack, export string) {
		p := player{t, s}
		for _, name := range []string{"bot", "reviewer", "stranger"} {
			s.AddActor(name)
		}
		dir := s.Workspace("shop", map[string]string{"src/list.txt": listOf("a b c d e f g h i"), "src/first.txt": linesOf("1 2 3 4 5")})
		p.send("owner", protocol.VerbDirectiveOpen, "", `{"id":"team","holder":"bot","write":["src"],"protect":["src/locked.txt"],
			"accept":["reviewer","bot"],"land":"after-accept","checks":[{"file":"src/list.txt","lacks":"bad"}]}`)
		p.playMerges(dir)
		p.playWait(dir, p.playRevision())
		s.Tenon("", "export", export).Want(0)
	})
}

// refused makes a request, which must be refused for a reason.
func (p player) refused(actor string, verb protocol.Verb, reason protocol.Reason, format string, args ...any) {
	p.t.Helper()
	err := p.Client(actor).Do(p.t.Context(), verb, json.RawMessage(fmt.Sprintf(format, args...)), new(protocol.Result))
	if problem, ok := errors.AsType[*protocol.Refusal](err); !ok || problem.Reason != reason {
		p.t.Fatalf("%s by %s: got %v, want %q", verb, actor, err, reason)
	}
}

func linesOf(words string) string { return strings.ReplaceAll(words, " ", "\n") + "\n" }

// listOf makes a file that is too large to ride in an event.
func listOf(words string) string {
	return linesOf(words + " " + strings.Repeat("z", work.MaxInlineBlob))
}

// playMerges lands a change and takes it back, each time in files that were edited and renamed. Half of it is then
// retried, amended out of scope, and dismissed.
func (p player) playMerges(dir string) {
	move := func(list, from, to string) {
		harness.WriteFiles(p.t, dir, map[string]string{"src/list.txt": listOf(list)})
		harness.Must(p.t, os.Rename(filepath.Join(dir, "src", from), filepath.Join(dir, "src", to)))
	}
	merged := p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"key":"merged","merge":"lines","expires":"3650d",
		"files":{"src/list.txt":%q,"src/first.txt":%q}}`, listOf("a b NEW c d e f g h i"), linesOf("1 2 3 4 5 6"))
	move("a b c d e f g h i landing", "first.txt", "second.txt")
	p.send("reviewer", protocol.VerbTaskAccept, "", `{"task":%q,"change":%q}`, merged.Task, merged.Change)
	move("a b NEW c d e undo g h i landing", "second.txt", "third.txt")
	p.send("owner", protocol.VerbTaskUndo, protocol.ReasonUndone, `{"task":%q}`, merged.Task)
	p.refused("reviewer", protocol.VerbTaskRun, protocol.ReasonNotHolder, `{"from":%q}`, merged.Task)
	again := p.send("bot", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"key":"again","from":%q}`, merged.Task)
	harness.WriteFiles(p.t, dir, map[string]string{"src/list.txt": listOf("a b c d e undo g h i retry")})

	retried := p.send("reviewer", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"key":"retried","from":%q,"only":["src/list.txt"]}`, again.Task)
	p.refused("bot", protocol.VerbTaskAccept, protocol.ReasonSelfAcceptance, `{"task":%q,"change":%q}`, retried.Task, retried.Change)
	p.refused("reviewer", protocol.VerbTaskRun, protocol.ReasonSuperseded, `{"from":%q}`, again.Task)
	amended := p.send("reviewer", protocol.VerbTaskRun, protocol.ReasonProtected, `{"key":"amended","from":%q,"from_change":%q,"files":{"src/locked.txt":"mine\n"}}`,
		retried.Task, retried.Change)
	p.send("reviewer", protocol.VerbTaskReject, protocol.ReasonProtected, `{"task":%q,"reason":"not wanted"}`, amended.Task)
}

// playRevision has an agent leave its scope, then fail halfway, and then finish at a reviewer's word.
func (p player) playRevision() protocol.Result {
	const agent = `if [ -e src/half.txt ]; then echo done >src/half.txt
		elif [ -z "$TENON_FEEDBACK" ]; then echo out >outside.txt
		else rm -f outside.txt; echo half >src/half.txt; exit 1; fi`
	failed := p.send("bot", protocol.VerbTaskRun, protocol.ReasonAgentFailed, `{"key":"unfinished","agent":["sh","-c",%q],"tries":2,"budget":{"turns":3},
		"checks":[{"file":"src/half.txt","contains":"done"}]}`, agent)
	const revision = `{"key":"revised","from":%q,"comment":"Finish it."}`
	p.send("reviewer", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, revision, failed.Task)
	return p.send("reviewer", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, revision, failed.Task)
}

// playWait revokes a task's directive. The operator takes its change over, which then waits for its workspace.
func (p player) playWait(dir string, revised protocol.Result) {
	p.send("owner", protocol.VerbDirectiveRevoke, "", `{"id":"team","reason":"done"}`)
	p.send("owner", protocol.VerbTaskWait, protocol.ReasonRevoked, `{"task":%q}`, revised.Task)
	p.refused("reviewer", protocol.VerbTaskRun, protocol.ReasonRevoked, `{"from":%q}`, revised.Task)
	own := p.send("owner", protocol.VerbTaskRun, protocol.ReasonApprovalNeeded, `{"key":"own","from":%q,"checks":[{"file":"src/third.txt"}]}`, revised.Task)

	harness.Must(p.t, os.Rename(dir, dir+".away"))
	p.send("reviewer", protocol.VerbTaskAccept, protocol.ReasonWorkspaceUnavailable, `{"task":%q,"change":%q}`, own.Task, own.Change)
	p.send("reviewer", protocol.VerbTaskResume, protocol.ReasonWorkspaceUnavailable, `{"task":%q}`, own.Task)
	harness.Must(p.t, os.Rename(dir+".away", dir))
	harness.Eventually(p.t, "the task goes on", func() bool { return len(p.Events(own.Task, protocol.KindTaskCompleted)) > 0 })
}

// The services and the auditor each derive what a follow-up inherits. The audit at the end of this test compares them.
func TestTheAuditAgreesOnRareFollowUps(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	p, waits := player{t, s}, protocol.ReasonApprovalNeeded
	for _, name := range []string{"lead", "bot", "reviewer"} {
		s.AddActor(name)
	}
	dir := s.Workspace("shop", map[string]string{"src/list.txt": linesOf("a b c d e")})
	p.send("owner", protocol.VerbDirectiveOpen, "", `{"id":"team","holder":"lead","write":["src"],"accept":["reviewer","lead","auto"],"land":"before-accept"}`)
	p.send("lead", protocol.VerbDirectiveOpen, "", `{"id":"part","holder":"bot","accept":["reviewer"],"models":[],"merge":"never","budget":{"turns":9},
		"protect_existing":["src/old"],"checks":[{"run":"true"}]}`)
	follow := func(actor string, reason protocol.Reason, origin protocol.Result, fields string) protocol.Result {
		t.Helper()
		return p.send(actor, protocol.VerbTaskRun, reason, `{"from":%q%s}`, origin.Task, fields)
	}

	task := p.send("bot", protocol.VerbTaskRun, protocol.ReasonStepNeeded, `{"drive":"manual","expires":"1h","checks":[{"run":"test -d src","timeout":"1m"}]}`)
	p.send("lead", protocol.VerbCallRequest, protocol.ReasonStepNeeded, `{"task":%q,"agent":["sh","-c","echo new >src/new.txt"]}`, task.Task)
	task = follow("reviewer", protocol.ReasonNoChange, task, `,"comment":"The manual call's agent alters nothing."`)
	task = follow("reviewer", waits, task, "")
	task = follow("bot", waits, task, `,"checks":[{"run":"test -d src","timeout":"2m"}],"protect":["src/a"],"tries":3`)
	task = follow("lead", waits, task, `,"objective":"Another directive","budget":{"turns":2,"usd":"unlimited"}`)
	task = follow("owner", waits, task, `,"directive":"team","comment":"Again.","agent":["sh","-c","echo newer >src/new.txt"]`)
	follow("owner", "", task, `,"directive":"root","also_allow":["accept_own"],"accept":["auto"]`)

	task = p.send("bot", protocol.VerbTaskRun, protocol.ReasonStepNeeded, `{"drive":"manual","tries":2,"checks":[{"run":"false"}]}`)
	p.send("bot", protocol.VerbCallRequest, protocol.ReasonStepNeeded, `{"task":%q,"agent":["touch","src/kept.txt"]}`, task.Task)
	p.send("lead", protocol.VerbCallRequest, protocol.ReasonNoChange, `{"task":%q,"agent":["true"]}`, task.Task)
	follow("reviewer", protocol.ReasonCheckFailed, task, "")

	early := p.send("lead", protocol.VerbTaskRun, waits, `{"directive":"team","land":"before-accept","agent":["sed","-i","s/a/A/","src/list.txt"]}`)
	harness.WriteFiles(t, dir, map[string]string{"src/list.txt": linesOf("A b c d E")})
	p.send("reviewer", protocol.VerbTaskReject, protocol.ReasonRejected, `{"task":%q,"reason":"its rollback is merged"}`, early.Task)
	follow("reviewer", waits, early, "")
}
