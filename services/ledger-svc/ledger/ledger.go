// Package ledger is ledger-svc, the only writer. It is the shell around [core.Core]: it stores what the core admits,
// and holds back every reply until that is on disk.
//
// An actor's request comes in at request.go, and a service's answer at [ledger.answer]. What the core makes of either
// leaves through [ledger.flush]. The scenarios in testdata show the core's rules.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/blobstore"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/eventview"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/hub"
	"github.com/tenon-runtime/tenon/services/ledger-svc/internal/index"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/admit"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/checkpoint"
	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/core"
	"github.com/tenon-runtime/tenon/shared/platform/service"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

const (
	tickEvery = 250 * time.Millisecond
	// lastWrite is how long a shutdown waits for the last commit.
	lastWrite = 5 * time.Second
)

type ledger struct {
	env service.Env
	// ctx lasts until the last commit is stored; fail ends it with a cause.
	ctx  context.Context
	fail context.CancelCauseFunc

	index   *index.Index
	keeper  *checkpoint.Keeper
	blobs   *blobstore.Store
	history *history
	writer  *writer
	view    *eventview.View
	hub     *hub.Hub
	metrics *metrics
	// unread is the mark up to which the stream has yet to be read again.
	unread index.Mark
	// members carries changes of who may connect, and saves updates of the index. reading bounds the reads under way.
	members  chan membership
	saves    chan index.Update
	reading  chan struct{}
	cited    citedCache
	sweeping sweeping
	signed   signed
	notes    notes

	// mu guards all that follows.
	mu      sync.Mutex
	core    *core.Core
	now     time.Time
	serving bool
	// thens is what to do once the core's present state is stored.
	thens []func()
	// awaited says that someone is held up until then.
	awaited bool
	waiters waiters
	// held counts, by actor, the requests that are owed a reply.
	held   map[string]*atomic.Int64
	output liveOutput
	*lasting
	erasing erasing
	intake  intake
	gc      *gcRun
	saving  saving
	// started says that this run has come as far as serving.
	started bool
}

// lasting is what is in no event, and must outlast a rewrite.
type lasting struct {
	shells shellOwners
	// busy is what the stack was last told.
	busy bool
}

// errStartCutOff marks a start that may have failed only because the server lost what its earlier steps had set up.
var errStartCutOff = errors.New("the connection to NATS was lost during the start")

// Run serves ledger-svc until ctx ends.
func Run(ctx context.Context, env service.Env) error {
	defer runtime.KeepAlive(heapFloor())
	// One run ends for the next after an erasure, or if NATS went away under its start.
	kept := &lasting{}
	for {
		switch err := run(ctx, env, kept); {
		case errors.Is(err, errStartCutOff):
			env.Log.Warn("starting again", "error", err)
		case !errors.Is(err, errRewrite):
			return err
		}
	}
}

func run(ctx context.Context, env service.Env, kept *lasting) error {
	l := &ledger{env: env, members: make(chan membership, 1024), saves: make(chan index.Update, 1), reading: make(chan struct{}, maxReads)}
	l.ctx, l.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	defer l.fail(nil)
	l.intake = newIntake()
	l.lasting = kept
	l.erasing.rewrite, l.erasing.owed = make(chan struct{}), map[protocol.Seq][]string{}
	reconnects := env.Conn.Stats().Reconnects
	err := l.openErased(ctx)
	if err == nil {
		l.erasing.began = time.Now()
		l.metrics = newMetrics(l)
		defer l.metrics.unregister()
		err = l.adoptKeys()
	}
	if err == nil {
		err = l.serve(ctx)
	} else if ctx.Err() != nil {
		err = nil
	}
	if l.index != nil {
		err = errors.Join(err, l.index.Close())
	}
	if errors.Is(err, index.ErrDamaged) && os.Remove(indexPath(env)) == nil {
		return fmt.Errorf("%w; it has been removed, and the next start rebuilds it from the stream", err)
	}
	if err != nil && !l.started && ctx.Err() == nil && env.Conn.Stats().Reconnects != reconnects {
		return fmt.Errorf("%w: %w", errStartCutOff, err)
	}
	return err
}

