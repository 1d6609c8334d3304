package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

const (
	approved = 20
	// The files that tasks share have a line for each of this many, with room between them.
	editsPerFile = 10
)

// queueBench is a stack whose one check takes a second, and reports each of its runs to a listener.
type queueBench struct {
	*stack
	check string
	runs  atomic.Int64
	repos int
}

// queue measures the landing queue.
func (b *bench) queue() (err error) {
	s, err := b.newStack("queue")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.down()) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	q := &queueBench{stack: s}
	q.check = fmt.Sprintf("bash -c ': > /dev/tcp/127.0.0.1/%d' && sleep 1 && ! { test -e left && test -e right; }", listener.Addr().(*net.TCPAddr).Port)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			q.runs.Add(1)
			conn.Close()
		}
	}()

	var runs []int64
	tenon := side{"Tenon", func() (float64, error) {
		took, ran, err := q.acceptAll(-1)
		runs = append(runs, ran)
		return took, err
	}}
	// The check builds nothing, so neither side has anything to warm up.
	if err := b.compareWarm(b.slowRounds, fmt.Sprintf("%d approved tasks", approved), "ms", tenon, side{"By hand", q.byHand}); err != nil {
		return err
	}
	b.note("runs of the check in each round: %v", runs)
	for _, bad := range []int{1, approved / 2, approved - 1} {
		took, ran, err := q.acceptAll(bad)
		if err != nil {
			return err
		}
		b.note("if task %d of them is bad: %d runs, %.1f s", bad+1, ran, took/1000)
	}
	return errors.Join(q.auto(b.tasksAtNight/10), q.auto(b.tasksAtNight))
}

// newRepo returns a workspace with a line for each of so many tasks.
func (q *queueBench) newRepo(tasks int) (name, dir string, err error) {
	q.repos++
	name = fmt.Sprint("repo", q.repos)
	dir = filepath.Join(q.folder, name)
	script := fmt.Sprintf(`mkdir %s && cd %[1]s && for i in $(seq 0 %d); do seq %d > f$i; done && git init -q -b main &&
git config user.name bench && git config user.email bench@example.com && git add -A && git commit -qm start`, name, tasks/editsPerFile, 4*editsPerFile)
	if _, err := output(q.command(q.folder, "sh", "-c", script)); err != nil {
		return "", "", err
	}
	return name, dir, q.conns[0].Do(q.ctx, protocol.VerbWorkspaceAdd, protocol.Workspace{Name: name, Path: dir}, nil)
}

// editOf changes a line of its own for each task, in a file that it shares with others.
func editOf(task int, words string) string {
	return fmt.Sprintf("sed -i '%ds/.*/%s/' f%d", 4*(task%editsPerFile)+1, words, task/editsPerFile)
}

func (q *queueBench) spec(workspace, script, acceptor string) protocol.TaskSpec {
	return protocol.TaskSpec{
		Workspace: workspace, Proposer: protocol.Proposer{Agent: []string{"sh", "-c", script}},
		Grant: protocol.Grant{Checks: []protocol.Check{{Run: q.check}}, Accept: []string{acceptor}, AlsoAllow: []protocol.Capability{protocol.CapRemote}},
	}
}

// submitAll returns the results of tasks once none is running.
func (q *queueBench) submitAll(specs []protocol.TaskSpec) (results []protocol.Result, err error) {
	results = make([]protocol.Result, len(specs))
	for i, spec := range specs {
		if results[i], err = q.conns[0].Submit(q.ctx, spec); err != nil {
			return nil, err
		}
	}
	for i := range results {
		if results[i], err = q.conns[0].Wait(q.ctx, results[i].Task); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// acceptAll times one tenon accept of tasks that all passed. The one at bad, if any, fails on top of the first.
func (q *queueBench) acceptAll(bad int) (took float64, runs int64, err error) {
	name, dir, err := q.newRepo(approved)
	if err != nil {
		return 0, 0, err
	}
	var specs []protocol.TaskSpec
	for i := range approved {
		extra := map[int]string{0: "; echo > left", bad: "; echo > right"}[i]
		specs = append(specs, q.spec(name, editOf(i, "edited")+extra, protocol.Operator))
	}
	waiting, err := q.submitAll(specs)
	if err != nil {
		return 0, 0, err
	}
	args := []string{"accept", "--json"}
	for _, task := range waiting {
		args = append(args, string(task.Task))
	}
	var printed struct{ Tasks []protocol.Result }
	before := q.runs.Load()
	took, err = timed(func() error {
		out, _ := q.tenon(dir, args...).Output() // it exits with 5 for a bad task
		return json.Unmarshal(out, &printed)
	})()
	for i, task := range printed.Tasks {
		if task.Landed == (i == bad) {
			err = fmt.Errorf("task %d is %s: %s", i+1, task.Status, task.Message)
		}
	}
	return took, q.runs.Load() - before, err
}

// byHand times a loop that merges and tests the same changes, each of which is ready on a branch.
func (q *queueBench) byHand() (float64, error) {
	_, dir, err := q.newRepo(approved)
	branches, loop := "set -e", "set -e; git checkout -q main"
	for i := range approved {
		branches += fmt.Sprintf("; git checkout -qb b%d main; %s; git commit -qam edit", i, editOf(i, "edited"))
		loop += fmt.Sprintf("; git merge -q --no-edit b%d; %s", i, q.check)
	}
	if err == nil {
		_, err = output(q.command(dir, "sh", "-c", branches))
	}
	if err != nil {
		return 0, err
	}
	return timed(func() error { _, err := output(q.command(dir, "sh", "-c", loop)); return err })()
}

// auto submits tasks that need nobody's word. One in twenty changes the same line as the task before it.
func (q *queueBench) auto(count int) error {
	name, dir, err := q.newRepo(count)
	if err != nil {
		return err
	}
	var specs []protocol.TaskSpec
	for i := range count {
		line := i
		if i%20 == 19 {
			line--
		}
		specs = append(specs, q.spec(name, editOf(line, fmt.Sprint("task ", i)), protocol.Auto))
	}
	var results []protocol.Result
	before := q.runs.Load()
	took, err := timed(func() (err error) { results, err = q.submitAll(specs); return err })()
	if err != nil {
		return err
	}
	runs, landed := q.runs.Load()-before, 0
	for i, task := range results {
		if task.Landed {
			landed++
		} else if task.Reason != protocol.ReasonWorkspaceMoved || i%20 < 18 {
			return fmt.Errorf("task %d is %s: %s", i+1, task.Status, task.Message)
		}
	}
	edits, err := output(q.command(dir, "sh", "-c", "cat f* | grep -c task"))
	if want := fmt.Sprintln(count - count/20); err != nil || string(edits) != want {
		return errors.Join(err, fmt.Errorf("the workspace has %q edits, and not %q", edits, want))
	}
	q.note("%d tasks under auto: %d landed, %d conflicted; %.2f runs and %.0f ms for each",
		count, landed, count-landed, float64(runs)/float64(count), took/float64(count))
	return nil
}
