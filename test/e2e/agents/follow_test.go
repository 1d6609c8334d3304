package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

// reviewed makes a task wait for the operator.
func reviewed(spec protocol.TaskSpec) protocol.TaskSpec {
	spec.Accept = nil
	return spec
}

func revision(of protocol.Result, comment string) protocol.TaskSpec {
	return protocol.TaskSpec{FollowUp: protocol.FollowUp{From: of.Task, Comment: comment}}
}

func (w world) approve(r protocol.Result, reason protocol.Reason, words ...string) protocol.Result {
	w.t.Helper()
	result, err := w.Client("owner").Approve(w.t.Context(), r.Task, r.Change)
	harness.Must(w.t, err)
	w.want(result, reason, words...)
	return result
}

func TestRevisions(t *testing.T) {
	w := start(t)
	w.each("a model goes on from its change", func(w world) {
		dir := w.workspace()
		model := w.endpoint(protocol.APIOpenAI, scripted.Step{Text: "FILE: notes.txt\n```\ndone, roughly\n```\nFILE: new.txt\n```\nnew\n```"},
			scripted.Step{Text: "```diff\n--- a/notes.txt\n+++ b/notes.txt\n@@ -1 +1 @@\n-done, roughly\n+done\n```"})
		first := w.run(reviewed(w.modelTask()), protocol.ReasonApprovalNeeded)
		second := w.run(revision(first, "Be brief."), protocol.ReasonApprovalNeeded)
		w.wantIn("the second prompt", string(model.Calls()[1].Body), "Finish notes.txt", "Be brief.", "done, roughly")
		w.approve(second, "")
		w.wantNotes(dir, "done\n")
		w.wantIn("new.txt", harness.ReadFiles(w.t, dir)["new.txt"], "new")
	})
	w.each("an agent is shown a conflict, and cannot leave it", func(w world) {
		dir := w.workspace()
		first := w.run(reviewed(w.shellTask(`
			[ -n "$TENON_FEEDBACK" ] || { echo done >notes.txt; exit; }
			cat "$TENON_FEEDBACK" notes.txt
			if grep -q 'marker is left' "$TENON_FEEDBACK"; then echo mine, done >notes.txt; fi`)), protocol.ReasonApprovalNeeded)
		harness.WriteFiles(w.t, dir, map[string]string{"notes.txt": "mine\n"})
		w.approve(first, protocol.ReasonWorkspaceMoved, "notes.txt:1")

		second := w.run(revision(first, "Keep both."), protocol.ReasonBadPatch, "marker")
		w.wantIn("what the agent saw", w.blob(second.Task, second.Call.Output), "Keep both.", "notes.txt:1", "<<<<<<< workspace\nmine\n=======\ndone\n>>>>>>> change\n")
		third := w.run(protocol.TaskSpec{FollowUp: protocol.FollowUp{From: second.Task}}, protocol.ReasonBadPatch, "marker")
		w.approve(w.run(revision(third, "A marker is left."), protocol.ReasonApprovalNeeded), "")
		w.wantNotes(dir, "mine, done\n")
	})
	w.each("a revision that alters nothing leaves the change to go on from", func(w world) {
		dir := w.workspace()
		first := w.run(reviewed(w.shellTask("echo done >notes.txt")), protocol.ReasonApprovalNeeded)
		second := w.run(revision(first, "Again."), protocol.ReasonNoChange)
		w.approve(w.run(protocol.TaskSpec{FollowUp: protocol.FollowUp{From: second.Task}}, protocol.ReasonApprovalNeeded), "")
		w.wantNotes(dir, "done\n")
	})
}

