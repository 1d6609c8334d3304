package modelapi

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/command/redact"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// Redacted stands where a key, or the value of a header, was.
const Redacted = "[key removed by tenon]"

// minSecret is the shortest value that is treated as a secret. Removing a shorter one would damage ordinary text.
const minSecret = 7

var (
	// placeholder matches what people give a local server that checks no key, such as "lm-studio" or "sk-no-key-required".
	placeholder = lazy.Regexp(`(?i)^((sk|api|key|token|no|not|none|null|empty|needed|required|used|unused|dummy|fake|` +
		`placeholder|anything|whatever|local|lm|studio|ollama|llama|cpp|vllm|your|here)[-_. ]?)+$`)
	// plainWord matches a header's value such as "production", which a model may well write by itself.
	plainWord = lazy.Regexp(`^[A-Za-z][a-z]{0,11}$`)
)

// secrets are values to remove from text.
type secrets []string

// secrets returns all that is never recorded.
func (e Endpoint) secrets() secrets {
	values := []string{e.key}
	for name := range e.headers {
		value := e.headers.Get(name)
		values = append(values, value)
		if scheme, credential, _ := strings.Cut(value, " "); slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			values = append(values, strings.TrimSpace(credential))
		}
	}
	var all secrets
	for _, value := range values {
		if len(value) >= minSecret && !placeholder().MatchString(value) {
			all = append(all, redact.Forms(value)...)
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may hold another
	return all
}

// secretsInAnswer returns what to remove from a successful reply to request, before that is used. The reply is on its
// way into files, so it keeps what the caller sent, which is no secret from the caller, and a header's plain word.
func (e Endpoint) secretsInAnswer(request []byte) secrets {
	return slices.DeleteFunc(e.secrets(), func(value string) bool {
		return bytes.Contains(request, []byte(value)) || value != e.key && plainWord().MatchString(value)
	})
}

func (s secrets) scrub(text string) string {
	for _, value := range s {
		text = strings.ReplaceAll(text, value, Redacted)
	}
	return text
}
