package history

import (
	"cmp"
	"context"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskdiff"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/why"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// A Change is what tenon diff prints.
type Change struct {
	Task       protocol.TaskID `json:"task"`
	Hash       protocol.Hash   `json:"change,omitempty"`
	Merged     protocol.Hash   `json:"merged,omitempty"`
	Unfinished bool            `json:"unfinished,omitempty"`
	Try        int             `json:"try,omitempty"`
	Since      protocol.TaskID `json:"since,omitempty"`
	// After lists the tasks that it builds on. Their changes are no part of it.
	After []protocol.TaskID `json:"after,omitempty"`
	Diff  taskdiff.Diff     `json:"-"`
}

// ChangeOf returns a task's change, or with try that try's. With since, it is only what has been altered since that
// earlier task of the thread.
func ChangeOf(ctx context.Context, conn *connection.Conn, r protocol.Result, try int, since protocol.TaskID) (c Change, err error) {
	c = Change{Task: r.Task, Hash: r.Change, Merged: r.Merged, Unfinished: r.Unfinished}
	if try > 0 {
		if c, err = changeOfTry(ctx, conn, r, try); err != nil {
			return c, err
		}
	}
	c.After = r.After
	if c.Diff, err = taskdiff.Open(ctx, conn, r.Task, cmp.Or(c.Merged, c.Hash)); err != nil || since == "" {
		return c, err
	}
	earlier, err := earlierTask(ctx, conn, r, since)
	if err != nil {
		return c, err
	}
	if c.Hash == "" {
		return c, failure.Invalid("since", "%s has no change yet; it is %s", r.Task, r.Status)
	}
	before, err := taskdiff.Open(ctx, conn, earlier.Task, taskdiff.Shown(earlier))
	if err != nil {
		return c, err
	}
	c.Since = earlier.Task
	c.Diff, err = c.Diff.Since(ctx, before)
	return c, err
}

func earlierTask(ctx context.Context, conn Record, r protocol.Result, since protocol.TaskID) (protocol.Result, error) {
	earlier, err := conn.Get(ctx, since)
	if err != nil {
		return earlier, err
	}
	thread, err := Thread(ctx, conn, r)
	if err == nil && !thread.Before(earlier.Task, r.Task) {
		err = failure.WithNext(failure.Invalid("since", "%s does not follow up %s; name an earlier task of its thread", r.Task, earlier.Task),
			"tenon show "+string(r.Task))
	}
	return earlier, err
}

func changeOfTry(ctx context.Context, conn Record, r protocol.Result, number int) (Change, error) {
	events, err := Events(ctx, conn, r.Task)
	course := CourseOf(why.Decode(events))
	try, made := course.Try(number)
	switch {
	case err != nil:
	case !made:
		err = failure.Invalid("try", "%s has no try %d; it has made %s", r.Task, number, display.Number(len(course.Tries)))
	case try.Change == "":
		err = failure.WithNext(failure.Invalid("try", "try %d of %s gave no change", number, r.Task), "tenon why "+string(r.Task))
	}
	return Change{Task: r.Task, Try: number, Hash: try.Change, Unfinished: try.Unfinished}, err
}
