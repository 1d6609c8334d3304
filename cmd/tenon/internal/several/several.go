// Package several is what the commands on several tasks share: one wait for them all, and one answer.
package several

import (
	"cmp"
	"context"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// maxMessage is how much of a task's message its line shows.
const maxMessage = 160

// Task is one of a command's tasks as it stands, unless what the command asked of it has failed.
type Task struct {
	protocol.Result
	Err error
}

// Standing returns the task's status with its reason and message, or those of its error, and the exit code for that.
func (t Task) Standing() (protocol.Refusal, int) {
	if t.Err == nil {
		problem := protocol.Problem{Status: t.Status, Reason: t.Reason, Message: t.Message}
		return protocol.Refusal{Problem: problem, Task: t.Task, Next: t.Next}, t.Status.ExitCode()
	}
	err := t.Err
	if t.Task != "" {
		err = failure.WithNext(err, "tenon show "+string(t.Task))
	}
	refusal, code := failure.Refusal(err, "tenon")
	refusal.Task = cmp.Or(refusal.Task, t.Task)
	return refusal, code
}

// Of returns the tasks of a batch that has just been recorded, which count as running until they are read.
func Of(recorded protocol.BatchResult) []Task {
	tasks := make([]Task, len(recorded.Tasks))
	for i, entry := range recorded.Tasks {
		tasks[i].Result = protocol.Result{Task: entry.Task, Key: entry.Key, Replayed: entry.Replayed, Status: protocol.StatusRunning}
		if entry.Refusal != nil {
			tasks[i].Err = entry.Refusal
		}
	}
	return tasks
}

// Answer is the JSON of a command on several tasks. Each is a result or a refusal.
type Answer struct {
	Tasks []any `json:"tasks"`
}

// AnswerOf lists tasks in their order.
func AnswerOf(tasks []Task) Answer {
	answer := Answer{Tasks: make([]any, len(tasks))}
	for i, t := range tasks {
		answer.Tasks[i] = t.Result
		if t.Err != nil {
			answer.Tasks[i], _ = t.Standing()
		}
	}
	return answer
}

// Write writes one line for each task.
func Write(p *display.Page, tasks []Task) {
	for _, t := range tasks {
		s, _ := t.Standing()
		about := cmp.Or(s.Message, string(s.Reason), display.List(t.Changed, t.Files))
		p.Line(display.In(display.Bold, string(s.Task)), "  ", display.Status(s.Status), ": ", display.Brief(about, maxMessage))
	}
}

// FirstUnfinished returns the first task that is not completed, if there is one.
func FirstUnfinished(tasks []Task) (Task, bool) {
	for _, t := range tasks {
		if t.Err != nil || t.Status != protocol.StatusCompleted {
			return t, true
		}
	}
	return Task{}, false
}

// Exit ends a command that has printed its tasks, with the code of the first that is not completed.
func Exit(tasks []Task) error {
	t, found := FirstUnfinished(tasks)
	if !found {
		return nil
	}
	_, code := t.Standing()
	return failure.Exit(code)
}

// Settle waits until none of the tasks is running. One that waits may go on when another has moved, so it goes over
// them until a pass finds nothing new.
func Settle(ctx context.Context, c *client.Client, tasks []Task) error {
	for moved := true; moved; {
		moved = false
		for i := range tasks {
			t := &tasks[i]
			open := t.Status == protocol.StatusRunning || t.Status == protocol.StatusWaiting
			if t.Err != nil || !open {
				continue
			}
			now, err := c.Wait(ctx, t.Task)
			if err != nil {
				return err
			}
			moved = moved || now.Status != t.Status || now.Reason != t.Reason || now.Change != t.Change
			now.Replayed = t.Replayed
			t.Result = now
		}
	}
	return nil
}
