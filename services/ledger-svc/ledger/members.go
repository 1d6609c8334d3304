package ledger

import (
	"errors"
	"time"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/view"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// membership is who may connect as of one commit, and whom to tell when the server agrees.
type membership struct {
	actors  []protocol.ActorKey
	workers []protocol.Worker
	done    func(error)
}

// syncMembers brings NATS's accounts in line with the core, once that is stored.
func (l *ledger) syncMembers(done func(error)) {
	m := membership{done: done}
	m.actors, m.workers = view.Principals(l.core.State)
	l.then(func() {
		select {
		case l.members <- m:
		case <-l.ctx.Done():
		}
	})
}

func synced(recorded *protocol.Recorded, err error) any {
	if err == nil {
		return recorded
	}
	return &protocol.Refusal{Refused: true, Seq: recorded.Seq, Next: "tenon doctor", Problem: *protocol.Problemf(protocol.ReasonUnanswered,
		"this is recorded as event %d, but NATS has not taken it up yet (%v); ledger-svc keeps trying", recorded.Seq, err)}
}

// keepMembers applies each membership, and after a failure keeps trying the latest.
func (l *ledger) keepMembers() error {
	var latest membership
	var retry <-chan time.Time
	for {
		var waiting []func(error)
		select {
		case <-l.ctx.Done():
			return nil
		case <-retry:
		case latest = <-l.members:
			for waiting = append(waiting, latest.done); len(l.members) > 0; waiting = append(waiting, latest.done) {
				latest = <-l.members
			}
		}
		err := l.applyMembers(latest)
		if retry = nil; err != nil {
			l.env.Log.Error("cannot update NATS's accounts", "error", err)
			retry = time.After(2 * time.Second)
		}
		for _, done := range waiting {
			done(err)
		}
	}
}

func (l *ledger) applyMembers(m membership) error {
	var errs []error
	for _, w := range m.workers {
		errs = append(errs, l.hub.AddQueue(l.ctx, work.Effect.On(w.Host)), l.hub.AddQueue(l.ctx, work.Verifier.On(w.Host)))
	}
	return errors.Join(append(errs, l.env.Accounts.Sync(l.ctx, m.actors, m.workers))...)
}
