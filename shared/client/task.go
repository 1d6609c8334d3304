package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Submit creates a task, or finds the one that its key stands for, and returns without waiting for it. A patch may
// hold any bytes.
func (c *Client) Submit(ctx context.Context, spec protocol.TaskSpec) (protocol.Result, error) {
	if err := keepBytes(&spec.Proposer); err != nil {
		return protocol.Result{}, err
	}
	return ask[protocol.Result](ctx, c, protocol.VerbTaskSubmit, spec)
}

// keepBytes sees that JSON does not quietly replace the bytes of a patch or files that are not UTF-8.
func keepBytes(p *protocol.Proposer) error {
	if !utf8.ValidString(p.Patch) && len(p.PatchBase64) == 0 {
		p.Patch, p.PatchBase64 = "", []byte(p.Patch)
	}
	for path, text := range p.Files {
		if !utf8.ValidString(path) || !utf8.ValidString(text) {
			message := fmt.Sprintf("%.200q is not UTF-8; send it as a patch", path)
			return (&protocol.Invalid{Field: "files", Message: message}).Refusal()
		}
	}
	return nil
}

// SubmitBatch records a directive and its tasks, all or none, and returns without waiting for them. The same batch
// again adds nothing.
func (c *Client) SubmitBatch(ctx context.Context, spec protocol.BatchSpec) (protocol.BatchResult, error) {
	err := keepBytes(&spec.Proposer)
	spec.Tasks = slices.Clone(spec.Tasks)
	for i := range spec.Tasks {
		err = cmp.Or(err, keepBytes(&spec.Tasks[i].Proposer))
	}
	if err != nil {
		return protocol.BatchResult{}, err
	}
	return ask[protocol.BatchResult](ctx, c, protocol.VerbBatchSubmit, spec)
}

// Run submits a task and waits until it is no longer running. If only the wait fails, the result that comes with the
// error names the task, which goes on.
func (c *Client) Run(ctx context.Context, spec protocol.TaskSpec) (protocol.Result, error) {
	result, err := c.Submit(ctx, spec)
	if err != nil {
		return result, err
	}
	return c.settle(ctx, result)
}

// Get returns a task as it is now. Here and in every other method, a unique prefix can stand for a task's id.
func (c *Client) Get(ctx context.Context, task protocol.TaskID) (protocol.Result, error) {
	return ask[protocol.Result](ctx, c, protocol.VerbTaskGet, protocol.TaskRef{Task: task})
}

// Wait returns a task once it is no longer running: it has ended, or it waits for someone.
func (c *Client) Wait(ctx context.Context, task protocol.TaskID) (protocol.Result, error) {
	return c.settle(ctx, protocol.Result{Task: task, Status: protocol.StatusRunning})
}

// List returns one page of the tasks that the caller may see, newest first.
func (c *Client) List(ctx context.Context, request protocol.TaskListRequest) (protocol.TaskList, error) {
	return ask[protocol.TaskList](ctx, c, protocol.VerbTaskList, request)
}

// Approve signs and records the caller's yes to one change of a task, and waits until the task is no longer running.
// It is refused if the task's change is another.
func (c *Client) Approve(ctx context.Context, task protocol.TaskID, change protocol.Hash) (protocol.Result, error) {
	// The signature is of the whole id. A caller who may not see the task still asks, so that its refusal is recorded.
	current, err := c.Get(ctx, task)
	if err == nil {
		task = current.Task
	} else if _, refused := errors.AsType[*protocol.Refusal](err); !refused {
		return protocol.Result{}, err
	}
	signature, err := c.sign(protocol.ApprovalMessage(task, change))
	if err != nil {
		return protocol.Result{}, fmt.Errorf("signing the approval: %w", err)
	}
	return c.letGoOn(ctx, protocol.VerbTaskAccept, func(shell string) protocol.Request {
		return protocol.AcceptRequest{Task: task, Change: change, Signature: signature, Shell: shell}
	})
}

// Reject records the caller's no, and waits until the task has stopped. If change is not empty, the no holds only
// for that change.
func (c *Client) Reject(ctx context.Context, task protocol.TaskID, change protocol.Hash, reason string) (protocol.Result, error) {
	return c.act(ctx, protocol.VerbTaskReject, protocol.RejectRequest{Task: task, Change: change, Reason: reason})
}

// Cancel stops a task, and waits until it has stopped. The reason may be empty.
func (c *Client) Cancel(ctx context.Context, task protocol.TaskID, reason string) (protocol.Result, error) {
	return c.act(ctx, protocol.VerbTaskCancel, protocol.TaskRequest{Task: task, Reason: reason})
}

// Undo takes a completed task's change back out of its workspace, and waits for that. The reason may be empty.
func (c *Client) Undo(ctx context.Context, task protocol.TaskID, reason string) (protocol.Result, error) {
	return c.act(ctx, protocol.VerbTaskUndo, protocol.TaskRequest{Task: task, Reason: reason})
}

// Reconcile records the caller's word on an action whose effect is unknown, and waits until the task is no longer
// running.
func (c *Client) Reconcile(ctx context.Context, task protocol.TaskID, outcome protocol.Outcome, reason string) (protocol.Result, error) {
	return c.letGoOn(ctx, protocol.VerbTaskReconcile, func(shell string) protocol.Request {
		return protocol.ReconcileRequest{Task: task, Outcome: outcome, Reason: reason, Shell: shell}
	})
}

// Resume has a task that waits for its environment or its workspace try again now, and waits until it is no longer running.
func (c *Client) Resume(ctx context.Context, task protocol.TaskID) (protocol.Result, error) {
	return c.letGoOn(ctx, protocol.VerbTaskResume, func(shell string) protocol.Request {
		return protocol.ResumeRequest{Task: task, Shell: shell}
	})
}

// letGoOn is act for a request that carries the handle of the caller's environment.
func (c *Client) letGoOn(ctx context.Context, verb protocol.Verb, request func(shell string) protocol.Request) (protocol.Result, error) {
	if c.shell == nil {
		return c.act(ctx, verb, request(""))
	}
	shell, err := c.shell(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	return c.act(ctx, verb, request(shell))
}

func (c *Client) act(ctx context.Context, verb protocol.Verb, request protocol.Request) (protocol.Result, error) {
	result, err := ask[protocol.Result](ctx, c, verb, request)
	if err != nil {
		return result, err
	}
	return c.settle(ctx, result)
}

func (c *Client) settle(ctx context.Context, result protocol.Result) (protocol.Result, error) {
	for result.Status == protocol.StatusRunning {
		next, err := ask[protocol.Result](ctx, c, protocol.VerbTaskWait, protocol.TaskRef{Task: result.Task})
		if err != nil {
			return result, err
		}
		next.Replayed = result.Replayed
		result = next
	}
	return result, nil
}
