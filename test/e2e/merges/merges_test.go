// Package merges tests, through the built binary, what becomes of a change when the workspace has moved.
package merges

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/client"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
	"github.com/tenon-runtime/tenon/test/treetest"
)

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata") }

// team is a stack on which a bot supplies changes and the owner accepts them.
type team struct {
	*harness.Stack
	t          *testing.T
	bot, owner *client.Client
	workspaces int
}

func newTeam(t *testing.T, s *harness.Stack) *team {
	s.AddActor("bot")
	m := &team{Stack: s, t: t, bot: s.Client("bot"), owner: s.Client(protocol.Operator)}
	grant := protocol.Grant{Write: []string{"**", "**/.gitignore"}}
	_, err := m.owner.Delegate(t.Context(), protocol.DirectiveSpec{ID: "bots", Holder: "bot", Grant: grant})
	harness.Must(t, err)
	return m
}

func (m *team) workspace(files treetest.Files) (name, dir string) {
	m.workspaces++
	name = fmt.Sprint("w", m.workspaces)
	return name, treetest.Write(m.t, m.Workspace(name, nil), files)
}

// offer leaves a task waiting for approval.
func (m *team) offer(spec protocol.TaskSpec) protocol.Result {
	m.t.Helper()
	result, err := m.bot.Run(m.t.Context(), spec)
	harness.Must(m.t, err)
	return m.want(result, protocol.ReasonApprovalNeeded)
}

func (m *team) accept(task protocol.Result) protocol.Result {
	m.t.Helper()
	result, err := m.owner.Approve(m.t.Context(), task.Task, task.Change)
	harness.Must(m.t, err)
	return result
}

func (m *team) want(result protocol.Result, reason protocol.Reason) protocol.Result {
	m.t.Helper()
	if result.Reason != reason {
		m.t.Fatalf("the task is %s, %s: %s; want the reason %q", result.Status, result.Reason, result.Message, reason)
	}
	return result
}

// whole supplies a file's whole text.
func whole(workspace, text string, merge protocol.MergeMode) protocol.TaskSpec {
	spec := protocol.TaskSpec{Workspace: workspace, Grant: protocol.Grant{Merge: merge}}
	spec.Files = map[string]string{"a": text}
	return spec
}

func TestBytesOutsideTheEditsStay(t *testing.T) {
	t.Parallel()
	m := newTeam(t, harness.Start(t))
	for _, c := range []struct{ name, base, ours, script, want string }{
		{"CRLF", "1\r\n2\r\n3\r\n", "one\r\n2\r\n3\r\n", `1\r\n2\r\nthree\r\n`, "one\r\n2\r\nthree\r\n"},
		{"no last newline", "1\n2\n3\n4", "1\n2\n3\nfour", `one\n2\n3\n4`, "one\n2\n3\nfour"},
		{"Latin-1", "caf\xe9\n2\n3\n", "th\xe9\n2\n3\n", `caf\351\n2\ncr\350me\n`, "th\xe9\n2\ncr\xe8me\n"},
	} {
		t.Log(c.name)
		name, dir := m.workspace(treetest.Files{"a": c.base})
		spec := protocol.TaskSpec{Workspace: name}
		spec.Agent = []string{"sh", "-c", "printf '" + c.script + "' > a"}
		task := m.offer(spec)
		treetest.Write(t, dir, treetest.Files{"a": c.ours})
		m.want(m.accept(task), "")
		treetest.Expect(t, dir, treetest.Files{"a": c.want})
		m.Tenon(dir, "undo", string(task.Task)).Want(0)
		treetest.Expect(t, dir, treetest.Files{"a": c.ours})
	}
}

