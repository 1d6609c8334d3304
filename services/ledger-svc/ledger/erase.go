package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/erasure"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/advice"
)

// An erasure has three parts, and a crash in any of them is followed by the rest:
//
//	erase.go         the plan is shown, and then recorded as task.erased
//	rewrite.go       the ledger stops serving, and puts the stubs in its stream
//	erase_finish.go  the blobs, the intake and the workers follow, and erasure.finished is recorded
type erasing struct {
	// planning lets one plan be made at a time, since each reads the whole ledger.
	planning sync.Mutex
	// rewrite ends this run of the ledger, by being closed.
	rewrite chan struct{}
	asked   sync.Once
	// began is when this run did.
	began time.Time

	// failure says why this run could not rewrite the stream, and owed what each erasure was last found to wait for.
	// The ledger's lock guards both.
	failure string
	owed    map[protocol.Seq][]string
}

// askForRewrite turns further requests away at once, so that whoever is then told of the erasure cannot read what it removes.
func (l *ledger) askForRewrite() {
	l.erasing.asked.Do(func() {
		l.hub.TurnAway()
		close(l.erasing.rewrite)
	})
}

// erase answers task.erase.
func (l *ledger) erase(c *call, r protocol.EraseRequest) {
	if !l.operator(c) {
		return
	}
	t, err := view.Find(l.core.State, c.Actor, r.Task)
	if p, refused := errors.AsType[*protocol.Problem](err); refused && p.Reason == protocol.ReasonNotFound {
		err = nil // it may be a submission that was refused
	}
	if l.refuse(c, err) {
		return
	}
	if t != nil {
		r.Task = t.ID
	}
	if !l.carryOn(c, r) {
		l.then(func() { go l.planErasure(c, r) })
	}
}

// carryOn answers a request about a task whose erasure is under way, and reports whether it is.
func (l *ledger) carryOn(c *call, r protocol.EraseRequest) bool {
	e := l.core.State.Erasures.Of(r.Task)
	if e == nil {
		return false
	}
	if !e.Stubbed && !r.DryRun {
		l.erasing.failure = ""
		l.askForRewrite()
	}
	report := erasure.NewPlan(e.Task).Report()
	report.Seq, report.Owed = e.Seq, l.owedOf(*e)
	if !e.Stubbed {
		report.Failure = l.erasing.failure
	}
	l.reply(c, report)
	return true
}

func (l *ledger) planErasure(c *call, r protocol.EraseRequest) {
	l.erasing.planning.Lock()
	defer l.erasing.planning.Unlock()
	plan, others, err := l.survey(l.ctx, r.Task)
	var away []string
	if err == nil {
		away, err = l.history.stream.Away(l.ctx)
	}
	served := err == nil && l.do(func() {
		if !l.carryOn(c, r) {
			l.decideErasure(c, r, plan, others, away)
		}
	})
	if !served {
		c.done(encode(refusal(unavailable(cmp.Or(err, errStopping)))))
	}
}

func (l *ledger) decideErasure(c *call, r protocol.EraseRequest, plan *erasure.Plan, others *erasure.Others, away []string) {
	s := l.core.State
	t, err := s.Task(plan.Task)
	if l.refuse(c, err) {
		return
	}
	if p := plan.Refusal(t, s.Pending.About(plan.Task) != nil); p != nil {
		refused := refusal(p)
		if t != nil {
			refused.Task, refused.Next = t.ID, advice.BeforeErasure(&t.Task)
		}
		l.reply(c, refused)
		return
	}
	if plan.Pin.Stubs == 0 {
		l.reply(c, plan.Report())
		return
	}
	if len(away) > 0 {
		l.reply(c, refusal(protocol.Problemf(protocol.ReasonOutOfTurn,
			"the NATS server %s is away, and would keep its copy; erase when all are back", strings.Join(away, " and "))))
		return
	}
	report := others.Report()
	report.Landed = t != nil && t.Landed() != nil
	if !r.DryRun {
		if l.refuse(c, l.core.Erase(l.now, c.Request, plan.Task, plan.Event(r.Reason))) {
			return
		}
		e := *s.Erasures.Of(plan.Task)
		report.Seq, report.Owed = e.Seq, l.owedOf(e)
		l.then(l.askForRewrite)
	}
	l.reply(c, report)
}

// survey reads the ledger for what a task holds, and once more for who else holds that.
func (l *ledger) survey(ctx context.Context, task protocol.TaskID) (*erasure.Plan, *erasure.Others, error) {
	read := func(hash protocol.Hash) ([]byte, error) {
		data, err := l.wholeBlob(ctx, hash)
		if errors.Is(err, blobstore.ErrNotFound) {
			err = nil
		}
		return data, err
	}
	plan := erasure.NewPlan(task)
	if err := l.eachLine(ctx, plan.Add); err != nil || plan.Pin.Stubs == 0 {
		return plan, nil, err
	}
	if err := plan.Resolve(read); err != nil {
		return nil, nil, err
	}
	others := plan.Others()
	if err := l.eachLine(ctx, others.Add); err != nil {
		return nil, nil, err
	}
	return plan, others, others.Resolve(func(_ protocol.TaskID, hash protocol.Hash) ([]byte, error) { return read(hash) })
}

// windDownWithin bounds each wait of a ledger that is about to be rewritten.
const windDownWithin = 2 * time.Second

// windDown answers the requests that the ledger has, so that none is lost with this run.
// Whoever waits for a task is told that it still runs, and asks again.
func (l *ledger) windDown() {
	until := func(done func() bool) {
		for began, over := time.Now(), false; !over && time.Since(began) < windDownWithin; time.Sleep(time.Millisecond) {
			if !l.do(func() { over = done() }) {
				return
			}
		}
	}
	until(func() bool { return l.hub.Drained() && l.core.State.Pending.Len() == 0 && !l.waiters.awaitService() })
	until(func() bool {
		l.waiters.expire(l.now.Add(2 * protocol.MaxWait))
		return !slices.ContainsFunc(slices.Collect(maps.Values(l.held)), func(held *atomic.Int64) bool { return held.Load() > 0 })
	})
}

// awaitService reports whether a reply waits for authority-svc's answer to a question.
func (ws *waiters) awaitService() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(*ws)), func(on topic) bool { return on.question != "" })
}
