package models_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const teamToken = "made-up-team-token"

var (
	listPrices  = []string{"--input-price", "3", "--output-price", "15"}
	cachePrices = slices.Concat(listPrices, []string{"--cache-read-price", "0.3", "--cache-write-price", "3.75"})
)

// job is a workspace with a model of its own, both called name.
type job struct {
	*harness.Stack
	t         *testing.T
	name, dir string
	api       string
}

func newJob(t *testing.T, s *harness.Stack, name string, v *vendor, flags ...string) job {
	server := httptest.NewServer(v)
	t.Cleanup(server.Close)
	j := job{s, t, name, s.Workspace(name, map[string]string{"notes.txt": "draft\n"}), v.api}
	s.Tenon(j.dir, append([]string{"model", "add", name, "--api", v.api, "--url", server.URL}, flags...)...).Want(0)
	return j
}

// run has the agent make so many calls, with size bytes to a token.
func (j job) run(budget string, calls, size int) protocol.Result {
	self, err := os.Executable()
	harness.Must(j.t, err)
	return j.Tenon(j.dir, "run", "--json", "--model", j.name, "--budget", budget, "--read", self, "--accept", "auto",
		"--check", "grep -q done notes.txt", "--", self, "agent", j.api, strconv.Itoa(calls), strconv.Itoa(size)).Result()
}

func wantIn(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in %.3000s", word, text)
		}
	}
}

func TestAHundredCachedCallsCostWhatIsBilled(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	read := 0
	for api := range routes {
		v := &vendor{api: api}
		j := newJob(t, s, api, v, cachePrices...)
		result := j.run("usd=5,tokens=20000000", 100, 0)
		spent, bill := result.Spent, v.dollars()
		t.Logf("%s: $%.6f for a bill of $%.6f, and %d tokens", api, spent.USD, bill, spent.Tokens)
		want := protocol.TokenKinds{Fresh: int64(v.fresh), CacheRead: int64(v.read), CacheWrite: int64(v.written), Output: 20_000, Reasoning: 10_000}
		if result.Status != protocol.StatusCompleted || math.Abs(spent.USD-bill) > bill/100 || spent.ByKind != want || spent.Tokens != 10_930_000 {
			t.Errorf("%s: %s: %s; spent %+v, want $%g and %+v", api, result.Status, result.Message, spent, bill, want)
		}
		if read += v.read; api != "anthropic" {
			continue
		}
		// 10,000 at $6, 198,000 at $3.75, 10,692,000 at $0.30 and 30,000 at $15, for a million.
		if math.Abs(bill-4.4601) > 1e-9 {
			t.Errorf("the bill is $%g", bill)
		}
		shown := s.Tenon(j.dir, "show", string(result.Task)).Stdout
		wantIn(t, shown, "$4.46", "10,692,000 cache read, 208,000 cache write, 20,000 output, 10,000 reasoning")
	}
	resp, err := http.Get(s.HTTP + "/metrics")
	harness.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	metrics, _ := io.ReadAll(resp.Body)
	wantIn(t, string(metrics), `tenon_tokens_total{kind="reasoning"} 40000`, fmt.Sprintf(`tenon_tokens_total{kind="cache_read"} %g`, float64(read)))
}

func TestBudgetsAndFailedCalls(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	t.Run("overloads in a cached run cost little", func(t *testing.T) {
		overloaded := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(529) }
		v := &vendor{api: "anthropic", faults: map[int]http.HandlerFunc{15: overloaded, 16: overloaded, 17: overloaded}}
		// The bill is $0.45. At the input price, each overload would add $0.13.
		if result := newJob(t, s, "overloads", v, cachePrices...).run("usd=0.6", 20, 4); result.Status != protocol.StatusCompleted || result.Spent.Estimated != 3 {
			t.Errorf("%s; spent %+v", result.Message, result.Spent)
		}
	})
	t.Run("a stop says that cache prices are missing", func(t *testing.T) {
		result := newJob(t, s, "unpriced", &vendor{api: "anthropic"}, listPrices...).run("usd=0.2", 20, 0)
		wantIn(t, result.Message, "budget of usd is spent", "--cache-read-price")
	})
	t.Run("a stalled stream is left, and what it gave is charged", func(t *testing.T) {
		stall := func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = fmt.Fprintf(w, "data: {\"delta\":{\"text\":\"%s stalled\"}}\n\n", strings.Repeat("four", 9000))
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
		v := &vendor{api: "anthropic", faults: map[int]http.HandlerFunc{1: stall}}
		result := newJob(t, s, "stalled", v, cachePrices...).run("usd=5", 1, 0)
		if extra := result.Spent.Tokens - firstTokens - replyTokens; result.Status != protocol.StatusCompleted || result.Spent.Estimated != 1 || extra < 9000 {
			t.Errorf("%s; spent %+v", result.Message, result.Spent)
		}
	})
}

