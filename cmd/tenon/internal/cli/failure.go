package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// exitInterrupted is what a shell reports for a command that Ctrl-C ended.
const exitInterrupted = 130

// exitCode ends a command that has printed its answer.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// invalid reports input that cannot be used. The field may be empty.
func invalid(field, format string, args ...any) error {
	return &protocol.Invalid{Field: field, Message: fmt.Sprintf(format, args...)}
}

func misused(err error) error {
	if _, ok := errors.AsType[*protocol.Invalid](err); ok {
		return err
	}
	return invalid("", "%v", err)
}

// advised is an error with the command to type next.
type advised struct {
	error
	next string
}

func (e advised) Unwrap() error { return e.error }

// withNext names the command to type after err, unless err is nil or names one already.
func withNext(err error, next string) error {
	if _, named := errors.AsType[advised](err); err == nil || named {
		return err
	}
	return advised{err, next}
}

// fail prints err, and returns the exit code that it stands for.
func (a *app) fail(cmd *cobra.Command, err error) int {
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	refusal, code := explain(err)
	if advice, ok := errors.AsType[advised](err); ok {
		refusal.Next = cmp.Or(refusal.Next, advice.next)
	}
	refusal.Next = cmp.Or(refusal.Next, nextAfter(refusal, cmd.CommandPath()))
	if a.json && printJSON(refusal) == nil {
		return code
	}
	if !strings.HasSuffix(refusal.Next, "--help") {
		refusal.Next = a.typed(refusal.Next)
	}
	display.Refusal(pageOn(os.Stderr), refusal)
	return code
}

// explain gives every error the form of a refusal, and its exit code. Refused is false for Tenon's own failures,
// after which the request may have been carried out.
func explain(err error) (protocol.Refusal, int) {
	var r protocol.Refusal
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		r = *refusal
	} else if problem, ok := errors.AsType[*protocol.Problem](err); ok {
		r = protocol.Refusal{Problem: *problem, Refused: true}
	} else if bad, ok := errors.AsType[*protocol.Invalid](err); ok {
		r = *bad.Refusal()
	}
	switch {
	case r.Status != "":
		r.Message = err.Error()
		return r, r.Status.ExitCode()
	case errors.Is(err, client.ErrNotAdmitted):
		r = protocol.Refusal{Problem: *protocol.Problemf(protocol.ReasonNotAdmitted, "%v", err), Refused: true}
		return r, r.Status.ExitCode()
	case errors.Is(err, context.Canceled):
		r.Problem = *protocol.Problemf(protocol.ReasonInterrupted, "interrupted; whatever Tenon was already asked to do goes on")
		return r, exitInterrupted
	default:
		r.Problem = *protocol.Problemf(protocol.ReasonUnavailable, "%v", err)
		return r, protocol.ExitFailure
	}
}

// nextAfter finds a next step for a refusal that came with none.
func nextAfter(r protocol.Refusal, command string) string {
	switch {
	case r.Reason == protocol.ReasonNotFound:
		for _, noun := range []string{"directive", "actor", "workspace", "model"} {
			if r.Field == noun || r.Field != "holder" && strings.HasPrefix(command, "tenon "+noun) {
				return "tenon " + noun + " list"
			}
		}
		if r.Field == "holder" || strings.HasPrefix(r.Field, "accept") {
			return "tenon actor list"
		}
		return "tenon inbox --all"
	case r.Status == protocol.StatusInvalid:
		return command + " --help"
	case r.Task != "":
		return "tenon show " + string(r.Task)
	case r.Reason == protocol.ReasonInterrupted:
		return "tenon inbox --all"
	case r.Reason == protocol.ReasonNotAdmitted:
		return "tenon actor list"
	case r.Status == protocol.StatusDenied && len(r.Chain) > 0:
		return "tenon directive show " + r.Chain[len(r.Chain)-1]
	case r.Status == protocol.StatusDenied:
		return "tenon directive list"
	case r.Status == protocol.StatusError:
		return "tenon doctor"
	default:
		return command + " --help"
	}
}

func refusedFor(err error, reason protocol.Reason) bool {
	refusal, ok := errors.AsType[*protocol.Refusal](err)
	return ok && refusal.Reason == reason
}
