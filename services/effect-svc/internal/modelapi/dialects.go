package modelapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// content is text that comes as a string or as a list of typed parts.
type content struct {
	text    string
	refused bool
}

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" {
			c.text += part.Text
		}
		c.refused = c.refused || part.Type == "refusal"
	}
	return err
}

// chat reads a chat completion, or one chunk of it.
func (r *reading) chat(data []byte) error {
	var e struct {
		Choices []struct {
			Index          int
			Message, Delta struct{ Content content }
			FinishReason   string `json:"finish_reason"`
		}
		Usage chatUsage
		Error apiError
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	for _, choice := range e.Choices {
		if choice.Index != 0 {
			continue
		}
		r.text.WriteString(cmp.Or(choice.Delta.Content.text, choice.Message.Content.text))
		if choice.FinishReason != "" && (r.finish == "" || r.finished) { // a later "stop" does not undo a "length"
			r.finish = choice.FinishReason
			r.finished = chatFinished(r.finish)
		}
	}
	r.err = cmp.Or(r.err, e.Error)
	// Some servers send running counts; only one that comes with or after the end is the whole.
	if r.finish != "" {
		r.usage = cmp.Or(e.Usage.total(), r.usage)
	}
	return nil
}

// chatFinished knows OpenAI's words for a finished answer, and those that compatible servers pass on from their models.
func chatFinished(reason string) bool {
	return slices.Contains([]string{
		"stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence", "end_turn", "tool_use", "tool_call", "complete",
	}, strings.ToLower(reason))
}

type response struct {
	Status string
	Output []struct {
		Type    string
		Content content
	}
	IncompleteDetails struct{ Reason string } `json:"incomplete_details"`
	Usage             responsesUsage
	Error             apiError
}

// responses reads a response, or one event of its stream.
func (r *reading) responses(data []byte) error {
	var head struct {
		Type            string
		Delta, Response json.RawMessage
		Error           apiError
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	switch head.Type {
	case "":
		return r.response(data)
	case "response.completed", "response.incomplete", "response.failed":
		return r.response(head.Response)
	case "response.output_text.delta":
		var text string
		err := json.Unmarshal(head.Delta, &text)
		r.text.WriteString(text)
		return err
	case "error":
		var flat apiError
		err := json.Unmarshal(data, &flat)
		r.err = cmp.Or(head.Error, flat)
		return err
	}
	return nil
}

func (r *reading) response(data []byte) error {
	var e response
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	r.finish, r.finished = cmp.Or(e.IncompleteDetails.Reason, e.Status), e.Status == "completed" && e.IncompleteDetails.Reason == ""
	r.usage, r.err = e.Usage.total(), cmp.Or(r.err, e.Error)
	var text strings.Builder
	for _, item := range e.Output {
		if item.Type == "message" {
			text.WriteString(item.Content.text)
		}
		if item.Content.refused {
			r.finish, r.finished = "refusal", false
		}
	}
	if text.Len() > 0 {
		r.text.Reset()
		r.text.WriteString(text.String())
	}
	return nil
}

type messagesReading struct {
	*reading
	counts messagesUsage
}

// add reads an Anthropic message, or one event of its stream.
func (r *messagesReading) add(data []byte) error {
	var e struct {
		Type       string
		Content    content
		StopReason string                `json:"stop_reason"`
		Block      struct{ Text string } `json:"content_block"`
		Message    struct{ Usage messagesUsage }
		Delta      struct {
			Text       string
			StopReason string `json:"stop_reason"`
		}
		Usage messagesUsage
		Error apiError
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	r.text.WriteString(e.Content.text + e.Block.Text + e.Delta.Text)
	r.err = cmp.Or(r.err, e.Error)
	// Counts are cumulative, and an event may leave any out. The output count of message_start is not final.
	for _, u := range []messagesUsage{e.Message.Usage, e.Usage} {
		r.counts.Input = max(r.counts.Input, u.Input)
		r.counts.CacheWrite = max(r.counts.CacheWrite, u.CacheWrite)
		r.counts.CacheRead = max(r.counts.CacheRead, u.CacheRead)
		r.counts.Written.Hour = max(r.counts.Written.Hour, u.Written.Hour)
		r.counts.OutputDetails.Thinking = max(r.counts.OutputDetails.Thinking, u.OutputDetails.Thinking)
	}
	if e.Usage.Output != nil {
		r.counts.Output, r.counts.Iterations = e.Usage.Output, e.Usage.Iterations
	}
	if stop := cmp.Or(e.StopReason, e.Delta.StopReason); stop != "" {
		r.finish, r.finished = stop, slices.Contains([]string{"end_turn", "stop_sequence", "tool_use"}, stop)
	}
	if r.finish != "" {
		r.usage = r.counts.total()
	}
	return nil
}

// gemini reads a response of Gemini's API, or one chunk of it.
func (r *reading) gemini(data []byte) error {
	var e struct {
		Candidates []struct {
			Index   int
			Content struct {
				Parts []struct {
					Text    string
					Thought bool
				}
			}
			FinishReason string
		}
		PromptFeedback struct{ BlockReason string }
		UsageMetadata  geminiUsage
		Error          apiError
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	finish := e.PromptFeedback.BlockReason
	for _, candidate := range e.Candidates {
		if candidate.Index != 0 {
			continue
		}
		for _, part := range candidate.Content.Parts {
			if !part.Thought {
				r.text.WriteString(part.Text)
			}
		}
		finish = cmp.Or(finish, candidate.FinishReason)
	}
	if finish != "" && (r.finish == "" || r.finished) {
		r.finish, r.finished = finish, finish == "STOP"
	}
	r.err = cmp.Or(r.err, e.Error)
	// Each chunk has the counts so far.
	if r.finish != "" {
		r.usage = cmp.Or(e.UsageMetadata.total(), r.usage)
	}
	return nil
}
