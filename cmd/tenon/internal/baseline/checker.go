package baseline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/watch"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// checkAttempts bounds how often the checks start again because the workspace changed under them.
const checkAttempts = 3

// noState is the hash of no workspace.
var noState = protocol.HashOf([]byte("tenon check"))

// A checker steps the task of one tenon check.
type checker struct {
	*connection.Conn
	task protocol.Result
	// read is the last event that has been read, and state the verifier's latest reading of the workspace.
	read  protocol.Seq
	state protocol.Hash
	runs  []Run
}

// ended reports that something else has stopped the task, such as a revocation.
func (c *checker) ended() bool { return c.task.Status != protocol.StatusWaiting }

func (c *checker) runAll(ctx context.Context) error {
	if c.ended() {
		return nil
	}
	if len(c.task.Checks) == 0 {
		return failure.Invalid("checks", noChecks)
	}
	// A check names its state, and only the worker can read the workspace. Asked about a state that is not there, the
	// verifier runs nothing and answers with its own reading.
	if err := c.request(ctx, protocol.CheckRequest{State: noState, Names: []string{c.task.Checks[0].Name}}); err != nil {
		return err
	}
	c.runs = nil
	moved := func(r Run) bool { return r.Reason == protocol.ReasonStateMismatch }
	for attempt := 0; attempt < checkAttempts && !c.ended(); attempt++ {
		if err := c.request(ctx, protocol.CheckRequest{State: cmp.Or(c.state, noState)}); err != nil {
			return err
		}
		if !slices.ContainsFunc(c.runs, moved) {
			break
		}
	}
	return nil
}

// request asks for runs, shows their output as it comes, and reads their verdicts.
func (c *checker) request(ctx context.Context, request protocol.CheckRequest) error {
	request.Task, c.runs = c.task.Task, nil
	unanswered, answered := context.WithCancel(ctx)
	defer answered()
	reply := make(chan error, 1)
	go func() {
		defer answered()
		_, err := connection.Ask[protocol.Result](ctx, c.Conn, protocol.VerbCheckRequest, request)
		reply <- err
	}()
	// The output of a task that is still waiting would end at once.
	for event, err := range c.Follow(unanswered, request.Task, c.read) {
		if err != nil || event.Kind == protocol.KindCheckRequested {
			break
		}
	}
	task, err := watch.While(ctx, c.Conn, request.Task, request.State != noState, func(ctx context.Context) (protocol.Result, error) {
		if err := <-reply; err != nil {
			return protocol.Result{}, err
		}
		return c.Wait(ctx, request.Task)
	})
	if err != nil {
		return err
	}
	c.task = task
	return c.readRuns(ctx)
}

// readRuns reads the events since it was last called, which say more about a run than a task's result does.
func (c *checker) readRuns(ctx context.Context) error {
	for event, err := range c.Events(ctx, c.task.Task, c.read) {
		if err != nil {
			return err
		}
		c.read = event.Seq
		data := protocol.NewData(event.Kind)
		if data == nil {
			continue
		}
		if err := json.Unmarshal(event.Data, data); err != nil {
			return fmt.Errorf("reading event %d: %w", event.Seq, err)
		}
		switch d := data.(type) {
		case *protocol.CheckRequested:
			result := protocol.CheckResult{Name: d.Check.Title(), State: d.State, Seq: event.Seq}
			c.runs = append(c.runs, Run{CheckResult: result, FailsBefore: d.Check.FailsBefore})
		case *protocol.CheckCompleted:
			c.completed(d)
		}
	}
	return nil
}

func (c *checker) completed(d *protocol.CheckCompleted) {
	if d.Reason == protocol.ReasonStateMismatch {
		c.state = d.State
	}
	if i := slices.IndexFunc(c.runs, func(r Run) bool { return r.Seq == d.Check }); i >= 0 {
		r := &c.runs[i]
		r.Verdict, r.Reason, r.Message, r.Output, r.Seconds = d.Verdict, d.Reason, d.Message, d.Output, d.Seconds
	}
}
