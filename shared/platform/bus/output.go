package bus

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Live output is for a person to watch, so past these bounds it is left out. The record has its own copy.
const (
	outputPerSecond = 1 << 20
	outputChunk     = 32 << 10
	outputBacklog   = 4 << 20
	// Each message counts for at least this, which bounds their number too.
	outputMinCost = 256
)

// Output returns a writer whose bytes reach whoever watches the task. It never blocks and never fails.
func (b *Bus) Output(task protocol.TaskID, source string) io.WriteCloser {
	return &output{outbox: b.outbox, task: task, source: source}
}

type output struct {
	outbox *Queue[outgoing]
	task   protocol.TaskID
	source string

	mu    sync.Mutex
	since time.Time
	spent int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if now := time.Now(); now.Sub(o.since) > time.Second {
		o.since, o.spent = now, 0
	}
	for piece := range slices.Chunk(p, outputChunk) {
		if o.spent >= outputPerSecond || o.outbox.Bytes() > outputBacklog {
			break
		}
		o.spent += max(len(piece), outputMinCost)
		if line, err := Encode(work.Chunk{Task: o.task, Chunk: protocol.Chunk{Source: o.source, Data: piece}}); err == nil {
			o.outbox.Put(outgoing{line: line, output: true}, len(line))
		}
	}
	return len(p), nil
}

func (*output) Close() error { return nil }
