package worker

import (
	"context"
	"errors"
	"strings"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

const maxMessage = 4 << 10

// Problem returns err as it may be recorded: with its reason, or else fallback, and with no secret in it.
func (j *Job) Problem(err error, fallback protocol.Reason) *protocol.Problem {
	p := *classify(err, fallback)
	p.Message, p.Paths = j.Message(p.Message), j.Paths(p.Paths)
	return &p
}

// Message makes untrusted text one bounded line, with no secret in it.
func (j *Job) Message(text string) string {
	text = visible.Line(strings.ReplaceAll(j.RedactText(text), "\n", "; "))
	if len(text) > maxMessage {
		return strings.ToValidUTF8(text[:maxMessage], "") + "…"
	}
	return text
}

// Paths returns as many paths as an event may list, with no secret in them.
func (j *Job) Paths(paths []string) (listed []string) {
	for _, path := range protocol.ListedPaths(paths) {
		listed = append(listed, j.RedactText(path))
	}
	return listed
}

func classify(err error, fallback protocol.Reason) *protocol.Problem {
	if p, ok := errors.AsType[*protocol.Problem](err); ok {
		return p
	}
	if moved, ok := errors.AsType[*change.MovedError](err); ok {
		return protocol.Problemf(protocol.ReasonWorkspaceMoved, "%v", moved).On(moved.Paths)
	}
	if unobserved, ok := errors.AsType[*tree.UnobservedError](err); ok {
		return protocol.Problemf(protocol.ReasonOutOfScope, "%v", unobserved).On(unobserved.Paths)
	}
	switch _, uncontained := errors.AsType[*sandbox.UncontainedError](err); {
	case uncontained:
		return protocol.Problemf(protocol.ReasonUncontained, "%v", err)
	case errors.Is(err, change.ErrTooLarge):
		return protocol.Problemf(protocol.ReasonTooLarge, "%v", err)
	case errors.Is(err, context.Canceled):
		return protocol.Problemf(protocol.ReasonCancelled, "it was cancelled")
	}
	return protocol.Problemf(fallback, "%v", err)
}
