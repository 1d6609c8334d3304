package ledger

import (
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Bounds on live output, which is a convenience: the record has its own copy.
const (
	taskOutputBytes = 512 << 10
	allOutputBytes  = 32 << 20
	outputKept      = time.Minute
	chunkOverhead   = 128
)

type numbered struct {
	protocol.Chunk
	number uint64
}

type taskOutput struct {
	chunks []numbered
	bytes  int
	last   time.Time
}

// liveOutput keeps the latest that each task has printed.
type liveOutput struct {
	tasks  map[protocol.TaskID]*taskOutput
	bytes  int
	number uint64
}

func (o *liveOutput) add(now time.Time, c work.Chunk) {
	if o.tasks == nil {
		// Numbers go on rising across a restart, so that a watcher's position stays behind new output.
		o.tasks, o.number = map[protocol.TaskID]*taskOutput{}, uint64(now.UnixMicro())
	}
	t := o.tasks[c.Task]
	if t == nil {
		t = &taskOutput{}
		o.tasks[c.Task] = t
	}
	o.number++
	size := len(c.Data) + chunkOverhead
	t.chunks, t.bytes, t.last, o.bytes = append(t.chunks, numbered{c.Chunk, o.number}), t.bytes+size, now, o.bytes+size
	for len(t.chunks) > 0 && (t.bytes > taskOutputBytes || o.bytes > allOutputBytes) {
		size := len(t.chunks[0].Data) + chunkOverhead
		t.chunks[0], t.chunks, t.bytes, o.bytes = numbered{}, t.chunks[1:], t.bytes-size, o.bytes-size
	}
}

func (o *liveOutput) since(task protocol.TaskID, after uint64) protocol.Output {
	out := protocol.Output{Chunks: []protocol.Chunk{}, After: after}
	if t := o.tasks[task]; t != nil {
		for _, c := range t.chunks {
			if c.number > after {
				out.Chunks, out.After = append(out.Chunks, c.Chunk), c.number
			}
		}
	}
	return out
}

func (o *liveOutput) expire(now time.Time) {
	for id, t := range o.tasks {
		if now.Sub(t.last) > outputKept {
			o.bytes -= t.bytes
			delete(o.tasks, id)
		}
	}
}

// chunk takes live output from a task's own workers.
func (l *ledger) chunk(from work.Principal, c work.Chunk) {
	l.do(func() {
		if l.core.Works(from, c.Task) {
			l.output.add(l.now, c)
			l.waiters.wake(topic{task: c.Task}, nil)
		}
	})
}

func (l *ledger) readOutput(c *call, task protocol.TaskID, after uint64) {
	l.hold(topic{task: task}, c.deadline, func(last bool) bool {
		t, err := l.core.State.Task(task)
		if l.refuse(c, err) {
			return true
		}
		out := l.output.since(task, after)
		out.Settled = l.core.Dispatch.View(t, l.now).Status() != protocol.StatusRunning
		if len(out.Chunks) == 0 && !out.Settled && !last {
			return false
		}
		l.reply(c, out)
		return true
	})
}
