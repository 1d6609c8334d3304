package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	collected    kind = "gc"
	collectedOld kind = "gc --older-than"
	erased       kind = "erase"
)

// keeper is a site whose user also has the deployment forget things, while all other sites work.
type keeper struct {
	*site
	t       *testing.T
	secrets []string
}

func (k *keeper) chores() []chore {
	return []chore{
		mustComplete(collected, func(ctx context.Context, _ *rand.Rand) error { return k.collect(ctx, "") }),
		mustComplete(collectedOld, func(ctx context.Context, _ *rand.Rand) error { return k.collect(ctx, "0s") }),
		mustComplete(erased, k.erase),
	}
}

// collect runs a gc between a task that has ended and one that waits to replace its files. Whatever becomes of the
// first one's contents, the second must land, and its undo bring them back.
func (k *keeper) collect(ctx context.Context, olderThan protocol.Duration) error {
	old := k.next(supplied)
	if _, err := k.land(ctx, old); err != nil {
		return err
	}
	before, waiting := k.files, &job{spec: k.newSpec(), after: maps.Clone(k.files)}
	waiting.spec.Agent = []string{"sh", "-c", fmt.Sprintf("yes %s | head -n 1000 > stored", waiting.spec.Key)}
	waiting.after["stored"] = strings.Repeat(waiting.spec.Key+"\n", 1000)
	offered, err := k.offer(ctx, waiting)
	if err != nil {
		return err
	}

	var report protocol.GCReport
	var failure error
	err = poll(ctx, func() (bool, error) {
		report, failure = insist(ctx, func(ctx context.Context) (protocol.GCReport, error) {
			return k.client.GC(ctx, protocol.GCRequest{OlderThan: olderThan})
		})
		// A gc that a death cuts short says so, and is run again.
		if refusedAs(failure, protocol.ReasonWorkerError, protocol.ReasonOverloaded) || len(report.Unreached) > 0 {
			k.counts.add("gcs cut short", 1)
			k.t.Logf("%s a gc was cut short: %v %q", clock(time.Now()), failure, report.Unreached)
			return false, nil
		}
		result, err := k.get(ctx, old.id)
		if result.Dropped != 0 && olderThan == "" {
			return false, errors.New("a gc with no age dropped a task")
		}
		return result.Dropped != 0 || olderThan == "", errors.Join(failure, err)
	})
	if err != nil {
		return fmt.Errorf("%w; the last gc said %+v, %w", err, report, failure)
	}

	// A refusal may only mean that an earlier copy got through.
	_, refusal := insist(ctx, func(ctx context.Context) (protocol.Result, error) {
		return k.client.Approve(ctx, waiting.id, offered.Change)
	})
	result, err := k.settle(ctx, waiting)
	if err != nil || !result.Landed || result.Dropped != 0 {
		return errors.Join(errors.New("the task that waited did not land whole"), err, refusal)
	}
	if err := k.want(waiting.after); err != nil {
		return err
	}
	return k.undo(ctx, waiting, before)
}

// erase runs a task that has a new secret in its texts, its output and its files, and then erases it.
func (k *keeper) erase(ctx context.Context, random *rand.Rand) error {
	j, secret := &job{spec: k.newSpec()}, fmt.Sprintf("hunter2-%016x-end", random.Uint64())
	j.spec.Objective = secret
	j.spec.Agent = []string{"sh", "-c", fmt.Sprintf("echo %s | tee key; yes %[1]s | head -c 100000 > large", secret)}
	j.spec.Checks = []protocol.Check{{Run: "cat key; false"}}
	if err := k.submit(ctx, j); err != nil {
		return err
	}
	if result, err := k.settle(ctx, j); err != nil || result.Reason != protocol.ReasonCheckFailed {
		return errors.Join(errors.New("the task did not fail its check"), err)
	}
	if found, err := search(ctx, secret, k.stack.Home); found == nil {
		return errors.Join(errors.New("the search does not find the secret before the erasure"), err)
	}

	var erasure protocol.Erasure
	err := poll(ctx, func() (_ bool, err error) {
		erasure, err = insist(ctx, func(ctx context.Context) (protocol.Erasure, error) { return k.client.Erase(ctx, j.id, "a key") })
		if refusedAs(err, protocol.ReasonOutOfTurn) { // a copy of its submission has just been recorded
			return false, nil
		}
		return true, err
	})
	if err == nil {
		err = poll(ctx, func() (bool, error) {
			now, err := insist(ctx, func(ctx context.Context) (protocol.Erasure, error) { return k.client.Erasure(ctx, j.id) })
			if err != nil {
				return false, err
			}
			erasure = now
			if erasure.Failure != "" { // a death cut the copy short, and the operator is told to ask again
				k.counts.add("erasures cut short", 1)
				k.t.Logf("%s an erasure was cut short: %s", clock(time.Now()), erasure.Failure)
				_, err = insist(ctx, func(ctx context.Context) (protocol.Erasure, error) { return k.client.Erase(ctx, j.id, "a key") })
			}
			return erasure.Events == 0 && len(erasure.Owed) == 0, err
		})
	}
	if err != nil {
		return fmt.Errorf("the erasure is %+v: %w", erasure, err)
	}
	k.secrets = append(k.secrets, secret)
	return errors.Join(k.wantGone(ctx, secret), k.want(k.files))
}

// search tries until it has read every file. A running command can have a folder that nobody may read.
func search(ctx context.Context, secret string, dirs ...string) (found []string, unread error) {
	late := poll(ctx, func() (bool, error) {
		found, unread = harness.Search(secret, dirs...)
		return unread == nil, nil
	})
	return found, errors.Join(late, unread)
}

// wantGone searches the home, the temporary files, the workspace and any further folders.
func (k *keeper) wantGone(ctx context.Context, secret string, further ...string) error {
	root := filepath.Dir(k.stack.Home)
	found, err := search(ctx, secret, append(further, k.stack.Home, filepath.Join(root, "tmp"), k.dir)...)
	if found != nil {
		return fmt.Errorf("the erased secret %s is still in %q", secret, found)
	}
	return err
}

// judgeAtEnd fails if an erased secret has come back, or is in an export.
func (k *keeper) judgeAtEnd() {
	t := k.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	export := filepath.Join(harness.TempDir(t), "export")
	k.stack.Tenon("", "export", export).Want(0)
	for _, secret := range k.secrets {
		harness.Must(t, k.wantGone(ctx, secret, export))
	}
}
