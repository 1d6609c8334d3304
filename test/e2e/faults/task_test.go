package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// kind is how a task changes its workspace.
type kind string

const (
	supplied  kind = "supplied"
	large     kind = "large" // supplied, with a file that is stored in parts
	committed kind = "commit"
	agent     kind = "agent" // also removes a file
	live      kind = "live"
)

// site is a workspace that takes one task after another, and knows exactly what it should hold after each.
type site struct {
	name, dir string
	client    *client.Client
	files     map[string]string
	width     int // how many files a task rewrites
	tasks     int
	// branch is where tasks land, if not in the folder. files are then that branch's.
	branch string
	// recent holds the tasks that were acknowledged since it was last emptied.
	recent  []protocol.TaskID
	stack   *harness.Stack
	counts  tally
	settled atomic.Int64
	// staleReads is set while a ledger that has been overtaken may answer, not yet knowing of a task.
	staleReads atomic.Bool
}

// job is a task, with what its workspace holds if it lands.
type job struct {
	kind  kind
	spec  protocol.TaskSpec
	after map[string]string
	id    protocol.TaskID
}

func newSite(s *harness.Stack, name string, width int) *site {
	files := map[string]string{"runs": "", "old-0": "old\n", list: "first\nsecond\nthird\nlast\n"}
	return &site{name: name, dir: s.Workspace(name, files), client: s.Client(protocol.Operator), files: files, width: width, stack: s}
}

func (w *site) newKey() string {
	w.tasks++
	return fmt.Sprintf("%s-%d", w.name, w.tasks)
}

func (w *site) newSpec() protocol.TaskSpec {
	spec := protocol.TaskSpec{Key: w.newKey(), Workspace: w.name, Branch: w.branch}
	if w.branch != "" {
		spec.AlsoAllow = []protocol.Capability{protocol.CapVersionControl}
	}
	return spec
}

// read returns the files of the place where tasks land.
func (w *site) read() (map[string]string, error) {
	if w.branch != "" {
		return w.readBranch()
	}
	return readTree(w.dir)
}

func (w *site) next(k kind) *job {
	j := &job{kind: k, after: maps.Clone(w.files), spec: w.newSpec()}
	key := j.spec.Key
	j.spec.Commit = k == committed
	j.spec.Accept, j.spec.Checks = []string{protocol.Auto}, []protocol.Check{{File: "runs"}}
	switch k {
	case live:
		j.spec.Command = []string{"sh", "-c", "echo " + key + " >> runs"}
		j.after["runs"] += key + "\n"
	case agent:
		maps.DeleteFunc(j.after, func(path, _ string) bool { return strings.HasPrefix(path, "old-") })
		j.after["old-"+key], j.after["agent"] = "old\n", key+"\n"
		j.spec.Agent = []string{"sh", "-c", fmt.Sprintf("rm old-*; echo old > old-%s; echo %[1]s | tee agent", key)}
		j.spec.Checks = []protocol.Check{{Run: "grep " + key + " agent"}}
	default:
		j.spec.Files = map[string]string{"stored": strings.Repeat(key+"\n", 1000)}
		for i := range w.width {
			j.spec.Files[fmt.Sprintf("dir/%d", i)] = key + "\n"
		}
		if k == large {
			j.spec.Files["stored"] = strings.Repeat(key+"\n", protocol.BlobChunk/len(key)+1)
		}
		if k == committed {
			j.spec.AlsoAllow = []protocol.Capability{protocol.CapVersionControl}
		}
		maps.Copy(j.after, j.spec.Files)
	}
	return j
}

// answered reports whether a request was carried out, or refused for a reason of its own.
func answered(err error) bool {
	_, refused := errors.AsType[*protocol.Refusal](err)
	return err == nil || refused && !refusedAs(err, protocol.ReasonUnavailable, protocol.ReasonUnanswered)
}

