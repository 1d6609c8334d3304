package turns

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func (s *stack) spent(directive string) float64 {
	d, err := s.owner.Directive(s.t.Context(), directive)
	harness.Must(s.t, err)
	return d.Spent.Seconds
}

func TestSleepingAgentsShareOneBudgetOfSeconds(t *testing.T) {
	t.Parallel()
	const budget, agents, jobs = 3, 20, 6
	s := newStack(t, harness.Start(t))
	s.directive("night", fmt.Sprintf("jobs: %d\nbudget: {seconds: %d}", jobs, budget))
	var tasks []protocol.TaskID
	for range agents {
		tasks = append(tasks, s.submit(agent("night", "busy", "echo half > new; exec sleep 600")))
	}
	ran, kept := 0, 0
	for _, task := range tasks {
		result := s.want(task, protocol.ReasonBudget)
		ran += len(s.Events(task, protocol.KindCallStarted))
		if result.Unfinished && slices.Equal(result.Changed, []string{"new"}) {
			kept++
		}
	}
	if spent := s.spent("night"); ran > jobs || kept == 0 || spent < budget || spent > float64(budget+ran) {
		t.Errorf("%d agents ran and spent %.1f seconds, and the work of %d was kept", ran, spent, kept)
	}
}

func TestChecksAndLiveCommandsSpendFromTheSamePool(t *testing.T) {
	t.Parallel()
	const budget = 6
	s := newStack(t, harness.Start(t))
	s.directive("night", fmt.Sprintf("allow: [read, write, execute, destructive]\nland: before-accept\nbudget: {seconds: %d}", budget))
	check := checked("busy", "exec sleep 600")
	check.Directive = "night"
	live := protocol.TaskSpec{Directive: "night", Workspace: "other", Command: []string{"sleep", "600"}}
	tasks := []protocol.TaskID{s.submit(check), s.submit(agent("night", "busy", "exec sleep 600")), s.submit(live)}
	s.want(tasks[0], protocol.ReasonBudget)
	s.want(tasks[1], protocol.ReasonBudget)
	if result := s.want(tasks[2], protocol.ReasonEffectUnknown); !strings.Contains(result.Message, "budget of seconds") {
		t.Errorf("the live command ended with: %s", result.Message)
	}
	if spent := s.spent("night"); spent < budget || spent > budget+3 {
		t.Errorf("three commands spent %.1f seconds", spent)
	}
}

func TestALoneCommandGetsAllThatIsLeft(t *testing.T) {
	t.Parallel()
	s := newStack(t, harness.Start(t))
	s.directive("night", "budget: {seconds: 2}")
	if result := s.want(s.submit(agent("night", "busy", "exec sleep 600")), protocol.ReasonBudget); result.Spent.Seconds < 2 {
		t.Errorf("it was stopped after %.2f seconds", result.Spent.Seconds)
	}
}
