package effect

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-runtime/tenon/services/effect-svc/modelapi"
	"github.com/tenon-runtime/tenon/services/effect-svc/prompt"
	"github.com/tenon-runtime/tenon/services/effect-svc/propose"
	"github.com/tenon-runtime/tenon/shared/change"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/tree"
)

// askModel has a model propose the change. It starts no process and builds no stage.
func (c *call) askModel(ctx context.Context) error {
	endpoint, err := c.named(c.asked.Proposer.Model)
	if err != nil {
		return err
	}
	base, err := c.read(ctx)
	if err != nil {
		return err
	}
	c.done.State = base.Hash()
	var wanted protocol.ContextSpec
	if c.asked.Proposer.Context != nil {
		wanted = *c.asked.Proposer.Context
	}
	compiled, lacking := prompt.Compile(c.contextInput(base, wanted))
	// The trace of a context that could not be made is recorded too.
	shown := &protocol.ContextCompiled{Tokens: int(compiled.Tokens), Limit: int(compiled.Limit), Items: compiled.Trace}
	if err := c.start(base, nil, shown, compiled.Text); err != nil {
		return err
	}
	if lacking != nil {
		return protocol.Problemf(protocol.ReasonContext, "%v", lacking).At("context")
	}
	proposal, err := c.generate(ctx, endpoint, compiled, int64(wanted.OutputTokens))
	if err != nil {
		return err
	}
	c.words = proposal.Words
	return c.take(ctx, base, edits{files: proposal.Files, remove: proposal.Remove, patch: proposal.Diff})
}

func (c *call) generate(ctx context.Context, endpoint modelapi.Endpoint, compiled prompt.Compiled, maxOutput int64) (propose.Proposal, error) {
	allowance := c.Allow(c.Task.Spec.Timeout.Or(protocol.DefaultTimeout), 0)
	timed, cancel := context.WithTimeout(ctx, allowance.Time)
	defer cancel()
	watchers := c.Watchers(sourceAgent)
	defer func() { _ = watchers.Close() }()
	began := time.Now()
	proposal, err := propose.Propose(timed, propose.Request{
		Endpoint: endpoint, Context: compiled, Meter: &meter{call: c}, MaxOutput: maxOutput,
		Progress: func(line string) { _, _ = io.WriteString(watchers, c.Message(line)+"\n") },
	})
	c.done.Seconds = float64(time.Since(began).Milliseconds()+1) / 1000
	c.done.Report, c.done.Observation = protocol.ReportFailed, protocol.ObservationUnchanged

	if failed, ok := errors.AsType[*propose.EndpointError](err); ok {
		return proposal, protocol.Problemf(failureReason(failed.Failure), "%v", failed)
	}
	switch none, empty := errors.AsType[*propose.NoProposalError](err); {
	case err == nil:
		return proposal, nil
	case empty:
		c.done.Report, c.words = protocol.ReportSucceeded, none.Words
		if none.Malformed {
			return proposal, protocol.Problemf(protocol.ReasonBadPatch, "%v", none)
		}
		return proposal, protocol.Problemf(protocol.ReasonNoChange, "%v", none)
	case errors.Is(err, context.DeadlineExceeded):
		return proposal, allowance.Overrun("the model call")
	default:
		return proposal, modelProblem(err)
	}
}

func (c *call) contextInput(base *tree.Snapshot, wanted protocol.ContextSpec) prompt.Input {
	in := prompt.Input{
		Objective: c.Task.Spec.Objective, Failures: c.failures(), Limit: int64(wanted.Tokens), Read: base.Read,
		Writable: func(name string) bool { return writable(c.Task.Grant, name) },
	}
	for _, check := range c.Task.Checks {
		described := check.Check
		described.Name = "" // a name tells the model less than what the check does
		in.Criteria = append(in.Criteria, described.Title())
	}
	for _, name := range wanted.Files {
		in.Required = append(in.Required, path.Clean(name))
	}
	for name, entry := range base.Files() {
		if entry.Type == change.TypeFile {
			in.Files = append(in.Files, prompt.File{Path: name, Size: entry.Size})
		}
	}
	for _, pattern := range wanted.Optional {
		found := len(in.Optional)
		for _, f := range in.Files {
			if covers([]string{pattern}, f.Path) {
				in.Optional = append(in.Optional, f.Path)
			}
		}
		if len(in.Optional) == found {
			in.Optional = append(in.Optional, pattern) // so that the trace says it was not there
		}
	}
	return in
}

// writable only labels files for the model. What may change is for authority-svc to say.
func writable(grant protocol.Effective, name string) bool {
	outside := func(patterns []string) bool { return !covers(patterns, name) }
	return !slices.ContainsFunc(grant.Write, outside) && outside(grant.Protect)
}

// covers reports whether one of the patterns matches name or a folder above it.
func covers(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(path.Clean(pattern), name) || doublestar.MatchUnvalidated(path.Join(pattern, "**"), name)
	})
}
