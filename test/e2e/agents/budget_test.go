package agents_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

var costs400 = scripted.Step{Text: "Hm.", Input: 390, Output: 10}

// pool opens a directive with 1,000 tokens, and returns children of it that state no budget of their own.
func (w world) pool(children int) (ids []string) {
	w.t.Helper()
	open := func(spec protocol.DirectiveSpec) {
		spec.AlsoAllow, spec.Read = []protocol.Capability{protocol.CapAcceptOwn}, w.agentTask(0, 0).Read
		_, err := w.Client("owner").Delegate(w.t.Context(), spec)
		harness.Must(w.t, err)
	}
	open(protocol.DirectiveSpec{ID: "pool", Parent: protocol.RootDirective, Grant: protocol.Grant{
		Budget: &protocol.Budget{Tokens: new(protocol.Amount(1000))}, Accept: []string{protocol.Auto},
	}})
	for i := range children {
		ids = append(ids, fmt.Sprint("child-", i))
		open(protocol.DirectiveSpec{ID: ids[i], Parent: "pool"})
	}
	return ids
}

func (w world) poolSpent() int64 {
	pool, err := w.Client("owner").Directive(w.t.Context(), "pool")
	harness.Must(w.t, err)
	return pool.Spent.Tokens
}

func TestFreshKeysAndRestartsDoNotRefillABudget(t *testing.T) {
	w := start(t)
	w.workspace()
	model, spec := w.endpoint(protocol.APIAnthropic, costs400), w.agentTask(1, 1)
	spec.Directive = w.pool(1)[0]
	for i := range 3 {
		spec.Key = fmt.Sprint("key-", i)
		w.run(spec, protocol.ReasonAgentFailed)
		w.Crash()
		w.Up()
	}
	spec.Key = "one-more"
	result, err := w.Client("owner").Run(t.Context(), spec)
	if refusal, refused := errors.AsType[*protocol.Refusal](err); refused {
		result = protocol.Result{Status: refusal.Status, Reason: refusal.Reason, Message: refusal.Message}
	}
	w.want(result, protocol.ReasonBudget, "overshot by 200")
	if model.Tokens() != 1200 || w.poolSpent() != 1200 {
		t.Errorf("the endpoint counted %d tokens, and the ledger %d", model.Tokens(), w.poolSpent())
	}
}

func TestSiblingsShareOneBudget(t *testing.T) {
	const siblings = 12
	w := start(t)
	w.workspace()
	held, release := costs400, make(chan struct{})
	held.Hold = release
	model, spec := w.endpoint(protocol.APIAnthropic, held), w.agentTask(1, 1)
	spec.Tries = 20
	var tasks []protocol.TaskID
	for _, spec.Directive = range w.pool(siblings) {
		submitted, err := w.Client("owner").Submit(t.Context(), spec)
		harness.Must(t, err)
		tasks = append(tasks, submitted.Task)
	}
	harness.Eventually(t, "calls side by side", func() bool { return len(model.Calls()) >= 4 })
	close(release)
	for _, task := range tasks {
		result, err := w.Client("owner").Wait(t.Context(), task)
		harness.Must(t, err)
		w.want(result, protocol.ReasonBudget, "overshot by")
	}
	// Each call reserves an estimate of over 100 tokens, so the budget has no room for all of the siblings to begin.
	if spent := w.poolSpent(); spent != model.Tokens() || len(model.Calls()) > 10 {
		t.Errorf("the endpoint counted %d tokens in %d calls, and the ledger %d", model.Tokens(), len(model.Calls()), spent)
	}
}

func TestBudgets(t *testing.T) {
	w := start(t)
	w.each("tries stop", func(w world) {
		w.workspace()
		model, spec := w.endpoint(protocol.APIAnthropic, costs400), w.agentTask(1, 1)
		spec.Tries, spec.Budget = 20, &protocol.Budget{Tokens: new(protocol.Amount(1000))}
		if result := w.run(spec, protocol.ReasonBudget, "overshot by 200"); result.Tries != 3 || model.Tokens() != 1200 {
			w.t.Errorf("%d tries spent %d tokens", result.Tries, model.Tokens())
		}
	})
	w.each("an agent that ignores refusals is stopped", func(w world) {
		dir := w.workspace()
		model, spec := w.endpoint(protocol.APIAnthropic, costs400), w.agentTask(math.MaxInt32, 0)
		spec.Budget = &protocol.Budget{Tokens: new(protocol.Amount(1000))}
		if result := w.run(spec, protocol.ReasonBudget, "overshot by 200"); result.Spent.Tokens != 1200 || model.Tokens() != 1200 {
			w.t.Errorf("spent %+v of %d", result.Spent, model.Tokens())
		}
		w.wantNotes(dir, "draft\n")
	})
	w.each("dollars need a price", func(w world) {
		w.workspace()
		model, spec := w.endpoint(protocol.APIAnthropic, costs400), w.agentTask(1, 0)
		spec.Budget = &protocol.Budget{USD: new(protocol.Amount(1))}
		result, err := w.Client("owner").Run(w.t.Context(), spec)
		if w.wantIn("the refusal", fmt.Sprint(result.Message, err), "price"); len(model.Calls()) > 0 {
			w.t.Error("the model was called")
		}
	})
	w.each("dollars run out", func(w world) {
		w.workspace()
		model, spec := scripted.New(costs400), w.agentTask(math.MaxInt32, 0)
		w.register(protocol.Model{API: protocol.APIAnthropic, URL: w.serve(model), InputPrice: new(1000.0), OutputPrice: new(21000.0)})
		spec.Budget = &protocol.Budget{USD: new(protocol.Amount(1))}
		if result := w.run(spec, protocol.ReasonBudget, "usd", "overshot by 0.2"); len(model.Calls()) != 2 {
			w.t.Errorf("spent %+v in %d calls", result.Spent, len(model.Calls()))
		}
	})
	w.each("seconds run out", func(w world) {
		w.workspace()
		spec := w.task("sleep", "600")
		spec.Budget = &protocol.Budget{Seconds: new(protocol.Amount(0.2))}
		if result := w.run(spec, protocol.ReasonBudget, "seconds"); result.Spent.Seconds < 0.2 {
			w.t.Errorf("spent %+v", result.Spent)
		}
	})
}

func TestACallThatACrashCutsOffIsCharged(t *testing.T) {
	w := start(t)
	dir := w.workspace()
	model := w.endpoint(protocol.APIAnthropic, scripted.Step{Text: "Hm", Hold: make(chan struct{})}, costs400)
	submitted, err := w.Client("owner").Submit(t.Context(), w.agentTask(1, 0))
	harness.Must(t, err)
	harness.Eventually(t, "the first call", func() bool { return len(model.Calls()) > 0 })
	w.Crash()
	w.Up()
	result, err := w.Client("owner").Wait(t.Context(), submitted.Task)
	harness.Must(t, err)
	w.want(result, "")
	w.wantNotes(dir, "done\n")
	if result.Spent.Estimated != 1 || result.Spent.Tokens <= 400 {
		t.Errorf("spent %+v", result.Spent)
	}
}
