package ledger

import (
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// maxBatchesTried bounds the batches of one actor that wait in memory for authority-svc.
const maxBatchesTried = 16

// serveBatch has a batch tried and recorded.
func (l *ledger) serveBatch(c *call) {
	if l.core.Trying(c.Actor) >= maxBatchesTried {
		l.reply(c, refusal(protocol.Problemf(protocol.ReasonOverloaded,
			"%s has %d batches that wait for authority-svc; send this one again when some have had their reply", c.Actor, maxBatchesTried)))
		return
	}
	question, err := l.core.AskBatch(c.batch)
	c.batch, c.parsed = nil, nil // the call may be held for a long time
	if l.refuse(c, err) {
		return
	}
	l.awaitReply(c, question, func(reply []byte) {
		var result protocol.BatchResult
		if !l.refuse(c, work.Decode(reply, &result)) {
			l.awaitCreated(c, result)
		}
	})
}

// awaitCreated replies to a batch once each of its submissions has its answer, or at the call's deadline.
func (l *ledger) awaitCreated(c *call, result protocol.BatchResult) {
	left := 1
	answered := func() {
		if left--; left == 0 {
			l.reply(c, result)
		}
	}
	for i := range result.Tasks {
		entry := &result.Tasks[i]
		pending := l.core.State.Pending.About(entry.Task)
		if len(pending) == 0 || !record.IsSubmission(pending[0].Verb) {
			continue
		}
		left++
		l.waiters.add(topic{request: pending[0].Seq}, waiter{c.deadline, func(a *view.Answered, _ bool) bool {
			if a != nil {
				entry.Refusal = a.Refusal
			}
			answered()
			return true
		}})
	}
	answered()
}
