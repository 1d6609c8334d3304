package faults

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/forgetest"
	"github.com/tenon-runtime/tenon/test/harness"
)

var (
	kills  = flag.Int("kills", 20, "how many times the soak kills a process")
	stacks = flag.Int("stacks", 4, "how many stacks the soak runs side by side")
	seed   = flag.Uint64("seed", 1, "the seed of the soak's choices; timing still differs from run to run")
)

const (
	// killsPerRound bounds the age of a ledger, which each gc and erasure reads whole.
	killsPerRound = 125
	// killsPerVolley come with no wait for the load in between.
	killsPerVolley = 5
	// slowChore is when the kills stop until a chore has ended, so that a further restart cannot hide one that is stuck.
	slowChore = time.Minute
)

var stackSlots = sync.OnceValue(func() chan struct{} { return make(chan struct{}, *stacks) })

// A soakRound is one stack, from its start to its audit, under a load of every kind of chore.
type soakRound struct {
	*load
	repositories []*repository
	keeper       *keeper
	counts       tally
	killed       []string
}

func startRound(t *testing.T, s *harness.Stack, seed uint64) *soakRound {
	r := &soakRound{load: newLoad(t, s, seed)}
	r.strict = true
	t.Cleanup(r.explainFailure)
	site := func(name string, files ...map[string]string) *site {
		w := newSite(s, name, 20)
		for _, more := range files {
			harness.WriteFiles(t, w.dir, more)
			maps.Copy(w.files, more)
		}
		return w
	}
	folder := site("folder", queueFiles())
	project, branches := newRepository(site("project", setupFiles)), newRepository(site("branches", queueFiles()))
	project.useForge(t, []protocol.ForgeAPI{protocol.ForgeGitHub, protocol.ForgeGitLab}[seed%2])
	r.repositories, r.keeper = []*repository{project, branches}, &keeper{site: site("keeper"), t: t}

	r.add(folder, folder.plainChores(supplied, supplied, agent, live, live), folder.mergingChores(), folder.queueChores())
	r.add(project.site,
		project.inFolder(mustComplete(committed, project.commit), mustComplete(installed, project.bump)),
		project.onBranches(mustComplete(published, project.publish), mustComplete(publishedLater, project.publishLater)))
	r.add(branches.site, branches.onBranches(branches.queueChores()...), branches.onBranches(mustComplete(reverted, branches.revert)))
	r.add(r.keeper.site, r.keeper.chores())
	return r
}

// run kills processes, and then judges the whole. kill returns the name of its victim once that is back.
func (r *soakRound) run(times int, kill func(*harness.Stack, *rand.Rand) string) {
	random := rand.New(rand.NewPCG(r.seed, 100))
	for i := 0; i < times && !r.t.Failed(); i++ {
		if i%killsPerVolley == 0 {
			r.letWorkCatchUp()
		}
		time.Sleep(time.Duration(random.Int64N(int64(150 * time.Millisecond))))
		began := time.Now()
		victim := kill(r.stack, random)
		r.killed = append(r.killed, fmt.Sprintf("%s %s, back at %s", clock(began), victim, clock(time.Now())))
		r.counts.add(killsMade, 1)
	}
	r.finish()
	if r.t.Failed() {
		return
	}
	for _, w := range r.sites {
		harness.Must(r.t, w.want(w.files))
	}
	for _, repository := range r.repositories {
		repository.judgeAtEnd(r.t)
	}
	r.keeper.judgeAtEnd()
}

// letWorkCatchUp waits between two volleys. Kills that outran all work would prove nothing.
func (r *soakRound) letWorkCatchUp() {
	r.stack.WantRunning()
	before := r.steps()
	harness.Eventually(r.t, "tasks go on", func() bool { return r.steps() >= before+2 || r.t.Failed() })
	if r.hasChoreOlderThan(slowChore) {
		r.counts.add("waits for a slow chore", 1)
		harness.Eventually(r.t, "a slow chore ends", func() bool { return !r.hasChoreOlderThan(slowChore) })
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), harness.Patience)
	defer cancel()
	harness.Must(r.t, r.spareTheUnlucky(ctx))
}

