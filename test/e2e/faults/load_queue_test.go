package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Each of these is several tasks that land through the queue.
const (
	grouped  kind = "group"                // approved at once
	clashing kind = "group with a failure" // two of them fail their check together
	chained  kind = "after"                // each builds on the one before
	batched  kind = "batch"                // a diamond, which needs no approval
)

// queueFiles has shared, of which each task rewrites a line, and left and right, which the check wants to differ.
func queueFiles() map[string]string {
	var lines strings.Builder
	for i := range 20 {
		fmt.Fprintln(&lines, "line", i)
	}
	return map[string]string{"shared": lines.String(), "left": "l\n", "right": "r\n"}
}

// member is one task of several, with what it does to the files if it lands.
type member struct {
	*job
	edit func(files map[string]string)
}

// newMember returns a task that rewrites the nth place in shared. Its agent fails unless it sees the work of those below.
func (w *site) newMember(n int, below ...member) member {
	j := &job{spec: w.newSpec()}
	script, key := "set -e", j.spec.Key
	for _, m := range below {
		j.spec.After = append(j.spec.After, m.spec.Key)
		script += "; grep -qx " + m.spec.Key + " shared"
	}
	j.spec.Agent = []string{"sh", "-c", fmt.Sprintf("%s; sed '%ds/.*/%s/' shared > new; cat new > shared; rm new", script, 4*n+1, key)}
	j.spec.Checks = []protocol.Check{{Run: "! cmp left right"}}
	return member{j, func(files map[string]string) {
		lines := strings.Split(files["shared"], "\n")
		lines[4*n] = key
		files["shared"] = strings.Join(lines, "\n")
	}}
}

// alsoWriting has the task write a file too.
func (m member) alsoWriting(file, line string) member {
	m.spec.Agent[2] += fmt.Sprintf("; echo %s > %s", line, file)
	return member{m.job, func(files map[string]string) {
		m.edit(files)
		files[file] = line + "\n"
	}}
}

func (w *site) queueChores() []chore {
	return []chore{
		mustComplete(grouped, w.landGroup), mustComplete(clashing, w.landClashing),
		mustComplete(chained, w.landChain), mustComplete(batched, w.landBatch),
	}
}

func (w *site) landGroup(ctx context.Context, random *rand.Rand) error {
	members := []member{w.newMember(0), w.newMember(1), w.newMember(2)}
	if err := w.acceptTogether(ctx, members, random); err != nil {
		return err
	}
	return w.wantAllLanded(ctx, members)
}

func (w *site) landClashing(ctx context.Context, random *rand.Rand) error {
	left, right := w.newMember(0), w.newMember(1)
	members := []member{left.alsoWriting("left", left.spec.Key), right.alsoWriting("right", left.spec.Key)}
	for n := range 1 + random.IntN(2) {
		members = append(members, w.newMember(2+n))
	}
	if err := w.acceptTogether(ctx, members, random); err != nil {
		return err
	}
	stopped, err := w.judgeMembers(ctx, members)
	if err != nil {
		return err
	}
	// Which of the two fails depends on where the kills fell.
	if len(stopped) != 1 || stopped[0].Reason != protocol.ReasonCheckFailed || stopped[0].Task != left.id && stopped[0].Task != right.id {
		return fmt.Errorf("%d tasks did not land; want one of %s and %s to fail its check", len(stopped), left.id, right.id)
	}
	w.counts.add(failedOnTop, 1)
	return nil
}

func (w *site) landChain(ctx context.Context, random *rand.Rand) error {
	members := []member{w.newMember(0)}
	for n := range 1 + random.IntN(2) {
		members = append(members, w.newMember(1+n, members[n]))
	}
	if err := w.acceptTogether(ctx, members, random); err != nil {
		return err
	}
	return w.wantAllLanded(ctx, members)
}

func (w *site) landBatch(ctx context.Context, _ *rand.Rand) error {
	first := w.newMember(0)
	second, third := w.newMember(1, first), w.newMember(2, first)
	members := []member{first, second, third, w.newMember(3, second, third)}
	batch := protocol.BatchSpec{ID: "batch-" + first.spec.Key, Jobs: 2}
	batch.Accept = []string{protocol.Auto}
	for _, m := range members {
		batch.Tasks = append(batch.Tasks, protocol.BatchTask{Workspace: []string{w.name}, TaskSpec: m.spec})
	}
	recorded, err := insist(ctx, func(ctx context.Context) (protocol.BatchResult, error) { return w.client.SubmitBatch(ctx, batch) })
	if err != nil {
		return err
	}
	if len(recorded.Tasks) != len(members) {
		return fmt.Errorf("the batch was recorded as %+v", recorded)
	}
	for i, entry := range recorded.Tasks {
		if entry.Refusal != nil {
			return entry.Refusal
		}
		members[i].id, w.recent = entry.Task, append(w.recent, entry.Task)
	}
	return w.wantAllLanded(ctx, members)
}

// acceptTogether submits tasks, and once all wait, approves them in a random order as one tenon accept does.
func (w *site) acceptTogether(ctx context.Context, members []member, random *rand.Rand) error {
	for _, m := range members {
		if err := w.submit(ctx, m.job); err != nil {
			return err
		}
	}
	var approvals []client.Approval
	for _, i := range random.Perm(len(members)) {
		result, err := w.settle(ctx, members[i].job)
		if err != nil || result.Reason != protocol.ReasonApprovalNeeded {
			return errors.Join(fmt.Errorf("%s does not come to wait for approval", members[i].id), err)
		}
		approvals = append(approvals, client.Approval{Task: result.Task, Change: result.Change})
	}
	_, err := insist(ctx, func(ctx context.Context) (any, error) {
		outcomes, err := w.client.ApproveAll(ctx, approvals)
		for _, o := range outcomes {
			// A refusal may only mean that an earlier copy got through. If not, the task is found waiting.
			if !answered(o.Err) {
				err = o.Err
			}
		}
		return nil, err
	})
	return err
}

// judgeMembers waits for each task, and fails unless the site holds just the work of those that say they have landed.
func (w *site) judgeMembers(ctx context.Context, members []member) (stopped []protocol.Result, _ error) {
	files := maps.Clone(w.files)
	for _, m := range members {
		result, err := w.settle(ctx, m.job)
		switch {
		case err != nil:
			return nil, fmt.Errorf("waiting for %s: %w", m.id, err)
		case result.Landed != (result.Status == protocol.StatusCompleted):
			return nil, fmt.Errorf("%s is %s, and landed is %t", m.id, result.Status, result.Landed)
		case !result.Landed:
			stopped = append(stopped, result)
			continue
		case len(result.Group) > 1:
			w.counts.add(landedInGroup, 1)
		}
		if len(result.After) > 0 {
			w.counts.add(landedAfter, 1)
		}
		m.edit(files)
	}
	return stopped, w.want(files)
}

func (w *site) wantAllLanded(ctx context.Context, members []member) error {
	stopped, err := w.judgeMembers(ctx, members)
	if err == nil && len(stopped) > 0 {
		err = fmt.Errorf("%s did not land", stopped[0].Task)
	}
	return err
}
