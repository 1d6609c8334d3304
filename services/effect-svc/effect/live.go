package effect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tenon-runtime/tenon/shared/command/sandbox"
	"github.com/tenon-runtime/tenon/shared/command/worker"
	"github.com/tenon-runtime/tenon/shared/platform/crash"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/stage"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// runLive runs a command in the workspace itself.
func (a *action) runLive(ctx context.Context) error {
	if err := cmp.Or(a.NoSeconds(), a.canCommit()); err != nil {
		return err
	}
	// The command overwrites the old contents, which the record of its change needs, so a stage keeps them.
	var old *stage.Stage
	err := worker.Again(func() error {
		before, err := a.Scan(ctx)
		if err == nil {
			old, err = a.Stage(ctx, before, nil)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer a.Release(old)
	spec, err := a.InWorkspace(old.State)
	if err != nil {
		return err
	}
	started := &protocol.ActionStarted{}
	var unread error
	started.Reading, unread = a.readElsewhere(ctx, old.State, started)
	if err := a.start(ctx, old.State, started); err != nil {
		return err
	}
	failure := a.runCommand(ctx, spec)
	// A crash here, or since the start, leaves an effect that only a person can settle.
	crash.At("action.acted")
	unread = cmp.Or(a.observeLive(ctx, old, started.Reading), unread)
	a.done.Net = a.Traffic()
	a.finish(cmp.Or(failure, unread))
	return nil
}

func (a *action) runCommand(ctx context.Context, spec sandbox.Spec) error {
	kept, watchers := worker.NewCapture(), a.Watchers(sourceCommand)
	spec.Argv, spec.Stdout = a.asked.Command, io.MultiWriter(kept, watchers)
	spec.Env = []string{"TENON_OBJECTIVE=" + a.Spec.Objective}
	ran := a.Run(ctx, spec, a.allowance())
	_ = watchers.Close()
	output := kept.Bytes()
	a.done.Report, a.done.Exit, a.done.Containment = ran.Report(), ran.Exit(), ran.Level
	a.done.Seconds, a.done.Output = a.done.Seconds+ran.Seconds(), a.CiteOutput(&a.done, output)
	switch failure := ran.Failure("the command", protocol.ReasonAgentFailed, output); {
	case failure == nil:
		return nil
	case worker.Stopping(ctx):
		return protocol.Problemf(protocol.ReasonInterrupted, "the worker stopped while the command was running")
	case ctx.Err() != nil:
		return protocol.Problemf(protocol.ReasonCancelled, "the command was cancelled")
	default:
		return failure
	}
}

func (a *action) allowance() worker.Allowance {
	return a.Allow(a.Spec.Timeout.Or(protocol.DefaultTimeout), a.done.Seconds)
}

// observeLive takes the readings after a live command, and returns why one of them failed.
func (a *action) observeLive(ctx context.Context, old *stage.Stage, reading protocol.Hash) error {
	a.done.Observation = protocol.ObservationUnavailable
	after, err := a.Scan(a.Lasting())
	if err != nil {
		return fmt.Errorf("the command ran, but the workspace could not be read afterwards: %w", err)
	}
	if a.done.Report == protocol.ReportNotStarted {
		a.done.After, a.done.Observation = after.Hash(), observe(readings{a.done.Before, after.Hash()})
		return nil
	}
	if a.seen, err = a.recordLive(old, after); err != nil {
		return protocol.Problemf(protocol.ReasonEffectUnknown, "the command ran, but what it changed cannot be recorded: %v", err).
			On(tree.Diff(old.State, after).Paths())
	}
	a.done.After = after.Hash()
	all := []readings{{a.done.Before, a.done.After}}
	if a.Spec.Observe != "" {
		a.done.Reading, err = a.readElsewhere(ctx, after, &a.done)
		all = append(all, readings{reading, a.done.Reading})
	}
	a.done.Observation = observe(all...)
	return err
}

func (a *action) recordLive(old *stage.Stage, after *tree.Snapshot) (*protocol.ChangeObserved, error) {
	c := tree.Diff(old.State, after)
	if err := c.Validate(); err != nil {
		return nil, err
	}
	oldFiles, err := os.OpenRoot(old.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = oldFiles.Close() }()
	holder := map[protocol.Hash]change.File{}
	for _, f := range c {
		for _, entry := range []*change.Entry{f.Before, f.After} {
			if entry != nil {
				holder[entry.Hash] = f
			}
		}
	}
	return a.record(evidence{base: old.State, candidate: after, change: c, contents: func(hash protocol.Hash) ([]byte, error) {
		f := holder[hash]
		if f.Before == nil || f.Before.Hash != hash {
			return after.Read(f.Path)
		}
		var content bytes.Buffer
		err := tree.Copy(&content, oldFiles, f.Path, *f.Before)
		return content.Bytes(), err
	}})
}

// readElsewhere runs the task's observe command, if it has one, and cites its standard output in data.
// It runs in a stage, so that reading cannot itself change the workspace.
func (a *action) readElsewhere(ctx context.Context, state *tree.Snapshot, data protocol.Data) (protocol.Hash, error) {
	if a.Spec.Observe == "" {
		return "", nil
	}
	output, err := a.runObserve(ctx, state)
	if err != nil {
		return "", protocol.Problemf(protocol.ReasonEffectUnknown, "the command's effect could not be read: %v", err)
	}
	return a.Cite(data, output)
}

func (a *action) runObserve(ctx context.Context, state *tree.Snapshot) ([]byte, error) {
	st, err := a.Stage(ctx, state, nil)
	if err != nil {
		return nil, err
	}
	defer a.Release(st)
	spec, err := a.InStage(st)
	if err != nil {
		return nil, err
	}
	reading, complaints, watchers := worker.NewCapture(), worker.NewCapture(), a.Watchers(sourceCommand)
	spec.Argv, spec.Stdout, spec.Stderr = []string{"/bin/sh", "-c", a.Spec.Observe}, reading, io.MultiWriter(complaints, watchers)
	ran := a.Run(ctx, spec, a.allowance())
	_ = watchers.Close()
	a.done.Seconds += ran.Seconds()
	if failure := ran.Failure("observe", protocol.ReasonEffectUnknown, complaints.Bytes()); failure != nil {
		return nil, failure
	}
	if reading.Dropped() > 0 {
		return nil, fmt.Errorf("observe printed %d bytes, and a reading holds %d; pipe it through a checksum", reading.Total(), reading.Total()-reading.Dropped())
	}
	return reading.Bytes(), nil
}

// recoverLive never runs the command again. Its reading of the tree is for the person who reconciles.
func (a *action) recoverLive() {
	found := "Tenon cannot tell what it did"
	if after, err := a.Scan(a.Lasting()); err == nil && a.Spec.Observe == "" {
		a.done.After = after.Hash()
		a.done.Observation = observe(readings{a.done.Before, a.done.After})
		found = fmt.Sprintf("the workspace is %s since it began, but it may not have finished", a.done.Observation)
	}
	a.finish(protocol.Problemf(protocol.ReasonEffectUnknown, "the worker stopped while the command was running; %s", found))
}
