package gateway

import (
	"net/http"
	"slices"
	"strings"
)

// A name that ends in "-" stands for all that begin so. Other headers stay behind: at some routers a header names the
// server that gets the key.
var (
	// requestHeaders say which features, project, session or client a call belongs to.
	requestHeaders = []string{
		"accept", "user-agent", "x-stainless-", "x-client-request-id", "http-referer", "x-title",
		"anthropic-", "x-anthropic-", "x-claude-code-", "x-app",
		"openai-", "x-openai-", "x-codex-", "x-responsesapi-", "originator", "version",
		"session-id", "session_id", "x-session-id", "x-session-affinity", "thread-id", "conversation_id",
		"x-goog-api-client", "x-goog-user-project", "x-gemini-api-", "x-server-timeout",
	}
	// replyHeaders say when to try again, and what to send back with the next call.
	replyHeaders = []string{
		"content-type", "retry-after", "retry-after-ms", "x-should-retry", "request-id", "x-request-id",
		"anthropic-ratelimit-", "x-ratelimit-", "x-codex-", "openai-model", "x-reasoning-included", "x-models-etag",
	}
)

func pick(from http.Header, wanted []string) http.Header {
	picked := http.Header{}
	for name, values := range from {
		lower := strings.ToLower(name)
		if slices.ContainsFunc(wanted, func(w string) bool { return lower == w || strings.HasSuffix(w, "-") && strings.HasPrefix(lower, w) }) {
			picked[name] = slices.Clone(values)
		}
	}
	return picked
}

// passedOn returns the headers of an agent's request that the endpoint gets. The run's token is in none of them.
func passedOn(from http.Header, token string) http.Header {
	picked := pick(from, requestHeaders)
	for name, values := range picked {
		// Codex asks the endpoint to leave fields out of the reply, which Tenon must read and record whole.
		if strings.HasPrefix(name, "X-Codex-Exclude") || strings.Contains(strings.Join(values, ""), token) {
			delete(picked, name)
		}
	}
	return picked
}
