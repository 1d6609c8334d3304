package modelapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const key = "made-up/secret-key"

type meter struct {
	refuse error
	ended  []modelapi.Result
}

func (m *meter) Begin(context.Context, modelapi.Request) (modelapi.Attempt, error) {
	return 1, m.refuse
}

func (m *meter) End(_ context.Context, _ modelapi.Attempt, r modelapi.Result) error {
	m.ended = append(m.ended, r)
	return nil
}

func ask(t *testing.T, api protocol.API, url string, stream bool, m *meter) (modelapi.Result, error) {
	t.Helper()
	e, err := modelapi.Resolve(protocol.Model{Name: "m", API: api, URL: url, KeyEnv: "KEY"}, func(string) string { return key + "\r\n" })
	if err != nil {
		t.Fatal(err)
	}
	call, err := modelapi.NewCall(e.Model, modelapi.Prompt{User: "hello", MaxOutput: 100, Stream: stream})
	if err != nil {
		t.Fatal(err)
	}
	client := modelapi.NewClient(m)
	defer client.Close()
	return client.Do(t.Context(), e, call, nil)
}

func TestEachEndingInEachAPI(t *testing.T) {
	const text = "a reply that is longer than one piece, ünïcode too"
	used := func(output int64) *protocol.Usage { return &protocol.Usage{Input: 41, Output: output} }
	cases := map[string]struct {
		step    scripted.Step
		failure modelapi.Failure
		usage   *protocol.Usage
	}{
		"text":             {scripted.Step{}, "", used(7)},
		"tool":             {scripted.Step{Shell: "true"}, "", used(7)},
		"no usage":         {scripted.Step{NoUsage: true}, "", nil},
		"cut":              {scripted.Step{Cut: true}, modelapi.Incomplete, used(100)},
		"cut, no usage":    {scripted.Step{Cut: true, NoUsage: true}, modelapi.Incomplete, nil},
		"cut, mislabelled": {scripted.Step{Output: 100}, modelapi.Incomplete, used(100)},
		"error inside":     {scripted.Step{StreamError: true}, modelapi.Interrupted, nil},
		"bad key":          {scripted.Step{Status: 401}, modelapi.BadKey, &protocol.Usage{}},
		"rate limit":       {scripted.Step{Status: 429}, modelapi.Unavailable, &protocol.Usage{}},
		"quota":            {scripted.Step{Status: 429, Code: "insufficient_quota"}, modelapi.Quota, &protocol.Usage{}},
		"timeout":          {scripted.Step{Status: 408}, modelapi.Unavailable, nil},
		"overload":         {scripted.Step{Status: 529}, modelapi.Unavailable, nil},
	}
	for _, api := range []protocol.API{protocol.APIOpenAI, protocol.APIResponses, protocol.APIAnthropic} {
		for _, stream := range []bool{false, true} {
			for name, c := range cases {
				t.Run(fmt.Sprint(api, "/", stream, "/", name), func(t *testing.T) {
					c.step.Text, c.step.Input, c.step.Output = text, 41, max(c.step.Output, 7)
					model, m := scripted.New(c.step), &meter{}
					server := httptest.NewServer(model)
					defer server.Close()
					got, err := ask(t, api, server.URL, stream, m)
					if api == protocol.APIAnthropic && c.usage != nil && c.usage.Input > 0 { // it reports half as cached
						c.usage = &protocol.Usage{Input: c.usage.Input, Output: c.usage.Output, CacheRead: c.usage.Input / 2}
					}
					if err != nil || got.Failure != c.failure || !cmp.Equal(got.Usage, c.usage) || len(m.ended) != 1 {
						t.Fatalf("got %+v, usage %v, %v", got.Reply, got.Usage, err)
					}
					if (got.Complete() && got.Text != text) || model.Keys()[0] != key {
						t.Errorf("text %q, keys %q", got.Text, model.Keys())
					}
					saved := append([]byte("\ufeff"), bytes.ReplaceAll(got.Raw, []byte("\n"), []byte("\r\n"))...)
					if again := modelapi.Interpret(api, got.Status, saved, 100); got.Status == 200 && !cmp.Equal(again, got.Reply) {
						t.Errorf("with CRLF and a BOM: %+v", again)
					}
					if got.Complete() {
						noPrefixLies(t, api, got)
					}
				})
			}
		}
	}
}

// noPrefixLies cuts a reply at every byte.
func noPrefixLies(t *testing.T, api protocol.API, whole modelapi.Result) {
	for n := range whole.Raw {
		cut := modelapi.Interpret(api, 200, whole.Raw[:n], 100)
		if (cut.Complete() && cut.Text != whole.Text) || (cut.Usage != nil && !cmp.Equal(cut.Usage, whole.Usage)) {
			t.Fatalf("cut at %d: %+v, usage %v", n, cut, cut.Usage)
		}
	}
}