// steps counts the chores that have ended, and the times that a task has come to rest.
func (r *soakRound) steps() int64 {
	steps := r.ended.Load()
	for _, w := range r.sites {
		steps += w.settled.Load()
	}
	return steps
}

// spareTheUnlucky waits for each task that another volley could interrupt for the eleventh time. Tenon would rightly
// give that one up, and the load could no longer demand that it completes.
func (r *soakRound) spareTheUnlucky(ctx context.Context) error {
	w := r.sites[0]
	running, err := insist(ctx, func(ctx context.Context) (protocol.TaskList, error) {
		return w.client.List(ctx, protocol.TaskListRequest{Status: []protocol.Status{protocol.StatusRunning}})
	})
	for _, task := range running.Tasks {
		events, err := w.events(ctx, task.Task)
		interruptions := slices.DeleteFunc(events, func(e protocol.Event) bool {
			ends := e.Kind == protocol.KindCallCompleted || e.Kind == protocol.KindActionCompleted
			return !ends || !bytes.Contains(e.Data, []byte(`"`+protocol.ReasonInterrupted+`"`))
		})
		// One more may have happened, and not be recorded yet.
		if err == nil && len(interruptions)+1+killsPerVolley > 10 {
			r.counts.add("waits for an unlucky task", 1)
			_, err = w.settle(ctx, &job{id: task.Task})
		}
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", task.Task, err)
		}
	}
	return err
}

// explainFailure logs the kills, and keeps a copy of the home, the workspaces and the logs.
func (r *soakRound) explainFailure() {
	if !r.t.Failed() {
		return
	}
	r.t.Logf("the kills were:\n%s", strings.Join(r.killed, "\n"))
	kept, err := os.MkdirTemp("", "tenon-soak-")
	if err == nil {
		_ = exec.Command("cp", "-a", filepath.Dir(r.stack.Home)+"/.", kept).Run() // It misses what the stack removes meanwhile.
		r.t.Logf("a copy of the stack's files is in %s", kept)
	}
}

// soak spreads kills over rounds, each with a seed of its own, and reports what they came to.
func soak(t *testing.T, times int, start func(testing.TB, ...harness.Option) *harness.Stack, kill func(*harness.Stack, *rand.Rand) string) {
	harness.Slow(t)
	var total tally
	var rounds sync.WaitGroup
	seeds := rand.New(rand.NewPCG(*seed, uint64(times)))
	for times > 0 && !t.Failed() {
		share, own := min(times, killsPerRound), seeds.Uint64N(1e6)
		times -= share
		stackSlots() <- struct{}{}
		rounds.Go(func() {
			defer func() { <-stackSlots() }()
			t.Run(fmt.Sprint("round-", own), func(t *testing.T) {
				r := startRound(t, start(t, harness.HoldPorts(), harness.Env(tokenEnv+"="+forgetest.Token)), own)
				r.run(share, kill)
				r.addTo(&total)
			})
		})
	}
	rounds.Wait()
	report(t, total.counts)
}

func TestSoakKillingOneServiceAtATime(t *testing.T) {
	t.Parallel()
	victims := append(work.Services(), work.Ledger, work.Effect, work.Effect, work.Effect)
	soak(t, *kills-*kills/4, harness.Split, func(s *harness.Stack, random *rand.Rand) string {
		s.WantRunning()
		if random.IntN(20) == 0 { // the NATS server, under services that live on
			s.Crash()
			s.Up()
			return "NATS"
		}
		victim := victims[random.IntN(len(victims))]
		s.Kill(victim)
		s.Start(victim)
		return string(victim)
	})
}

// Here the NATS server dies too, in the middle of its writes.
func TestSoakKillingEverythingAtOnce(t *testing.T) {
	t.Parallel()
	soak(t, *kills/4, harness.Start, func(s *harness.Stack, _ *rand.Rand) string {
		s.WantRunning()
		s.Crash()
		s.Up()
		return "tenon up"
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
