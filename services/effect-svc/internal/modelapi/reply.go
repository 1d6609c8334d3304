package modelapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Failure is why an attempt gave no complete generation. It is empty for one that did.
type Failure string

// The ways in which an attempt fails.
const (
	Unreachable Failure = "unreachable" // no reply came
	BadKey      Failure = "bad_key"     // the endpoint does not take the key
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
	case r.usage != nil && stoppedAt(maxOutput, *r.usage):
		reply.Failure, reply.Why = Incomplete, fmt.Sprintf("the reply reached its cap of %d tokens", maxOutput)
	case !r.finished:
		reply.Failure, reply.Why = Incomplete, fmt.Sprintf("the model stopped early (%s)", reply.Finish)
	}
	return reply
}

// capSlack is how far past a cap a server may run that decodes several tokens at a time.
const capSlack = 16

// stoppedAt reports whether the output ends where the cap is, with its reasoning or without. Some servers call such a reply
// finished. One that went well past the cap came from a server that ignores it, and its own word holds.
func stoppedAt(maxOutput int64, u protocol.Usage) bool {
	at := func(output int64) bool { return output >= maxOutput && output <= maxOutput+capSlack }
	return maxOutput > 0 && (at(u.Output) || at(u.Output-u.Reasoning))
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
	case protocol.APIGemini:
		add = r.gemini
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

// events yields the data of each server-sent event, each item of a JSON list, or a plain JSON reply whole.
func events(raw []byte) iter.Seq[[]byte] {
	raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
	return func(yield func([]byte) bool) {
		var list []json.RawMessage
		if json.Unmarshal(raw, &list) == nil {
			for _, item := range list {
				if !yield(item) {
					return
				}
			}
			return
		}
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

const maxWords = 300

// words makes a server's text fit on one line of a message.
func words(text string) string {
	fields := strings.FieldsFunc(text[:min(len(text), maxWords)], func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.ToValidUTF8(strings.Join(fields, " "), "")
}
