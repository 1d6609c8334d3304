package taskspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/connection"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/failure"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/folder"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/taskfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/batch"
)

// BatchFlags holds what the command line says of a batch. The flags of a task are defaults for its tasks.
type BatchFlags struct {
	Flags
	ID   string
	Jobs int
}

// A Batch is a batch before it is sent. Each of its tasks has its defaults already.
type Batch struct {
	Spec   protocol.BatchSpec
	folder folder.Folder
	from   Origin
	// own is the folder's own file, if a task takes its setup from there.
	own Draft
}

// ForBatch returns the batch that tenon batch is asked for. Agent is the command after "--", if any.
func (f *BatchFlags) ForBatch(flags *pflag.FlagSet, file string, agent []string) (b Batch, err error) {
	if b.folder, err = f.findFolder(); err != nil {
		return b, err
	}
	if b.Spec, b.from, err = readSpec(file, taskfile.Batch); err != nil {
		return b, err
	}
	if err := f.applyTo(flags, &b, agent); err != nil {
		return b, err
	}
	if err := b.Spec.Validate(); err != nil {
		return b, b.blame(err)
	}
	own := Draft{Folder: b.folder}
	if !f.noFile && b.usesFolder() {
		if err := own.LoadOwnFile(); err != nil {
			return b, failure.ReplaceNext(err, "tenon batch --no-file "+display.Command(file))
		}
	}
	if err := b.validateGrants(own); err != nil {
		return b, err
	}
	takesOwnSetup := func(t protocol.BatchTask) bool { return b.inFolder(t) && t.Setup == nil && b.Spec.Setup == nil }
	if slices.ContainsFunc(b.Spec.Tasks, takesOwnSetup) {
		b.own = own
	}
	if err := b.fillIn(own.Spec); err != nil {
		return b, b.blame(err)
	}
	_, err = batch.Expand("", b.Spec)
	return b, b.blame(err)
}

// applyTo writes the command line over what the file says above its tasks.
func (f *BatchFlags) applyTo(flags *pflag.FlagSet, b *Batch, agent []string) error {
	top := Draft{Spec: b.Spec.TaskSpec, Folder: b.folder, Origin: b.from}
	if len(agent) > 0 {
		top.Spec.Patch, top.Spec.PatchBase64, top.Spec.Files, top.Spec.Command = "", nil, nil, nil
	}
	if err := f.Apply(flags, &top, agent); err != nil {
		return err
	}
	s := &b.Spec
	if f.Dir != "" {
		s.Workspace = nil
	}
	if top.Spec.Workspace != "" {
		s.Workspace, top.Spec.Workspace = []string{top.Spec.Workspace}, ""
	}
	if flags.Changed("commit") {
		s.Commit, top.Spec.Commit = new(top.Spec.Commit), false
	}
	s.TaskSpec, s.ID, s.Jobs = top.Spec, cmp.Or(f.ID, s.ID), cmp.Or(f.Jobs, s.Jobs)
	for _, field := range []string{"id", "jobs"} {
		if flags.Changed(field) {
			b.from.lines.Forget(field)
		}
	}
	return nil
}

func (b *Batch) inFolder(t protocol.BatchTask) bool {
	return len(b.Spec.Workspace)+len(t.Workspace) == 0
}

func (b *Batch) usesFolder() bool { return slices.ContainsFunc(b.Spec.Tasks, b.inFolder) }

// validateGrants finds fault with the folder's own file, and the near misses of the tasks that work in the folder.
func (b *Batch) validateGrants(own Draft) error {
	if !b.usesFolder() {
		return nil
	}
	seen := map[string]bool{}
	validate := func(g protocol.Grant, from Origin) error {
		d := Draft{Spec: protocol.TaskSpec{Grant: g, Drive: protocol.DriveManual}, Folder: b.folder, Origin: from}
		return d.Validate()
	}
	if err := cmp.Or(validate(own.Spec.Grant, own.Origin), validate(b.Spec.Grant, b.from)); err != nil {
		return err
	}
	for i, t := range b.Spec.Tasks {
		patterns := fmt.Sprintf("%q", [][]string{t.Write, t.Protect, t.ProtectExisting})
		if seen[patterns] || !b.inFolder(t) {
			continue
		}
		seen[patterns] = true
		if bad, ok := errors.AsType[*protocol.Invalid](validate(t.Grant, Origin{})); ok {
			return b.blame(failure.Invalid(batch.Field(i, bad.Field), "%s", bad.Message))
		}
	}
	return nil
}

