package effect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/propose"
	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// maxTraceBytes bounds the items of a context.compiled, as JSON.
const maxTraceBytes = 1 << 20

// askModel has a model propose the change. It starts no process and builds no stage.
func (c *call) askModel(ctx context.Context) error {
	endpoint, err := c.named(c.asked.Proposer.Model)
	if err != nil {
		return err
	}
	if err := c.callable(endpoint.Model); err != nil {
		return protocol.Problemf(protocol.ReasonModelFailed, "%v", err).At("model")
	}
	var s start
	if err := worker.Again(func() (err error) {
		s, err = c.beginLasting(ctx)
		return err
	}); err != nil {
		return err
	}
	var wanted protocol.ContextSpec
	if c.asked.Proposer.Context != nil {
		wanted = *c.asked.Proposer.Context
	}
	compiled, lacking := prompt.Compile(c.contextInput(s, wanted))
	// The trace of a context that could not be made is recorded too.
	shown := &protocol.ContextCompiled{Tokens: int(compiled.Tokens), Limit: int(compiled.Limit), Items: listedTrace(compiled.Trace)}
	if err := c.announce(s.base.Top, nil, shown, compiled.Text); err != nil {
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
	return c.take(ctx, s, edits{files: proposal.Files, remove: proposal.Remove, patch: proposal.Diff})
}

// callable says why Tenon itself cannot call the model, or returns nil.
func (c *call) callable(m protocol.Model) error {
	if m.API == protocol.APIGemini {
		if _, err := modelapi.GeminiID(m.ID); err != nil {
			return err
		}
	}
	if c.Grant.Allows(protocol.CapRemote) {
		return nil
	}
	return modelapi.RefuseSearching(m.ID)
}

func (c *call) generate(ctx context.Context, endpoint modelapi.Endpoint, compiled prompt.Compiled, maxOutput int64) (propose.Proposal, error) {
	allowance := c.Allow(c.Spec.Timeout.Or(protocol.DefaultTimeout), 0)
	budgeted, stop := c.WithinBudget(ctx)
	defer stop()
	watchers := c.Watchers(sourceAgent)
	defer func() { _ = watchers.Close() }()
	began := time.Now()
	ended := c.Timed()
	// The timer starts last, so that a call which the budget stops is charged all of that budget.
	timed, cancel := context.WithTimeout(budgeted, allowance.Time)
	defer cancel()
	proposal, err := propose.Propose(timed, propose.Request{
		Endpoint: endpoint, Context: compiled, Meter: &meter{call: c}, MaxOutput: maxOutput,
		Progress: func(line string) { _, _ = io.WriteString(watchers, c.Message(line)+"\n") },
	})
	ended()
	c.done.Seconds = float64(time.Since(began).Milliseconds()+1) / 1000
	c.done.Report, c.done.Observation = protocol.ReportFailed, protocol.ObservationUnchanged

	if err != nil && worker.CutOff(timed) {
		return proposal, worker.Allowance{Budget: true}.Overrun("the model call")
	}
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

func (c *call) contextInput(s start, wanted protocol.ContextSpec) prompt.Input {
	in := prompt.Input{
		Objective: c.Spec.Objective, Revision: c.revision(s), Failures: c.failures(), Limit: int64(wanted.Tokens), Read: s.state.Read,
		Writable: func(name string) bool { return writable(c.Grant, name) },
	}
	for _, check := range c.asked.Checks {
		described := check.Check
		described.Name = "" // a name tells the model less than what the check does
		in.Criteria = append(in.Criteria, described.Title())
	}
	if addOnly := c.Grant.ProtectExisting; len(addOnly) > 0 {
		in.Criteria = append(in.Criteria, fmt.Sprintf("no existing file under %q is changed or removed; new files may be added there", addOnly))
	}
	for _, name := range wanted.Files {
		in.Required = append(in.Required, path.Clean(name))
	}
	for name, entry := range s.state.Top.Files() {
		if entry.Type == change.TypeFile {
			in.Files = append(in.Files, prompt.File{Path: name, Size: entry.Size})
		}
	}
	for _, optional := range wanted.Optional {
		found := len(in.Optional)
		for _, f := range in.Files {
			if pattern.Matches(optional, f.Path) {
				in.Optional = append(in.Optional, f.Path)
			}
		}
		if len(in.Optional) == found {
			in.Optional = append(in.Optional, optional) // so that the trace says it was not there
		}
	}
	return in
}

// writable only labels files that exist for the model. What may change is for authority-svc to say.
func writable(grant protocol.Effective, name string) bool {
	outside := func(patterns []string) bool { return !pattern.AnyMatches(patterns, name) }
	return !slices.ContainsFunc(grant.Write, outside) && outside(grant.Protect) && outside(grant.ProtectExisting)
}

// listedTrace returns the items of a trace that one event has room for, and then counts the rest, which are files.
func listedTrace(trace []protocol.ContextItem) (listed []protocol.ContextItem) {
	room := maxTraceBytes
	counts, tokens := map[bool]int{}, map[bool]int{} // by whether the file was included
	for _, item := range trace {
		encoded, _ := json.Marshal(item) // text and numbers always encode
		if room -= len(encoded); room >= 0 {
			listed = append(listed, item)
			continue
		}
		counts[item.Included]++
		tokens[item.Included] += item.Tokens
	}
	for _, included := range []bool{true, false} {
		if n := counts[included]; n > 0 {
			name := fmt.Sprintf("%d more entries", n)
			listed = append(listed, protocol.ContextItem{Kind: "file", Name: name, Tokens: tokens[included], Included: included})
		}
	}
	return listed
}
