package protocol

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// BatchSpec is the request of batch.submit, and the content of a batch file: one directive, and tasks under it.
type BatchSpec struct {
	// ID names the directive. Without it, the name derives from the caller and the tasks.
	ID   string `json:"id,omitempty"`
	Jobs int    `json:"jobs,omitempty"`
	// BatchTask holds the defaults of the tasks. Its Budget is the directive's, and its Directive that one's parent.
	BatchTask
	Tasks []BatchTask `json:"tasks,omitempty"`
}

// BatchTask is a task in a batch. Its Key, and those in its After, count within the batch.
type BatchTask struct {
	// Workspace stands in for that of TaskSpec. With several, there is one task in each.
	Workspace Many[string] `json:"workspace,omitempty"`
	// Commit stands in for that of TaskSpec, so that false can overrule a default.
	Commit *bool `json:"commit,omitempty"`
	TaskSpec
}

// plainTask is a TaskSpec without the method that would hide the fields beside it.
type plainTask TaskSpec

type plainBatchTask struct {
	Workspace Many[string] `json:"workspace,omitempty"`
	Commit    *bool        `json:"commit,omitempty"`
	plainTask
}

// plain keeps what a Go caller has set in the fields that are hidden.
func (t BatchTask) plain() plainBatchTask {
	p := plainBatchTask{t.Workspace, t.Commit, plainTask(t.TaskSpec)}
	if len(p.Workspace) == 0 && t.TaskSpec.Workspace != "" {
		p.Workspace = Many[string]{t.TaskSpec.Workspace}
	}
	if p.Commit == nil && t.TaskSpec.Commit {
		p.Commit = new(true)
	}
	return p
}

// MarshalJSON writes the task's own fields as well as the embedded ones.
func (t BatchTask) MarshalJSON() ([]byte, error) { return json.Marshal(t.plain()) }

// MarshalJSON writes the batch's own fields as well as the embedded ones.
func (b BatchSpec) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		ID   string `json:"id,omitempty"`
		Jobs int    `json:"jobs,omitempty"`
		plainBatchTask
		Tasks []BatchTask `json:"tasks,omitempty"`
	}{b.ID, b.Jobs, b.plain(), b.Tasks})
}

// Validate implements [Request]. What follows from the defaults and the keys together is judged when the batch arrives.
func (b BatchSpec) Validate() error {
	var f fields
	f.optionalName(b.ID, "id")
	f.count(b.Jobs, "jobs", MaxJobs)
	f.optionalName(b.Directive, "directive")
	f.rule(b.Key == "", "key", "goes with one of the tasks; name the batch with id")
	f.text(b.Shell, "shell", MaxKey)
	f.batchTask(b.BatchTask)
	f.rule(len(b.Tasks) > 0, "tasks", "is required: a list with one task or more")
	f.rule(len(b.Tasks) <= MaxBatch, "tasks", "has %d entries and the limit is %d; split the batch", len(b.Tasks), MaxBatch)
	for i, t := range b.Tasks {
		var own fields
		own.rule(t.Directive == "", "directive", "every task is under the batch's own directive; name its parent above tasks")
		own.rule(t.Shell == "", "shell", "goes above tasks")
		own.batchTask(t)
		if bad := own.first; bad != nil {
			f.rule(false, fmt.Sprintf("tasks[%d].%s", i, bad.Field), "%s", bad.Message)
		}
	}
	return f.err()
}

func (f *fields) batchTask(t BatchTask) {
	f.rule(t.From == "", "from", "a batch starts new tasks; to build on one use after, and to follow one up, tenon retry or revise")
	f.rule(t.Workspace == nil || len(t.Workspace) > 0, "workspace", "names no workspace; name one, or leave it out")
	f.rule(len(t.Workspace) <= MaxBatch, "workspace", "has %d entries and the limit is %d", len(t.Workspace), MaxBatch)
	for i, name := range t.Workspace {
		f.name(name, fmt.Sprintf("workspace[%d]", i))
	}
	f.grant(t.Grant)
}

// OnlyBudget reports whether a grant states nothing but a budget, as that of a batch's directive must.
func (g Grant) OnlyBudget() bool { return reflect.DeepEqual(g, Grant{Budget: g.Budget}) }

// BatchResult is the reply of batch.submit. Its tasks are in the order of the request.
type BatchResult struct {
	Directive string       `json:"directive"`
	Tasks     []BatchEntry `json:"tasks"`
}

// BatchEntry names one task of a batch.
type BatchEntry struct {
	Key  string `json:"key"`
	Task TaskID `json:"task"`
	// Replayed says that the key stood for this task already.
	Replayed bool `json:"replayed,omitempty"`
	// Refusal is set if the grant changed in the moment after the batch was recorded, so that the task was not created.
	Refusal *Refusal `json:"refusal,omitempty"`
}
