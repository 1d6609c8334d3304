package scripted

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

type object = map[string]any

// reply is one step on its way out. Each API's method walks the stream's events, which a plain reply leaves unsent,
// and ends with the whole object.
type reply struct {
	Step
	request request
	number  int
	w       http.ResponseWriter
	gone    <-chan struct{}
}

func failure(kind, message string) object {
	return object{"type": "error", "error": object{"type": kind, "code": kind, "message": message}}
}

func (r *reply) whole(status int, body object) {
	if status == http.StatusOK && r.request.Stream {
		return
	}
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(status)
	_ = json.NewEncoder(r.w).Encode(body)
}

func (r *reply) send(event string) {
	if r.request.Stream {
		r.w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprint(r.w, event, "\n\n")
		_ = http.NewResponseController(r.w).Flush()
	}
}

func (r *reply) data(body object) { r.send("data: " + encode(body)) }

func (r *reply) event(kind string, body object) {
	r.send("event: " + kind + "\ndata: " + encode(with(body, object{"type": kind})))
}

// survives plays what the step says happens in mid-reply, and reports whether the reply goes on.
func (r *reply) survives(sendError func(object)) bool {
	if r.Hold != nil {
		select {
		case <-r.Hold:
		case <-r.gone:
			return false
		}
	}
	if r.Drop {
		panic(http.ErrAbortHandler)
	}
	if r.StreamError {
		body := failure("overloaded_error", "Overloaded")
		sendError(body)
		r.whole(http.StatusOK, body)
	}
	return !r.StreamError
}

func (r *reply) callsTool() bool { return r.Shell != "" || r.Tool != "" }

// toolCall returns the step's call. A command is worded for whichever shell tool the caller offered, or else the usual one.
func (r *reply) toolCall(usual string) (name string, arguments object) {
	if r.Tool != "" {
		return r.Tool, r.Arguments
	}
	for _, tool := range r.request.toolNames() {
		switch {
		case tool == "bash": // opencode's
			return tool, object{"command": r.Shell, "description": "Run a command"}
		case tool == "shell_command":
			return tool, object{"command": r.Shell}
		case tool == "shell" && usual == "exec_command": // an older Codex's
			return tool, object{"command": []string{"sh", "-c", r.Shell}}
		}
	}
	if usual == "exec_command" {
		return usual, object{"cmd": r.Shell}
	}
	return usual, object{"command": r.Shell}
}

// pieces splits the text as a model's stream would.
func (r *reply) pieces() (pieces []string) {
	for piece := range slices.Chunk([]rune(r.Text), 16) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}

// finish picks the end state from an API's words for a finished text, a tool call and a cut.
func (r *reply) finish(text, tool, cut string) string {
	switch {
	case r.Finish != "":
		return r.Finish
	case r.Cut:
		return cut
	case r.callsTool():
		return tool
	}
	return text
}

func (r *reply) usage(counts object) object {
	if r.NoUsage {
		return nil
	}
	return object{"usage": counts}
}

func (r *reply) id(prefix string) string { return fmt.Sprintf("%s_scripted_%d", prefix, r.number) }

func with(base object, more ...object) object {
	merged := object{}
	maps.Copy(merged, base)
	for _, fields := range more {
		maps.Copy(merged, fields)
	}
	return merged
}

func encode(body object) string {
	data, _ := json.Marshal(body) // only strings, numbers, lists and objects go in
	return string(data)
}
