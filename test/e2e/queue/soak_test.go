package queue

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

var (
	nights = flag.Int("nights", 1, "how many nights the soak runs")
	seed   = flag.Uint64("seed", 1, "the seed of the soak's choices; timing still differs from run to run")
)

// Each night has chains, and a pair that fails together. Services are killed at random while it lands.
func TestNightsLandThroughRandomKills(t *testing.T) {
	t.Parallel()
	n, random := newNight(t, harness.Split(t), protocol.Grant{}), rand.New(rand.NewPCG(*seed, 0))
	victims, kills := append(work.Services(), work.Effect, work.Effect, work.Ledger), 0
	for range *nights {
		n.nextWorkspace()
		tasks := []protocol.Result{n.offer("echo > left")}
		for i := range 7 {
			var after []protocol.Result
			if random.IntN(2) == 0 {
				after = append(after, tasks[random.IntN(len(tasks))])
			}
			tasks = append(tasks, n.offer(edit(i+1), after...))
		}
		bad := n.offer("echo > right")
		n.approveUnseen(slices.Insert(slices.Clone(tasks), 1+random.IntN(len(tasks)), bad))
		n.Start(work.Scheduler)
		for range 6 {
			time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
			victim := victims[random.IntN(len(victims))]
			n.Kill(victim)
			n.Start(victim)
			kills++
		}

		// Which of the pair lands first depends on where the kills fell, and what builds on the other stops with it.
		var edited []int
		pair := 0
		for i, task := range append(tasks, bad) {
			harness.Eventually(t, "the task ends", func() bool {
				return len(n.Events(task.Task, protocol.KindTaskCompleted, protocol.KindTaskStopped)) == 1
			})
			switch result, ofPair := n.settled(task), i == 0 || task.Task == bad.Task; {
			case result.Landed && ofPair:
				pair++
			case result.Landed:
				edited = append(edited, i)
			case ofPair && result.Reason != protocol.ReasonCheckFailed, !ofPair && result.Reason != protocol.ReasonDependencyStopped:
				t.Errorf("%s is %s: %s", task.Task, result.Reason, result.Message)
			}
		}
		if pair != 1 {
			t.Errorf("%d of the pair landed", pair)
		}
		n.wantEdits(edited...)
	}
	t.Logf("%d kills; %d tasks left a group; %d actions were resumed", kills, len(n.Events("", protocol.KindGroupLeft)), len(n.Events("", protocol.KindActionResumed)))
}