func TestWhatIsNotMerged(t *testing.T) {
	t.Parallel()
	m := newTeam(t, harness.Start(t))
	const base, ours, theirs = "1\n2\n3\n", "one\n2\n3\n", "1\n2\nthree\n"
	agent := func(workspace string) protocol.TaskSpec {
		spec := protocol.TaskSpec{Workspace: workspace, Grant: protocol.Grant{Merge: protocol.MergeNever}}
		spec.Agent = []string{"sh", "-c", `printf '1\n2\nthree\n' > a`}
		return spec
	}
	for _, c := range []struct {
		name, lead string
		spec       func(workspace string) protocol.TaskSpec
		merges     bool
	}{
		{"merge: never", "", agent, false},
		{"files", "", func(w string) protocol.TaskSpec { return whole(w, theirs, "") }, false},
		{"files with merge: lines", "", func(w string) protocol.TaskSpec { return whole(w, theirs, protocol.MergeLines) }, true},
		{"binary", "\x00\n", func(w string) protocol.TaskSpec { return whole(w, "\x00\n"+theirs, protocol.MergeLines) }, false},
	} {
		t.Log(c.name)
		name, dir := m.workspace(treetest.Files{"a": c.lead + base})
		task := m.offer(c.spec(name))
		treetest.Write(t, dir, treetest.Files{"a": c.lead + ours})
		result := m.accept(task)
		if c.merges {
			m.want(result, "")
			treetest.Expect(t, dir, treetest.Files{"a": "one\n2\nthree\n"})
			continue
		}
		m.want(result, protocol.ReasonWorkspaceMoved)
		treetest.Expect(t, dir, treetest.Files{"a": c.lead + ours})
		if !slices.Equal(result.Paths, []string{"a"}) || strings.Contains(result.Message, "binary") != (c.lead != "") {
			t.Errorf("paths %q: %s", result.Paths, result.Message)
		}

		// Nor is its undo merged.
		treetest.Write(t, dir, treetest.Files{"a": c.lead + base})
		task = m.want(m.accept(m.offer(c.spec(name))), "")
		treetest.Write(t, dir, treetest.Files{"a": c.lead + "one\n2\nthree\n"})
		m.Tenon(dir, "undo", string(task.Task)).Want(6)
	}
}

func TestARebaseNamesWhatMoved(t *testing.T) {
	t.Parallel()
	m := newTeam(t, harness.Start(t))
	name, dir := m.workspace(treetest.Files{"a": "1\n"})
	spec := whole(name, "2\n", protocol.MergeLines)
	task := m.offer(spec)
	treetest.Write(t, dir, treetest.Files{"notes/b": "new"})
	m.want(m.accept(task), "")
	rebased := harness.Data[protocol.ChangeRebased](t, m.Events(task.Task, protocol.KindChangeRebased)[0])
	if !slices.Equal(rebased.Moved, []string{"notes/b"}) || rebased.Merged != "" {
		t.Errorf("moved %q, merged %q", rebased.Moved, rebased.Merged)
	}
}

func TestAMergedUndoSurvivesACrash(t *testing.T) {
	t.Parallel()
	m := newTeam(t, harness.Split(t, harness.Tags("crashpoints")))
	for _, point := range []string{"action.started", "apply.renamed", "action.acted"} {
		t.Log(point)
		name, dir := m.workspace(treetest.Files{"a": "first line\nsecond line\nthird line\n"})
		task := m.want(m.accept(m.offer(whole(name, "first line\nsecond line\nlast line\n", protocol.MergeLines))), "")
		harness.Must(t, os.Remove(filepath.Join(dir, "a")))
		moved := treetest.Files{"b": "First line\nsecond line\nlast line\n"}
		treetest.Write(t, dir, moved)

		m.Stop(work.Effect)
		m.Start(work.Effect, "TENON_CRASH_AT="+point)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = m.owner.Undo(t.Context(), task.Task, "")
		}()
		harness.Eventually(t, "the worker crashes", func() bool { return !m.Running(work.Effect) })
		m.Kill(work.Effect)
		m.Start(work.Effect)
		<-ended

		want, effect := treetest.Files{"b": "First line\nsecond line\nthird line\n"}, protocol.EffectObserved
		if point == "action.started" {
			want, effect = moved, protocol.EffectNone
		}
		treetest.Expect(t, dir, want)
		if done := harness.Data[protocol.ActionCompleted](t, m.Events(task.Task, protocol.KindActionCompleted)[1]); done.Effect != effect {
			t.Errorf("the undo's effect is %s: %v", done.Effect, done.Problem)
		}
	}
}
