package turns

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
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
		tasks = append(tasks, s.submit(agent("night", "busy", "exec sleep 600")))
	}
	ran := 0
	for _, task := range tasks {
		s.want(task, protocol.ReasonBudget)
		ran += len(s.Events(task, protocol.KindCallStarted))
	}
	if spent := s.spent("night"); ran > jobs || spent < budget || spent > float64(budget+ran) {
		t.Errorf("%d agents ran and spent %.1f seconds", ran, spent)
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
	editing := s.submit(agent("night", "busy", "echo half > new; "+s.gate("never")))
	s.begun(editing)
	checking, running := s.submit(check), s.submit(live)

	if result := s.want(editing, protocol.ReasonBudget); !result.Unfinished || !slices.Equal(result.Changed, []string{"new"}) {
		t.Errorf("of the agent's edits, %q are kept", result.Changed)
	}
	s.want(checking, protocol.ReasonBudget)
	if result := s.want(running, protocol.ReasonEffectUnknown); !strings.Contains(result.Message, "budget of seconds") {
		t.Errorf("the live command ended with: %s", result.Message)
	}
	if spent := s.spent("night"); spent < budget || spent > budget+3 {
		t.Errorf("three commands spent %.1f seconds", spent)
	}
}

func TestModelCallsAreCutOffTogether(t *testing.T) {
	t.Parallel()
	const budget, calls = 3, 3
	s := newStack(t, harness.Start(t))
	never := make(chan struct{})
	endpoint := httptest.NewServer(scripted.New(scripted.Step{Text: "Hm.", Hold: never}))
	defer endpoint.Close()
	defer close(never)
	model := protocol.Model{Name: "slow", API: protocol.APIOpenAI, URL: endpoint.URL}
	harness.Must(t, s.owner.Do(t.Context(), protocol.VerbModelAdd, model, &protocol.Recorded{}))
	s.directive("night", fmt.Sprintf("budget: {seconds: %d}", budget))
	var tasks []protocol.TaskID
	for range calls {
		spec := protocol.TaskSpec{Directive: "night", Workspace: "busy", Objective: "Think", Proposer: protocol.Proposer{Model: "slow"}}
		tasks = append(tasks, s.submit(spec))
	}
	for _, task := range tasks {
		s.want(task, protocol.ReasonBudget)
	}
	if spent := s.spent("night"); spent < budget || spent > budget+calls {
		t.Errorf("%d calls spent %.1f seconds", calls, spent)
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
