package cases

import (
	"fmt"
	"maps"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// atOnce runs n commands side by side, and returns their results once all have exited with code.
func atOnce(n, code int, command func(i int) harness.Outcome) []protocol.Result {
	outcomes := make([]harness.Outcome, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { outcomes[i] = command(i) })
	}
	all.Wait()
	results := make([]protocol.Result, n)
	for i, out := range outcomes {
		results[i] = out.Want(code).Result()
	}
	return results
}

func TestTwentyTasksOnOneWorkspaceAllLand(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := openShop(t, s, nil)
	waiting := atOnce(20, 3, func(i int) harness.Outcome {
		file := fmt.Sprintf("src/item-%d", i)
		return s.Tenon(dir, "run", "--json", "--check", "test -s "+file, "--", "sh", "-c", "echo new > "+file)
	})
	landed := atOnce(20, 0, func(i int) harness.Outcome { return s.Tenon(dir, "accept", "--json", string(waiting[i].Task)) })

	want, states := maps.Clone(shop), map[protocol.Hash]bool{}
	for i, got := range landed {
		want[fmt.Sprintf("src/item-%d", i)], states[got.State.After] = "new\n", true
		if check := got.Checks[0]; check.Verdict != protocol.VerdictPass || check.State != got.State.After || got.Tries != 1 {
			t.Errorf("%s made %s in %d tries, and its check gave %s on %s", got.Task, got.State.After, got.Tries, check.Verdict, check.State)
		}
	}
	if got := harness.ReadFiles(t, dir); !maps.Equal(got, want) || len(states) != 20 {
		t.Errorf("%d states led to %v", len(states), got)
	}
}

func TestOneOfManyTasksOnOneFileLands(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	dir := openShop(t, s, nil)
	waiting := atOnce(5, 3, func(i int) harness.Outcome {
		return s.Tenon(dir, "run", "--json", "--check", "true", "--", "sh", "-c", fmt.Sprintf("printf %d > src/tea", i))
	})
	exits := make([]int, len(waiting))
	var all sync.WaitGroup
	for i, task := range waiting {
		all.Go(func() { exits[i] = s.Tenon(dir, "accept", string(task.Task)).Exit })
	}
	all.Wait()
	winner := harness.ReadFiles(t, dir)["src/tea"]
	for i, exit := range exits {
		if won := fmt.Sprint(i) == winner; won && exit != 0 || !won && exit != protocol.StatusStale.ExitCode() || winner == shop["src/tea"] {
			t.Errorf("the file holds %q, and the accepts exited %v", winner, exits)
		}
	}
}
