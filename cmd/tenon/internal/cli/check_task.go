package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/signal"
	"slices"
	"syscall"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/baseline"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// checkAttempts bounds how often the checks start again because the workspace changed under them.
const checkAttempts = 3

// noState is the hash of no workspace.
var noState = protocol.HashOf([]byte("tenon check"))

// checkWorkspace has the verifier run a manual task's checks on the workspace as it is. Only a task with a change can
// complete, so this one is cancelled afterwards, however the checks went.
func (s *session) checkWorkspace(ctx context.Context, spec protocol.TaskSpec) (checkReport, error) {
	// A closed terminal or pipe must not leave the task waiting either.
	signal.Ignore(syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) {
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	if err := ctx.Err(); err != nil {
		return checkReport{}, err
	}
	lasting := context.WithoutCancel(ctx)
	task, err := s.Run(lasting, spec)
	if err != nil {
		return checkReport{}, err
	}
	c := checker{session: s, task: task}
	runErr := c.runAll(ctx)

	outcome := baseline.Judge(c.runs)
	switch {
	case runErr != nil && ctx.Err() != nil:
		outcome, runErr = *protocol.Problemf(protocol.ReasonCancelled, "interrupted at the terminal"), nil
	case c.ended():
		outcome = protocol.Problem{Status: c.task.Status, Reason: c.task.Reason, Message: c.task.Message}
	}
	reason := fmt.Sprintf("tenon check is over, and changed nothing: %.500s", outcome.Message)
	if runErr != nil {
		reason = "tenon check could not go on"
	}
	if _, err := s.Cancel(lasting, task.Task, reason); err != nil && !refusedFor(err, protocol.ReasonTaskFinished) {
		return checkReport{}, withNext(fmt.Errorf("%s may be left waiting: %w", task.Task, err), "tenon cancel "+string(task.Task))
	}
	return checkReport{
		Status: outcome.Status, Reason: outcome.Reason, Message: outcome.Message,
		Task: task.Task, Workspace: task.Workspace, Checks: append([]baseline.Run{}, c.runs...),
	}, runErr
}

// A checker steps the task of one tenon check.
type checker struct {
	*session
	task protocol.Result
	// read is the last event that has been read, and state the verifier's latest reading of the workspace.
	read  protocol.Seq
	state protocol.Hash
	runs  []baseline.Run
}

// ended reports that something else has stopped the task, such as a revocation.
func (c *checker) ended() bool { return c.task.Status != protocol.StatusWaiting }

func (c *checker) runAll(ctx context.Context) error {
	if c.ended() {
		return nil
	}
	if len(c.task.Checks) == 0 {
		return invalid("checks", noChecks)
	}
	// A check names its state, and only the worker can read the workspace. Asked about a state that is not there, the
	// verifier runs nothing and answers with its own reading.
	if err := c.request(ctx, protocol.CheckRequest{State: noState, Names: []string{c.task.Checks[0].Name}}); err != nil {
		return err
	}
	c.runs = nil
	moved := func(r baseline.Run) bool { return r.Reason == protocol.ReasonStateMismatch }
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
		_, err := ask[protocol.Result](ctx, c.session, protocol.VerbCheckRequest, request)
		reply <- err
	}()
	// The output of a task that is still waiting would end at once.
	for event, err := range c.Follow(unanswered, request.Task, c.read) {
		if err != nil || event.Kind == protocol.KindCheckRequested {
			break
		}
	}
	task, err := watch(ctx, c.session, request.Task, request.State != noState, func(ctx context.Context) (protocol.Result, error) {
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
			c.runs = append(c.runs, baseline.Run{CheckResult: result, FailsBefore: d.Check.FailsBefore})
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
	if i := slices.IndexFunc(c.runs, func(r baseline.Run) bool { return r.Seq == d.Check }); i >= 0 {
		r := &c.runs[i]
		r.Verdict, r.Reason, r.Message, r.Output, r.Seconds = d.Verdict, d.Reason, d.Message, d.Output, d.Seconds
	}
}
