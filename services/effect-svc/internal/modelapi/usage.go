package modelapi

import (
	"encoding/json"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxCount is far above any context window, and keeps sums from overflowing.
const maxCount = 1 << 32

// detail is a count that a server may leave out. One that cannot be true is zero, and does not spoil the reply.
type detail int64

func (d *detail) UnmarshalJSON(data []byte) error {
	var number float64
	if json.Unmarshal(data, &number) == nil && number >= 0 && number <= maxCount {
		*d = detail(number)
	}
	return nil
}

// report is a usage as a server gave it.
type report struct {
	input, output                       *int64
	read, write, hour, reasoning, total detail
}

// usage returns a usage only if it can be true. Every request has input, so a server that reports none did not count.
// Servers differ in whether the input includes what is cached, and the output the reasoning. Their sums tell.
func (r report) usage() *protocol.Usage {
	if r.input == nil || r.output == nil || *r.input < 0 || *r.output < 0 || *r.input > maxCount || *r.output > maxCount {
		return nil
	}
	u := protocol.Usage{
		Input: *r.input, Output: *r.output, CacheRead: int64(r.read), CacheWrite: int64(r.write),
		CacheWriteHour: int64(min(r.hour, r.write)), Reasoning: int64(r.reasoning),
	}
	cached, unexplained := u.CacheRead+u.CacheWrite, int64(r.total)-u.Total()
	switch {
	case u.CacheRead > u.Input, unexplained == cached && unexplained != u.Reasoning:
		u.Input += cached
	case cached > u.Input:
		u.Input += u.CacheWrite
	}
	switch unexplained = int64(r.total) - u.Total(); {
	case u.Reasoning > u.Output:
		u.Output += max(u.Reasoning, unexplained)
	case unexplained > 0:
		u.Output += unexplained
		u.Reasoning = max(u.Reasoning, unexplained)
	}
	if u.Input == 0 {
		return nil
	}
	return &u
}

type inputDetails struct {
	Read  detail `json:"cached_tokens"`
	Write detail `json:"cache_write_tokens"`
}

type outputDetails struct {
	Reasoning detail `json:"reasoning_tokens"`
}

// written says for how long Anthropic keeps what was written to its cache.
type written struct {
	Hour detail `json:"ephemeral_1h_input_tokens"`
}

type chatUsage struct {
	Input         *int64        `json:"prompt_tokens"`
	Output        *int64        `json:"completion_tokens"`
	Total         detail        `json:"total_tokens"`
	InputDetails  inputDetails  `json:"prompt_tokens_details"`
	OutputDetails outputDetails `json:"completion_tokens_details"`
	// Compatible servers have other places for the same counts.
	Cached     detail  `json:"cached_tokens"`
	CacheHit   detail  `json:"prompt_cache_hit_tokens"`
	CacheRead  detail  `json:"cache_read_input_tokens"`
	CacheWrite detail  `json:"cache_creation_input_tokens"`
	Written    written `json:"cache_creation"`
	Reasoning  detail  `json:"reasoning_tokens"`
}

func (u chatUsage) total() *protocol.Usage {
	return report{
		input: u.Input, output: u.Output, total: u.Total,
		read:      max(u.InputDetails.Read, u.Cached, u.CacheHit, u.CacheRead),
		write:     max(u.InputDetails.Write, u.CacheWrite),
		hour:      u.Written.Hour,
		reasoning: max(u.OutputDetails.Reasoning, u.Reasoning),
	}.usage()
}

type responsesUsage struct {
	Input         *int64        `json:"input_tokens"`
	Output        *int64        `json:"output_tokens"`
	Total         detail        `json:"total_tokens"`
	InputDetails  inputDetails  `json:"input_tokens_details"`
	OutputDetails outputDetails `json:"output_tokens_details"`
}

func (u responsesUsage) total() *protocol.Usage {
	return report{
		input: u.Input, output: u.Output, total: u.Total,
		read: u.InputDetails.Read, write: u.InputDetails.Write, reasoning: u.OutputDetails.Reasoning,
	}.usage()
}

type messagesUsage struct {
	Input         int64   `json:"input_tokens"`
	CacheWrite    detail  `json:"cache_creation_input_tokens"`
	CacheRead     detail  `json:"cache_read_input_tokens"`
	Written       written `json:"cache_creation"`
	Output        *int64  `json:"output_tokens"`
	OutputDetails struct {
		Thinking detail `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	Iterations []messagesUsage `json:"iterations"`
}

// total prefers the sum of the iterations where that is larger, as it is after a compaction on the server.
func (u messagesUsage) total() *protocol.Usage {
	if u.Output == nil || u.Input < 0 {
		return nil
	}
	top := report{
		input: new(u.Input + int64(u.CacheWrite+u.CacheRead)), output: u.Output,
		read: u.CacheRead, write: u.CacheWrite, hour: u.Written.Hour, reasoning: min(u.OutputDetails.Thinking, detail(*u.Output)),
	}.usage()
	var sum protocol.Usage
	for _, iteration := range u.Iterations {
		if part := iteration.total(); part != nil {
			sum.Input += part.Input
			sum.Output += part.Output
			sum.CacheRead += part.CacheRead
			sum.CacheWrite += part.CacheWrite
			sum.CacheWriteHour += part.CacheWriteHour
			sum.Reasoning += part.Reasoning
		}
	}
	if top != nil && sum.Total() > top.Total() {
		return &sum
	}
	return top
}

// geminiUsage leaves out each count that is zero. Its candidates do not include their thoughts.
type geminiUsage struct {
	PromptTokenCount, ToolUsePromptTokenCount, CachedContentTokenCount detail
	CandidatesTokenCount, ThoughtsTokenCount, TotalTokenCount          detail
}

func (u geminiUsage) total() *protocol.Usage {
	input := u.PromptTokenCount + u.ToolUsePromptTokenCount
	total := u.TotalTokenCount
	if total == 0 {
		total = input + u.CandidatesTokenCount + u.ThoughtsTokenCount
	}
	return report{
		input: new(int64(input)), output: new(int64(u.CandidatesTokenCount)), total: total,
		read: u.CachedContentTokenCount, reasoning: u.ThoughtsTokenCount,
	}.usage()
}
