package cli

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// mayAsk reports whether a person is at the terminal whose approval the task waits for.
func (a *app) mayAsk(ctx context.Context, s *session, r protocol.Result) bool {
	if a.json || r.Reason != protocol.ReasonApprovalNeeded || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return false
	}
	me, err := s.whoAmI(ctx)
	return err == nil && slices.Contains(r.Acceptors, me.Actor) && !slices.Contains(r.Approvals, me.Actor)
}

// review shows a waiting task's change, and asks what to do with it. The answer holds for that change alone.
func (a *app) review(ctx context.Context, s *session, r protocol.Result) error {
	p := pageOn(os.Stdout)
	if err := s.showDiff(ctx, r); err != nil {
		return withNext(err, "tenon diff "+string(r.Task))
	}
	display.Task(p, r, s.detail(ctx, r))
	p.Line()
	keyboard := bufio.NewReader(os.Stdin)
	for {
		p.Prompt(display.In(display.Bold, "Accept this change?"), " y accepts, n rejects, Enter leaves it waiting: ")
		answer, answered := readLine(ctx, keyboard)
		switch strings.ToLower(answer) {
		case "y", "yes":
			p.Line()
			return a.act(ctx, s, r.Task, func(ctx context.Context) (protocol.Result, error) { return s.Approve(ctx, r.Task, r.Change) })
		case "n", "no":
			p.Prompt("Why, for the record? ")
			if answer, answered = readLine(ctx, keyboard); answered {
				p.Line()
				reason := cmp.Or(answer, "rejected at the terminal")
				return a.act(ctx, s, r.Task, func(ctx context.Context) (protocol.Result, error) { return s.Reject(ctx, r.Task, r.Change, reason) })
			}
		case "":
		default:
			continue
		}
		if !answered {
			p.Line()
		}
		p.Line(r.Task, " is still waiting.")
		p.Next(a.typed("tenon accept " + string(r.Task) + " --change " + string(r.Change)))
		return exitCode(r.Status.ExitCode())
	}
}

// readLine returns the next line, or false after Ctrl-C or the end of input.
func readLine(ctx context.Context, r *bufio.Reader) (string, bool) {
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := r.ReadString('\n'); err == nil {
			lines <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok := <-lines:
		return line, ok
	case <-ctx.Done():
		return "", false
	}
}
