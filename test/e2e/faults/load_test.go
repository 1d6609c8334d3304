package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// A chore is something that a user does in a workspace, with one task or several. It judges what came of that.
type chore struct {
	kind kind
	do   func(context.Context, *rand.Rand) (protocol.Status, error)
}

// mustComplete makes a chore that has only one way to end.
func mustComplete(k kind, do func(context.Context, *rand.Rand) error) chore {
	return chore{k, func(ctx context.Context, random *rand.Rand) (protocol.Status, error) {
		return protocol.StatusCompleted, do(ctx, random)
	}}
}

func (w *site) plainChores(kinds ...kind) (chores []chore) {
	for _, k := range kinds {
		chores = append(chores, chore{k, func(ctx context.Context, _ *rand.Rand) (protocol.Status, error) {
			result, err := w.run(ctx, w.next(k))
			return result.Status, err
		}})
	}
	return chores
}

func (w *site) mergingChores() (chores []chore) {
	for _, k := range []kind{merged, retried, revised, amended} {
		chores = append(chores, mustComplete(k, func(ctx context.Context, _ *rand.Rand) error { return w.runMerged(ctx, k, func() {}) }))
	}
	return chores
}

// tally counts by name. Any goroutine may add to it.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[what] += n
}

func (c *tally) addAll(counts map[string]int) {
	for what, n := range counts {
		c.add(what, n)
	}
}

// load keeps a chore going in each of a few workspaces.
type load struct {
	t     *testing.T
	stack *harness.Stack
	seed  uint64
	// strict is set where nothing but a live command may fail to complete.
	strict bool

	sites   []*site
	kinds   []kind
	running sync.WaitGroup
	stop    atomic.Bool
	ended   atomic.Int64

	mu       sync.Mutex
	outcomes map[string]int
	began    map[*site]time.Time // of the chores that are under way
}

func newLoad(t *testing.T, s *harness.Stack, seed uint64) *load {
	l := &load{t: t, stack: s, seed: seed, outcomes: map[string]int{}, began: map[*site]time.Time{}}
	t.Cleanup(l.running.Wait)
	return l
}

// startLoad starts a load of lone tasks in folders.
func startLoad(t *testing.T, s *harness.Stack) *load {
	l := newLoad(t, s, *seed)
	for i := range 4 {
		w := newSite(s, fmt.Sprint("w", i), 20)
		plain := w.plainChores(supplied, supplied, agent, live)
		l.add(w, plain, plain, w.mergingChores())
	}
	return l
}

// add has a site do all these chores in a random order, again and again.
func (l *load) add(w *site, lists ...[]chore) {
	l.sites = append(l.sites, w)
	chores, random := slices.Concat(lists...), rand.New(rand.NewPCG(l.seed, uint64(len(l.sites))))
	for _, c := range chores {
		l.kinds = append(l.kinds, c.kind)
	}
	l.running.Go(func() {
		for {
			for _, i := range random.Perm(len(chores)) {
				if l.stop.Load() || !l.try(w, chores[i], random) {
					return
				}
			}
		}
	})
}

func (l *load) try(w *site, c chore, random *rand.Rand) (ok bool) {
	ctx, cancel := context.WithTimeout(l.t.Context(), harness.Patience)
	defer cancel()
	began := time.Now()
	l.mu.Lock()
	l.began[w] = began
	l.mu.Unlock()

	w.recent = nil
	status, err := c.do(ctx, random)
	if err == nil && l.strict && status != protocol.StatusCompleted && c.kind != live {
		err = fmt.Errorf("it is %s", status)
	}
	if err != nil {
		l.t.Errorf("%s in %s, from %s to %s: %v\n%s", c.kind, w.name, clock(began), clock(time.Now()), err, w.history())
	} else if took := time.Since(began); took > slowChore {
		l.t.Logf("%s in %s took %s", c.kind, w.name, took.Round(time.Second))
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.began, w)
	if err == nil {
		l.ended.Add(1)
		l.outcomes[fmt.Sprintf("%s/%s", c.kind, status)]++
	}
	return err == nil
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }

// history returns the state and the events of the site's recent tasks.
func (w *site) history() string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var text strings.Builder
	for _, task := range w.recent {
		result, err := w.get(ctx, task)
		events, unread := w.events(ctx, task)
		fmt.Fprintf(&text, "%s (%s) is %s/%s: %s (%v, %v)\n", task, result.Key, result.Status, result.Reason, result.Message, err, unread)
		for _, e := range events {
			fmt.Fprintf(&text, "  %d %s %s %.700s\n", e.Seq, clock(e.Time), e.Kind, longHash.ReplaceAll(e.Data, []byte("$1")))
		}
	}
	return text.String()
}

var longHash = regexp.MustCompile(`sha256:(\w{8})\w+`)

func (w *site) events(ctx context.Context, task protocol.TaskID) ([]protocol.Event, error) {
	return insist(ctx, func(ctx context.Context) (events []protocol.Event, _ error) {
		for e, err := range w.client.Events(ctx, task, 0) {
			if err != nil {
				return nil, err
			}
			events = append(events, e.Event)
		}
		return events, nil
	})
}

// progress waits until some more chores have ended.
func (l *load) progress(chores int64) {
	l.t.Helper()
	goal := l.ended.Load() + chores
	harness.Eventually(l.t, "tasks go on", func() bool { return l.ended.Load() >= goal || l.t.Failed() })
}

// hasChoreOlderThan reports whether one has been under way for that long.
func (l *load) hasChoreOlderThan(age time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(l.began)), func(began time.Time) bool { return time.Since(began) > age })
}

func (l *load) finish() {
	l.t.Helper()
	l.stop.Store(true)
	l.running.Wait()
	wantEachOnce(l.t, l.stack, l.sites...)
}