func (l *ledger) serve(ctx context.Context) (err error) {
	defer l.env.Ready(false)
	if l.view, err = eventview.Start(l.ctx, l.env.Conn, l.env.Log, l.history.after); err != nil {
		return err
	}
	defer l.view.Close()
	l.view.Head(l.history.head())
	var tasks errgroup.Group
	for _, task := range []func() error{l.write, l.keepIndex, l.keepMembers} {
		tasks.Go(func() error {
			if err := task(); err != nil {
				l.fail(err)
			}
			return nil
		})
	}
	if err = l.begin(ctx); err == nil {
		l.env.Log.Info("serving", "events", l.history.head())
		l.started = true
		l.env.Ready(true)
		tasks.Go(l.finishErasures)
		tasks.Go(l.checkLongPast)
		err = l.tick(ctx)
	}
	l.finish()
	l.fail(nil)
	_ = tasks.Wait()
	if errors.Is(err, errRewrite) {
		l.sweeping.turn.Lock() // a gc finishes a rewrite of the blobs even now, and the next run must not race it
	}
	if l.hub != nil {
		l.hub.Close()
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// begin takes up the conversations. The hub's handlers wait on the lock until there is a hub to answer through.
func (l *ledger) begin(ctx context.Context) (err error) {
	l.mu.Lock()
	l.hub, err = hub.Start(l.ctx, l.env, l.blobs, hub.Handlers{
		Request: l.request, Answer: l.answer, Output: l.chunk, Blob: l.blobPart, Results: l.results, Note: l.noteFor, Noted: l.notes.settle,
		Stalled: l.writer.stalled,
		Hello:   func(from work.Principal) { l.do(func() { l.core.Dispatch.Hello(from) }) },
		Load:    func(from work.Principal, load work.Load) { l.do(func() { l.core.Dispatch.Load(l.now, from, load) }) },
	})
	if err == nil {
		err = l.core.HaltSalvaged(time.Now())
	}
	l.serving = err == nil
	l.mu.Unlock()
	if err != nil {
		return err
	}
	synced := make(chan error, 1)
	l.do(func() { l.syncMembers(func(err error) { synced <- err }) })
	select {
	case err = <-synced:
		return errors.Join(err, clearRestored(l.env))
	case <-ctx.Done():
		return ctx.Err()
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

func (l *ledger) tick(ctx context.Context) error {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case err := <-l.blobs.Stalled():
			return err
		case <-l.erasing.rewrite:
			l.windDown()
			return errRewrite
		case <-ticker.C:
			l.do(func() {
				l.core.Dispatch.Tick(l.now)
				l.waiters.expire(l.now)
				l.output.expire(l.now)
			})
		}
	}
}

// finish stores what has been admitted, and signs and indexes it. After a failure it stores nothing more.
func (l *ledger) finish() {
	ctx, cancel := context.WithTimeout(l.ctx, lastWrite)
	defer cancel()
	for range 2 { // a save may be under way already
		l.mu.Lock()
		l.serving = false
		saved := l.save()
		l.mu.Unlock()
		select {
		case <-saved:
		case <-ctx.Done():
		}
	}
}

// do runs f with the core, and then passes on all that came of it. It reports false once the ledger is stopping.
func (l *ledger) do(f func()) bool {
	l.writer.awaitRoom(l.ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.serving || l.ctx.Err() != nil {
		return false
	}
	l.now = time.Now()
	f()
	l.flush()
	return true
}

// then has f run once all that the core has admitted so far is stored. It must not block.
func (l *ledger) then(f func()) {
	l.thens, l.awaited = append(l.thens, f), true
}

// thenAtLeisure is then for what holds nobody up, and so is not worth a sync of its own.
func (l *ledger) thenAtLeisure(f func()) { l.thens = append(l.thens, f) }

// failOn stops the ledger if the core has failed, and reports whether it has. Nothing decided since is stored or told.
func (l *ledger) failOn(err error) bool {
	if err != nil {
		l.fail(err)
	}
	return err != nil
}

// problemOf returns what a caller is told of an error of the core's, which is either a refusal or a failure.
func (l *ledger) problemOf(err error) *protocol.Problem {
	if p, refused := errors.AsType[*protocol.Problem](err); refused {
		return p
	}
	if l.failOn(err) {
		return unavailable(err)
	}
	return nil
}

// flush drains the core: lines go to the writer, work to the services, and answers to those who wait for them.
func (l *ledger) flush() {
	out, err := l.core.Drain(l.now)
	if l.failOn(cmp.Or(err, l.index.Err())) || l.ctx.Err() != nil {
		return
	}
	for _, d := range out.Work {
		if d.Early {
			l.hub.Send(d.To, d.Item)
		} else {
			l.then(func() { l.hub.Send(d.To, d.Item) })
		}
	}
	l.notes.expect(out.Lines)
	l.notify(out)
	l.writer.add(out.Lines, l.thens, l.awaited)
	l.thens, l.awaited = nil, false
	if l.saving.due(l.now, out.Lines) {
		l.save()
	}
	if busy := l.core.Dispatch.Busy(); busy != l.busy {
		l.busy = busy
		l.env.Busy(busy)
	}
}

// answer takes a service's decision or observation.
func (l *ledger) answer(from work.Principal, a work.Answer) {
	missing, err := l.missingBlob(a)
	if err != nil {
		l.env.Log.Warn("cannot look up the blobs of an answer, which its sender will repeat", "from", from, "error", err)
		return
	}
	l.do(func() {
		p, err := l.core.Answer(l.now, admit.Answer{Answer: a, From: from, Missing: missing})
		if l.failOn(err) {
			return
		}
		if p != nil && p.Reason == protocol.ReasonNotAdmitted {
			l.env.Log.Warn("not admitted", "from", from, "task", a.Task, "why", p.Message)
		}
		confirm := func() { l.hub.Receipt(from, a.Receipt, work.Receipt{Problem: p}) }
		switch {
		case a.Receipt == "":
		case a.Last:
			l.thenAtLeisure(confirm)
		default:
			l.then(confirm)
		}
	})
}