// insist repeats a request until Tenon answers it. It is quicker to repeat than the client, which expects no losses.
func insist[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	for patience := 500 * time.Millisecond; ; patience += patience / 4 {
		attempt, cancel := context.WithTimeout(ctx, patience)
		v, err := request(attempt)
		cancel()
		if answered(err) || ctx.Err() != nil {
			return v, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (w *site) submit(ctx context.Context, j *job) error {
	result, err := insist(ctx, func(ctx context.Context) (protocol.Result, error) { return w.client.Submit(ctx, j.spec) })
	if j.id = result.Task; err == nil {
		w.recent = append(w.recent, j.id)
	}
	return err
}

func (w *site) get(ctx context.Context, task protocol.TaskID) (protocol.Result, error) {
	return insist(ctx, func(ctx context.Context) (protocol.Result, error) { return w.client.Get(ctx, task) })
}

// poll calls done, less often as time goes by, until that reports true or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 10 * time.Millisecond; ctx.Err() == nil; pause = min(pause+pause/2, 200*time.Millisecond) {
		if over, err := done(); over || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return ctx.Err()
}

// settle waits for a task that was acknowledged. To be told that there is no such task is an error.
func (w *site) settle(ctx context.Context, j *job) (result protocol.Result, _ error) {
	err := poll(ctx, func() (_ bool, err error) {
		result, err = w.get(ctx, j.id)
		if refusedAs(err, protocol.ReasonNotFound) && w.staleReads.Load() {
			return false, nil
		}
		return result.Status != protocol.StatusRunning && result.Reason != protocol.ReasonDependency, err
	})
	w.settled.Add(1)
	return result, err
}

func refusedAs(err error, reasons ...protocol.Reason) bool {
	refusal, refused := errors.AsType[*protocol.Refusal](err)
	return refused && slices.Contains(reasons, refusal.Reason)
}

// run takes a task to its end, and fails unless the workspace is exactly what the result says.
func (w *site) run(ctx context.Context, j *job) (result protocol.Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	if err = w.submit(ctx, j); err == nil {
		result, err = w.settle(ctx, j)
	}
	if err == nil {
		err = w.judge(ctx, j, result)
	}
	if err != nil {
		err = fmt.Errorf("%s task %s (%s) is %s/%s %q: %w", j.kind, j.spec.Key, j.id, result.Status, result.Reason, result.Message, err)
	}
	return result, err
}

func (w *site) judge(ctx context.Context, j *job, result protocol.Result) error {
	now, err := w.read()
	if err != nil {
		return err
	}
	landed, untouched := maps.Equal(now, j.after), maps.Equal(now, w.files)
	w.files = now
	switch {
	case !landed && !untouched:
		return fmt.Errorf("the workspace is torn, or an effect was doubled: %s", differences(now, j.after))
	case result.Status == protocol.StatusCompleted && landed && result.Landed:
		return nil
	case result.Status == protocol.StatusUnresolved && j.kind == live:
		return w.reconcile(ctx, j, landed)
	case result.Reason == protocol.ReasonInterrupted && landed == result.Landed && j.kind != live,
		result.Reason == protocol.ReasonApplyFailed && untouched && !result.Landed:
		return nil
	default:
		return fmt.Errorf("that is no way for it to end (landed: %v by the record, %v on disk)", result.Landed, landed)
	}
}

// differences names the files that are not as they should be.
func differences(got, want map[string]string) (lines []string) {
	both := map[string]string{}
	maps.Copy(both, got)
	maps.Copy(both, want)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		is, there := got[path]
		if should, wanted := want[path]; is != should || there != wanted {
			lines = append(lines, fmt.Sprintf("\n%s is %.200q (there: %t); want %.200q (there: %t)", path, is, there, should, wanted))
		}
	}
	return lines
}

// want fails unless the site holds exactly these files, as it then should until the next task.
func (w *site) want(files map[string]string) error {
	now, err := w.read()
	if err == nil && !maps.Equal(now, files) {
		err = fmt.Errorf("the files are not what the results say: %s", differences(now, files))
	}
	w.files = files
	return err
}

// reconcile does what a person would after looking, which frees the workspace.
func (w *site) reconcile(ctx context.Context, j *job, ran bool) error {
	outcome := protocol.OutcomeNoEffect
	if ran {
		outcome = protocol.OutcomeEffect
	}
	// A refusal may only mean that an earlier copy got through.
	_, refusal := insist(ctx, func(ctx context.Context) (protocol.Result, error) {
		return w.client.Reconcile(ctx, j.id, outcome, "the test looked")
	})
	result, err := w.settle(ctx, j)
	if err != nil {
		return err
	}
	if result.Status == protocol.StatusUnresolved || result.Status == protocol.StatusWaiting {
		return errors.Join(fmt.Errorf("after reconciling it is %s/%s", result.Status, result.Reason), refusal)
	}
	if now, err := readTree(w.dir); err != nil || !maps.Equal(now, w.files) {
		return errors.Join(errors.New("the command ran again after it was reconciled"), err)
	}
	return nil
}

// complete runs a task that nothing should stop.
func (w *site) complete(t *testing.T, k kind) *job {
	t.Helper()
	j := w.next(k)
	result, err := w.run(t.Context(), j)
	if harness.Must(t, err); result.Status != protocol.StatusCompleted {
		t.Fatalf("%s is %s: %s", j.spec.Key, result.Status, result.Message)
	}
	return j
}

// readTree is [harness.ReadFiles] for a goroutine that may not end the test.
func readTree(dir string) (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	})
}

// wantEachOnce fails unless the ledger holds just the tasks that the sites submitted, each created and ended once,
// with no action started twice. The sites follow up only tasks that wait, so that is an end too.
func wantEachOnce(t *testing.T, s *harness.Stack, sites ...*site) {
	t.Helper()
	submitted := 0
	for _, w := range sites {
		submitted += w.tasks
	}
	counts, seen := map[protocol.Kind]int{}, map[string]bool{}
	for _, e := range s.Events("", protocol.KindTaskCreated, protocol.KindTaskCompleted, protocol.KindTaskStopped, protocol.KindTaskReplaced, protocol.KindActionStarted) {
		counts[e.Kind]++
		what := fmt.Sprint(e.Task, " ended")
		switch e.Kind {
		case protocol.KindActionStarted:
			what = fmt.Sprint("action ", harness.Data[protocol.ActionStarted](t, e).Action, " started")
		case protocol.KindTaskCreated:
			continue
		}
		if seen[what] {
			t.Errorf("%s twice", what)
		}
		seen[what] = true
	}
	created, ended := counts[protocol.KindTaskCreated], counts[protocol.KindTaskCompleted]+counts[protocol.KindTaskStopped]+counts[protocol.KindTaskReplaced]
	if created != submitted || ended != submitted {
		t.Errorf("%d tasks were submitted, %d created and %d ended", submitted, created, ended)
	}
}
