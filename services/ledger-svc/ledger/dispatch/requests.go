package dispatch

import (
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// withRequest adds to a task's jobs the answer to its first request. Only that one is with a service, so that one key
// makes one task.
func (d *Dispatcher) withRequest(id protocol.TaskID, jobs []*job) []*job {
	if pending := d.state.Pending.About(id); len(pending) > 0 && !heldBack(pending[0], jobs) {
		return append(jobs, requestJob(pending[0]))
	}
	return jobs
}

// heldBack reports whether a request must wait for the decisions that are being made about its task. A client
// could otherwise slip a step in between a failed check and the stop that follows from it.
func heldBack(r *record.Request, jobs []*job) bool {
	if record.IsSubmission(r.Verb) {
		return false
	}
	return slices.ContainsFunc(jobs, func(j *job) bool {
		deciding := j.op == work.OpDecide || j.op == work.OpAccept
		return j.op == work.OpResolve || deciding && r.Verb != protocol.VerbTaskCancel
	})
}
