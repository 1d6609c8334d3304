package ledger

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/core"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// topic is what a waiter waits on. One field is set; the zero topic is any new event.
type topic struct {
	task     protocol.TaskID
	request  protocol.Seq
	question string
}

// waiter is a reply that is being held.
type waiter struct {
	deadline time.Time
	// try replies and returns true if it can, which it must when last is set. A request's topic comes with its answer.
	try func(answer *view.Answered, last bool) bool
}

type waiters map[topic][]waiter

func (ws *waiters) add(on topic, w waiter) {
	if *ws == nil {
		*ws = waiters{}
	}
	(*ws)[on] = append((*ws)[on], w)
}

// offer keeps those of a topic's waiters for which done is false. Done may add further ones.
func (ws *waiters) offer(on topic, done func(waiter) bool) {
	list, waits := (*ws)[on]
	if !waits {
		return
	}
	delete(*ws, on)
	if list = slices.DeleteFunc(list, done); len(list) > 0 {
		(*ws)[on] = append(list, (*ws)[on]...)
	}
}

func (ws *waiters) wake(on topic, answer *view.Answered) {
	ws.offer(on, func(w waiter) bool { return w.try(answer, false) })
}

func (ws *waiters) expire(now time.Time) {
	var due []topic
	for on, list := range *ws {
		if slices.ContainsFunc(list, func(w waiter) bool { return now.After(w.deadline) }) {
			due = append(due, on)
		}
	}
	for _, on := range due {
		ws.offer(on, func(w waiter) bool { return now.After(w.deadline) && w.try(nil, true) })
	}
}

// hold calls try now, and again whenever there is news on a topic, until it replies.
func (l *ledger) hold(on topic, deadline time.Time, try func(last bool) bool) {
	if !try(false) {
		l.waiters.add(on, waiter{deadline, func(_ *view.Answered, last bool) bool { return try(last) }})
	}
}

// notify wakes those who wait for what the core has just done.
func (l *ledger) notify(out core.Output) {
	for i := range out.Answered {
		a := &out.Answered[i]
		l.waiters.wake(topic{request: a.Request, question: a.Question}, a)
	}
	for _, id := range out.Touched {
		l.waiters.wake(topic{task: id}, nil)
	}
	if len(out.Lines) > 0 {
		l.waiters.wake(topic{}, nil)
	}
}
