package why

import (
	"cmp"
	"slices"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/budget"
)

// A Thread is a task and its follow-ups, oldest first. Each replaces the one before it.
type Thread struct {
	Tasks []Link `json:"tasks"`
	// Spent adds up what the tasks that were read have spent.
	Spent protocol.Spend `json:"spent"`
}

// A Link is one task of a thread. One that the viewer may not read has only its id.
type Link struct {
	Task    protocol.TaskID `json:"task"`
	Status  protocol.Status `json:"status,omitempty"`
	Reason  protocol.Reason `json:"reason,omitempty"`
	AskedBy string          `json:"asked_by,omitempty"`
	// Did is "submitted", "retried", "revised" or "amended"; or "followed up", until a follow-up's call tells which.
	Did     string         `json:"did,omitempty"`
	Comment string         `json:"comment,omitempty"`
	Spent   protocol.Spend `json:"spent,omitzero"`
}

// LinkOf returns what a thread tells of a task.
func LinkOf(r protocol.Result) Link {
	link := Link{Task: r.Task, Status: r.Status, Reason: r.Reason, AskedBy: cmp.Or(r.AskedBy, r.Submitter), Comment: r.Comment, Spent: r.Spent}
	switch {
	case r.From == "":
		link.Did = "submitted"
	case r.Comment != "":
		link.Did = "revised"
	case r.Call == nil:
		link.Did = "followed up"
	case r.Call.Source == protocol.SourceSupplied:
		link.Did = "amended"
	default:
		link.Did = "retried"
	}
	return link
}

// NewThread adds up what these tasks have spent.
func NewThread(links []Link) Thread {
	t := Thread{Tasks: links}
	for _, link := range links {
		t.Spent = budget.Add(t.Spent, link.Spent)
	}
	return t
}

// Before reports whether one task comes before another in the thread.
func (t Thread) Before(earlier, later protocol.TaskID) bool {
	index := func(task protocol.TaskID) int {
		return slices.IndexFunc(t.Tasks, func(l Link) bool { return l.Task == task })
	}
	return index(earlier) >= 0 && index(earlier) < index(later)
}

// WriteThread lays a thread out for a person who has asked about one of its tasks.
func WriteThread(p *display.Page, t Thread, asked protocol.TaskID) {
	if len(t.Tasks) == 0 {
		return
	}
	label, whose := "thread", "in all"
	for i, link := range t.Tasks {
		id := display.In(display.Plain, string(link.Task))
		if link.Task == asked {
			id = display.In(display.Bold, string(link.Task))
		}
		if link.Status == "" {
			p.Field(label, id, "  ", display.In(display.Faint, "not shown to you"))
			whose = "in the tasks shown"
		} else {
			p.Field(label, id, "  ", link.AskedBy, " ", link.Did, " it", when(link.Comment != "", ", saying %s", quoted(link.Comment)), "; ", t.outcome(i))
		}
		label = ""
	}
	p.Field("", "spent ", whose, ": ", display.Spend(t.Spent))
}

func (t Thread) outcome(i int) display.Text {
	link := t.Tasks[i]
	stands := display.Join(display.Status(link.Status), when(link.Reason != "", " (%s)", link.Reason))
	switch {
	case i == len(t.Tasks)-1:
		return stands
	case link.Reason == protocol.ReasonReplaced:
		return display.Join("replaced by ", t.Tasks[i+1].Task)
	default:
		return display.Join(stands, ", then replaced by ", t.Tasks[i+1].Task)
	}
}
