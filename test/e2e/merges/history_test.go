//go:build release

package merges

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
	"github.com/tenon-runtime/tenon/test/treetest"
)

var commits = flag.Int("commits", 60, "recent commits of this repository to compare with git cherry-pick")

// Each run of commits is offered on the parent of its first, as far as git can move a commit there.
func TestThisRepositorysCommitsLandAsInGit(t *testing.T) {
	const run = 20
	m := newTeam(t, harness.Start(t))
	repo := t.TempDir()
	treetest.Git(t, repo, "clone", "--quiet", "--shared", "--no-checkout", harness.Root(t), ".")
	history := strings.Fields(treetest.Git(t, repo, "rev-list", "--topo-order", "--no-merges", "--min-parents=1", "HEAD"))
	if len(history) < *commits {
		t.Fatalf("the repository has %d commits; fetch its whole history", len(history))
	}
	history = history[:*commits]
	slices.Reverse(history)
	var count tally
	for batch := range slices.Chunk(history, run) {
		base := batch[0] + "^"
		var offers []string
		for _, commit := range batch {
			treetest.Git(t, repo, "checkout", "--force", "--detach", base)
			took, _ := treetest.CherryPick(t, repo, commit)
			if took[0] && treetest.Git(t, repo, "diff", "--name-only", base) != "" {
				offers = append(offers, treetest.Git(t, repo, "rev-parse", "HEAD"))
			}
		}
		treetest.Git(t, repo, "checkout", "--force", "--detach", base)
		m.land(repo, offers, true, &count)
	}
	t.Logf("%+v", count)
	if count.merged == 0 {
		t.Error("no commit needed a merge")
	}
}
