package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var escapes = lazy.Regexp(`\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)`)

// codexStdinNotice is printed on every run, and reads as if Codex were waiting.
const codexStdinNotice = "Reading additional input from stdin..."

// decode reads what it can of a JSON object: a field that changes type in a later version must not lose the event.
func decode(line []byte, event any) bool {
	_ = json.Unmarshal(line, event)
	return json.Valid(line)
}

func (o *Output) claudeEvent(line []byte) bool {
	var e struct {
		Type, Subtype, Result, Error string
		IsError                      bool `json:"is_error"`
		Attempt                      int
		Message                      struct {
			Content []struct {
				Type, Text, Name string
				Input            json.RawMessage
			}
		}
	}
	if !decode(line, &e) || e.Type == "" {
		return false
	}
	switch {
	case e.Type == "assistant":
		for _, block := range e.Message.Content {
			switch block.Type {
			case "text":
				o.say(block.Text)
			case "tool_use":
				o.used(block.Name, block.Input)
			}
		}
	case e.Type == "result" && e.IsError:
		o.failure = cmp.Or(e.Result, e.Subtype)
	case e.Type == "result":
		o.said = cmp.Or(e.Result, o.said)
	case e.Subtype == "api_retry":
		o.show(fmt.Sprintf("model call failed (%s); retry %d", e.Error, e.Attempt))
	}
	return true
}

func (o *Output) codexEvent(line []byte) bool {
	var e struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			Type, Text, Command, Message string
			Server, Tool, Query          string
			Changes                      []struct{ Path, Kind string }
		}
	}
	if !decode(line, &e) || e.Type == "" {
		return false
	}
	switch strings.TrimSpace(e.Type + " " + e.Item.Type) {
	case "item.completed agent_message":
		o.say(e.Item.Text)
	case "item.started command_execution":
		o.step(protocol.AgentStep{Tool: "shell", Command: e.Item.Command})
	case "item.started mcp_tool_call", "item.started collab_tool_call":
		o.step(protocol.AgentStep{Tool: e.Item.Tool, Detail: e.Item.Server})
	case "item.completed web_search":
		o.step(protocol.AgentStep{Tool: e.Item.Type, Detail: e.Item.Query})
	case "item.completed file_change":
		for _, change := range e.Item.Changes {
			o.step(protocol.AgentStep{Tool: change.Kind, File: change.Path})
		}
	case "error", "item.completed error":
		o.show(cmp.Or(e.Message, e.Item.Message))
	case "turn.failed":
		o.failure = cmp.Or(e.Error.Message, "the turn failed")
	}
	return true
}

func (o *Output) opencodeEvent(line []byte) bool {
	var e struct {
		Type string
		Part struct {
			Text, Tool string
			State      struct{ Input json.RawMessage }
		}
		Error struct {
			Name string
			Data struct{ Message string }
		}
	}
	if !decode(line, &e) || e.Type == "" {
		return false
	}
	switch e.Type {
	case "text":
		o.say(e.Part.Text)
	case "tool_use":
		o.used(e.Part.Tool, e.Part.State.Input)
	case "step_finish": // it has got over any earlier error, as by compacting its context
		o.failure = ""
	case "error":
		o.failure = cmp.Or(e.Error.Data.Message, e.Error.Name, "the session failed")
	}
	return true
}

func (o *Output) geminiEvent(line []byte) bool {
	var e struct {
		Type, Role, Content, Status, Message string
		Tool                                 string `json:"tool_name"`
		Parameters                           json.RawMessage
		Error                                struct{ Message string }
	}
	if !decode(line, &e) || e.Type == "" {
		return false
	}
	if e.Type == "message" && e.Role == "assistant" {
		o.pieces = append(o.pieces, e.Content[:min(len(e.Content), maxLine-len(o.pieces))]...)
		return true
	}
	o.endMessage()
	switch {
	case e.Type == "tool_use":
		o.used(e.Tool, e.Parameters)
	case e.Type == "error":
		o.show(e.Message)
	case e.Type == "result" && e.Status != "success":
		o.failure = cmp.Or(e.Error.Message, "the run failed")
	}
	return true
}

// endMessage says a message that came in pieces, over which a secret may have been spread.
func (o *Output) endMessage() {
	o.say(o.Scrub(string(o.pieces)))
	o.pieces = o.pieces[:0]
}

func (o *Output) say(text string) {
	o.said = cmp.Or(strings.TrimSpace(text), o.said)
	o.show(text)
}

func firstLine(text string) string {
	line, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if more {
		return line + " …"
	}
	return line
}
