package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)`)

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
				Input            struct {
					Command, Pattern, Description string
					Path                          string `json:"file_path"`
				}
			}
		}
	}
	if !decode(line, &e) || e.Type == "" {
		return false
	}
	switch {
	case e.Type == "assistant":
		for _, block := range e.Message.Content {
			switch in := block.Input; {
			case block.Type == "text":
				o.say(block.Text)
			case block.Type == "tool_use" && in.Command != "":
				o.show("$ " + firstLine(in.Command))
			case block.Type == "tool_use":
				o.show(strings.ToLower(block.Name) + " " + firstLine(cmp.Or(in.Path, in.Pattern, in.Description)))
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
		o.show("$ " + firstLine(e.Item.Command))
	case "item.completed file_change":
		for _, change := range e.Item.Changes {
			o.show(change.Kind + " " + change.Path)
		}
	case "error", "item.completed error":
		o.show(cmp.Or(e.Message, e.Item.Message))
	case "turn.failed":
		o.failure = cmp.Or(e.Error.Message, "the turn failed")
	}
	return true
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
