package modelapi

import (
	"context"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Attempt is the Meter's own name for one begun attempt.
type Attempt int64

// Request is an attempt that is about to be sent.
type Request struct {
	Model    protocol.Model // the endpoint
	ModelID  string         // the model that the body asks for
	Body     []byte         // without the key
	Estimate protocol.Usage // what to reserve, and to charge if the usage stays unknown
}

// Meter records attempts and keeps their budget. Its methods are called concurrently.
type Meter interface {
	// Begin returns once the attempt is recorded and its estimate reserved. It returns a *BudgetError when the budget
	// is spent. After any error nothing is sent and End is not called.
	Begin(ctx context.Context, req Request) (Attempt, error)
	// End records how an attempt ended. It is called exactly once for each begun attempt, with a context that outlives
	// the call's. If it fails, the reply is not acted on.
	End(ctx context.Context, attempt Attempt, result Result) error
}

// BudgetError says that the budget allows no further attempt.
type BudgetError struct{ Message string }

func (e *BudgetError) Error() string {
	if e.Message == "" {
		return "the model budget is spent"
	}
	return e.Message
}
