package modelapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"unicode"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Failure is why an attempt gave no complete generation. It is empty for one that did.
type Failure string

// The ways in which an attempt fails.
const (
	Unreachable Failure = "unreachable" // no reply came
	BadKey      Failure = "bad_key"     // 401 or 403
	Quota       Failure = "quota"       // the account, not Tenon's budget, is spent; waiting does not help
	Rejected    Failure = "rejected"    // the request, or the URL, is wrong
	Unavailable Failure = "unavailable" // a rate limit, an overload or a server error
	Interrupted Failure = "interrupted" // the reply broke off, or held an error
	Incomplete  Failure = "incomplete"  // the model stopped early: at the cap, by a filter, or for an unknown reason
)

// Reply is what a raw reply means.
type Reply struct {
	Text    string
	Usage   *protocol.Usage // input includes cached tokens; nil when unknown; zero only when it is certain that nothing was generated
	Finish  string          // the end state in the API's own word
	Failure Failure
	Why     string // the failure in words
}

// Complete reports whether the model finished its answer.
func (r Reply) Complete() bool { return r.Failure == "" }

// reading is what the events of one reply add up to.
type reading struct {
	text     strings.Builder
	usage    *protocol.Usage
	finish   string
	finished bool // finish is one of the API's complete end states
	err      apiError
}

// Interpret reads a reply, streamed or not. maxOutput is the cap that was asked for, or 0.
func Interpret(api protocol.API, status int, raw []byte, maxOutput int64) Reply {
	if status/100 != 2 {
		return refusal(status, raw)
	}
	var r reading
	readable := r.read(api, raw)
	reply := Reply{Text: r.text.String(), Usage: r.usage, Finish: words(r.finish)}
	switch {
	case r.err.quota():
		reply.Failure, reply.Why = Quota, "the account's quota is spent: "+r.err.String()
	case r.err != apiError{}:
		reply.Failure, reply.Why = Interrupted, "the reply ended in an error: "+r.err.String()
	case !readable:
		reply.Failure, reply.Why = Interrupted, fmt.Sprintf("the reply is cut short or is not in the %s API's format", api)
	case r.finish == "":
		reply.Failure, reply.Why = Interrupted, "the reply ended without saying that it was finished"
	case maxOutput > 0 && r.usage != nil && r.usage.Output >= maxOutput:
		reply.Failure, reply.Why = Incomplete, fmt.Sprintf("the reply reached its cap of %d tokens", maxOutput)
	case !r.finished:
		reply.Failure, reply.Why = Incomplete, fmt.Sprintf("the model stopped early (%s)", reply.Finish)
	}
	return reply
}

// read adds up raw's events, and reports whether all of them could be read.
func (r *reading) read(api protocol.API, raw []byte) bool {
	var add func([]byte) error
	switch api {
	case protocol.APIOpenAI:
		add = r.chat
	case protocol.APIResponses:
		add = r.responses
	case protocol.APIAnthropic:
		add = (&messagesReading{reading: r}).add
	default:
		return false
	}
	readable := true
	for data := range events(raw) {
		if add(data) != nil {
			readable = false
		}
	}
	return readable
}

// events yields the data of each server-sent event, or a plain JSON reply whole.
func events(raw []byte) iter.Seq[[]byte] {
	raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
	return func(yield func([]byte) bool) {
		if bytes.HasPrefix(raw, []byte("{")) {
			yield(raw)
			return
		}
		var data []byte
		flush := func() bool {
			event := bytes.TrimSpace(data)
			data = nil
			return len(event) == 0 || string(event) == "[DONE]" || yield(event)
		}
		for line := range bytes.Lines(raw) {
			if rest, ok := bytes.CutPrefix(line, []byte("data:")); ok {
				data = append(data, rest...)
			} else if len(bytes.TrimSpace(line)) == 0 && !flush() {
				return
			}
		}
		flush()
	}
}

const statusClientClosed = 499

func refusal(status int, raw []byte) Reply {
	var body struct{ Error apiError }
	if json.Unmarshal(raw, &body) != nil || body.Error == (apiError{}) {
		body.Error = apiError{Message: string(raw)}
	}
	reply := Reply{Failure: Rejected, Why: strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, body.Error), ": ")}
	// A timeout can come after the model began; any other 4xx turns the request away.
	if status/100 == 4 && status != http.StatusRequestTimeout && status != statusClientClosed {
		reply.Usage = &protocol.Usage{}
	}
	switch {
	case status/100 == 3:
		reply.Why = fmt.Sprintf("HTTP %d: a redirect, which Tenon does not follow", status)
	case status == http.StatusPaymentRequired || body.Error.quota():
		reply.Failure = Quota
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		reply.Failure = BadKey
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests || status >= 500:
		reply.Failure = Unavailable
	}
	return reply
}

// apiError is the error object of all three APIs. Compatible servers also send a bare string, or a numeric code.
type apiError struct{ Type, Code, Message string }

func (e *apiError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	var object struct {
		Type, Message string
		Code, Details json.RawMessage
	}
	err := json.Unmarshal(data, &object)
	*e = apiError{Type: object.Type, Message: object.Message}
	if string(object.Code) != "null" {
		e.Code = strings.Trim(string(object.Code), `"`)
	}
	var details struct {
		Code string `json:"error_code"` // Anthropic's
	}
	if json.Unmarshal(object.Details, &details) == nil {
		e.Code = cmp.Or(e.Code, details.Code)
	}
	return err
}

func (e apiError) String() string { return words(cmp.Or(e.Message, e.Code, e.Type)) }

func (e apiError) quota() bool {
	switch e.Code {
	case "insufficient_quota", "credit_balance_exhausted", "organization_spend_limit_exceeded",
		"project_spend_limit_exceeded", "organization_usage_limit_exceeded", "api_key_spend_limit_exceeded",
		"enforced_spend_limit_reached", "contract_spend_limit_reached":
		return true
	}
	return e.Type == "insufficient_quota" || e.Type == "billing_error"
}

const maxWords = 300

// words makes a server's text fit on one line of a message.
func words(text string) string {
	fields := strings.FieldsFunc(text[:min(len(text), maxWords)], func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.ToValidUTF8(strings.Join(fields, " "), "")
}

// maxCount is far above any context window, and keeps sums from overflowing.
const maxCount = 1 << 32

// counted returns a usage only if it can be true. Every request has input, so a server that reports none did not count.
func counted(input, output *int64) *protocol.Usage {
	if input == nil || output == nil || *input <= 0 || *output < 0 || *input > maxCount || *output > maxCount {
		return nil
	}
	return &protocol.Usage{Input: *input, Output: *output}
}
