package gateway_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/gateway"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	key      = "made-up-upstream-key"
	streamed = `{"model":"asked","stream":true}`
)

var routes = []string{"/v1/messages", "/v1/responses", "/v1/chat/completions"}

type meter struct {
	mu            sync.Mutex
	budget, spent int64
	endErr        error
	begun         []modelapi.Request
	ended         chan modelapi.Result
}

func (m *meter) Begin(_ context.Context, req modelapi.Request) (modelapi.Attempt, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.budget > 0 && m.spent >= m.budget {
		return 0, &modelapi.BudgetError{}
	}
	m.begun = append(m.begun, req)
	return modelapi.Attempt(len(m.begun)), nil
}

func (m *meter) End(ctx context.Context, _ modelapi.Attempt, r modelapi.Result) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Usage != nil {
		m.spent += r.Usage.Total()
	}
	if ctx.Err() == nil {
		m.ended <- r
	}
	return m.endErr
}

type rig struct {
	*gateway.Gateway
	t        *testing.T
	url      string
	upstream *httptest.Server
	meter    *meter
}

func start(t *testing.T, model http.Handler, m *meter, change ...func(*gateway.Config)) *rig {
	t.Helper()
	upstream := httptest.NewServer(model)
	t.Cleanup(upstream.Close)
	env := map[string]string{"ANTHROPIC_BASE_URL": upstream.URL, "OPENAI_BASE_URL": upstream.URL, "ANTHROPIC_API_KEY": key, "OPENAI_API_KEY": key}
	endpoints, err := modelapi.Defaults(func(name string) string { return env[name] })
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err = errors.Join(err, listenErr); err != nil {
		t.Fatal(err)
	}
	m.ended = make(chan modelapi.Result, 100)
	config := gateway.Config{Endpoints: endpoints, Meter: m}
	for _, apply := range change {
		apply(&config)
	}
	g := gateway.New(config)
	go func() { _ = g.Serve(listener) }()
	t.Cleanup(func() { _ = g.Close() })
	return &rig{g, t, "http://" + listener.Addr().String(), upstream, m}
}

// open posts a body, and returns as soon as the reply's head is there.
func (r *rig) open(path, body string, header ...string) (int, http.Header, io.ReadCloser) {
	req, _ := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+r.Token())
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultTransport.RoundTrip(req) //nolint:bodyclose // the caller closes it
	if err != nil {
		r.t.Error(err)
		return 0, nil, http.NoBody
	}
	return resp.StatusCode, resp.Header, resp.Body
}

func (r *rig) post(path, body string, header ...string) (int, http.Header, string) {
	status, head, reply := r.open(path, body, header...)
	defer func() { _ = reply.Close() }()
	text, _ := io.ReadAll(reply)
	return status, head, string(text)
}

func TestForwardsAndMetersEachAPI(t *testing.T) {
	model := scripted.New(scripted.Step{Text: "hello"})
	r := start(t, model, &meter{})
	for _, route := range routes {
		for _, body := range []string{`{"model":"asked"}`, `{"stream":true,"stream_options":{"include_usage":false}}`} {
			status, _, reply := r.post(route+"?beta=true&other=1", body, "Anthropic-Beta", "b", "Cookie", "c", "X-Api-Key", "own")
			if ended := <-r.meter.ended; status != 200 || reply != string(ended.Raw) || !ended.Complete() {
				t.Errorf("%s %s: %d %s", route, body, status, reply)
			}
		}
	}
	for _, call := range model.Calls() {
		if call.Key != key || call.Header.Get("Anthropic-Beta") != "b" || call.Header.Get("Cookie") != "" ||
			!strings.HasSuffix(call.Path, "?beta=true") || strings.Contains(fmt.Sprint(call.Header), r.Token()) {
			t.Errorf("the endpoint got %s %v", call.Path, call.Header)
		}
	}
	if r.meter.spent != model.Tokens() || r.LastFailure() != "" {
		t.Errorf("metered %d of %d; %s", r.meter.spent, model.Tokens(), r.LastFailure())
	}
}