// fillIn gives each task the batch's defaults, and below those, if it works in the folder, what the folder's own file says.
func (b *Batch) fillIn(own protocol.TaskSpec) error {
	s := b.Spec
	filled := protocol.BatchSpec{ID: s.ID, Jobs: s.Jobs}
	filled.Objective, filled.Budget, filled.Directive = s.Objective, s.Budget, cmp.Or(s.Directive, own.Directive)
	own.Key, own.Directive, own.Shell, own.Budget = "", "", "", lowerThan(s.Budget, own.Budget)
	size := 0
	for i, stated := range s.Tasks {
		t := batch.WithDefaults(s, i)
		if b.inFolder(stated) {
			t = batch.Over(protocol.BatchTask{TaskSpec: own}, t)
		}
		if size += batch.Size(t.TaskSpec); size > batch.MaxBytes {
			return batch.TooLarge(i)
		}
		filled.Tasks = append(filled.Tasks, t)
	}
	b.Spec = filled
	return nil
}

// lowerThan returns a task's limits without those that its batch's make idle, which would be refused as widening.
func lowerThan(shared, own *protocol.Budget) *protocol.Budget {
	if shared == nil || own == nil {
		return own
	}
	lower := func(shared, own *protocol.Amount) *protocol.Amount {
		limited := shared != nil && *shared != protocol.Unlimited
		if limited && own != nil && (*own == protocol.Unlimited || *own > *shared) {
			return nil
		}
		return own
	}
	return &protocol.Budget{
		Tokens: lower(shared.Tokens, own.Tokens), USD: lower(shared.USD, own.USD),
		Seconds: lower(shared.Seconds, own.Seconds), Turns: lower(shared.Turns, own.Turns),
	}
}

// Submit adds what only this host knows, as for one task, and sends the batch.
func (b *Batch) Submit(ctx context.Context, conn *connection.Conn) (result protocol.BatchResult, err error) {
	if err := b.own.needTrust(ctx, &conn.Options); err != nil {
		return result, err
	}
	me, err := callerOn(ctx, conn)
	if err != nil {
		return result, err
	}
	var here string
	if b.usesFolder() {
		if here, err = me.workspaceIn(ctx, conn, b.folder); err != nil {
			return result, err
		}
	}
	namesHostFiles := me.namesHostFiles(ctx, conn, b.Spec.Directive)
	for i := range b.Spec.Tasks {
		t := &b.Spec.Tasks[i]
		if b.inFolder(*t) && here != "" {
			t.Workspace = []string{here}
		}
		if namesHostFiles {
			addReads(&t.TaskSpec, hostFiles(t.TaskSpec))
		}
	}
	b.Spec.Shell = me.shell
	if err := ctx.Err(); err != nil {
		return result, err
	}
	// Once it is sent, only the answer tells what has been set going.
	result, err = conn.SubmitBatch(context.WithoutCancel(ctx), b.Spec)
	return result, b.blame(err)
}

// blame is [Origin.Blame] for a field that a task may have from the defaults.
func (b *Batch) blame(err error) error {
	var field string
	if bad, ok := errors.AsType[*protocol.Invalid](err); ok {
		field = bad.Field
	} else if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		field = refusal.Field
	}
	if strings.HasPrefix(field, "tasks[") {
		b.from.lines[field] = b.lineOf(field)
	}
	return b.from.Blame(err)
}

// lineOf returns the line of a task's field, or else of its default, or else of what holds it.
func (b *Batch) lineOf(field string) int {
	for ; ; field = field[:strings.LastIndexAny(field, ".[")] {
		_, withinTask, _ := strings.Cut(field, "].")
		if line := cmp.Or(b.from.lines[field], b.from.lines[withinTask]); line > 0 || field == "tasks" {
			return line
		}
	}
}
