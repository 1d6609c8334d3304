// Package batch turns a batch into the ordinary requests that it stands for: one directive, and its tasks.
// It is not API.
package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	// MaxBytes bounds a batch's tasks with their defaults. One commit holds them all, with small patches in base64, and
	// up to 1 MiB of other events.
	MaxBytes = 4 << 20
	// idBytes is what the record takes for one more task's id.
	idBytes = 16
)

// Batch is a batch as it is recorded.
type Batch struct {
	Directive protocol.DirectiveSpec
	// Tasks are in the order of the request. Order lists their positions, each after those that it builds on.
	Tasks []Task
	Order []int
}

// Task is one submission of a batch.
type Task struct {
	Spec protocol.TaskSpec
	// Entry is its place in the request's list, which the tasks of several workspaces share.
	Entry int

	// name is its key within the batch, and needs the positions of the batch's tasks that it builds on.
	name  string
	needs []int
}

// Field names a field of the task at a place in the request's list, or with "" that task.
func Field(entry int, field string) string {
	return strings.TrimSuffix(fmt.Sprintf("tasks[%d].%s", entry, field), ".")
}

// Blame returns a problem of the task at a place in the request's list as one of the batch.
func Blame(entry int, p protocol.Problem) *protocol.Problem {
	separator := ": "
	if p.Field != "" && strings.HasPrefix(p.Message, p.Field+": ") {
		separator = "."
	}
	p.Message = Field(entry, "") + separator + p.Message
	p.Field = Field(entry, p.Field)
	return &p
}

func invalid(entry int, field, format string, args ...any) error {
	return &protocol.Invalid{Field: Field(entry, field), Message: fmt.Sprintf(format, args...)}
}

func keyOf(t protocol.BatchTask, entry int) string { return cmp.Or(t.Key, strconv.Itoa(entry+1)) }

// Expand returns what an actor's batch stands for. The batch must be valid. The error is a [*protocol.Invalid].
func Expand(actor string, spec protocol.BatchSpec) (*Batch, error) {
	b := &Batch{Directive: protocol.DirectiveSpec{
		ID: spec.ID, Objective: spec.Objective, Parent: spec.Directive, Jobs: spec.Jobs, Batch: true, Grant: protocol.Grant{Budget: spec.Budget},
	}}
	if err := b.repeat(spec); err != nil {
		return nil, err
	}
	if spec.ID == "" {
		b.Directive.ID = b.derivedID(actor)
	}
	if err := b.link(); err != nil {
		return nil, err
	}
	if err := b.sort(); err != nil {
		return nil, err
	}
	size := 0
	for i := range b.Tasks {
		t := &b.Tasks[i]
		t.Spec.Key, t.Spec.Directive, t.Spec.Shell = b.key(i), b.Directive.ID, spec.Shell
		if bad, ok := errors.AsType[*protocol.Invalid](t.Spec.Validate()); ok {
			return nil, invalid(t.Entry, bad.Field, "%s", bad.Message)
		}
		if size += Size(t.Spec); size > MaxBytes {
			return nil, TooLarge(t.Entry)
		}
	}
	return b, b.Directive.Validate()
}

func (b *Batch) key(position int) string { return b.Directive.ID + "/" + b.Tasks[position].name }

// repeat gives each task its defaults, and makes one of it for each of its workspaces.
func (b *Batch) repeat(spec protocol.BatchSpec) error {
	size := 0
	for entry := range spec.Tasks {
		stated := WithDefaults(spec, entry)
		t := Task{Spec: stated.TaskSpec, Entry: entry}
		t.Spec.Key, t.Spec.Commit = keyOf(stated, entry), stated.Commit != nil && *stated.Commit
		workspaces := stated.Workspace
		if len(workspaces) == 0 {
			workspaces = []string{""}
		}
		// Checked here too, so that large defaults are not multiplied without end.
		if size += len(workspaces) * Size(t.Spec); size > MaxBytes {
			return TooLarge(entry)
		}
		for _, workspace := range workspaces {
			t.Spec.Workspace, t.name = workspace, t.Spec.Key
			if len(workspaces) > 1 {
				t.name += "@" + workspace
			}
			b.Tasks = append(b.Tasks, t)
		}
		if len(b.Tasks) > protocol.MaxBatch {
			return invalid(entry, "", "with one for each workspace, this makes more than %d tasks; split the batch", protocol.MaxBatch)
		}
	}
	return nil
}

// Size is what a task counts towards [MaxBytes].
func Size(spec protocol.TaskSpec) int {
	data, _ := json.Marshal(spec) // the protocol's types all encode
	return len(data) + idBytes*len(spec.After)
}

// TooLarge refuses a batch that passes [MaxBytes] at a place in its list.
func TooLarge(entry int) error {
	return invalid(entry, "", "up to here the tasks have more than %d MiB, each with its defaults; split the batch", MaxBytes>>20)
}

// derivedID is the same whenever an actor sends the same batch.
func (b *Batch) derivedID(actor string) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{actor, b.Directive, b.Tasks}) // a hash takes any bytes
	return "b-" + hex.EncodeToString(sum.Sum(nil)[:6])
}

// Trial is the question that authority-svc is asked before anything of a batch is recorded.
type Trial struct {
	Directive protocol.DirectiveSpec `json:"open"`
	// Tasks are those that would be new, without their patches and files.
	Tasks []Tried `json:"tasks"`
}

// Tried is a task in a [Trial].
type Tried struct {
	Entry int               `json:"entry"`
	Spec  protocol.TaskSpec `json:"spec"`
	Input protocol.Hash     `json:"input,omitempty"`
}

// Verdict answers a [Trial] in which all would pass.
type Verdict struct {
	// Parent is the directive that the batch's own is, or would be, under.
	Parent string `json:"parent"`
}