func TestWhatIsNotForwarded(t *testing.T) {
	model := scripted.New(scripted.Step{})
	r := start(t, model, &meter{})
	for _, c := range []struct {
		path, body string
		want       int
	}{
		{"/v1/files", `{}`, 404},
		{"/v1/messages/batches", `{}`, 404},
		{"/v1/messages/count_tokens", `{}`, 200},
		{"/v1/responses", `{"background":true}`, 400},
		{"/v1/responses", `{"Background":true}`, 400},
		{"/v1/responses", `{"tools":[{"type":"function"},{"type":"web_search"}]}`, 400},
		{"/v1/responses", `{"input":[{"tools":[{"type":"mcp"}]}]}`, 400},
		{"/v1/messages", `{"mcp_servers":[{}]}`, 400},
		{"/v1/messages", `null`, 400},
		{"/v1/messages", `{"stream":"yes"}`, 400},
		{"/v1/messages", strings.Repeat(" ", modelapi.MaxBody+1), 413},
	} {
		if status, _, reply := r.post(c.path, c.body); status != c.want {
			t.Errorf("%s %.60s: %d %s", c.path, c.body, status, reply)
		}
	}
	other := start(t, model, &meter{}, func(c *gateway.Config) { c.Endpoints = nil })
	if status, _, _ := r.post(routes[0], streamed, "Authorization", "Bearer "+other.Token()); status != 401 {
		t.Errorf("another run's token: %d", status)
	}
	if other.post(routes[0], streamed); !strings.Contains(other.LastFailure(), "ANTHROPIC_API_KEY") {
		t.Errorf("with no endpoint: %s", other.LastFailure())
	}
	if len(model.Calls())+len(r.meter.begun) > 0 {
		t.Errorf("%d calls got through", len(model.Calls()))
	}
}

func TestPinsTheModelAndAllowsHostedToolsOnRequest(t *testing.T) {
	model := scripted.New(scripted.Step{})
	r := start(t, model, &meter{}, func(c *gateway.Config) { c.Endpoints[0].ID, c.HostedTools = "pinned", true })
	r.post(routes[0], `{"model":"dear","model":"dear","models":["dear"],"tools":[{"type":"web_search"}]}`)
	if calls := model.Calls(); len(calls) != 1 || string(calls[0].Body) != `{"model":"pinned","tools":[{"type":"web_search"}]}` {
		t.Errorf("the endpoint got %+v", calls)
	}
}

func TestFollowsNoRedirect(t *testing.T) {
	elsewhere := scripted.New(scripted.Step{})
	server := httptest.NewServer(elsewhere)
	defer server.Close()
	r := start(t, http.RedirectHandler(server.URL+routes[0], http.StatusTemporaryRedirect), &meter{})
	if status, header, _ := r.post(routes[0], streamed); status != 502 || header.Get("Location") != "" || len(elsewhere.Calls()) > 0 {
		t.Errorf("%d %v", status, header)
	}
}

func TestScrubsAnEchoedKey(t *testing.T) {
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Request-Id", key)
		w.WriteHeader(http.StatusUnauthorized)
		for _, piece := range []string{`{"error":{"message":"bad ` + key[:9], key[9:] + `"}}`} {
			_, _ = io.WriteString(w, piece)
			_ = http.NewResponseController(w).Flush()
		}
	}), &meter{})
	_, header, reply := r.post(routes[0], `{"system":"`+key+`"}`)
	ended := <-r.meter.ended
	all := fmt.Sprint(header, reply, r.LastFailure(), ended.Header, ended.Why, string(ended.Raw), string(r.meter.begun[0].Body))
	if strings.Contains(all, key) || !strings.Contains(reply, modelapi.Redacted) || !strings.Contains(r.LastFailure(), "ANTHROPIC_API_KEY") {
		t.Error(all)
	}
}

