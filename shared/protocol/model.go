package protocol

import (
	"cmp"
	"slices"
	"strings"
)

// MaxHeaders bounds the extra headers of one model.
const MaxHeaders = 32

// Model is a registered endpoint. The key itself is never stored: KeyEnv names the worker's variable that holds it.
type Model struct {
	Name   string `json:"name"`
	API    API    `json:"api"`
	URL    string `json:"url"`
	KeyEnv string `json:"key_env,omitempty"`
	// ID is the model's name at the endpoint.
	ID string `json:"id,omitempty"`
	// Headers are sent with every call. The pointer keeps a Model comparable.
	Headers *[]Header `json:"headers,omitempty"`
	// The prices are US dollars per million tokens. [Model.Cost] says what stands in for a cache price that is not given.
	InputPrice          *float64 `json:"input_price,omitempty"`
	OutputPrice         *float64 `json:"output_price,omitempty"`
	CacheReadPrice      *float64 `json:"cache_read_price,omitempty"`
	CacheWritePrice     *float64 `json:"cache_write_price,omitempty"`
	CacheWriteHourPrice *float64 `json:"cache_write_1h_price,omitempty"`
}

// Header is an HTTP header whose value is a secret, and is never stored: Env names the variable that holds it.
type Header struct {
	Name string `json:"name"`
	Env  string `json:"env"`
}

// ExtraHeaders returns the list in Headers, or nil.
func (m Model) ExtraHeaders() []Header {
	if m.Headers == nil {
		return nil
	}
	return *m.Headers
}

// Priced reports whether the cost of a call to m can be known.
func (m Model) Priced() bool { return m.InputPrice != nil && m.OutputPrice != nil }

// Cost returns the price of a call in US dollars, or zero if m is not priced. Cached tokens with no price of their own
// cost the input price. If writes have a price and one-hour writes have none, those cost twice the input price, as
// Anthropic's do, and no less than other writes.
func (m Model) Cost(u Usage) float64 {
	if !m.Priced() {
		return 0
	}
	read := *cmp.Or(m.CacheReadPrice, m.InputPrice)
	write := *cmp.Or(m.CacheWritePrice, m.InputPrice)
	hour := write
	switch {
	case m.CacheWriteHourPrice != nil:
		hour = *m.CacheWriteHourPrice
	case m.CacheWritePrice != nil:
		hour = max(write, 2**m.InputPrice)
	}
	input := float64(u.ByKind().Fresh) * *m.InputPrice
	cached := float64(u.CacheRead)*read + float64(u.CacheWrite-u.CacheWriteHour)*write + float64(u.CacheWriteHour)*hour
	return (input + cached + float64(u.Output)**m.OutputPrice) / 1e6
}

// Usage counts the tokens of one model call. Input and Output are the wholes, and the other fields are parts of them.
type Usage struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
	// CacheRead and CacheWrite are parts of Input. CacheWriteHour is the part of CacheWrite that is kept for an hour.
	CacheRead      int64 `json:"cache_read,omitempty"`
	CacheWrite     int64 `json:"cache_write,omitempty"`
	CacheWriteHour int64 `json:"cache_write_1h,omitempty"`
	// Reasoning is a part of Output.
	Reasoning int64 `json:"reasoning,omitempty"`
}

// Total returns input and output together.
func (u Usage) Total() int64 { return u.Input + u.Output }

// ByKind splits the total into kinds that do not overlap.
func (u Usage) ByKind() TokenKinds {
	return TokenKinds{
		Fresh: u.Input - u.CacheRead - u.CacheWrite, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
		Output: u.Output - u.Reasoning, Reasoning: u.Reasoning,
	}
}

// TokenKinds counts tokens by kind. Each token is of one kind: Fresh is input that no cache served or took, and Output
// leaves out Reasoning.
type TokenKinds struct {
	Fresh      int64 `json:"fresh"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
}

func (f *fields) prices(m Model) {
	f.rule((m.InputPrice == nil) == (m.OutputPrice == nil), "output_price", "give both prices, or neither")
	price := func(value *float64, field string) {
		f.amount((*Amount)(value), field, false)
		f.rule(value == nil || *value >= 0, field, "a price must not be negative")
		f.rule(value == nil || m.Priced(), field, "give the input and output prices as well")
	}
	price(m.InputPrice, "input_price")
	price(m.OutputPrice, "output_price")
	price(m.CacheReadPrice, "cache_read_price")
	price(m.CacheWritePrice, "cache_write_price")
	price(m.CacheWriteHourPrice, "cache_write_1h_price")
	f.rule(m.API != APIAnthropic || m.CacheReadPrice == nil || m.CacheWritePrice != nil, "cache_write_price",
		"this API bills cache writes apart from other input, so give their price as well")
}

func (f *fields) headers(headers []Header) {
	const token = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	framing := []string{
		"host", "connection", "keep-alive", "upgrade", "te", "trailer", "expect", "transfer-encoding",
		"accept-encoding", "content-encoding", "content-length", "content-type",
	}
	f.rule(len(headers) <= MaxHeaders, "headers", "at most %d", MaxHeaders)
	seen := map[string]bool{}
	for _, h := range headers {
		name := strings.ToLower(h.Name)
		// A malformed name is not repeated: it may be a whole header, with its value.
		if name == "" || len(name) > MaxKey || len(name) != len(h.Name) || strings.Trim(name, token) != "" {
			f.rule(false, "headers", "want the name of a header, without its value")
			continue
		}
		f.rule(!slices.Contains(framing, name), "headers", "Tenon sets %s itself; leave it out", h.Name)
		f.rule(!seen[name], "headers", "%s is given twice", h.Name)
		f.variable(h.Env, "headers")
		seen[name] = true
	}
}
