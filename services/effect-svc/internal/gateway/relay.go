package gateway

import (
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// lastEvent matches the first line of the event that ends a stream, in any of the APIs.
var lastEvent = lazy.Regexp(
	`^(event: ?|data: ?\{\s*"type": ?")(message_stop|response\.(completed|incomplete|failed))\b|^data: ?\[DONE\]|` +
		`^data: ?\{.*"(finishReason|blockReason)": ?"`)

// relay passes a stream on as it arrives, but holds its last event, or a plain reply whole, until finish. So the agent
// sees no reply end before that reply is recorded.
type relay struct {
	w         http.ResponseWriter
	status    int
	header    http.Header
	streaming bool
	held      []byte
	gone      bool // the agent stopped reading
}

func (r *relay) Head(status int, header http.Header) {
	r.status = status
	r.header = pick(header, replyHeaders)
	if status == http.StatusOK && strings.HasPrefix(header.Get("Content-Type"), "text/event-stream") {
		r.streaming = true
		r.writeHead()
		r.write(nil)
	}
}

func (r *relay) Line(line []byte) {
	if !r.streaming || len(r.held) > 0 || lastEvent().Match(line) {
		r.held = append(r.held, line...)
		return
	}
	r.write(line)
}

func (r *relay) finish() {
	if !r.streaming {
		r.writeHead()
	}
	r.write(r.held)
}

func (r *relay) writeHead() {
	maps.Copy(r.w.Header(), r.header)
	r.w.WriteHeader(r.status)
}

func (r *relay) write(data []byte) {
	if r.gone {
		return
	}
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(ioTimeout))
	_, err := r.w.Write(data)
	r.gone = err != nil || control.Flush() != nil
}
