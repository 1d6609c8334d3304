package history

import (
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Work is one run of a proposer or of a live command: what it reported, and what was seen of it.
type Work struct {
	// Event is the run's end, or until it has one, its request.
	Event       protocol.Seq         `json:"event"`
	Source      protocol.Source      `json:"source"`
	Command     []string             `json:"command,omitempty"`
	Report      protocol.Report      `json:"report,omitempty"`
	Exit        *int                 `json:"exit,omitempty"`
	Seconds     float64              `json:"seconds,omitempty"`
	Output      protocol.Hash        `json:"output,omitempty"`
	Account     protocol.Hash        `json:"account,omitempty"`
	Observation protocol.Observation `json:"observation,omitempty"`
	Containment protocol.Containment `json:"containment,omitempty"`
	Net         protocol.Traffic     `json:"net,omitzero"`
	// Unobserved is what the state left out.
	Unobserved []string `json:"unobserved,omitempty"`
}

// A Try is one call for a change, with what came of it. A result tells only of the latest.
type Try struct {
	Number int `json:"try"`
	// Call is the event that requested it.
	Call protocol.Seq `json:"call"`
	Work
	Change     protocol.Hash `json:"change,omitempty"`
	Files      int           `json:"files"`
	Unfinished bool          `json:"unfinished,omitempty"`
	// Problem says why it gave no finished change, or why that was out of scope.
	Problem *protocol.Problem      `json:"problem,omitempty"`
	Checks  []protocol.CheckResult `json:"checks,omitempty"`
}

// A Course is what a task's events tell, and its result does not.
type Course struct {
	Created protocol.TaskCreated
	Tries   []Try
	// Work is the latest try's, or the live command's.
	Work Work
	// Since is when the task took its latest step: a try, a check or an action.
	Since time.Time
	// Verdicts holds the event that ended each run of a check, by its request.
	Verdicts map[protocol.Seq]protocol.Seq

	live protocol.Seq
	// inline holds the small blobs that ride in the events.
	inline map[protocol.Hash][]byte
}

// CourseOf folds a task's events.
func CourseOf(events []why.Event) Course {
	c := Course{Verdicts: map[protocol.Seq]protocol.Seq{}, inline: map[protocol.Hash][]byte{}}
	for _, e := range events {
		c.keepInline(e.Says)
		c.add(e.Event, e.Says)
		if n := len(c.Tries); n > 0 {
			c.Tries[n-1].add(e.Event, e.Says, c.Created.Checks)
		}
	}
	if n := len(c.Tries); n > 0 && c.Tries[n-1].Call > c.live {
		c.Work = c.Tries[n-1].Work
	}
	return c
}

func (c *Course) add(e protocol.Event, data protocol.Data) {
	switch d := data.(type) {
	case *protocol.TaskCreated:
		c.Created, c.Since = *d, e.Time
		if len(d.Spec.Command) > 0 {
			c.Work = Work{Source: protocol.SourceLive, Command: d.Spec.Command}
		}
	case *protocol.CallRequested:
		// A call that was interrupted is made again under its number.
		c.Tries = slices.DeleteFunc(c.Tries, func(t Try) bool { return t.Number == d.Try })
		c.Tries = append(c.Tries, Try{Number: d.Try, Call: e.Seq, Work: Work{Event: e.Seq, Source: d.Source, Command: d.Agent}})
		c.Since = e.Time
	case *protocol.CallStarted, *protocol.CheckRequested, *protocol.ActionStarted:
		c.Since = e.Time
	case *protocol.CheckCompleted:
		c.Verdicts[d.Check] = e.Seq
	case *protocol.ActionRequested:
		if c.Since = e.Time; d.Kind == protocol.ActionLive {
			c.live, c.Work = e.Seq, Work{Event: e.Seq, Source: protocol.SourceLive, Command: d.Command}
		}
	case *protocol.ActionCompleted:
		if w := &c.Work; d.Action == c.live {
			w.Event, w.Report, w.Exit, w.Seconds, w.Output = e.Seq, d.Report, d.Exit, d.Seconds, d.Output
			w.Observation, w.Containment, w.Net = d.Observation, d.Containment, d.Net
		}
	}
}

func (t *Try) add(e protocol.Event, data protocol.Data, frozen []protocol.RequiredCheck) {
	switch d := data.(type) {
	case *protocol.CallStarted:
		t.Unobserved = d.Unobserved
	case *protocol.CallCompleted:
		t.Event, t.Report, t.Exit, t.Seconds, t.Output, t.Account = e.Seq, d.Report, d.Exit, d.Seconds, d.Output, d.Account
		t.Observation, t.Containment, t.Net, t.Problem = d.Observation, d.Containment, d.Net, d.Problem
	case *protocol.ChangeObserved:
		if d.Call == t.Call {
			t.Change, t.Files, t.Unfinished = d.Change, d.Files, d.Unfinished
			t.oweChecks(frozen)
		}
	case *protocol.ScopeResolved:
		t.Problem = d.Denied
	case *protocol.ChangeRebased:
		if d.Problem == nil {
			t.oweChecks(frozen)
		}
	case *protocol.GroupLeft:
		t.oweChecks(frozen) // what was found of the group says nothing of this try
	case *protocol.CheckRequested:
		run := protocol.CheckResult{Name: d.Check.Title(), State: d.State, Seq: e.Seq}
		if 0 < d.Criterion && d.Criterion <= len(t.Checks) {
			t.Checks[d.Criterion-1] = run
		} else if d.Claim == 0 && t.Change != "" {
			t.Checks = append(t.Checks, run)
		}
	case *protocol.CheckCompleted:
		if i := slices.IndexFunc(t.Checks, func(c protocol.CheckResult) bool { return c.Seq == d.Check }); i >= 0 {
			c := &t.Checks[i]
			c.Verdict, c.Message, c.Output, c.Seconds, c.Shared = d.Verdict, d.Message, d.Output, d.Seconds, d.Shared
		}
	}
}

func (t *Try) oweChecks(frozen []protocol.RequiredCheck) {
	t.Checks = nil
	for _, c := range frozen {
		t.Checks = append(t.Checks, protocol.CheckResult{Name: c.Title()})
	}
}

// Try returns the try with this number.
func (c Course) Try(number int) (Try, bool) {
	i := slices.IndexFunc(c.Tries, func(t Try) bool { return t.Number == number })
	if i < 0 {
		return Try{}, false
	}
	return c.Tries[i], true
}

// ChangedBefore returns the last try before this number that gave a change.
func (c Course) ChangedBefore(number int) (Try, bool) {
	for _, t := range slices.Backward(c.Tries) {
		if t.Number < number && t.Change != "" {
			return t, true
		}
	}
	return Try{}, false
}

// Kept returns the try whose change a task shows, if later tries gave none. The result has no checks of that change.
func (c Course) Kept(r protocol.Result) (Try, bool) {
	last, _ := c.ChangedBefore(r.Tries + 1)
	return last, r.Change != "" && last.Change == r.Change && last.Number < r.Tries
}
