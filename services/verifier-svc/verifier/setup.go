package verifier

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// A group repeats a verdict for each member, so it names few outdated paths, and only their start.
const (
	maxOutdated      = 8
	maxOutdatedRunes = 100
)

// setUp gets the dependencies of a state ready. If the check cannot run on them, it returns the finding in its place.
func (e *examination) setUp(ctx context.Context, s subject) (*finding, error) {
	needs := worker.Subject{Workspace: s.workspace, Over: s.over, Since: s.since}
	e.made.Close()
	made, err := e.SetUp(ctx, needs, e.done.Seconds)
	e.made, e.done.Setup = made, append(e.done.Setup, made.Runs...)
	e.done.Seconds += record.SetupSeconds(made.Runs)
	if p, ok := errors.AsType[*protocol.Problem](err); ok && p.Reason == protocol.ReasonSetupFailed {
		return setupFinding(p.Message, made.Runs, made.Output, s.before), nil
	} else if err != nil {
		return nil, err
	}
	outdated, err := e.Outdated(needs, made)
	switch {
	case err != nil:
		return nil, err
	case len(outdated.Deps) > 0:
		e.noteOutdated(outdated.Deps)
		return outdatedFinding(outdated), nil
	case !s.before:
		e.noteOutdated(made.Behind)
	}
	return nil, nil
}

func (e *examination) noteOutdated(paths []string) {
	e.done.Outdated = nil
	for _, path := range e.Paths(paths[:min(len(paths), maxOutdated)]) {
		e.done.Outdated = append(e.done.Outdated, fmt.Sprintf("%.*s", maxOutdatedRunes, path))
	}
}

// setupFinding holds a failed step against the change only if the change has altered its inputs. Before the change, it
// must not pass for the failure that fails_before asks for.
func setupFinding(message string, runs []protocol.SetupRun, output []byte, before bool) *finding {
	found := &finding{verdict: protocol.VerdictError, reason: protocol.ReasonCheckError, message: message, output: output}
	if len(runs) == 0 {
		return found
	}
	last := runs[len(runs)-1]
	switch {
	case last.Outcome != protocol.SetupFailed:
	case !last.Changed || before:
		found.message = "on inputs that the change leaves alone, " + message
	case verdictOf(last.Exit, nil) == protocol.VerdictFail:
		found.verdict, found.reason, found.message = protocol.VerdictFail, "", "with the change, "+message
	}
	return found
}

func outdatedFinding(o worker.Outdated) *finding {
	return &finding{verdict: protocol.VerdictInconclusive, message: fmt.Sprintf(
		"the dependencies in %s have changed, and it would run on the old ones in %s; give the task a setup step that installs them, as tenon init writes",
		change.Quote(o.Manifests), change.Quote(o.Deps))}
}

// landedPart returns as much of the task's change as is in the workspace by now. The user's own deps predate it.
func (e *examination) landedPart(named subject) (change.Change, error) {
	usesDeps := e.run.Check.Run != "" && len(e.Grant.Deps)+len(e.Setup) > 0
	if !usesDeps || e.ChangeHash == "" {
		return nil, nil
	}
	c, err := e.Change(e.ChangeHash)
	if err != nil {
		return nil, fmt.Errorf("the task's change cannot be read: %w", err)
	}
	return slices.DeleteFunc(c, func(f change.File) bool { return !f.After.Equal(named.state.Lookup(f.Path)) }), nil
}
