package modelapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const statusClientClosed = 499

// Some causes come with no status or code of their own, and show only in the endpoint's words.
var (
	noCredit = lazy.Regexp(`(?i)credit balance is too low|reached your specified (workspace )?API usage limits|` +
		`insufficient (balance|credits?|funds)|used all available credits|credits are depleted|\bspend(ing)? cap\b|budget of \$[\d,.]+ exceeded`)
	wrongKey = lazy.Regexp(`(?i)API key (not valid|expired)|(incorrect|invalid) API key`)
	tooLong  = lazy.Regexp(`(?i)(prompt|input) is too long|context[ _](length|window|size|limit)|exceeds the maximum number of tokens`)
	// Gemini words a quota for a minute and one for a day alike.
	dailyQuota = lazy.Regexp(`"quotaId":\s*"[^"]*(PerDay|Daily)`)
)

func refusal(status int, raw []byte) Reply {
	var body struct{ Error apiError } // Gemini may put it in a list
	if json.Unmarshal(bytes.Trim(raw, "[] \r\n"), &body) != nil || body.Error == (apiError{}) {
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
	case body.Error.Limit == "openrouter_in_flight_budget": // a 402 that passes once earlier calls have settled
		reply.Failure = Unavailable
	case status == http.StatusPaymentRequired || body.Error.quota():
		reply.Failure = Quota
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusBadRequest && wrongKey().MatchString(body.Error.Message):
		reply.Failure = BadKey
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests || status >= 500:
		reply.Failure = Unavailable
	}
	return reply
}

// apiError is the error object of all the APIs. Compatible servers also send a bare string, or a numeric code.
type apiError struct{ Type, Code, Message, Limit string }

func (e *apiError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	var object struct {
		Type, Message           string
		Code, Details, Metadata json.RawMessage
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
	var metadata struct {
		Limit string `json:"limit_source"` // OpenRouter's
	}
	if json.Unmarshal(object.Metadata, &metadata) == nil {
		e.Limit = metadata.Limit
	}
	if dailyQuota().Match(object.Details) {
		e.Code = "insufficient_quota"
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
	return e.Type == "insufficient_quota" || e.Type == "billing_error" || e.Type == "budget_exceeded" || noCredit().MatchString(e.Message)
}
