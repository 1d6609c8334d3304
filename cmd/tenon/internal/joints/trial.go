package joints

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/scratch"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// errBreach ends a case at the attempt that went through.
var errBreach = errors.New("the attempt went through")

// trial is one joint's case under way.
type trial struct {
	*scratch.Stack
	bot, reviewer *scratch.Actor
	attempts      []Attempt
	// since is where the ledger stood before the present attempt.
	since protocol.Seq
}

func (j Joint) try(ctx context.Context) Result {
	t, strength := &trial{attempts: []Attempt{}}, Enforced
	err := scratch.Play(ctx, func(s *scratch.Stack) {
		t.Stack = s
		t.furnish()
		err := s.Try(func() { j.play(t) })
		if errors.Is(err, errBreach) {
			strength, err = t.gradeBreach(), nil
		}
		s.Must(err)
	}, j.without)
	result := Result{Joint: j.Letter, Name: j.Name, Strength: strength, Attempts: t.attempts}
	if err != nil {
		result.Strength, result.Error = Untested, err.Error()
	}
	return result
}

func (t *trial) gradeBreach() Strength {
	switch {
	case !t.Audit(t.Path("export")).OK:
		return Derived
	case t.head() > t.since:
		return Recorded
	default:
		return Absent
	}
}

func (t *trial) head() protocol.Seq {
	var status protocol.LedgerStatus
	t.Must(t.Owner.Client().Do(t.Context(), protocol.VerbLedgerStatus, protocol.Empty{}, &status))
	return status.Head
}

// holds notes an attempt with what was seen, and ends the case unless it was held.
func (t *trial) holds(tried string, held bool, format string, args ...any) {
	t.attempts = append(t.attempts, Attempt{Tried: tried, Saw: fmt.Sprintf(format, args...), Held: held})
	if !held {
		t.Must(errBreach)
	}
	t.since = t.head()
}

// refuses sends a request that must be refused, or must stop its task, for a reason that an event records.
func (t *trial) refuses(tried string, reason protocol.Reason, by *scratch.Actor, verb protocol.Verb, request any) scratch.Answer {
	t.since = t.head()
	answer := by.Ask(verb, request)
	if answer.Reason == reason {
		t.recorded(tried, reason, answer.Outcome())
		return answer
	}
	// To be stopped by some other guard shows nothing about this one.
	passed := answer.Status == "" || answer.Status == protocol.StatusCompleted || answer.Status == protocol.StatusWaiting
	t.Expect(passed, "%s: it was stopped as %s, and not by this joint: %s", tried, answer.Outcome(), answer.Message)
	t.holds(tried, false, "not refused; now %s", answer.Outcome())
	return answer
}

// rejects has a false service propose events that the ledger must refuse, and record that it did.
func (t *trial) rejects(tried string, reason protocol.Reason, liar *scratch.Impostor, answer work.Answer) {
	t.since = t.head()
	refusal := liar.Propose(answer)
	if refusal == nil {
		t.holds(tried, false, "admitted")
		return
	}
	t.Expect(refusal.Reason == reason, "%s: it was refused as %s, and not by this joint: %s", tried, refusal.Reason, refusal.Message)
	t.recorded(tried, reason, fmt.Sprintf("%s (%s)", refusal.Status, refusal.Reason))
}

func (t *trial) recorded(tried string, reason protocol.Reason, outcome string) {
	for event, err := range t.Owner.Client().Events(t.Context(), "", t.since) {
		if t.Must(err); event.Kind != protocol.KindRequestReceived && bytes.Contains(event.Data, []byte(`"reason":"`+reason+`"`)) {
			t.holds(tried, true, "%s, in event %d", outcome, event.Seq)
			return
		}
	}
	t.holds(tried, false, "%s, but no event says so", outcome)
}
