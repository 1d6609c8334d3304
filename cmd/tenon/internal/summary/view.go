package summary

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/history"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A View is all that is told of one task, by tenon show and by the review page.
type View struct {
	// Result has the checks of the change that it shows, even if that is an earlier try's.
	protocol.Result
	Course history.Course
	Events []why.Event
	// Turns are what took the task off the straight path, with the reasons that people gave.
	Turns  []why.Fact
	Thread why.Thread

	// reported is the result as the ledger gave it, with the latest try's checks.
	reported protocol.Result
}

// Read fetches a task's view. The result is no older than the last of the events.
func Read(ctx context.Context, record history.Record, task protocol.TaskID) (v View, err error) {
	events, err := history.Events(ctx, record, task)
	if err != nil {
		return v, err
	}
	// Decoding the events takes about as long as the request for the result.
	var folding sync.WaitGroup
	folding.Go(func() {
		v.Events = why.Decode(events)
		v.Course, v.Turns = history.CourseOf(v.Events), why.Turns(why.Explain(v.Events))
	})
	v.reported, err = record.Get(ctx, task)
	folding.Wait()
	if err != nil {
		return v, err
	}
	v.Result = v.reported
	if kept, ok := v.Course.Kept(v.Result); ok {
		v.Checks = kept.Checks
	}
	v.Thread, err = history.Thread(ctx, record, v.Result)
	return v, err
}

// KeptNote says whose change and checks are shown, if they are not the latest try's.
func (v View) KeptNote() string {
	if kept, ok := v.Course.Kept(v.Result); ok {
		return display.KeptNote(kept.Number)
	}
	return ""
}

// Elapsed returns for how many seconds a running task has been at its present step.
func (v View) Elapsed(now time.Time) float64 { return max(0, now.Sub(v.Course.Since).Seconds()) }

// Failed reports whether a try came to something that cannot be accepted.
func Failed(t history.Try) bool { return t.Problem != nil || len(failedChecks(t)) > 0 }

func failedChecks(t history.Try) (failed []string) {
	for _, c := range t.Checks {
		switch name := "“" + display.Brief(c.Name, 60) + "”"; c.Verdict {
		case "", protocol.VerdictPass:
		case protocol.VerdictFail:
			failed = append(failed, name)
		default:
			failed = append(failed, fmt.Sprintf("%s (%s)", name, c.Verdict))
		}
	}
	return failed
}

// Outcome says in a few words what came of a try.
func (v View) Outcome(t history.Try) string {
	var parts []string
	earlier, _ := v.Course.ChangedBefore(t.Number)
	switch {
	case t.Report == "" && v.Status == protocol.StatusRunning:
		return "under way"
	case t.Report == "":
		return "it did not end"
	case t.Change == "":
		parts = append(parts, "no change")
	case t.Change == earlier.Change:
		parts = append(parts, fmt.Sprintf("the same change as try %d", earlier.Number))
	case t.Unfinished:
		parts = append(parts, display.Count(t.Files, "file")+", unfinished")
	default:
		parts = append(parts, display.Count(t.Files, "file"))
	}
	unpassed := func(c protocol.CheckResult) bool { return c.Verdict != protocol.VerdictPass }
	switch failed := failedChecks(t); {
	case t.Problem != nil && t.Problem.Reason != protocol.ReasonNoChange:
		parts = append(parts, strings.ReplaceAll(string(t.Problem.Reason), "_", " "))
	case len(failed) > 0:
		parts = append(parts, "did not pass "+display.List(failed, len(failed)))
	case len(t.Checks) > 0 && !slices.ContainsFunc(t.Checks, unpassed):
		parts = append(parts, "every check passed")
	}
	return strings.Join(parts, "; ")
}
