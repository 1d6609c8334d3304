package effect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/services/effect-svc/effect/feedback"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/modelapi"
	"github.com/tenon-runtime/tenon/services/effect-svc/internal/prompt"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// An agent's feedback goes into its prompt, so it holds only the start and the end of a long output, and the latest failures.
const (
	maxFailureBytes  = 16 << 10
	maxFeedbackBytes = 64 << 10
)

// failures returns what went wrong in the tries before, the most recent first.
func (c *call) failures() (failures []prompt.Failure) {
	for _, f := range slices.Backward(slices.Concat(feedback.Inherited(c.asked.Origin), feedback.Failures(c.asked.Earlier))) {
		text := f.Message + "\n"
		if f.Output != "" {
			output, err := c.Fetch(f.Output)
			if err != nil {
				output = []byte("(its output cannot be read)\n")
			}
			text += "\n" + string(output)
		}
		failures = append(failures, prompt.Failure{Name: f.Name, Output: text})
	}
	return failures
}

// feedbackFor returns an agent's feedback, and the account of all that Tenon tells it.
func feedbackFor(objective string, failures []prompt.Failure) (told string, shown *protocol.ContextCompiled) {
	shown = &protocol.ContextCompiled{}
	add := func(item protocol.ContextItem, text string) {
		item.Tokens = int(modelapi.Tokens(int64(len(text))))
		if item.Included {
			shown.Tokens += item.Tokens
		}
		shown.Items = append(shown.Items, item)
	}
	if objective != "" {
		add(protocol.ContextItem{Kind: "objective", Required: true, Included: true}, objective)
	}
	for _, f := range failures {
		item := protocol.ContextItem{Kind: "failure", Name: fmt.Sprintf("%.200s", f.Name), Included: true}
		if cut := len(f.Output) - maxFailureBytes; cut > 0 {
			item.Why = fmt.Sprintf("cut to %d of its %d bytes", maxFailureBytes, len(f.Output))
			f.Output = fmt.Sprintf("%s\n[%d bytes left out]\n%s", f.Output[:maxFailureBytes/4], cut, f.Output[maxFailureBytes/4+cut:])
		}
		section := strings.ToValidUTF8("## Failed: "+item.Name+"\n\n"+strings.TrimRight(f.Output, "\n")+"\n\n", "?")
		if len(told)+len(section) > maxFeedbackBytes {
			item.Included, item.Why = false, "later failures fill the feedback"
		} else {
			told += section
		}
		add(item, section)
	}
	return told, shown
}

// revision returns what the proposer of a revision is asked, or "" for any other call.
func (c *call) revision(s start) string {
	if c.asked.Origin == nil {
		return ""
	}
	var conflicts []string
	for _, conflict := range s.over.Conflicts {
		conflicts = append(conflicts, conflict.String())
	}
	return feedback.Revision(c.Spec.Comment, s.over.Change.Paths(), conflicts)
}

// withRevision puts a revision ahead of the failures. It is never cut.
func withRevision(shown *protocol.ContextCompiled, revision, failures string) string {
	if revision == "" {
		return failures
	}
	tokens := int(modelapi.Tokens(int64(len(revision))))
	shown.Items = append(shown.Items, protocol.ContextItem{Kind: "comment", Tokens: tokens, Required: true, Included: true})
	shown.Tokens += tokens
	return revision + failures
}
