// Package review is the dialogue in which a person at the terminal reads a change, and accepts or rejects it.
package review

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Offer ends a command with a task that is no longer running. If the task waits for the approval of the person at the
// terminal, it shows the change and asks. Otherwise it prints the summary.
func Offer(ctx context.Context, conn *connection.Conn, out terminal.Printer, r protocol.Result) error {
	if out.JSON || !terminal.Attended() || !awaitsCaller(ctx, conn, r) {
		return summary.Conclude(ctx, conn, out, r)
	}
	p := terminal.Page(os.Stdout)
	if err := summary.ShowDiff(ctx, conn, r); err != nil {
		return failure.WithNext(err, "tenon diff "+string(r.Task))
	}
	display.Task(p, r, summary.Detail(ctx, conn, r))
	p.Line()
	decision := ask(ctx, conn, r)
	if decision == nil {
		p.Line(r.Task, " is still waiting.")
		p.Next(out.Typed("tenon accept " + string(r.Task) + " --change " + string(r.Change)))
		return failure.ExitFor(r.Status)
	}
	p.Line()
	return watch.Act(ctx, conn, out, r.Task, decision)
}

func awaitsCaller(ctx context.Context, conn *connection.Conn, r protocol.Result) bool {
	if r.Reason != protocol.ReasonApprovalNeeded {
		return false
	}
	me, err := conn.WhoAmI(ctx)
	if err != nil {
		return false
	}
	return slices.Contains(r.Acceptors, me.Actor) && !slices.Contains(r.Approvals, me.Actor)
}

// ask returns the call that carries out the person's decision, which holds for this change alone. It returns nil if
// the task is to be left waiting.
func ask(ctx context.Context, conn *connection.Conn, r protocol.Result) watch.Call {
	keyboard := terminal.NewKeyboard()
	for {
		answer, _ := keyboard.Ask(ctx, display.In(display.Bold, "Accept this change?"), " y accepts, n rejects, Enter leaves it waiting: ")
		switch strings.ToLower(answer) {
		case "":
			return nil
		case "y", "yes":
			return func(ctx context.Context) (protocol.Result, error) { return conn.Approve(ctx, r.Task, r.Change) }
		case "n", "no":
			reason, answered := keyboard.Ask(ctx, "Why, for the record? ")
			if !answered {
				return nil
			}
			reason = cmp.Or(reason, "rejected at the terminal")
			return func(ctx context.Context) (protocol.Result, error) { return conn.Reject(ctx, r.Task, r.Change, reason) }
		}
	}
}
