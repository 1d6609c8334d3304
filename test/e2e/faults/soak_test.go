package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

var (
	kills = flag.Int("kills", 20, "how many times the soak kills a process")
	seed  = flag.Uint64("seed", 1, "the seed of the soak's choices; timing still differs from run to run")
)

// load keeps a task running in each of a few workspaces, and judges every one as it ends.
type load struct {
	t       *testing.T
	stack   *harness.Stack
	sites   []*site
	running sync.WaitGroup
	stop    atomic.Bool
	ended   atomic.Int64

	mu       sync.Mutex
	outcomes map[string]int
}

func startLoad(t *testing.T, s *harness.Stack) *load {
	l := &load{t: t, stack: s, outcomes: map[string]int{}}
	for i := range 4 {
		l.sites = append(l.sites, newSite(s, fmt.Sprint("w", i), 20))
	}
	t.Cleanup(l.running.Wait)
	for i, w := range l.sites {
		l.running.Go(func() { l.keepBusy(w, rand.New(rand.NewPCG(*seed, uint64(i)))) })
	}
	return l
}

func (l *load) keepBusy(w *site, random *rand.Rand) {
	plain, merging := []kind{supplied, supplied, agent, live}, []kind{merged, retried, revised, amended}
	for !l.stop.Load() {
		k, result := plain[random.IntN(len(plain))], protocol.Result{Status: protocol.StatusCompleted}
		var err error
		if random.IntN(3) == 0 {
			k = merging[random.IntN(len(merging))]
			err = w.runMerged(l.t.Context(), k, func() {})
		} else {
			result, err = w.run(l.t.Context(), w.next(k))
		}
		if err != nil {
			l.t.Error(err)
			return
		}
		l.ended.Add(1)
		l.mu.Lock()
		l.outcomes[fmt.Sprintf("%s/%s", k, result.Status)]++
		l.mu.Unlock()
	}
}

// progress waits until some more tasks have ended.
func (l *load) progress(tasks int64) {
	l.t.Helper()
	goal := l.ended.Load() + tasks
	harness.Eventually(l.t, "tasks go on", func() bool { return l.ended.Load() >= goal || l.t.Failed() })
}

func (l *load) finish() {
	l.t.Helper()
	l.stop.Store(true)
	l.running.Wait()
	wantEachOnce(l.t, l.stack, l.sites...)
	l.t.Logf("%d tasks: %v; %d actions were resumed", l.ended.Load(), l.outcomes, len(l.stack.Events("", protocol.KindActionResumed)))
}

func soak(t *testing.T, s *harness.Stack, times int, kill func(*rand.Rand)) {
	l, random := startLoad(t, s), rand.New(rand.NewPCG(*seed, 100))
	for i := 0; i < times && !t.Failed(); i++ {
		if i%5 == 0 {
			l.progress(1) // Kills that outran all work would prove nothing.
		}
		time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
		kill(random)
	}
	l.finish()
	t.Logf("%d kills, seed %d", times, *seed)
}

func TestSoakKillingOneServiceAtATime(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	victims := append(work.Services(), work.Ledger, work.Effect, work.Effect, work.Effect)
	soak(t, s, *kills-*kills/4, func(random *rand.Rand) {
		if random.IntN(20) == 0 { // the NATS server, under services that live on
			s.Crash()
			s.Up()
			return
		}
		victim := victims[random.IntN(len(victims))]
		if !s.Running(victim) {
			t.Errorf("%s ended by itself", victim)
		}
		s.Kill(victim)
		s.Start(victim)
	})
}

// Here the NATS server dies too, in the middle of its writes.
func TestSoakKillingEverythingAtOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	soak(t, s, *kills/4, func(*rand.Rand) {
		s.Crash()
		s.Up()
	})
}

func TestServicesOutliveTheirServer(t *testing.T) {
	t.Parallel()
	s := harness.Split(t)
	l := startLoad(t, s)
	l.progress(4)
	s.Crash()
	s.Up()
	l.progress(8)
	l.finish()
}
