// Package agents_test runs agents and models end to end. The endpoint is always scripted.
package agents_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	keyVariable = "MODEL_KEY"
	upstreamKey = "made-up-upstream-key"
)

var apis = []protocol.API{protocol.APIOpenAI, protocol.APIResponses, protocol.APIAnthropic}

// runSuite is replaced by the suite that needs namespaces of its own.
var runSuite = (*testing.M).Run

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "agent" {
		calls, _ := strconv.Atoi(os.Args[2])
		exit, _ := strconv.Atoi(os.Args[3])
		actAsAgent(calls)
		os.Exit(exit)
	}
	os.Exit(runSuite(m))
}

// actAsAgent edits notes.txt and calls the model, taking no notice of how the calls go.
func actAsAgent(calls int) {
	_ = os.WriteFile("notes.txt", []byte("done\n"), 0o644)
	for range calls {
		body := `{"model":"m","stream":true,"max_tokens":100,"messages":[{"role":"user","content":` + strconv.Quote("Go on. "+os.Getenv("SECRET")) + `}]}`
		req, _ := http.NewRequest(http.MethodPost, os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", strings.NewReader(body))
		req.Header.Set("X-Api-Key", os.Getenv("ANTHROPIC_API_KEY"))
		if resp, err := http.DefaultClient.Do(req); err == nil {
			_, _ = io.Copy(io.Discard, resp.Body)
			_ = resp.Body.Close()
		}
	}
	fmt.Println("All done.")
}

// world is a stack that holds the endpoints' key, as one test sees it.
type world struct {
	*harness.Stack
	t *testing.T
}

func start(t *testing.T, options ...harness.Option) world {
	t.Parallel()
	return world{harness.Start(t, append(options, harness.Env(keyVariable+"="+upstreamKey))...), t}
}

func (w world) each(name string, test func(w world)) {
	w.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(world{w.Stack, t})
	})
}

// name is unique to the test, and can name its workspace and its model.
func (w world) name() string { return protocol.HashOf([]byte(w.t.Name())).Short() }

// workspace holds a draft that every task here is to finish.
func (w world) workspace() string {
	return w.Workspace(w.name(), map[string]string{"notes.txt": "draft\n"})
}

func (w world) serve(model *scripted.Model) (url string) {
	server := httptest.NewServer(model)
	w.t.Cleanup(server.Close)
	return server.URL
}

// register adds the test's model.
func (w world) register(m protocol.Model) {
	w.t.Helper()
	m.Name, m.KeyEnv = w.name(), keyVariable
	harness.Must(w.t, w.Client("owner").Do(w.t.Context(), protocol.VerbModelAdd, m, &protocol.Recorded{}))
}

func (w world) endpoint(api protocol.API, first scripted.Step, rest ...scripted.Step) *scripted.Model {
	w.t.Helper()
	model := scripted.New(first, rest...)
	w.register(protocol.Model{API: api, URL: w.serve(model)})
	return model
}

// task is accepted by itself once notes.txt says done.
func (w world) task(agent ...string) protocol.TaskSpec {
	return protocol.TaskSpec{
		Objective: "Finish notes.txt", Workspace: w.name(), Proposer: protocol.Proposer{Agent: agent},
		Grant: protocol.Grant{Checks: []protocol.Check{{File: "notes.txt", Contains: "done"}}, Accept: []string{protocol.Auto}},
	}
}

func (w world) modelTask() protocol.TaskSpec {
	spec := w.task()
	spec.Model = w.name()
	return spec
}

// agentTask has this test binary act as the agent.
func (w world) agentTask(calls, exit int) protocol.TaskSpec {
	self, err := os.Executable()
	harness.Must(w.t, err)
	spec := w.modelTask()
	spec.Agent, spec.Read = []string{self, "agent", strconv.Itoa(calls), strconv.Itoa(exit)}, []string{self}
	return spec
}

// run runs a task, which must end for this reason, with these words in its message.
func (w world) run(spec protocol.TaskSpec, reason protocol.Reason, words ...string) protocol.Result {
	w.t.Helper()
	result, err := w.Client("owner").Run(w.t.Context(), spec)
	harness.Must(w.t, err)
	w.want(result, reason, words...)
	return result
}

func (w world) want(result protocol.Result, reason protocol.Reason, words ...string) {
	w.t.Helper()
	if result.Reason != reason || result.Status != reason.Status() {
		w.t.Fatalf("got %s, %s: %s; want %s", result.Status, result.Reason, result.Message, reason)
	}
	w.wantIn("the message", result.Message, words...)
}

func (w world) wantIn(what, text string, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			w.t.Errorf("%s lacks %q: %.2000s", what, word, text)
		}
	}
}

func (w world) wantNotes(dir, text string) {
	w.t.Helper()
	if got := harness.ReadFiles(w.t, dir)["notes.txt"]; got != text {
		w.t.Errorf("notes.txt holds %q, want %q", got, text)
	}
}

func (w world) blob(task protocol.TaskID, hash protocol.Hash) string {
	w.t.Helper()
	blob, err := w.Client("owner").Blob(w.t.Context(), task, hash)
	harness.Must(w.t, err)
	return string(blob)
}

func (w world) receipts(task protocol.TaskID) (receipts []protocol.ModelCompleted) {
	for _, event := range w.Events(task, protocol.KindModelCompleted) {
		receipts = append(receipts, harness.Data[protocol.ModelCompleted](w.t, event))
	}
	return receipts
}

// wantUnrecorded looks for a secret in every event, every blob and the stack's log.
func (w world) wantUnrecorded(secret string) {
	w.t.Helper()
	kept := map[string]string{"the log": w.Log("up")}
	var stored protocol.BlobList
	harness.Must(w.t, w.Client("owner").Do(w.t.Context(), protocol.VerbBlobList, protocol.BlobListRequest{}, &stored))
	if stored.More != 0 {
		w.t.Fatal("the blobs fill more than a page")
	}
	for _, hash := range stored.Blobs {
		kept["blob "+hash.Short()] = w.blob("", hash)
	}
	for _, event := range w.Events("") {
		var base protocol.Base
		harness.Must(w.t, json.Unmarshal(event.Data, &base))
		kept[fmt.Sprint("event ", event.Seq)] = string(event.Data) + string(bytes.Join(base.Inline, nil))
	}
	for where, text := range kept {
		if strings.Contains(text, secret) {
			w.t.Errorf("%s holds the secret", where)
		}
	}
}
