package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// errOutOfSeconds is the cause with which a command's context ends when the ledger finds its budget spent.
var errOutOfSeconds = errors.New("the budget of seconds is spent")

// load is what a worker has in hand. The ledger hands out the slots and keeps the budget of seconds, and needs to know.
type load struct {
	slots chan struct{}
	// freed has the load stated at once, since the ledger may be waiting to hand a slot on.
	freed chan struct{}

	mu   sync.Mutex
	jobs map[string]*usage
	// news says that there is something to state.
	news bool
}

// usage is what one job takes of its worker. The load's lock guards it.
type usage struct {
	task protocol.TaskID
	// allowed ends when the job's budget of seconds is spent.
	allowed context.Context
	cutOff  context.CancelFunc

	slot, stated bool
	// ran is the time of its commands that have ended, and since when the present one began.
	ran   time.Duration
	since time.Time
}

func newLoad(slots int) *load {
	return &load{slots: make(chan struct{}, slots), freed: make(chan struct{}, 1), jobs: map[string]*usage{}}
}

func (l *load) add(item *work.Item) *usage {
	u := &usage{task: item.Task}
	u.allowed, u.cutOff = context.WithCancel(context.Background())
	if item.OutOfSeconds {
		u.cutOff()
	}
	l.change(func() { l.jobs[item.ID] = u })
	return u
}

func (l *load) remove(id string) {
	l.change(func() {
		if l.jobs[id].stated {
			select {
			case l.freed <- struct{}{}:
			default:
			}
		}
		delete(l.jobs, id)
	})
}

// again takes the news in a further copy of an item.
func (l *load) again(item *work.Item) {
	l.change(func() {
		if u := l.jobs[item.ID]; u != nil && item.OutOfSeconds {
			u.cutOff()
		}
	})
}

func (l *load) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *load) state() work.Load {
	l.mu.Lock()
	defer l.mu.Unlock()
	stated := work.Load{Slots: cap(l.slots)}
	for id, u := range l.jobs {
		ran := u.ran
		if !u.since.IsZero() {
			ran += time.Since(u.since)
		}
		if u.slot || ran > 0 {
			u.stated = true
			stated.Running = append(stated.Running, work.Running{Work: id, Task: u.task, Slot: u.slot, Ran: ran})
		}
	}
	l.news = len(stated.Running) > 0
	return stated
}

// keepStating calls send while there is news, until ctx ends.
func (l *load) keepStating(ctx context.Context, send func()) {
	ticker := time.NewTicker(work.LoadEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-l.freed:
		}
		var news bool
		l.change(func() { news = l.news })
		if news {
			send()
		}
	}
}

// Slot takes one of the worker's slots for a heavy command. The ledger sends such work only when one is free, so this
// waits only if the ledger has not yet heard what the worker has in hand, as after a restart.
func (j *Job) Slot(ctx context.Context) (release func()) {
	l := j.host.load
	select {
	case l.slots <- struct{}{}:
	case <-j.usage.allowed.Done():
		return func() {}
	case <-ctx.Done():
		return func() {}
	}
	l.change(func() { j.usage.slot, l.news = true, true })
	return func() {
		l.change(func() { j.usage.slot = false })
		<-l.slots
	}
}

// Timed counts the time until ended is called as that of a command.
func (j *Job) Timed() (ended func()) {
	l, u := j.host.load, j.usage
	l.change(func() { u.since, l.news = time.Now(), true })
	return func() {
		l.change(func() { u.ran, u.since = u.ran+time.Since(u.since), time.Time{} })
	}
}

// WithinBudget returns a context that also ends when the ledger finds the job's budget of seconds spent.
func (j *Job) WithinBudget(ctx context.Context) (context.Context, context.CancelFunc) {
	within, cancel := context.WithCancelCause(ctx)
	if j.usage.allowed.Err() != nil {
		cancel(errOutOfSeconds)
	}
	stop := context.AfterFunc(j.usage.allowed, func() { cancel(errOutOfSeconds) })
	return within, func() {
		stop()
		cancel(nil)
	}
}

// CutOff reports whether a context from [Job.WithinBudget] has ended for that reason.
func CutOff(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errOutOfSeconds) }

// NoSeconds says that the job may start no command, or returns nil.
func (j *Job) NoSeconds() error {
	if j.usage.allowed.Err() == nil {
		return nil
	}
	return protocol.Problemf(protocol.ReasonBudget, "%v", errOutOfSeconds).At("budget.seconds")
}
