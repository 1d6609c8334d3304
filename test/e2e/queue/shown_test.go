package queue

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

// says runs a command, and requires each part in what it prints.
func (n *night) says(exit int, command string, parts ...string) string {
	n.t.Helper()
	outcome := n.Tenon("", strings.Fields(command)...).Want(exit)
	text := strings.Join(strings.Fields(outcome.Stdout+outcome.Stderr), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			n.t.Errorf("tenon %s does not say %q:\n%s%s", command, part, outcome.Stdout, outcome.Stderr)
		}
	}
	return text
}

func id(r protocol.Result) string { return string(r.Task) }

// wantConflicts requires that the inbox finds just these, each as "TASK OTHER" or "TASK workspace".
func (n *night) wantConflicts(want ...string) {
	n.t.Helper()
	type listed []struct {
		Task      string
		Conflicts []struct{ Task string }
	}
	var box struct {
		Tasks, Dependent listed
		Partial          bool `json:"conflicts_partial"`
	}
	n.Tenon("", "inbox", "--json").Want(0).JSON(&box)
	var found []string
	for _, task := range slices.Concat(box.Tasks, box.Dependent) {
		for _, c := range task.Conflicts {
			found = append(found, task.Task+" "+cmp.Or(c.Task, "workspace"))
		}
	}
	if slices.Sort(found); box.Partial || !slices.Equal(found, slices.Sorted(slices.Values(want))) {
		n.t.Errorf("the inbox finds the conflicts %q, partial: %t; want %q", found, box.Partial, want)
	}
}

func (n *night) revise(task protocol.Result, script string) protocol.Result {
	n.t.Helper()
	spec := protocol.TaskSpec{FollowUp: protocol.FollowUp{From: task.Task, Comment: "again"}}
	spec.Agent = []string{"sh", "-c", script}
	return n.run(spec, protocol.ReasonApprovalNeeded)
}

func TestTheInboxHoldsATaskAgainstWhatItBuildsOn(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	top := n.offer(edit(1) + "; seq 9 > note")
	left := n.offer("sed -i '4s/$/!/' shared; sed -i 1s/$/!/ note", top)
	right := n.offer("sed -i 9s/$/!/ note; rm f1", top)
	bottom := n.offer("sed -i 's/!/?/' note shared; echo anew > f1", left, right)
	n.wantConflicts()
	n.says(0, "inbox", fmt.Sprintf("(after %s, %s)", left.Task, right.Task),
		fmt.Sprint("tenon accept ", top.Task, " ", left.Task, " ", right.Task, " ", bottom.Task))

	top = n.revise(top, "sed -i 5s/$/-/ note")
	n.wantConflicts()
	rival := n.offer("sed -i 9s/$/-/ note", top)
	rivals := []string{id(rival) + " " + id(right), id(right) + " " + id(rival)}
	n.wantConflicts(rivals...)

	top = n.revise(top, "sed -i 1s/$/-/ note")
	n.wantConflicts(append(rivals, id(left)+" workspace")...)
	n.says(0, "accept "+id(top))
	n.wantConflicts(append(rivals, id(left)+" workspace")...)
	n.says(protocol.ReasonOutOfTurn.Status().ExitCode(), "checkout "+id(bottom)+" "+t.TempDir(), "it builds on "+id(left)+", which conflicts")
}

func TestATaskThatWaitsForAnotherNeedsNobodyUntilThatStops(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	first := n.offer(edit(1))
	second := n.offer(edit(2), first)
	n.says(3, "accept "+id(second), "builds on "+id(first)+" waiting (approval needed)")

	var box struct{ Tasks, Dependent []protocol.Result }
	n.Tenon("", "inbox", "--json", "--limit", "1").Want(0).JSON(&box)
	if len(box.Tasks) != 1 || box.Tasks[0].Task != first.Task || len(box.Dependent) != 1 {
		t.Errorf("the inbox has %+v", box)
	}
	n.says(0, "inbox", "going on by themselves: "+id(second)+" it builds on "+id(first))

	n.says(10, "reject --reason no "+id(first))
	n.settled(second)
	n.says(0, "inbox", "dependency_stopped", "can still be saved", "follow that one up first", "tenon retry "+id(second))
	dir := t.TempDir()
	n.says(0, "checkout "+id(second)+" "+dir)
	if got := harness.ReadFiles(t, dir)["shared"]; got != shared(2) {
		t.Errorf("the checkout does not have just the task's own edit:\n%s", got)
	}
}