func TestAHeaderReachesOnlyTheEndpoint(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("TEAM_TOKEN="+teamToken))
	v := &vendor{api: "anthropic"}
	j := newJob(t, s, "headers", v, "--header", "X-Team=TEAM_TOKEN")
	if result := j.run("tokens=99999", 1, 0); result.Status != protocol.StatusCompleted || v.headers.Get("X-Team") != teamToken {
		t.Fatalf("%s; the endpoint got %v", result.Message, v.headers)
	}
	wantIn(t, harness.ReadFiles(t, j.dir)["notes.txt"], "[key removed by tenon]", "PATH=")
	wantIn(t, s.Tenon(j.dir, "model", "list").Stdout, "X-Team=TEAM_TOKEN")

	kept := s.Log("up")
	for _, event := range s.Events("") {
		var base protocol.Base
		harness.Must(t, json.Unmarshal(event.Data, &base))
		kept += fmt.Sprintf("%s %s", event.Data, base.Inline)
	}
	harness.Must(t, filepath.WalkDir(s.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			kept += string(data)
		}
		return nil
	}))
	if strings.Contains(kept+harness.ReadFiles(t, j.dir)["notes.txt"], teamToken) {
		t.Error("the header's value was kept, or given to the agent")
	}

	unset := newJob(t, s, "unset", v, "--header", "X-Team=NO_SUCH_TOKEN").run("tokens=99999", 1, 0)
	if wantIn(t, unset.Message, "NO_SUCH_TOKEN"); v.requests != 1 {
		t.Errorf("%d calls were made", v.requests)
	}
	refused := s.Tenon(j.dir, "model", "add", "m", "--api", "openai", "--url", "http://localhost", "--header", "X-Team: "+teamToken).Want(2)
	if wantIn(t, refused.Stderr, "NAME=VAR"); strings.Contains(refused.Stderr, teamToken) {
		t.Error(refused.Stderr)
	}
}

func TestAModelWithNoAgent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	answer := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `data: {"candidates":[{"content":{"parts":[{"text":"DELETE: notes.txt"}]},"finishReason":"STOP"}]}`+"\n\n")
	}
	for n, c := range []struct{ api, flag, says string }{
		{"gemini", "--id=m", ""}, {"gemini", "", "--id"}, {"openai", "--id=m:online", "--allow remote"},
	} {
		v := &vendor{api: c.api, faults: map[int]http.HandlerFunc{1: answer}}
		j := newJob(t, s, fmt.Sprint("plain", n), v, strings.Fields(c.flag)...)
		result := s.Tenon(j.dir, "run", "--json", "--model", j.name, "--objective", "Remove it", "--check", "test ! -e notes.txt", "--accept", "auto").Result()
		if wantIn(t, result.Message, c.says); (result.Status == protocol.StatusCompleted) != (c.says == "") || (v.requests == 1) != (c.says == "") {
			t.Errorf("%+v: %s after %d calls: %s", c, result.Status, v.requests, result.Message)
		}
	}
}

// The audit at the end would hold these calls to the prices of the registered model.
func TestTheShellsEndpointIsNotTakenForAModelOfItsName(t *testing.T) {
	t.Parallel()
	own := &vendor{api: "anthropic"}
	server := httptest.NewServer(own)
	defer server.Close()
	s := harness.Start(t, harness.Env("ANTHROPIC_BASE_URL="+server.URL))
	j := newJob(t, s, "anthropic", &vendor{api: "anthropic"}, listPrices...)
	self, err := os.Executable()
	harness.Must(t, err)
	s.Tenon(j.dir, "run", "--read", self, "--accept", "auto", "--check", "true", "--", self, "agent", j.api, "1", "0").Want(0)
	if own.dollars() == 0 {
		t.Error("the shell's endpoint was not called")
	}
}
