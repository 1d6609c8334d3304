// Package queue tests the landing queue, and tasks that build on each other, with the built binaries.
package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

const (
	lines = 200
	// noBadFile is the check of every task.
	noBadFile = "! test -e bad && ! { test -e left && test -e right; }"
)

// night is a stack in which bot submits, and the operator approves.
type night struct {
	*harness.Stack
	t              *testing.T
	bot, owner     *client.Client
	workspaces     int
	workspace, dir string
}

func newNight(t *testing.T, s *harness.Stack, grant protocol.Grant) *night {
	s.AddActor("bot")
	n := &night{Stack: s, t: t, bot: s.Client("bot"), owner: s.Client(protocol.Operator)}
	if grant.Checks == nil {
		grant.Checks = []protocol.Check{{Run: noBadFile}}
	}
	_, err := n.owner.Delegate(t.Context(), protocol.DirectiveSpec{ID: "bots", Holder: "bot", Grant: grant})
	harness.Must(t, err)
	n.nextWorkspace()
	return n
}

func (n *night) nextWorkspace() {
	n.workspaces++
	n.workspace = fmt.Sprint("w", n.workspaces)
	n.dir = n.Workspace(n.workspace, map[string]string{"shared": shared()})
}

// shared is the file that many tasks edit, with the edits of these.
func shared(edited ...int) string {
	var text strings.Builder
	for line := 1; line <= lines; line++ {
		if line%4 == 0 && slices.Contains(edited, line/4) {
			text.WriteString("edited ")
		}
		fmt.Fprintln(&text, "line", line)
	}
	return text.String()
}

// edit is the script of the ith task, counted from 1.
func edit(i int) string { return fmt.Sprintf("sed -i '%ds/^/edited /' shared; echo > f%d", 4*i, i) }

func (n *night) spec(script string, after ...protocol.Result) protocol.TaskSpec {
	spec := protocol.TaskSpec{Workspace: n.workspace}
	spec.Agent = []string{"sh", "-c", script}
	for _, task := range after {
		spec.After = append(spec.After, string(task.Task))
	}
	return spec
}

// offer leaves a task waiting for approval.
func (n *night) offer(script string, after ...protocol.Result) protocol.Result {
	n.t.Helper()
	return n.run(n.spec(script, after...), protocol.ReasonApprovalNeeded)
}

func (n *night) run(spec protocol.TaskSpec, reason protocol.Reason) protocol.Result {
	n.t.Helper()
	result, err := n.bot.Run(n.t.Context(), spec)
	harness.Must(n.t, err)
	if result.Reason != reason {
		n.t.Fatalf("the task is %s, %s: %s; want the reason %q", result.Status, result.Reason, result.Message, reason)
	}
	return result
}

func (n *night) offerEdits(count int) (tasks []protocol.Result) {
	for i := range count {
		tasks = append(tasks, n.offer(edit(i+1)))
	}
	return tasks
}

func acceptArgs(tasks []protocol.Result) []string {
	args := []string{"accept", "--json"}
	for _, task := range tasks {
		args = append(args, string(task.Task))
	}
	return args
}

// accept approves tasks with one command. It returns their results, and how often a check ran meanwhile.
func (n *night) accept(tasks []protocol.Result, exit int) ([]protocol.Result, int) {
	n.t.Helper()
	var printed struct{ Tasks []protocol.Result }
	before := n.runs()
	n.Tenon("", acceptArgs(tasks)...).Want(exit).JSON(&printed)
	return printed.Tasks, n.runs() - before
}

// runs counts the commands of checks that have run.
func (n *night) runs() (count int) {
	for _, e := range n.Events("", protocol.KindCheckCompleted) {
		if d := harness.Data[protocol.CheckCompleted](n.t, e); d.Exit != nil && d.Shared == 0 {
			count++
		}
	}
	return count
}

// approveUnseen records approvals while the scheduler is away, so that the tasks are all ready when it is back.
func (n *night) approveUnseen(tasks []protocol.Result) {
	n.Stop(work.Scheduler)
	for _, task := range tasks {
		ctx, giveUp := context.WithCancel(n.t.Context())
		go func() { _, _ = n.owner.Approve(ctx, task.Task, task.Change) }()
		harness.Eventually(n.t, "the task is accepted", func() bool { return len(n.Events(task.Task, protocol.KindTaskAccepted)) > 0 })
		giveUp()
	}
	harness.WriteFiles(n.t, n.dir, map[string]string{"moved": ""})
}

func (n *night) settled(task protocol.Result) (result protocol.Result) {
	n.t.Helper()
	harness.Eventually(n.t, "the task comes to rest", func() bool {
		var err error
		result, err = n.owner.Get(n.t.Context(), task.Task)
		return err == nil && result.Status != protocol.StatusRunning
	})
	return result
}

func (n *night) wantEdits(edited ...int) {
	n.t.Helper()
	files := harness.ReadFiles(n.t, n.dir)
	if files["shared"] != shared(edited...) {
		n.t.Errorf("the shared file does not have just the edits %v:\n%s", edited, files["shared"])
	}
	for i := 1; i <= lines/4; i++ {
		if _, there := files[fmt.Sprint("f", i)]; there != slices.Contains(edited, i) {
			n.t.Errorf("the file of task %d: there is %t; want the edits %v", i, there, edited)
		}
	}
}

func upTo(last int, but ...int) (all []int) {
	for i := 1; i <= last; i++ {
		if !slices.Contains(but, i) {
			all = append(all, i)
		}
	}
	return all
}
