package effect

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// While other calls hold the rest of a budget, an attempt asks again after a pause that grows between these.
const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
)

// meter puts a call's model attempts in the ledger, which alone can reserve from a budget that tasks share.
type meter struct {
	call *call

	begin  sync.Mutex // attempts are recorded in the order of their numbers
	mu     sync.Mutex
	models []protocol.Model // by attempt
	last   modelapi.Failure
	cached bool // an attempt has read from a cache
}

// Begin implements [modelapi.Meter].
func (m *meter) Begin(ctx context.Context, req modelapi.Request) (modelapi.Attempt, error) {
	c := m.call
	if err := c.priced(req.Model); err != nil {
		return 0, &modelapi.BudgetError{Message: err.Error()}
	}
	m.begin.Lock()
	defer m.begin.Unlock()
	requested := &protocol.ModelRequested{
		Call: c.asked.Seq, Attempt: len(m.models) + 1, Model: c.recordedName(req.Model), API: req.Model.API,
		Tokens: req.Estimate.Total(), USD: req.Model.Cost(req.Estimate),
	}
	var err error
	if requested.Body, err = c.Cite(requested, c.Redact(req.Body)); err != nil {
		return 0, err
	}
	if err := m.reserve(ctx, requested, req.Model); err != nil {
		return 0, err
	}
	// A crash from here until the reply is recorded leaves the usage unknown, so the estimate is charged.
	crash.At("model.requested")
	m.mu.Lock()
	defer m.mu.Unlock()
	m.models = append(m.models, req.Model)
	return modelapi.Attempt(requested.Attempt), nil
}

// recordedName tells the shell's endpoint, which has no prices, from a registered model of the same name that has.
func (c *call) recordedName(model protocol.Model) string {
	if c.asked.Models[model.Name].Priced() && !model.Priced() {
		return model.Name + " (from the shell)"
	}
	return model.Name
}

func (m *meter) reserve(ctx context.Context, requested *protocol.ModelRequested, model protocol.Model) error {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := m.call.Propose(work.Proposal{Kind: protocol.KindModelRequested, Data: requested})
		refusal, refused := errors.AsType[*protocol.Problem](err)
		switch {
		case !refused:
			return err
		case refusal.Reason == protocol.ReasonBudget:
			return &modelapi.BudgetError{Message: refusal.Message + m.cacheHint(refusal, model)}
		case refusal.Reason != protocol.ReasonOverloaded:
			return refusal
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// cacheHint says why a budget may have gone sooner than the bill would suggest.
func (m *meter) cacheHint(refusal *protocol.Problem, model protocol.Model) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.cached && refusal.Field == "budget.tokens":
		return "; it counts cached tokens in full, and a usd budget does not"
	case m.cached && model.CacheReadPrice == nil:
		return "; cached tokens were charged in full, since the model " + model.Name + " has no --cache-read-price"
	}
	return ""
}

// End implements [modelapi.Meter]. It waits for the ledger as long as the worker lives: a reply has been paid for.
func (m *meter) End(_ context.Context, attempt modelapi.Attempt, result modelapi.Result) error {
	crash.At("model.replied")
	c := m.call
	m.mu.Lock()
	model := m.models[attempt-1]
	if !result.Abandoned {
		m.last = result.Failure
	}
	if result.Usage != nil && result.Usage.CacheRead > 0 {
		m.cached = true
	}
	m.mu.Unlock()
	completed := &protocol.ModelCompleted{
		Call: c.asked.Seq, Attempt: int(attempt), HTTPStatus: result.Status,
		Usage: result.Usage, Complete: result.Complete(), Error: c.Message(result.Why),
	}
	if result.Outgrown != nil {
		completed.Usage, completed.Estimated = result.Outgrown, true
	}
	if completed.Usage != nil {
		completed.USD = model.Cost(*completed.Usage)
	}
	var err error
	if len(result.Raw) > 0 {
		if completed.Reply, err = c.Cite(completed, c.Redact(result.Raw)); err != nil {
			return err
		}
	}
	err = c.Propose(work.Proposal{Kind: protocol.KindModelCompleted, Data: completed})
	// A repeat, sent because the first receipt was lost, is out of turn.
	if refusal, refused := errors.AsType[*protocol.Problem](err); refused && refusal.Reason == protocol.ReasonOutOfTurn {
		return nil
	}
	return err
}

// lastFailure says how the latest attempt failed. It is empty if that was complete, or if there was none.
func (m *meter) lastFailure() modelapi.Failure {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func failureReason(failure modelapi.Failure) protocol.Reason {
	if failure == modelapi.Incomplete || failure == modelapi.Interrupted {
		return protocol.ReasonIncompleteGeneration
	}
	return protocol.ReasonModelFailed
}

// modelProblem says why no further attempt was allowed.
func modelProblem(err error) error {
	if spent, ok := errors.AsType[*modelapi.BudgetError](err); ok {
		return protocol.Problemf(protocol.ReasonBudget, "%v", spent).At("budget")
	}
	return fmt.Errorf("a model call could not be recorded: %w", err)
}
