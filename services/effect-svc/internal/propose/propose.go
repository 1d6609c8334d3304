// Package propose asks a model for a change: a compiled context goes in, and files or a diff come out.
//
// A reply gives a whole file as a line "FILE: path" and a fenced block, a removal as a line "DELETE: path", and a patch
// as a fenced unified diff. The prose around them is the model's closing words.
package propose

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
)

const (
	// DefaultMaxOutput is the cap on a reply, in tokens.
	DefaultMaxOutput = 8192
	maxAttempts      = 4
)

const instructions = "You change files in a workspace to meet an objective. You have no tools. Reply with the change.\n\n" +
	"To create or replace a file, give all of its content:\n\nFILE: path/to/file\n```\ncontent\n```\n\n" +
	"Use a longer fence if the content has fences. To remove a file:\n\nDELETE: path/to/file\n\n" +
	"For a small edit to a long file, give a unified diff in a ```diff block instead. " +
	"Change no file that is read-only or not shown. End with a sentence on what you did."

// Request is one call, which may take several attempts.
type Request struct {
	Endpoint  modelapi.Endpoint
	Context   prompt.Compiled
	Meter     modelapi.Meter
	MaxOutput int64             // 0 means DefaultMaxOutput
	Progress  func(line string) // hears of retries; may be nil
}

// Proposal is what a model asks to change. Its paths are clean and relative, and nothing has checked them against a
// scope. No path is in both Files and Remove; Diff applies after them.
type Proposal struct {
	Files  map[string][]byte
	Remove []string
	Diff   []byte
	Words  string // the closing words
}

// EndpointError says that the final attempt gave no complete generation. Failure says why: modelapi.Incomplete,
// Interrupted, Unreachable, BadKey and so on.
type EndpointError struct {
	Failure modelapi.Failure
	Message string // with what to do next
}

func (e *EndpointError) Error() string { return e.Message }

// NoProposalError says that a complete reply held no change that can be used. Its text suits the next try's feedback.
type NoProposalError struct {
	Why       string
	Malformed bool   // the reply tried to make a change
	Words     string // the closing words
}

func (e *NoProposalError) Error() string { return "the model's reply holds no usable change: " + e.Why }

// Propose calls the model. Its error is an *EndpointError, a *NoProposalError, a *modelapi.BudgetError, the context's
// error, or the Meter's failure to record.
func Propose(ctx context.Context, req Request) (Proposal, error) {
	text, err := generate(ctx, req)
	if err != nil {
		return Proposal{}, err
	}
	proposal, err := parse(text)
	if err != nil {
		return Proposal{}, err
	}
	if strings.Contains(text, modelapi.Redacted) && !strings.Contains(req.Context.Text, modelapi.Redacted) {
		return Proposal{}, &NoProposalError{Why: "it repeats the endpoint's key", Malformed: true, Words: proposal.Words}
	}
	return conform(proposal, req.Context.Files)
}

func generate(ctx context.Context, req Request) (string, error) {
	client := modelapi.NewClient(req.Meter)
	defer client.Close()
	question := modelapi.Prompt{System: instructions, User: req.Context.Text, MaxOutput: cmp.Or(req.MaxOutput, DefaultMaxOutput), Stream: true}
	for attempt := 1; ; attempt++ {
		call, err := modelapi.NewCall(req.Endpoint.Model, question)
		if err != nil {
			return "", err
		}
		result, err := client.Do(ctx, req.Endpoint, call, nil)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return "", err
		}
		if result.Complete() {
			return result.Text, nil
		}
		if result.WantsOldCap() && !question.OldCap && attempt < maxAttempts {
			question.OldCap = true
			continue
		}
		wait, again := result.Retry(attempt, time.Now())
		if deadline, ok := ctx.Deadline(); !again || attempt >= maxAttempts || (ok && time.Until(deadline) < wait) {
			return "", &EndpointError{Failure: result.Failure, Message: result.Explain(req.Endpoint)}
		}
		if req.Progress != nil {
			req.Progress(fmt.Sprintf("%s: %s; trying again in %s", req.Endpoint, result.Why, wait.Round(time.Millisecond)))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}
