// Package models_test holds what Tenon charges against the bill of an endpoint that caches as the vendors do.
package models_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The context starts at firstTokens and grows by turnTokens a call. Of each reply's tokens, a third are reasoning.
const (
	firstTokens = 10_000
	turnTokens  = 2000
	replyTokens = 300
)

var routes = map[string]string{
	"anthropic": "/v1/messages", "openai": "/v1/chat/completions", "responses": "/v1/responses",
	"gemini": "/v1beta/models/m:streamGenerateContent?alt=sse",
}

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "agent" {
		calls, _ := strconv.Atoi(os.Args[3])
		size, _ := strconv.Atoi(os.Args[4])
		actAsAgent(routes[os.Args[2]], calls, size)
		return
	}
	os.Exit(m.Run())
}

type turn struct {
	Text   string `json:"text"`
	Tokens int    `json:"tokens"`
}

// actAsAgent sends a growing history, in which a token takes size bytes, and keeps its last reply and its environment. It
// repeats a call that fails, and hangs up on one that stalls.
func actAsAgent(route string, calls, size int) {
	gateway := strings.TrimSuffix(cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), os.Getenv("OPENAI_BASE_URL"), os.Getenv("GOOGLE_GEMINI_BASE_URL")), "/v1")
	token := cmp.Or(os.Getenv("ANTHROPIC_API_KEY"), os.Getenv("OPENAI_API_KEY"), os.Getenv("GEMINI_API_KEY"))
	var reply string
	ask := func(history []turn) bool {
		body, _ := json.Marshal(map[string]any{"model": "m", "stream": true, "history": history})
		req, _ := http.NewRequest(http.MethodPost, gateway+route, strings.NewReader(string(body)))
		req.Header.Set("X-Api-Key", token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			os.Exit(1)
		}
		defer func() { _ = resp.Body.Close() }()
		reply = ""
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			if reply += lines.Text(); strings.Contains(lines.Text(), "stalled") {
				return false
			}
		}
		return resp.StatusCode == http.StatusOK
	}
	var history []turn
	for n := range calls {
		tokens := turnTokens
		if n == 0 {
			tokens = firstTokens
		}
		history = append(history, turn{strconv.Itoa(n) + strings.Repeat("x", size*tokens), tokens})
		for !ask(history) {
			if strings.Contains(reply, "budget") {
				os.Exit(1)
			}
		}
	}
	_ = os.WriteFile("notes.txt", fmt.Append(nil, "done ", reply, os.Environ()), 0o644)
}

// vendor is an endpoint with a cache, which keeps its own accounts. It shares no code with what it checks.
type vendor struct {
	api    string
	faults map[int]http.HandlerFunc // by request, from 1

	mu                             sync.Mutex
	requests, cached               int
	fresh, read, written, produced int
	owed                           int // in millionths of a cent
	headers                        http.Header
}

// dollars is the bill so far.
func (v *vendor) dollars() float64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return float64(v.owed) / 1e8
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ History []turn }
	_ = json.NewDecoder(r.Body).Decode(&request)
	v.mu.Lock()
	v.requests++
	v.headers = r.Header
	fault := v.faults[v.requests]
	v.mu.Unlock()
	if fault != nil {
		fault(w, r)
		return
	}
	input := 0
	for _, t := range request.History {
		input += t.Tokens
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range v.answer(input, r.Header.Get("X-Team")) {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// answer bills a call and words its reply. Anthropic is paid for writes, and keeps the first for an hour. The others cache
// whole blocks of 128 tokens for nothing.
func (v *vendor) answer(input int, text string) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	read, short, hour := v.cached/128*128, 0, 0
	switch {
	case v.api == "anthropic" && v.cached == 0:
		hour = input
	case v.api == "anthropic":
		read, short = v.cached, input-v.cached
	}
	fresh := input - read - short - hour
	v.cached = input
	v.fresh, v.read, v.written, v.produced = v.fresh+fresh, v.read+read, v.written+short+hour, v.produced+replyTokens
	v.owed += fresh*300 + read*30 + short*375 + hour*600 + replyTokens*1500

	total := input + replyTokens
	switch v.api {
	case "anthropic":
		return []string{
			fmt.Sprintf(`{"type":"message_start","message":{"usage":{"input_tokens":0,"output_tokens":1,"cache_read_input_tokens":%d,`+
				`"cache_creation_input_tokens":%d,"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d}}}}`,
				read, short+hour, short, hour),
			fmt.Sprintf(`{"type":"content_block_delta","delta":{"text":%q}}`, text),
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":300,"output_tokens_details":{"thinking_tokens":100}}}`,
			`{"type":"message_stop"}`,
		}
	case "openai": // with the reasoning on top, as xAI counts it
		return []string{`{"choices":[{"finish_reason":"stop"}]}`, fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"completion_tokens":200,"total_tokens":%d,`+
			`"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":100}}}`, input, total, read), "[DONE]"}
	case "responses":
		return []string{fmt.Sprintf(`{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":%d,"output_tokens":300,`+
			`"total_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens_details":{"reasoning_tokens":100}}}}`, input, total, read)}
	}
	return []string{fmt.Sprintf(`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":200,`+
		`"thoughtsTokenCount":100,"totalTokenCount":%d,"cachedContentTokenCount":%d}}`, input, total, read)}
}
