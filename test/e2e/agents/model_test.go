package agents_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const finished = "FILE: notes.txt\n```\ndone\n```\nI finished the notes."

func TestAModelLearnsFromAFailedCheck(t *testing.T) {
	w := start(t)
	for _, api := range apis {
		w.each(string(api), func(w world) {
			dir := w.workspace()
			model := w.endpoint(api, scripted.Step{Text: "FILE: notes.txt\n```\nnearly\n```"},
				scripted.Step{Text: "```diff\n--- a/notes.txt\n+++ b/notes.txt\n@@ -7,3 +7,3 @@\n-draft\n+done\n```\nNow it is right."})
			spec := w.modelTask()
			spec.Tries, spec.Checks = 2, []protocol.Check{{Run: `grep done notes.txt || { echo "it says $(cat notes.txt)"; exit 1; }`}}
			result := w.run(spec, "")

			w.wantNotes(dir, "done\n")
			calls := model.Calls()
			w.wantIn("the first prompt", string(calls[0].Body), "Finish notes.txt", "draft")
			w.wantIn("the second prompt", string(calls[1].Body), "it says nearly")
			w.wantIn("the raw reply", w.blob(result.Task, w.receipts(result.Task)[0].Reply), "nearly")
			w.wantIn("the claim", result.Claims[len(result.Claims)-1].Text, "Now it is right.")
			if result.Tries != 2 || result.Spent.Tokens != model.Tokens() || len(result.Call.Repairs) == 0 || calls[0].Key != upstreamKey {
				w.t.Errorf("%d tries, %+v of %d tokens, repairs %q", result.Tries, result.Spent, model.Tokens(), result.Call.Repairs)
			}
		})
	}
}

func TestAMissingRequiredFileStopsTheCall(t *testing.T) {
	w := start(t)
	w.workspace()
	model, spec := w.endpoint(protocol.APIOpenAI, scripted.Step{Text: finished}), w.modelTask()
	spec.Context = &protocol.ContextSpec{Files: []string{"gone.txt"}}
	result := w.run(spec, protocol.ReasonContext, "gone.txt")
	items := harness.Data[protocol.ContextCompiled](t, w.Events(result.Task, protocol.KindContextCompiled)[0]).Items
	if last := items[len(items)-1]; len(model.Calls()) > 0 || last.Name != "gone.txt" || last.Included || last.Why == "" {
		t.Errorf("%d calls, and the trace ends with %+v", len(model.Calls()), last)
	}
}

func TestAReplyCutAtTheCapIsNeverApplied(t *testing.T) {
	w := start(t)
	cut := func(name string, api protocol.API, finish string, task func(world) protocol.TaskSpec) {
		w.each(name, func(w world) {
			dir := w.workspace()
			model := w.endpoint(api, scripted.Step{Text: finished, Cut: true, Finish: finish})
			result := w.run(task(w), protocol.ReasonIncompleteGeneration, "cap")
			w.wantNotes(dir, "draft\n")
			if result.Spent.Tokens != model.Tokens() || result.Change != "" || len(model.Calls()) != 1 {
				w.t.Errorf("spent %+v of %d in %d calls; change %q", result.Spent, model.Tokens(), len(model.Calls()), result.Change)
			}
		})
	}
	for api, complete := range map[protocol.API]string{protocol.APIOpenAI: "stop", protocol.APIResponses: "completed", protocol.APIAnthropic: "end_turn"} {
		cut(string(api), api, "", world.modelTask)
		cut(string(api)+" calls it complete", api, complete, world.modelTask)
	}
	cut("an agent that exits 0", protocol.APIAnthropic, "tool_use", func(w world) protocol.TaskSpec { return w.agentTask(1, 0) })
}

