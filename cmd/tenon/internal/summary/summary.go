// Package summary shows where a task stands, with what its result only names: the diff, line counts and output.
package summary

import (
	"context"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/dependency"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/history"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/patch"
)

const (
	// TailLines is how much of a failed command's output a summary shows.
	TailLines = 15
	// maxCounted is the largest file, both sides together, whose lines a summary counts.
	maxCounted = 2 << 20
	// maxPaired is the largest change, in files, in which a summary looks for renames beyond the files that it lists.
	maxPaired = 500
	// maxSearched is how many of a workspace's latest completed tasks are searched for those that build on an undone one.
	maxSearched = 200
)

// Conclude prints a task, and ends the command with the exit code of its status.
func Conclude(ctx context.Context, conn *connection.Conn, out terminal.Printer, r protocol.Result) error {
	err := out.Print(r, func(p *display.Page) {
		// The summary of a cancelled task is still wanted after Ctrl-C.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		display.Task(p, r, Detail(ctx, conn, r))
		Next(p, out, r)
	})
	if err != nil {
		return err
	}
	return failure.ExitFor(r.Status)
}

// Next writes what to type next. A change that waits for approval, or is stranded, is to be read first.
func Next(p *display.Page, out terminal.Printer, r protocol.Result) {
	diff := "tenon diff " + string(r.Task)
	if (r.Reason == protocol.ReasonApprovalNeeded || r.Stranded) && r.Next != diff {
		p.Next(out.Typed(diff), out.Typed(r.Next))
	} else {
		p.Next(out.Typed(r.Next))
	}
}

// Detail fetches what a summary shows besides a result. The summary does without what it cannot get.
func Detail(ctx context.Context, conn *connection.Conn, r protocol.Result) display.Detail {
	var events []protocol.Event
	if r.Tries > 1 {
		events, _ = history.Events(ctx, conn, r.Task)
	}
	return detailOf(ctx, conn, r, history.CourseOf(why.Decode(events)))
}

// detailOf is Detail for a caller that has read the task's events.
func detailOf(ctx context.Context, conn *connection.Conn, r protocol.Result, course history.Course) display.Detail {
	d := display.Detail{Stats: map[string]patch.Stat{}, Tail: TailLines}
	if kept, ok := course.Kept(r); ok {
		d.KeptTry, d.KeptChecks = kept.Number, kept.Checks
	}
	d.Outputs = Outputs(ctx, conn, d.Checked(r), false)
	d.Dependencies = dependencies(ctx, conn, r)
	if r.Reason == protocol.ReasonUndone {
		d.LeftAbove = leftAbove(ctx, conn, r)
	}
	diff, _ := taskdiff.Open(ctx, course.Blobs(conn), r.Task, taskdiff.Shown(r))
	if r.Merged != "" {
		d.Merged = diff.Files.Paths()
	}
	countLines(ctx, diff, display.ListedFiles(d.Written(r)), &d)
	return d
}

func countLines(ctx context.Context, diff taskdiff.Diff, listed []string, d *display.Detail) {
	if len(diff.Files) > maxPaired {
		diff.Files = slices.DeleteFunc(slices.Clone(diff.Files), func(f change.File) bool { return !slices.Contains(listed, f.Path) })
	}
	items, _ := diff.Items(ctx)
	d.RenamedTo = map[string]string{}
	var counted []taskdiff.Item
	for _, item := range items {
		if item.From != "" {
			d.RenamedTo[item.From] = item.Path
		}
		if slices.Contains(listed, item.Path) && taskdiff.Size(item.File) <= maxCounted {
			counted = append(counted, item)
		}
	}
	changes, _ := diff.Read(ctx, counted)
	for _, c := range changes {
		d.Stats[c.Path] = patch.Count(c)
	}
}

func dependencies(ctx context.Context, conn *connection.Conn, r protocol.Result) map[protocol.TaskID]protocol.Result {
	latest, finder := map[protocol.TaskID]protocol.Result{}, dependency.NewFinder(conn)
	for _, id := range r.After[:min(len(r.After), display.MaxDependencies)] {
		latest[id], _ = finder.Latest(ctx, id)
	}
	return latest
}

func leftAbove(ctx context.Context, conn *connection.Conn, r protocol.Result) []protocol.TaskID {
	list, _ := conn.List(ctx, protocol.TaskListRequest{Workspace: r.Workspace, Status: []protocol.Status{protocol.StatusCompleted}, Limit: maxSearched})
	above, _ := dependency.NewFinder(conn).LandedOn(ctx, r, list.Tasks)
	return above
}

// Outputs fetches what a task's commands printed: all of them, or those that went wrong.
func Outputs(ctx context.Context, conn *connection.Conn, r protocol.Result, all bool) map[protocol.Hash][]byte {
	outputs := map[protocol.Hash][]byte{}
	fetch := func(hash protocol.Hash, wentWell bool) {
		if hash != "" && (all || !wentWell) {
			outputs[hash], _ = conn.Blob(ctx, r.Task, hash)
		}
	}
	if r.Call != nil {
		fetch(r.Call.Output, r.Call.Report == protocol.ReportSucceeded || r.Status == protocol.StatusCancelled)
	}
	for _, c := range r.Checks {
		fetch(c.Output, c.Verdict == protocol.VerdictPass || r.Status == protocol.StatusCancelled)
	}
	for _, action := range r.Actions {
		fetch(action.Output, action.Report == protocol.ReportSucceeded)
	}
	return outputs
}

// ShowDiff writes all of a task's change to the terminal.
func ShowDiff(ctx context.Context, conn *connection.Conn, r protocol.Result) error {
	diff, err := taskdiff.Open(ctx, conn, r.Task, taskdiff.Shown(r))
	if err != nil {
		return err
	}
	return Show(ctx, diff)
}

// Show writes a diff to the terminal.
func Show(ctx context.Context, diff taskdiff.Diff) error {
	p, flush := terminal.BufferedPage()
	return diff.Each(ctx, func(c patch.Change) error {
		display.Diff(p, c)
		return flush()
	})
}
