package dispatch

import (
	"slices"

	"github.com/tenon-runtime/tenon/services/ledger-svc/ledger/state"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// withRequest adds to a task's jobs the answer to its first request. Only that one is with a service, so that one key
// makes one task.
func (d *Dispatcher) withRequest(id protocol.TaskID, jobs []*job) []*job {
	if pending := d.state.Pending.About(id); len(pending) > 0 && !heldBack(pending[0], jobs) && !d.awaitsBatch(pending[0]) {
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

// batchOpenedBy returns the id of the batch whose directive a request would open, or "".
func batchOpenedBy(r *record.Request) string {
	var spec protocol.DirectiveSpec
	if r.Verb != protocol.VerbDirectiveOpen || work.Decode(r.Body, &spec) != nil || !spec.Batch {
		return ""
	}
	return spec.ID
}

// awaitsBatch reports whether a request is a submission under the directive of a batch that is still being opened.
func (d *Dispatcher) awaitsBatch(r *record.Request) bool {
	for _, j := range d.taskless {
		earlier := j.op == work.OpRequest && j.request.Actor == r.Actor && j.request.Seq < r.Seq
		if !earlier || !record.IsSubmission(r.Verb) {
			continue
		}
		if id := batchOpenedBy(j.request); id != "" && id == state.NamesIn(r.Body).Directive {
			return true
		}
	}
	return false
}

// answeredTaskless forgets a request that is about no task, and lets go of the submissions that waited for its answer.
func (d *Dispatcher) answeredTaskless(r *record.Request) {
	delete(d.taskless, requestJob(r).id)
	if batchOpenedBy(r) == "" {
		return
	}
	for _, later := range d.state.Pending.All() {
		if later.Actor == r.Actor && later.Task != "" {
			d.touched.Add(later.Task)
		}
	}
}
