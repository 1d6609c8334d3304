package modelapi

import (
	"net/http"
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// maxRetryWait is the longest wait that a server can ask for. Past it Tenon gives up, and never retries sooner.
	maxRetryWait = 2 * time.Minute
)

// Retry says whether to try again after this result, the failures-th failure in a row, and how long to wait first.
func (r Result) Retry(failures int, now time.Time) (time.Duration, bool) {
	if !r.retryable() {
		return 0, false
	}
	if seconds, ok := r.retryAfter(now); ok {
		if seconds > maxRetryWait.Seconds() {
			return 0, false
		}
		return time.Duration(seconds * float64(time.Second)), true
	}
	return min(firstBackoff<<min(max(failures-1, 0), 8), maxBackoff), true
}

func (r Result) retryable() bool {
	if r.Complete() || r.Failure == Quota || r.Failure == Incomplete {
		return false
	}
	switch r.Header.Get("X-Should-Retry") {
	case "true":
		return true
	case "false":
		return false
	}
	return r.Failure == Unreachable || r.Failure == Unavailable || r.Failure == Interrupted
}

// retryDelay finds the wait that Gemini asks for, which is in the error and in no header.
var retryDelay = lazy.Regexp(`"retryDelay":\s*"([\d.]+)s"`)

func (r Result) retryAfter(now time.Time) (seconds float64, ok bool) {
	if match := retryDelay().FindSubmatch(r.Raw); match != nil && r.Failure == Unavailable {
		s, err := strconv.ParseFloat(string(match[1]), 64)
		return s, err == nil
	}
	h := r.Header
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return ms / 1000, true
	}
	if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s >= 0 {
		return s, true
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(at.Sub(now).Seconds(), 0), true
	}
	return 0, false
}
