package batch_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
)

func expand(actor, body string) (*batch.Batch, error) {
	request, err := protocol.ParseRequest(protocol.VerbBatchSubmit, []byte(body))
	if err != nil {
		return nil, err
	}
	return batch.Expand(actor, *request.(*protocol.BatchSpec))
}

func mustExpand(t *testing.T, actor, body string) *batch.Batch {
	t.Helper()
	b, err := expand(actor, body)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestKeysAndAfterSpanWorkspaces(t *testing.T) {
	b := mustExpand(t, "bot", `{"id":"n","agent":["a"],"tasks":[
		{"key":"all","workspace":"docs","after":["bump","t-7k2m","old/x"]},
		{"key":"bump","workspace":["shop","api"]},
		{"key":"test","workspace":["shop","api"],"after":"bump"},
		{"after":["bump@api","bump@api"]}]}`)
	var got []string
	for _, position := range b.Order {
		got = append(got, fmt.Sprint(b.Tasks[position].Spec.Key, b.Tasks[position].Spec.After))
	}
	const want = "n/bump@shop[] n/bump@api[] n/all[n/bump@shop n/bump@api t-7k2m old/x] n/test@shop[n/bump@shop] n/test@api[n/bump@api] n/4[n/bump@api]"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v\nwant %s", got, want)
	}
}

func TestAFieldReplacesItsDefaultUnlessItOnlyHoldsBack(t *testing.T) {
	b := mustExpand(t, "bot", `{"id":"n","budget":{"usd":1},"agent":["a"],"tries":2,"commit":true,"write":["src"],"env":["CI"],
		"protect":["x"],"checks":[{"run":"all"}],"after":"first","tasks":[
		{"key":"first"},
		{"files":{"a":"b"},"commit":false,"write":["docs"],"env":[],"protect":["y"],"checks":[{"run":"own"}]}]}`)
	for i, want := range []string{
		`{"key":"n/first","directive":"n","write":["src"],"protect":["x"],"checks":[{"run":"all"}],"env":["CI"],"agent":["a"],"tries":2,"commit":true}`,
		`{"key":"n/2","directive":"n","after":["n/first"],"write":["docs"],"protect":["x","y"],"checks":[{"run":"all"},{"run":"own"}],"env":[],"files":{"a":"b"}}`,
	} {
		if got, _ := json.Marshal(b.Tasks[i].Spec); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnIDDerivesFromTheSenderAndTheTasksAlone(t *testing.T) {
	id := func(actor, fields string) string {
		return mustExpand(t, actor, `{"tasks":[{}],`+fields+`}`).Directive.ID
	}
	first := id("bot", `"agent":["a"]`)
	if first != id("bot", `"agent":["a"],"shell":"h"`) || first == id("ann", `"agent":["a"]`) || first == id("bot", `"agent":["b"]`) {
		t.Error("want another id for another sender or task, and the same for another shell")
	}
}

func TestABadBatchNamesItsField(t *testing.T) {
	many := func(n int, task string) string { return strings.Repeat(task+",", n-1) + task }
	for tasks, want := range map[string]string{
		``: "tasks: is required",
		`{"key":"a","after":"b"},{"key":"b","after":"a"}`: "tasks[0].after: the tasks form a cycle: a after b after a",
		`{"key":"a","after":"a"}`:                         "tasks[0].after: the tasks form a cycle: a after a",
		`{},{"after":["1","z"]}`:                          `tasks[1].after[1]: no task of this batch has the key "z"`,
		`{"key":"2"},{}`:                                  `tasks[1].key: "2" is also the key of tasks[0]`,
		`{"key":"a","workspace":["x","y"]},{"key":"a@y"}`: `tasks[1].key: "a@y" is also`,
		`{"workspace":["x","x"]}`:                         "tasks[0].workspace: names x twice",
		`{"workspace":[]}`:                                "tasks[0].workspace: names no workspace",
		`{"files":{"a":null}}`:                            "tasks[0].files.a: want text",
		`{"from":"t-1"}`:                                  "tasks[0].from: ",
		`{"directive":"d"}`:                               "tasks[0].directive: ",
		`{"checks":[{}]}`:                                 "tasks[0].checks[0]: ",
		`{"tries":101}`:                                   "tasks[0].tries: ",
		many(1001, `{}`):                                  "tasks: has 1001 entries",
		many(501, `{"workspace":["x","y"]}`):              "tasks[500]: with one for each workspace",
		many(40, `{"workspace":["x","y"],"objective":"`+strings.Repeat("x", 60_000)+`"}`): "tasks[34]: up to here",
	} {
		if _, err := expand("bot", `{"agent":["a"],"tasks":[`+tasks+`]}`); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", tasks, err, want)
		}
	}
}
