package merge_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-runtime/tenon/test/treetest"
)

var treeCases = flag.Int("trees", 100, "random pairs of changes to compare with git cherry-pick")

func TestOntoAgreesWithCherryPick(t *testing.T) {
	var clean, merges int
	for seed := range uint64(*treeCases) {
		t.Run("", func(t *testing.T) {
			editor := treetest.Editor{Rand: rand.New(rand.NewPCG(seed, 14))}
			base := editor.Start()
			c := trees{base, editor.Edit(base, 1+editor.IntN(4)), editor.Edit(base, 1+editor.IntN(4))}
			repo := t.TempDir()
			took, want := treetest.CherryPick(t, repo, treetest.Offers(t, repo, base, c.ours, c.theirs)...)
			merged, got := c.onto(t, true)
			if took[1] != (len(merged.Conflicts) == 0) {
				t.Fatalf("seed %d: git takes it: %t; the conflicts are %v\nours: %s\ntheirs: %s",
					seed, took[1], merged.Conflicts, cmp.Diff(base, c.ours), cmp.Diff(base, c.theirs))
			}
			if !took[1] {
				return
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d: files (-git +got):\n%s", seed, diff)
			}
			clean++
			if merged.Derivation != nil {
				merges++
			}
		})
	}
	t.Logf("%d cases: %d clean, of which %d needed a merge", *treeCases, clean, merges)
	if merges < *treeCases/10 || clean > *treeCases*9/10 {
		t.Error("the cases are too few of one kind")
	}
}
