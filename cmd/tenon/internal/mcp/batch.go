package mcp

import (
	"cmp"
	"context"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/several"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
)

type batchEntry struct {
	Key       string            `json:"key,omitempty" jsonschema:"the task's name within the batch; by default its position, from 1"`
	Objective string            `json:"objective" jsonschema:"what the change is for, in a sentence that its reviewer will read"`
	Files     map[string]string `json:"files,omitempty" jsonschema:"the whole new text of each file, by its path from the workspace's root; give this or patch"`
	Patch     string            `json:"patch,omitempty" jsonschema:"a unified diff; give this or files"`
	After     []string          `json:"after,omitempty" jsonschema:"keys in this batch, or ids of other tasks, whose changes this one goes on top of"`
	Workspace string            `json:"workspace,omitempty" jsonschema:"needed only if you have several"`
}

type batchOutcome struct {
	Directive string         `json:"directive"`
	Tasks     []keyedOutcome `json:"tasks"`
}

type keyedOutcome struct {
	Key      string          `json:"key"`
	Task     protocol.TaskID `json:"task"`
	Status   protocol.Status `json:"status"`
	Reason   protocol.Reason `json:"reason,omitempty"`
	Message  string          `json:"message"`
	Advice   string          `json:"advice"`
	Replayed bool            `json:"replayed,omitempty"`
	Landed   bool            `json:"landed"`
}

func (config Config) batchOf(ctx context.Context, c *client.Client, p proposal) (spec protocol.BatchSpec, err error) {
	if p.Patch != "" || len(p.Files) > 0 || p.From != "" || len(p.Only) > 0 || p.Key != "" {
		return spec, (&protocol.Invalid{Field: "tasks", Message: "goes without files, patch, from, only and key; name the batch with id"}).Refusal()
	}
	spec.ID, spec.Budget, spec.Objective, spec.After = p.ID, (*protocol.Budget)(p.Budget), p.Objective, p.After
	for i, entry := range p.Tasks {
		t := protocol.TaskSpec{
			Key: entry.Key, Objective: entry.Objective, Workspace: cmp.Or(entry.Workspace, p.Workspace, config.Workspace), After: entry.After,
			Proposer: protocol.Proposer{Files: entry.Files, Patch: entry.Patch},
		}
		if !t.Supplied() || t.Objective == "" {
			return spec, (&protocol.Invalid{Field: batch.Field(i, ""), Message: "give an objective, and either files or patch"}).Refusal()
		}
		spec.Tasks = append(spec.Tasks, protocol.BatchTask{TaskSpec: t})
	}
	if spec.Directive, err = directiveOr(ctx, c, p.Directive); err != nil {
		return spec, err
	}
	spec.Shell, err = config.Shell(ctx)
	return spec, err
}

func (config Config) proposeBatch(ctx context.Context, c *client.Client, p proposal) (any, error) {
	spec, err := config.batchOf(ctx, c, p)
	if err != nil {
		return nil, err
	}
	recorded, err := c.SubmitBatch(ctx, spec)
	if err != nil {
		return nil, err
	}
	tasks := several.Of(recorded)
	timed, stop := context.WithTimeout(ctx, defaultWait)
	defer stop()
	// A task that has not been read by then is reported as running, and wait tells more.
	if err := several.Settle(timed, c, tasks); err != nil && timed.Err() == nil {
		return nil, err
	}
	o := batchOutcome{Directive: recorded.Directive}
	for _, t := range tasks {
		s, _ := t.Standing()
		o.Tasks = append(o.Tasks, keyedOutcome{
			Key: t.Key, Task: t.Task, Status: s.Status, Reason: s.Reason, Message: s.Message,
			Advice: advice(s.Status, s.Reason, t.Task), Replayed: t.Replayed, Landed: t.Landed,
		})
	}
	return o, nil
}
