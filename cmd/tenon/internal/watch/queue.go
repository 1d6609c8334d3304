package watch

import (
	"context"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// news keeps something from being said twice in a row.
type news struct{ last string }

// is reports whether there is a text, and it is not the last one.
func (n *news) is(text string) bool {
	fresh := text != "" && text != n.last
	n.last = text
	return fresh
}

func turnOf(r protocol.Result) string {
	if r.Queued == nil {
		return ""
	}
	return string(r.Queued.For)
}

// Queues says on stderr when a task has to wait for a turn, which no event records. It returns at once, and goes on
// until ctx ends.
func Queues(ctx context.Context, conn *connection.Conn, task protocol.TaskID) {
	running := whileRunning(ctx, conn, task)
	go func() {
		var queue news
		for {
			select {
			case <-ctx.Done():
				return
			case r := <-running:
				if queue.is(turnOf(r)) {
					terminal.Note(display.In(display.Faint, display.Doing(r)))
				}
			}
		}
	}()
}
