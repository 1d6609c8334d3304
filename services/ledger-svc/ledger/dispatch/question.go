package dispatch

import (
	"strconv"

	"github.com/tenon-runtime/tenon/shared/rules/record"
	"github.com/tenon-runtime/tenon/shared/rules/work"
)

// Ask puts a request that is not recorded to authority-svc, and returns the name of that work.
func (d *Dispatcher) Ask(r *record.Request) string {
	d.questions++
	id := "question:" + d.boot + ":" + strconv.FormatUint(d.questions, 10)
	d.addTaskless(&job{id: id, to: work.Principal(work.Authority), op: work.OpQuestion, request: r})
	return id
}

// Question returns the request behind a piece of work, if that is a question which was put to this principal.
func (d *Dispatcher) Question(id string, to work.Principal) *record.Request {
	if j := d.taskless[id]; j != nil && j.op == work.OpQuestion && j.to == to {
		return j.request
	}
	return nil
}

// Withdraw stops asking a question.
func (d *Dispatcher) Withdraw(id string) { delete(d.taskless, id) }