func TestRepliesOfOtherShapes(t *testing.T) {
	for _, c := range []struct {
		api     protocol.API
		raw     string
		failure modelapi.Failure
		usage   *protocol.Usage
	}{
		{protocol.APIOpenAI, `<html>sign in</html>`, modelapi.Interrupted, nil},
		{protocol.APIOpenAI, `{"error":"model not loaded"}`, modelapi.Interrupted, nil},
		{protocol.APIOpenAI, `{"choices":[{"finish_reason":"abort"}]}`, modelapi.Incomplete, nil},
		{protocol.APIOpenAI, `{"error":null,"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":0,"completion_tokens":0}}`, "", nil},
		{protocol.APIOpenAI, `{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":-9}}`, "", nil},
		{protocol.APIOpenAI, "data: {\"choi\n\ndata: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n", modelapi.Interrupted, nil},
		{protocol.APIAnthropic, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, modelapi.Quota, nil},
		{protocol.APIResponses, `data: {"type":"error","code":"insufficient_quota","message":"pay"}`, modelapi.Quota, nil},
		{protocol.APIResponses, `{"status":"queued"}`, modelapi.Incomplete, nil},
		{protocol.APIResponses, `{"status":"completed","output":[{"type":"message","content":[{"type":"refusal"}]}]}`, modelapi.Incomplete, nil},
		{protocol.APIAnthropic, `{"stop_reason":"pause_turn"}`, modelapi.Incomplete, nil},
		{protocol.APIAnthropic, `{"stop_reason":"end_turn","usage":{"input_tokens":5,"output_tokens":1,"iterations":
			[{"input_tokens":90,"output_tokens":9},{"input_tokens":5,"output_tokens":1}]}}`, "", &protocol.Usage{Input: 95, Output: 10}},
	} {
		if got := modelapi.Interpret(c.api, 200, []byte(c.raw), 0); got.Failure != c.failure || !cmp.Equal(got.Usage, c.usage) {
			t.Errorf("%s: got %+v, usage %v", c.raw, got, got.Usage)
		}
	}
}

func TestUsageIsZeroOnlyIfNothingWasSent(t *testing.T) {
	server := httptest.NewServer(scripted.New(scripted.Step{Drop: true}))
	if got, err := ask(t, protocol.APIOpenAI, server.URL, false, &meter{}); err != nil || got.Complete() || got.Usage != nil {
		t.Errorf("dropped: %+v, %v", got, err)
	}
	server.Close()
	got, err := ask(t, protocol.APIOpenAI, server.URL, false, &meter{})
	if err != nil || got.Failure != modelapi.Unreachable || !cmp.Equal(got.Usage, &protocol.Usage{}) {
		t.Errorf("refused: %+v, %v", got, err)
	}
}

func TestNothingIsSentWithoutTheMeter(t *testing.T) {
	model, m := scripted.New(scripted.Step{}), &meter{refuse: &modelapi.BudgetError{}}
	server := httptest.NewServer(model)
	defer server.Close()
	if _, err := ask(t, protocol.APIOpenAI, server.URL, true, m); !errors.Is(err, m.refuse) || len(model.Calls())+len(m.ended) > 0 {
		t.Errorf("%v, after %d calls", err, len(model.Calls()))
	}
}

func TestCallURL(t *testing.T) {
	for base, want := range map[string]string{
		"http://h:1":                     "http://h:1/v1/chat/completions",
		"http://h/v1/":                   "http://h/v1/chat/completions",
		"http://h/v1/chat/completions":   "http://h/v1/chat/completions",
		"https://h/openai?api-version=1": "https://h/openai/chat/completions?api-version=1",
		"https://h/v1beta/openai/":       "https://h/v1beta/openai/chat/completions",
		"localhost:11434":                "<nil>",
		"https://user:word@h":            "<nil>",
	} {
		if got, _ := modelapi.CallURL(protocol.APIOpenAI, base); fmt.Sprint(got) != want {
			t.Errorf("%s gives %v, want %s", base, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	env := map[string]string{"ANTHROPIC_API_KEY": key, "OPENAI_BASE_URL": "http://local/v1"}
	getenv := func(name string) string { return env[name] }
	found, err := modelapi.Defaults(getenv)
	if err != nil || len(found) != 3 || found[0].URL != "https://api.anthropic.com" || found[1].URL != "http://local/v1" || found[2].KeyEnv != "" {
		t.Fatalf("%v, %v", found, err)
	}
	data, _ := json.Marshal(found)
	if shown := fmt.Sprintf("%v %+v %#v %s", found, found, found, data); strings.Contains(shown, key) {
		t.Errorf("the key shows in %s", shown)
	}
	if _, err := modelapi.Resolve(protocol.Model{API: protocol.APIOpenAI, URL: "http://h", KeyEnv: "UNSET"}, getenv); !strings.Contains(fmt.Sprint(err), "UNSET") {
		t.Errorf("a missing key gives %v", err)
	}
}

func TestRetry(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	const never = -1
	for _, c := range []struct {
		failure      modelapi.Failure
		header, says string
		want         time.Duration
	}{
		{modelapi.Unreachable, "", "", time.Second},
		{modelapi.Unavailable, "Retry-After", "7", 7 * time.Second},
		{modelapi.Unavailable, "Retry-After-Ms", "20", 20 * time.Millisecond},
		{modelapi.Unavailable, "Retry-After", now.Add(time.Minute).Format(http.TimeFormat), time.Minute},
		{modelapi.Unavailable, "Retry-After", "NaN", time.Second},
		{modelapi.Unavailable, "Retry-After", "3600", never},
		{modelapi.Unavailable, "X-Should-Retry", "false", never},
		{modelapi.Rejected, "X-Should-Retry", "true", time.Second},
		{modelapi.Quota, "X-Should-Retry", "true", never},
		{modelapi.BadKey, "", "", never},
		{modelapi.Incomplete, "", "", never},
	} {
		r := modelapi.Result{Reply: modelapi.Reply{Failure: c.failure}, Header: http.Header{c.header: {c.says}}}
		if wait, again := r.Retry(2, now); again != (c.want != never) || (again && wait != c.want) {
			t.Errorf("%+v: got %s, %v", c, wait, again)
		}
	}
}
