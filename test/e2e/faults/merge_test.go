package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

// Each of these is an agent's change to a list, or a follow-up of that. It is merged when it lands, and when it is undone.
const (
	merged  kind = "merged"
	retried kind = "retried"
	revised kind = "revised"
	amended kind = "amended"
)

const (
	list = "list"
	// The lines of the list that an agent rewrites, and that someone edits by hand. They lie far enough apart to merge.
	agentsLine, handsLine = 0, 3
)

// listWith returns the site's files with one line of the list replaced.
func (w *site) listWith(line int, text string) map[string]string {
	files, lines := maps.Clone(w.files), strings.Split(w.files[list], "\n")
	lines[line] = text
	files[list] = strings.Join(lines, "\n")
	return files
}

func (w *site) editByHand(text string) error {
	w.files = w.listWith(handsLine, text)
	return os.WriteFile(filepath.Join(w.dir, list), []byte(w.files[list]), 0o644)
}

// offer submits a task, and returns it once it waits for approval.
func (w *site) offer(ctx context.Context, j *job) (result protocol.Result, err error) {
	if err = w.submit(ctx, j); err == nil {
		result, err = w.settle(ctx, j)
	}
	if err == nil && result.Reason != protocol.ReasonApprovalNeeded {
		err = fmt.Errorf("%s does not come to wait for approval, but is %s: %s", j.id, result.Status, result.Message)
	}
	return result, err
}

// landMerged lands a change to the list after that has moved.
func (w *site) landMerged(ctx context.Context, k kind) (*job, error) {
	key := w.newKey()
	j := &job{kind: k, spec: protocol.TaskSpec{Key: key, Workspace: w.name}}
	j.spec.Agent = []string{"sh", "-c", fmt.Sprintf("{ echo %s; tail -n +2 list; } > new; if cmp -s new list; then echo again > revised; fi; cat new > list; rm new", key)}
	j.spec.Checks = []protocol.Check{{File: list, Contains: key}}
	result, err := w.offer(ctx, j)
	added := map[string]string{}
	if err == nil && k != merged {
		j.spec = protocol.TaskSpec{Key: w.newKey(), FollowUp: protocol.FollowUp{From: j.id}}
		switch k {
		case revised:
			j.spec.Comment, added["revised"] = "Once more.", "again\n"
		case amended:
			added["amended"] = "by hand\n"
			j.spec.Patch = "--- /dev/null\n+++ b/amended\n@@ -0,0 +1 @@\n+by hand\n"
		default:
		}
		// The follow-up itself has to be merged too.
		if err = w.editByHand("before " + j.spec.Key); err == nil {
			result, err = w.offer(ctx, j)
		}
	}
	if err = errors.Join(err, w.editByHand("during "+key)); err != nil {
		return j, err
	}
	j.after = w.listWith(agentsLine, key)
	maps.Copy(j.after, added)
	// A refusal may only mean that an earlier copy got through.
	_, refusal := insist(ctx, func(ctx context.Context) (protocol.Result, error) { return w.client.Approve(ctx, j.id, result.Change) })
	if result, err = w.settle(ctx, j); err == nil {
		err = w.judge(ctx, j, result)
	}
	if err == nil && (result.Merged == "" || result.Status != protocol.StatusCompleted) {
		err = errors.New("it has not landed by a merge")
	}
	if err != nil {
		return j, errors.Join(fmt.Errorf("it is %s/%s %q: %w", result.Status, result.Reason, result.Message, err), refusal)
	}
	return j, nil
}

// undoMerged takes a change back out of the list after that has moved again. before is the site without the change.
func (w *site) undoMerged(ctx context.Context, j *job, before map[string]string) error {
	if err := w.editByHand("after " + j.spec.Key); err != nil {
		return err
	}
	undone := maps.Clone(before)
	undone[list] = w.listWith(agentsLine, strings.Split(before[list], "\n")[agentsLine])[list]
	return w.undo(ctx, j, undone)
}

// undo takes a change back out, unless a gc has dropped its contents first. undone is the site without it.
func (w *site) undo(ctx context.Context, j *job, undone map[string]string) error {
	// An undo that a death cuts off is not asked for again unasked.
	for {
		_, refusal := insist(ctx, func(ctx context.Context) (protocol.Result, error) { return w.client.Undo(ctx, j.id, "") })
		result, err := w.settle(ctx, j)
		switch {
		case err != nil:
			return errors.Join(err, refusal)
		case result.Reason == protocol.ReasonUndone:
			w.counts.add(undoneTasks, 1)
			return w.want(undone)
		case result.Dropped != 0 && refusedAs(refusal, protocol.ReasonContentsDropped):
			w.counts.add("undos refused after a gc", 1)
			return w.want(w.files)
		case result.Actions[len(result.Actions)-1].Reason != protocol.ReasonInterrupted:
			return errors.Join(fmt.Errorf("after an undo it is %s/%s: %s", result.Status, result.Reason, result.Message), refusal)
		}
		if err := w.want(w.files); err != nil {
			return fmt.Errorf("after an undo that was cut off: %w", err)
		}
	}
}

// runMerged lands a change by a merge, calls between, and undoes the change by another.
func (w *site) runMerged(ctx context.Context, k kind, between func()) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	before := w.files
	j, err := w.landMerged(ctx, k)
	if err == nil {
		between()
		err = w.undoMerged(ctx, j, before)
	}
	if err != nil {
		return fmt.Errorf("%s task %s (%s): %w", k, j.spec.Key, j.id, err)
	}
	return nil
}

// The worker that takes over must finish, or take back, the step as it was merged.
func TestACrashDuringAMergedUndo(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for _, point := range []string{"change.stored", "action.started", "apply.removed", "apply.renamed", "action.acted"} {
		w, landed, armed, ended := b.site(amended), make(chan struct{}), make(chan struct{}), make(chan error, 1)
		go func() { ended <- w.runMerged(t.Context(), amended, func() { close(landed); <-armed }) }()
		select {
		case <-landed:
		case err := <-ended:
			t.Fatal(err)
		}
		b.restart(work.Effect, crashAt+"="+point)
		close(armed)
		b.awaitDeath(work.Effect)
		b.Start(work.Effect)
		harness.Must(t, <-ended)
	}
	wantEachOnce(t, b.Stack, b.sites...)
}
