package merges

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
	"github.com/tenon-runtime/tenon/test/treetest"
)

var backlogs = flag.Int("backlogs", 4, "random backlogs to compare with git cherry-pick")

// tally counts what became of the changes of some backlogs.
type tally struct{ offered, landed, merged, held, conflicts int }

// land offers commits, whose parent repo has checked out, and accepts them in turn. It must go as git cherry-pick does.
func (m *team) land(repo string, commits []string, inGit bool, count *tally) {
	t := m.t
	t.Helper()
	name, dir := m.workspace(treetest.AsGitSees(treetest.Read(t, repo)))
	if inGit {
		treetest.Repo(t, dir, nil)
	}
	var tasks []protocol.Result
	for _, commit := range commits {
		spec := protocol.TaskSpec{Workspace: name}
		spec.PatchBase64 = []byte(m.Git(repo, "diff", "--binary", "--no-renames", "HEAD", commit))
		tasks = append(tasks, m.offer(spec))
	}
	took, want := treetest.CherryPick(t, repo, commits...)
	for i, task := range tasks {
		count.offered++
		switch result := m.accept(task); {
		case took[i] && result.Status == protocol.StatusCompleted:
			count.landed++
			if result.Merged != "" {
				count.merged++
			}
		case took[i] && result.Reason == protocol.ReasonNoChange:
			count.held++
		case !took[i] && result.Reason == protocol.ReasonWorkspaceMoved:
			count.conflicts++
		default:
			t.Errorf("%s in %s: git takes it: %t; the task is %s, %s: %s", commits[i], name, took[i], result.Status, result.Reason, result.Message)
			return
		}
	}
	if diff := cmp.Diff(want, treetest.Read(t, dir)); diff != "" {
		t.Errorf("the files of %s (-git +Tenon):\n%s", name, diff)
	}
}

func TestRandomBacklogsLandAsInGit(t *testing.T) {
	t.Parallel()
	m := newTeam(t, harness.Start(t))
	var count tally
	for seed := range uint64(*backlogs) {
		editor := treetest.Editor{Rand: rand.New(rand.NewPCG(seed, 1))}
		base := editor.Start()
		offers := make([]treetest.Files, 8)
		for i := range offers {
			offers[i] = editor.Edit(base, 1+editor.IntN(2))
		}
		repo := t.TempDir()
		m.land(repo, treetest.Offers(t, repo, base, offers...), seed%2 == 0, &count)
	}
	t.Logf("%+v", count)
	if count.merged == 0 || count.conflicts == 0 {
		t.Error("the backlogs lack merges or conflicts")
	}
}
