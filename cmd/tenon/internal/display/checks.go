package display

import "github.com/tenon-runtime/tenon/shared/protocol"

// Checks writes how the checks went on a workspace with no change, under the result's message.
func Checks(p *Page, r protocol.Result, d Detail) {
	status := Status(r.Status)
	if r.Status == protocol.StatusCompleted {
		status = In(Green, "ok")
	}
	heading(p, Join(In(Bold, r.Workspace), " as it is  ", status), r.Message)
	checks(p, r, d)
}