func TestADependentIsFinishedByHandWhileItsDependenciesMoveOn(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{AlsoAllow: []protocol.Capability{protocol.CapAcceptOwn}})
	first := n.offer(edit(1))
	second := n.offer(edit(2)+"; seq 9 > note", first)
	third := n.offer(edit(3)+"; sed -i 1s/$/a/ note", second)
	if patch := n.says(0, "diff "+id(third), "+edited line 12", "only what it adds"); strings.Contains(patch, "+edited line 8") {
		t.Errorf("the diff has a dependency's edit: %s", patch)
	}

	dir := filepath.Join(t.TempDir(), "fix")
	n.says(0, "checkout "+id(third)+" "+dir, fmt.Sprintf("builds on %s, %s", first.Task, second.Task))
	files := harness.ReadFiles(t, dir)
	if files["shared"] != shared(1, 2, 3) {
		t.Fatalf("the checkout lacks an edit:\n%s", files["shared"])
	}
	harness.WriteFiles(t, dir, map[string]string{"note": strings.Replace(files["note"], "9", "9b", 1)})

	n.says(0, "accept "+id(first))
	revised := n.revise(second, "sed -i 5s/$/c/ note")
	n.says(0, "show "+id(third), "the checks below ran without that follow-up")
	amended := n.Tenon("", "amend", "--json", id(third), dir).Want(3).Result()
	if since := n.says(0, "diff "+id(amended)+" --since "+id(third), "-9 +9b"); strings.Contains(since, "+5c") || strings.Contains(since, "+1a") {
		t.Errorf("more than the amendment is new: %s", since)
	}
	n.says(0, "show "+id(amended), id(revised)+", in place of "+id(second))
	n.accept([]protocol.Result{amended, revised}, 0)
	n.wantEdits(1, 2, 3)
	if got := strings.Fields(harness.ReadFiles(t, n.dir)["note"]); strings.Join(got, " ") != "1a 2 3 4 5c 6 7 8 9b" {
		t.Errorf("the note is %q", got)
	}
}

func TestAnUndoNamesWhatStillBuildsOnIt(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Start(t), protocol.Grant{})
	first := n.offer(edit(1))
	second := n.offer(edit(2), first)
	first = n.revise(first, edit(3))
	n.accept([]protocol.Result{first, second}, 0)
	n.says(0, "undo "+id(first), "though built on this change: "+id(second))
}

func TestAReviewerWhoCannotReadADependencyStillChecksOut(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.AddActor("reviewer")
	n := newNight(t, s, protocol.Grant{Accept: []string{protocol.Operator, "reviewer"}})
	hidden := n.spec("echo one > note")
	hidden.Accept = []string{protocol.Operator}
	second := n.offer("echo two >> note", n.run(hidden, protocol.ReasonApprovalNeeded))

	dir := t.TempDir()
	n.says(0, "checkout --as reviewer "+id(second)+" "+dir)
	if got := harness.ReadFiles(t, dir)["note"]; got != "one\ntwo\n" {
		t.Errorf("the note is %q", got)
	}
	if box := n.says(0, "inbox --as reviewer", id(second)); strings.Contains(box, "conflict") {
		t.Errorf("the inbox finds a conflict: %s", box)
	}
}

func TestAGroupsFailureIsNotShownAsItsMembers(t *testing.T) {
	t.Parallel()
	n := newNight(t, harness.Split(t), protocol.Grant{Checks: []protocol.Check{{Run: "echo testing; " + noBadFile}}})
	tasks := []protocol.Result{n.offer(edit(1)), n.offer("touch left"), n.offer("touch right")}
	n.approveUnseen(tasks)
	n.Start(work.Scheduler)
	for _, task := range tasks {
		n.settled(task)
	}

	shown := n.says(0, "show --output "+id(tasks[0]), "completed", "landed with "+id(tasks[1]), "checks pass", "(on the whole group)")
	if strings.Contains(shown, "checks fail") {
		t.Errorf("a group's failure is shown as a member's: %s", shown)
	}
	n.says(0, "show "+id(tasks[1]), "in a run that it shared")
	n.says(0, "show "+id(tasks[2]), "it failed after the workspace had moved")
	n.says(0, "why "+id(tasks[0]), "(on a group of 3 tasks together)")
	var sources []string
	for chunk, err := range n.owner.Output(t.Context(), tasks[0].Task) {
		harness.Must(t, err)
		sources = append(sources, chunk.Source)
	}
	if !strings.Contains(fmt.Sprint(sources), "(on a group of 3 tasks together)") {
		t.Errorf("its live output comes from %q", sources)
	}
}

func TestAQueuedTaskSaysBehindWhat(t *testing.T) {
	t.Parallel()
	signals := harness.TempDir(t)
	hold := filepath.Join(signals, "hold")
	slow := protocol.Check{Run: "while test -e " + hold + "; do sleep 0.05; done"}
	n := newNight(t, harness.Start(t), protocol.Grant{Read: []string{signals}, Checks: []protocol.Check{slow}})
	tasks := n.offerEdits(2)
	harness.WriteFiles(t, n.dir, map[string]string{"moved": ""})
	harness.WriteFiles(t, signals, map[string]string{"hold": ""})

	go func() { _, _ = n.owner.Approve(t.Context(), tasks[0].Task, tasks[0].Change) }()
	harness.Eventually(t, "the first is checked again", func() bool { return len(n.Events(tasks[0].Task, protocol.KindCheckRequested)) == 2 })
	told := filepath.Join(t.TempDir(), "stderr")
	stderr, err := os.Create(told)
	harness.Must(t, err)
	defer stderr.Close()
	accept := n.Command("", "tenon", "accept", id(tasks[1]))
	accept.Stderr = stderr
	harness.Must(t, accept.Start())
	behind := "behind " + id(tasks[0])
	harness.Eventually(t, "accept says that it is queued", func() bool {
		text, _ := os.ReadFile(told)
		return strings.Contains(string(text), behind)
	})
	n.says(0, "show "+id(tasks[1]), id(tasks[1])+" queued:", behind, "your workspace is untouched")
	n.says(0, "inbox --all", id(tasks[1])+" queued", behind)

	harness.Must(t, os.Remove(hold))
	harness.Must(t, accept.Wait())
}
