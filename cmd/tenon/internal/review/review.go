// Package review is the dialogue in which a person at the terminal reads a change, and accepts, rejects or revises it.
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
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/followup"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/summary"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskspec"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
)

// Offer ends a command with a task that is no longer running. If the task waits for the approval of the person at the
// terminal, it shows the change and asks, and does so again for each revision. Otherwise it prints the summary.
func Offer(ctx context.Context, conn *connection.Conn, out terminal.Printer, r protocol.Result) error {
	p, keyboard := terminal.Page(os.Stdout), terminal.NewKeyboard()
	for !out.JSON && terminal.Attended() && awaitsCaller(ctx, conn, r) {
		if err := summary.ShowDiff(ctx, conn, r); err != nil {
			return failure.WithNext(err, "tenon diff "+string(r.Task))
		}
		display.Task(p, r, summary.Detail(ctx, conn, r))
		p.Line()
		decision, comment := ask(ctx, keyboard, conn, r)
		if decision == nil && comment == "" {
			p.Line(r.Task, " is still waiting.")
			p.Next(out.Typed("tenon accept " + string(r.Task) + " --change " + string(r.Change)))
			return failure.ExitFor(r.Status)
		}
		p.Line()
		if decision != nil {
			return watch.Act(ctx, conn, out, r.Task, decision)
		}
		revision := taskspec.FollowUp(conn, r, protocol.FollowUp{FromChange: r.Change, Comment: comment})
		next, err := followup.Start(ctx, conn, out, revision)
		if err != nil {
			return failure.WithNext(err, "tenon show "+string(r.Task))
		}
		r = next
	}
	return summary.Conclude(ctx, conn, out, r)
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

// revisable reports whether a task has an agent or a model to give a comment to. A retry or an amendment may have
// kept one.
func revisable(r protocol.Result) bool {
	return !r.Landed && (r.From != "" || r.Call != nil && record.Generated(r.Call.Source))
}

// ask returns the call that carries out the person's decision, which holds for this change alone, or else their comment
// for a revision. It returns neither if the task is to be left waiting.
func ask(ctx context.Context, keyboard terminal.Keyboard, conn *connection.Conn, r protocol.Result) (decision watch.Call, comment string) {
	choices := " y accepts, n rejects, Enter leaves it waiting: "
	if revisable(r) {
		choices = " y accepts, n rejects, r revises, Enter leaves it waiting: "
	}
	for {
		answer, _ := keyboard.Ask(ctx, display.In(display.Bold, "Accept this change?"), choices)
		switch strings.ToLower(answer) {
		case "":
			return nil, ""
		case "y", "yes":
			return func(ctx context.Context) (protocol.Result, error) { return conn.Approve(ctx, r.Task, r.Change) }, ""
		case "n", "no":
			reason, answered := keyboard.Ask(ctx, "Why, for the record? ")
			if !answered {
				return nil, ""
			}
			reason = cmp.Or(reason, "rejected at the terminal")
			return func(ctx context.Context) (protocol.Result, error) { return conn.Reject(ctx, r.Task, r.Change, reason) }, ""
		case "r", "revise":
			if !revisable(r) {
				continue
			}
			if comment, answered := keyboard.Ask(ctx, "What should the agent change? "); comment != "" || !answered {
				return nil, comment
			}
		}
	}
}