func TestEndpointFaults(t *testing.T) {
	once, soon := http.Header{"X-Should-Retry": {"false"}}, http.Header{"Retry-After": {"0"}}
	w := start(t)
	for name, fault := range map[string]struct {
		step    scripted.Step
		reason  protocol.Reason
		says    string
		retried bool // by Tenon, when it calls the model itself
		unknown bool // what each attempt cost
	}{
		"a bad key":         {scripted.Step{Status: 401, Text: "no such key: " + upstreamKey}, protocol.ReasonModelFailed, keyVariable, false, false},
		"a rate limit":      {scripted.Step{Status: 429, Header: soon}, protocol.ReasonModelFailed, "429", true, false},
		"a spent quota":     {scripted.Step{Status: 429, Code: "insufficient_quota"}, protocol.ReasonModelFailed, "credit", false, false},
		"an overload":       {scripted.Step{Status: 529, Header: once}, protocol.ReasonModelFailed, "529", false, true},
		"an error mid-way":  {scripted.Step{Text: finished, StreamError: true, Header: soon}, protocol.ReasonIncompleteGeneration, "error", true, true},
		"a broken stream":   {scripted.Step{Text: finished, Drop: true, Header: once}, protocol.ReasonIncompleteGeneration, "broke off", false, true},
		"a reply, no usage": {scripted.Step{Text: finished, NoUsage: true}, "", "", false, true},
	} {
		for _, proposer := range []string{"model", "agent"} {
			w.each(name+"/"+proposer, func(w world) {
				w.workspace()
				model, spec, attempts := w.endpoint(protocol.APIAnthropic, fault.step), w.agentTask(1, 0), 1
				if proposer == "model" {
					if spec = w.modelTask(); fault.retried {
						attempts = 4
					}
				}
				result := w.run(spec, fault.reason, fault.says)
				receipts := w.receipts(result.Task)
				if len(receipts) != attempts || len(model.Calls()) != attempts {
					w.t.Fatalf("%d receipts for %d calls, want %d", len(receipts), len(model.Calls()), attempts)
				}
				spent := result.Spent
				if (receipts[0].Usage == nil) != fault.unknown || (spent.Tokens > 0) != fault.unknown || (spent.Estimated == int64(attempts)) != fault.unknown {
					w.t.Errorf("usage %+v, spent %+v", receipts[0].Usage, spent)
				}
				if fault.step.Status == http.StatusUnauthorized {
					w.wantUnrecorded(upstreamKey)
				}
			})
		}
	}
	w.each("no reply", func(w world) {
		w.workspace()
		gone := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer gone.Close()
		w.register(protocol.Model{API: protocol.APIAnthropic, URL: gone.URL})
		// The request was sent, so nobody knows what it cost.
		if result := w.run(w.agentTask(1, 1), protocol.ReasonModelFailed, "check its URL"); result.Spent.Estimated != 1 {
			w.t.Errorf("spent %+v", result.Spent)
		}
	})
	w.each("unreachable", func(w world) {
		w.workspace()
		w.register(protocol.Model{API: protocol.APIAnthropic, URL: closedPort(w.t)})
		if result := w.run(w.agentTask(1, 1), protocol.ReasonModelFailed, "check its URL"); result.Spent.Tokens != 0 || len(w.receipts(result.Task)) != 1 {
			w.t.Errorf("spent %+v with no connection", result.Spent)
		}
	})
	w.each("a fault that passes", func(w world) {
		w.workspace()
		model := w.endpoint(protocol.APIOpenAI, scripted.Step{Status: 429, Header: soon}, scripted.Step{Text: finished})
		if result := w.run(w.modelTask(), ""); result.Spent.Tokens != model.Tokens() || len(w.receipts(result.Task)) != 2 {
			w.t.Errorf("spent %+v of %d", result.Spent, model.Tokens())
		}
	})
}

// closedPort holds a loopback port without listening on it, so that no other server can answer there.
func closedPort(t *testing.T) (url string) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	harness.Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	harness.Must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	harness.Must(t, err)
	return fmt.Sprintf("http://127.0.0.1:%d", bound.(*syscall.SockaddrInet4).Port)
}