func TestWorkSurvivesAnEditMadeWhileTheAgentRuns(t *testing.T) {
	w := start(t)
	lines := "draft\n" + strings.Repeat("same\n", 10)
	for name, prepare := range map[string]func(w world, dir string){
		"without git": func(world, string) {},
		"committed":   func(w world, dir string) { w.Repo(dir) },
		"modified": func(w world, dir string) {
			harness.WriteFiles(w.t, dir, map[string]string{"notes.txt": "older\n"})
			w.Repo(dir)
			harness.WriteFiles(w.t, dir, map[string]string{"notes.txt": lines})
		},
	} {
		w.each(name, func(w world) {
			dir, gate := w.Workspace(w.name(), map[string]string{"notes.txt": lines}), harness.TempDir(w.t)
			prepare(w, dir)
			spec := w.shellTask(fmt.Sprintf("sed -i s/draft/done/ notes.txt; echo edited; until [ -e %q ]; do sleep 0.05; done", filepath.Join(gate, "open")))
			spec.Read = []string{gate}
			task, _ := w.watch(spec, "edited")
			harness.WriteFiles(w.t, dir, map[string]string{"notes.txt": lines + "mine\n"})
			harness.WriteFiles(w.t, gate, map[string]string{"open": ""})

			result, err := w.Client("owner").Wait(w.t.Context(), task)
			harness.Must(w.t, err)
			w.want(result, "")
			w.wantNotes(dir, strings.Replace(lines, "draft", "done", 1)+"mine\n")
		})
	}
}

func TestAReviewersShellChoosesNoProgram(t *testing.T) {
	w := start(t)
	w.AddActor("reviewer")
	dir, ours, theirs := w.workspace(), harness.TempDir(t), harness.TempDir(t)
	shell := func(bin, script string, env ...string) []string {
		harness.Must(t, os.WriteFile(filepath.Join(bin, "writer"), []byte("#!/bin/sh\n"+script), 0o755))
		return append(env, "PATH="+bin+":/usr/bin:/bin")
	}
	submitter := shell(ours, `echo "ours ${#TOKEN}" >>notes.txt`, "TOKEN=made-up-token")
	reviewer := shell(theirs, "echo theirs >>notes.txt", "TOKEN=another-made-up-token")

	first := w.tenonWith(submitter, dir, "run", "--accept", "reviewer", "--env", "TOKEN", "--read", ours, "--read", theirs, "--", "writer")
	w.want(first, protocol.ReasonApprovalNeeded)
	second := w.tenonWith(reviewer, dir, "revise", string(first.Task), "--as", "reviewer", "-m", "Again.")
	w.want(second, protocol.ReasonApprovalNeeded)

	// With the submitter's shell gone, the reviewer's gives only the granted variable.
	w.Down()
	w.Up(submitter[1])
	third := w.tenonWith(reviewer, dir, "revise", string(second.Task), "--as", "reviewer", "-m", "Once more.")
	w.want(w.tenonWith(reviewer, dir, "accept", string(third.Task), "--as", "reviewer"), "")
	w.wantNotes(dir, "draft\nours 13\nours 13\nours 21\n")
}

func TestAnAgentThatOutlastsItsGrantLeavesItsWork(t *testing.T) {
	w := start(t)
	dir := w.workspace()
	// The grant must last until the agent has edited, however slow the host is.
	var stopped protocol.Result
	for lasts := time.Second; stopped.Observation != protocol.ObservationChanged && lasts < harness.Patience; lasts *= 2 {
		spec := w.shellTask("echo done >notes.txt; sleep 600")
		spec.Expires = lasts.String()
		stopped = w.run(spec, protocol.ReasonExpired)
	}
	if !stopped.Unfinished || !stopped.Stranded {
		t.Fatalf("it left %+v", stopped)
	}
	w.run(protocol.TaskSpec{FollowUp: protocol.FollowUp{From: stopped.Task}}, "")
	w.wantNotes(dir, "done\n")
}

func TestAMergedChangeIsFoundUnderTheNameThatItWrote(t *testing.T) {
	w := start(t)
	dir := w.workspace()
	spec := reviewed(w.shellTask("echo done >>notes.txt"))
	spec.Checks = nil
	waiting := w.run(spec, protocol.ReasonApprovalNeeded)
	harness.Must(t, os.Rename(filepath.Join(dir, "notes.txt"), filepath.Join(dir, "memo.txt")))
	w.approve(waiting, "")
	w.wantIn("why", w.Tenon(dir, "why", "memo.txt").Want(0).Stdout, string(waiting.Task))
}