func TestConcurrentCallsOvershootByOne(t *testing.T) {
	model := scripted.New(scripted.Step{Input: 390, Output: 10})
	slow := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond) // an endpoint's latency, in which unqueued calls would overlap
		model.ServeHTTP(w, r)
	})
	r := start(t, slow, &meter{budget: 1000})
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			if status, header, _ := r.post(routes[0], streamed); status != 200 && (status != 429 || header.Get("X-Should-Retry") != "false") {
				t.Errorf("%d %v", status, header)
			}
		})
	}
	calls.Wait()
	<-r.Halted()
	if _, spent := errors.AsType[*modelapi.BudgetError](r.Err()); !spent || model.Tokens() != 1200 {
		t.Errorf("%v after %d tokens", r.Err(), model.Tokens())
	}
}

func readUntil(t *testing.T, stream io.Reader, text string) {
	t.Helper()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return
		}
	}
	t.Fatalf("the stream lacks %q", text)
}

func TestStreamsAtOnceAndChargesAnAgentThatHangsUp(t *testing.T) {
	for _, route := range routes {
		hold := make(chan struct{})
		model := scripted.New(scripted.Step{Text: "early", Hold: hold})
		r := start(t, model, &meter{})
		_, _, stream := r.open(route, streamed)
		readUntil(t, stream, "early")
		_ = stream.Close()
		close(hold)
		if ended := <-r.meter.ended; ended.Usage == nil || ended.Usage.Total() != model.Tokens() {
			t.Errorf("%s: usage %v", route, ended.Usage)
		}
	}
}

func TestCloseEndsEveryAttemptAndTheToken(t *testing.T) {
	r := start(t, scripted.New(scripted.Step{Text: "early", Hold: make(chan struct{})}), &meter{})
	_, _, stream := r.open(routes[0], streamed)
	defer func() { _ = stream.Close() }()
	readUntil(t, stream, "early")
	if err := r.Close(); err != nil || len(r.meter.ended) != 1 {
		t.Fatalf("%v; %d attempts ended", err, len(r.meter.ended))
	}
	if ended := <-r.meter.ended; ended.Usage != nil || ended.Complete() || r.Err() != nil || r.LastFailure() != "" {
		t.Errorf("%+v; %v; %s", ended.Reply, r.Err(), r.LastFailure())
	}
	late, w := httptest.NewRequest(http.MethodPost, routes[0], strings.NewReader(streamed)), httptest.NewRecorder()
	late.Header.Set("X-Api-Key", r.Token())
	if r.ServeHTTP(w, late); w.Code != 401 {
		t.Errorf("after Close: %d", w.Code)
	}
}

func TestAnUnrecordedReplyNeverEndsForTheAgent(t *testing.T) {
	for i, last := range []string{"message_stop", "response.completed", "[DONE]"} {
		for body, end := range map[string]string{streamed: last, `{}`: "hello"} {
			r := start(t, scripted.New(scripted.Step{Text: "hello"}), &meter{endErr: io.ErrClosedPipe})
			_, _, reply := r.post(routes[i], body)
			if <-r.Halted(); strings.Contains(reply, end) || !errors.Is(r.Err(), io.ErrClosedPipe) {
				t.Errorf("%v: %s", r.Err(), reply)
			}
		}
	}
}

func TestAnUnreachableEndpointIsExplainedAndGivenUpOn(t *testing.T) {
	r := start(t, scripted.New(scripted.Step{}), &meter{})
	r.upstream.Close()
	for _, again := range []string{"true", "true", "true", "false"} {
		status, header, _ := r.post(routes[0], streamed)
		if ended := <-r.meter.ended; status != 502 || header.Get("X-Should-Retry") != again || *ended.Usage != (protocol.Usage{}) {
			t.Errorf("%d %v", status, header)
		}
	}
	if !strings.Contains(r.LastFailure(), "check its URL") {
		t.Error(r.LastFailure())
	}
}
