package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"

	"github.com/tenon-runtime/tenon/shared/platform/bus"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

// Job is one item in a worker's hands. Its methods that take no context outlast an abort, and a shutdown by a
// moment, since what has been done must still be reported. Their only error is then that the worker has stopped.
type Job struct {
	*work.Item
	*work.WorkerFacts

	host    *host
	life    context.Context
	usage   *usage
	environ []string
	// fromShell says that environ is the submitter's, and not the worker's own.
	fromShell bool
	secrets   map[string]string
	lost      []string // granted variables that went with the caller's environment
	folder    string   // the workspace, once found
	traffic   protocol.Traffic
	// base is the commit that stands for the task's branch, once known, and checkout where that branch is read.
	base     string
	checkout *checkout
}

func newJob(life context.Context, h *host, item *work.Item) *Job {
	j := &Job{Item: item, WorkerFacts: item.Worker, host: h, life: life, usage: h.load.add(item)}
	j.readEnvironment()
	return j
}

// Lasting returns a context for work that must not be cut short by an abort.
func (j *Job) Lasting() context.Context { return j.life }

// Stopping reports whether a job's ctx has ended because the worker is shutting down.
func Stopping(ctx context.Context) bool {
	return ctx.Err() != nil && !errors.Is(context.Cause(ctx), bus.ErrAborted)
}

// Guard turns a panic in do into an error. The ledger sends work until it is answered, so an input that crashed the
// worker would crash each restart too.
func (j *Job) Guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the worker has a bug, and its log says where: %v", cause)
			j.host.env.Log.Error("panic", "work", j.ID, "error", j.RedactText(err.Error()), "stack", string(debug.Stack()))
		}
	}()
	return do()
}

// Send answers without a receipt, for work that is cheap to do again.
func (j *Job) Send(events ...work.Proposal) { j.host.bus.Send(j.Answer(events...)) }

// Propose returns nil once the ledger shows the events, and a *protocol.Problem if it refuses them.
func (j *Job) Propose(events ...work.Proposal) error { return j.propose(j.Answer(events...)) }

func (j *Job) propose(a work.Answer) error {
	refusal, err := j.host.bus.Propose(j.life, a)
	if err != nil || refusal == nil {
		return err
	}
	j.host.env.Log.Debug("the ledger refused an answer", "work", j.ID, "kind", a.Events[0].Kind, "reason", refusal.Reason, "message", refusal.Message)
	return refusal
}

// Conclude proposes a job's last answer. If that cannot stand, the ledger closes the work itself, as an error.
func (j *Job) Conclude(events ...work.Proposal) {
	a := j.Answer(events...)
	a.Last = true
	_ = j.propose(a)
}

// Cite makes blob available to the ledger, in data or before it, and returns its hash.
func (j *Job) Cite(data protocol.Data, blob []byte) (protocol.Hash, error) {
	return j.host.bus.Cite(j.life, data, blob)
}

// CiteOutput cites what a command printed. Output that is empty, or cannot be stored, has no hash: what the command
// did is still worth reporting.
func (j *Job) CiteOutput(data protocol.Data, output []byte) protocol.Hash {
	if len(output) == 0 {
		return ""
	}
	hash, err := j.Cite(data, output)
	if err != nil {
		j.host.env.Log.Warn("cannot store a command's output", "work", j.ID, "error", err)
		return ""
	}
	return hash
}

// Store puts blob in the blob stream. It is safe for concurrent use.
func (j *Job) Store(blob []byte) error {
	_, err := j.host.bus.Put(j.life, blob)
	return err
}

// Fetch returns a verified blob. It is a [change.Fetch].
func (j *Job) Fetch(hash protocol.Hash) ([]byte, error) {
	blob, err := j.host.bus.Blob(j.life, j.Item, hash)
	if err != nil {
		return nil, fmt.Errorf("read the blob %s: %w", hash.Short(), err)
	}
	return blob, nil
}

// Offer lets [Job.Fetch], and so a stage, find contents that are not in the record. Call it before the job fans out.
func (j *Job) Offer(blobs map[protocol.Hash][]byte) {
	item := *j.Item
	item.Blobs = maps.Clone(blobs)
	maps.Copy(item.Blobs, j.Blobs)
	j.Item = &item
}

// Change returns a stored change.
func (j *Job) Change(hash protocol.Hash) (change.Change, error) {
	blob, err := j.Fetch(hash)
	if err != nil {
		return nil, err
	}
	return change.Decode(blob)
}

// Watchers returns a writer to whoever follows the task. It removes no secrets.
func (j *Job) Watchers(source string) io.WriteCloser { return j.host.bus.Output(j.Task, source) }
