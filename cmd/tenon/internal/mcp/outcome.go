package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// How many of the last bytes of a check's output an answer holds.
const (
	briefOutput = 4 << 10
	fullOutput  = 64 << 10
)

// An outcome is a task, or a refusal, with no more than a model needs to decide what to do.
type outcome struct {
	Task     protocol.TaskID `json:"task,omitempty"`
	Status   protocol.Status `json:"status"`
	Reason   protocol.Reason `json:"reason,omitempty"`
	Message  string          `json:"message"`
	Advice   string          `json:"advice"`
	Refused  bool            `json:"refused,omitempty"`
	Replayed bool            `json:"replayed,omitempty"`
	Landed   bool            `json:"landed"`
	Field    string          `json:"field,omitempty"`
	Paths    []string        `json:"paths,omitempty"`
	Changed  []string        `json:"changed,omitempty"`
	Files    int             `json:"files,omitempty"`
	Checks   []check         `json:"checks,omitempty"`
	// These have the meanings that they have in a result.
	From       protocol.TaskID  `json:"from,omitempty"`
	ReplacedBy protocol.TaskID  `json:"replaced_by,omitempty"`
	Comment    string           `json:"comment,omitempty"`
	Merged     protocol.Hash    `json:"merged,omitempty"`
	Unfinished bool             `json:"unfinished,omitempty"`
	Stranded   bool             `json:"stranded,omitempty"`
	Net        protocol.Traffic `json:"net,omitzero"`
	// Write, Protect and ProtectExisting are the directive's, after a denial that they may explain.
	Write           [][]string `json:"write,omitempty"`
	Protect         []string   `json:"protect,omitempty"`
	ProtectExisting []string   `json:"protect_existing,omitempty"`
}

type check struct {
	Name    string           `json:"name"`
	Verdict protocol.Verdict `json:"verdict,omitempty"`
	Message string           `json:"message,omitempty"`
	Output  string           `json:"output,omitempty"`
}

func (o outcome) bad() bool {
	switch o.Status {
	case protocol.StatusCompleted, protocol.StatusRunning, protocol.StatusWaiting:
		return o.Refused
	default:
		return o.Refused || o.Reason != protocol.ReasonCancelled && o.Reason != protocol.ReasonReplaced
	}
}

func refused(r *protocol.Refusal) outcome {
	return outcome{
		Task: r.Task, Status: r.Status, Reason: r.Reason, Message: r.Message, Advice: advice(r.Status, r.Reason, r.Task),
		Refused: true, Field: r.Field, Paths: r.Paths,
	}
}

func outcomeOf(ctx context.Context, c *client.Client, r protocol.Result, outputBytes int) outcome {
	o := outcome{
		Task: r.Task, Status: r.Status, Reason: r.Reason, Message: r.Message, Advice: advice(r.Status, r.Reason, r.Task),
		Replayed: r.Replayed, Landed: r.Landed, Paths: r.Paths, Changed: r.Changed, Files: r.Files,
		Checks: checksOf(ctx, c, r, outputBytes), Net: r.Net,
		From: r.From, ReplacedBy: r.ReplacedBy, Comment: r.Comment, Merged: r.Merged, Unfinished: r.Unfinished, Stranded: r.Stranded,
	}
	if r.ReplacedBy != "" {
		o.Advice = fmt.Sprintf("The task %s has taken this change further. Call wait with that task.", r.ReplacedBy)
	}
	if r.Reason == protocol.ReasonOutOfScope || r.Reason == protocol.ReasonProtected {
		d, _ := c.Directive(ctx, r.Directive) // the denial stands without it
		o.Write, o.Protect, o.ProtectExisting = d.Grant.Write, d.Grant.Protect, d.Grant.ProtectExisting
	}
	return o
}

func checksOf(ctx context.Context, c *client.Client, r protocol.Result, outputBytes int) []check {
	checks := make([]check, len(r.Checks))
	for i, run := range r.Checks {
		checks[i] = check{Name: run.Name, Verdict: run.Verdict, Message: run.Message}
		if run.Verdict == protocol.VerdictPass || run.Output == "" {
			continue
		}
		output, err := c.Blob(ctx, r.Task, run.Output)
		if cut := len(output) - outputBytes; err != nil {
			output = fmt.Appendf(nil, "[the output cannot be read: %v]", err)
		} else if cut > 0 {
			output = fmt.Appendf(nil, "[%d earlier bytes left out]\n%s", cut, output[cut:])
		}
		checks[i].Output = strings.ToValidUTF8(string(output), "\uFFFD")
	}
	return checks
}

func advice(status protocol.Status, reason protocol.Reason, task protocol.TaskID) string {
	switch reason {
	case protocol.ReasonApprovalNeeded:
		return fmt.Sprintf("You cannot approve this. Ask the user to run `tenon diff %s` and `tenon accept %[1]s`, then call wait.", task)
	case protocol.ReasonDependency:
		return "It goes on by itself once the tasks that it builds on have. See to those, then call wait."
	case protocol.ReasonDependencyStopped:
		return "A task that it builds on has stopped. Mend that one first, then propose this change again."
	case protocol.ReasonOutOfScope:
		return "Propose again without the files in paths: each file must match every list in write. To keep the rest as it is, give from and only. If the work needs them, ask the user for a wider grant."
	case protocol.ReasonProtected:
		return "Propose again, leaving the files in paths as they are. If one of them is wrong, tell the user. Under protect_existing, new files may be added."
	case protocol.ReasonCheckFailed:
		return "Read the output in checks, or more of it with failed_checks. Then propose the whole change again, corrected, or give from and just the correction."
	case protocol.ReasonCheckError:
		return "A check gave no verdict. If the message names a cause that has passed, propose with from alone. Otherwise give the user the message."
	case protocol.ReasonBadPatch:
		return "Read the files again and correct the patch, or send their whole new text in files."
	case protocol.ReasonNoChange:
		return "The workspace holds this already. Read the files again before you propose."
	case protocol.ReasonKeyReused:
		return "Use a new key for a different change."
	case protocol.ReasonWidening:
		return "Call grant, and ask for no more than your own directive holds."
	case protocol.ReasonUndone:
		return "Someone took the change back out. Ask the user before you propose it again."
	case protocol.ReasonRejected:
		return "A reviewer refused it; the message has their reason. Propose again only with that met."
	case protocol.ReasonUnanswered:
		return "The request is recorded and will be carried out, so do not send it again. Ask the user to run `tenon doctor`."
	case protocol.ReasonOverloaded, protocol.ReasonUnavailable:
		return "Try again shortly, with a key."
	}
	switch status {
	case protocol.StatusCompleted:
		return "The change is in the workspace. Nothing more is needed."
	case protocol.StatusRunning:
		return "Call wait with this task."
	case protocol.StatusWaiting:
		return "Give the user the message, then call wait."
	case protocol.StatusStale:
		return "The workspace changed meanwhile. Read the files in paths again, and propose anew."
	case protocol.StatusInvalid:
		return "Correct what the message names, and call again."
	case protocol.StatusCancelled:
		return "The task has stopped. Nothing more is needed."
	default:
		return "Another try will not mend this. Give the user the message."
	}
}
