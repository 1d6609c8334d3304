// Package budget says what is left of a budget, and what that still allows. It is not API.
package budget

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Pool is what a task, or a directive with everything below it, has spent and has reserved for calls in flight.
type Pool struct {
	Spent    protocol.Spend `json:"spent"`
	Reserved protocol.Spend `json:"reserved"`
}

// Add returns a plus b.
func Add(a, b protocol.Spend) protocol.Spend { return sum(a, b, 1) }

// Subtract returns a less b.
func Subtract(a, b protocol.Spend) protocol.Spend { return sum(a, b, -1) }

func sum(a, b protocol.Spend, sign int64) protocol.Spend {
	return protocol.Spend{
		Tokens: a.Tokens + sign*b.Tokens, USD: a.USD + float64(sign)*b.USD, Seconds: a.Seconds + float64(sign)*b.Seconds,
		Turns: a.Turns + sign*b.Turns, Estimated: a.Estimated + sign*b.Estimated,
		ByKind: protocol.TokenKinds{
			Fresh:      a.ByKind.Fresh + sign*b.ByKind.Fresh,
			CacheRead:  a.ByKind.CacheRead + sign*b.ByKind.CacheRead,
			CacheWrite: a.ByKind.CacheWrite + sign*b.ByKind.CacheWrite,
			Output:     a.ByKind.Output + sign*b.ByKind.Output,
			Reasoning:  a.ByKind.Reasoning + sign*b.ByKind.Reasoning,
		},
	}
}

// Charge returns what a model attempt costs, given what it reserved and its receipt, which is nil if there is none.
// Usage that is unknown costs the estimate, never nothing.
func Charge(reserved protocol.Spend, receipt *protocol.ModelCompleted) protocol.Spend {
	switch {
	case receipt == nil || receipt.Usage == nil:
		return protocol.Spend{Tokens: reserved.Tokens, USD: reserved.USD, Estimated: 1}
	case receipt.Estimated:
		return protocol.Spend{Tokens: max(reserved.Tokens, receipt.Usage.Total()), USD: max(reserved.USD, receipt.USD), Estimated: 1}
	}
	return protocol.Spend{Tokens: receipt.Usage.Total(), USD: receipt.USD, ByKind: receipt.Usage.ByKind()}
}

// Tighten returns the lower of left and what remains of limit after used, for each resource. A nil amount does not
// limit. What remains is negative after an overshoot.
func Tighten(left Left, limit *protocol.Budget, used protocol.Spend) Left {
	if limit == nil {
		return left
	}
	lower := func(have *float64, limit *protocol.Amount, used float64) *float64 {
		if limit == nil || *limit == protocol.Unlimited || have != nil && *have <= float64(*limit)-used {
			return have
		}
		return new(float64(*limit) - used)
	}
	return Left{
		Tokens: lower(left.Tokens, limit.Tokens, float64(used.Tokens)), USD: lower(left.USD, limit.USD, used.USD),
		Seconds: lower(left.Seconds, limit.Seconds, used.Seconds), Turns: lower(left.Turns, limit.Turns, float64(used.Turns)),
	}
}

// Spent counts what a pool has spent.
func Spent(p Pool) protocol.Spend { return p.Spent }

// SpentOrReserved counts what a pool's calls in flight have reserved as well.
func SpentOrReserved(p Pool) protocol.Spend { return Add(p.Spent, p.Reserved) }

// WithRunning adds to what is spent the time that commands which have not yet ended have run.
func WithRunning(spent protocol.Spend, ran time.Duration) protocol.Spend {
	return Add(spent, protocol.Spend{Seconds: ran.Seconds()})
}

// Left is what remains of the tightest budget in a chain. Nil is unlimited.
type Left struct {
	Tokens  *float64 `json:"tokens,omitempty"`
	USD     *float64 `json:"usd,omitempty"`
	Seconds *float64 `json:"seconds,omitempty"`
	Turns   *float64 `json:"turns,omitempty"`
}

// Budget returns l as users see it, where nothing is below zero.
func (l Left) Budget() protocol.Budget {
	amount := func(v *float64) *protocol.Amount {
		if v == nil {
			return nil
		}
		return new(protocol.Amount(max(*v, 0)))
	}
	return protocol.Budget{Tokens: amount(l.Tokens), USD: amount(l.USD), Seconds: amount(l.Seconds), Turns: amount(l.Turns)}
}

// Gate says why nothing more may be produced from a source, or returns nil. The scheduler decides by it, and the
// ledger holds it again at the moment of admission, since other tasks spend from the same pools.
func (l Left) Gate(source protocol.Source) *protocol.Problem {
	if source == protocol.SourceRetry {
		return nil // nothing runs
	}
	if p := cmp.Or(l.NoTurns(), l.NoSeconds()); p != nil {
		return p
	}
	if source == protocol.SourceAgent || source == protocol.SourceModel {
		return l.NoModelBudget()
	}
	return nil
}

// NoModelBudget says that tokens or dollars have run out, and by how much they were overshot.
func (l Left) NoModelBudget() *protocol.Problem {
	if p := exhausted(l.Tokens, "tokens"); p != nil {
		return p
	}
	return exhausted(l.USD, "usd")
}

// NoTurns says that no further call or live command may begin.
func (l Left) NoTurns() *protocol.Problem { return exhausted(l.Turns, "turns") }

// NoSeconds says that no further command may run.
func (l Left) NoSeconds() *protocol.Problem { return exhausted(l.Seconds, "seconds") }

func exhausted(left *float64, resource string) *protocol.Problem {
	const dust = 1e-9 // what sums of prices leave behind
	switch {
	case left == nil || *left > dust:
		return nil
	case *left < -dust:
		return protocol.Problemf(protocol.ReasonBudget, "the budget of %s is spent, and was overshot by %s", resource,
			strconv.FormatFloat(math.Round(-*left*1e4)/1e4, 'f', -1, 64)).At("budget." + resource)
	default:
		return protocol.Problemf(protocol.ReasonBudget, "the budget of %s is spent", resource).At("budget." + resource)
	}
}
