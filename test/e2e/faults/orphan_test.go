package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/work"
	"github.com/tenon-runtime/tenon/test/harness"
)

// slowGit stalls before its first move of a branch, until the next worker waits for it or the file held has gone.
const slowGit = `#!/bin/sh
case "$*" in *'update-ref --no-deref'*refs/heads/*)
	if mv %[1]s/armed %[1]s/held; then
		while [ -e %[1]s/held ] && ! grep -q standby %[2]s; do sleep 0.02; done
	fi 2>/dev/null
esac
exec %[3]s "$@"
`

// A worker's git outlives it. Whoever looked at the branch before that had ended would record that nothing was done.
func TestTheNextWorkerWaitsForAGitThatIsStillMovingABranch(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	harness.Must(t, err)
	for k, branch := range map[kind]string{committed: "", supplied: "topic"} {
		b, bin := newBench(t), harness.TempDir(t)
		log := filepath.Join(filepath.Dir(b.Home), "logs", "effect-svc.log")
		harness.WriteFiles(t, bin, map[string]string{"armed": ""})
		harness.Must(t, os.WriteFile(filepath.Join(bin, "git"), fmt.Appendf(nil, slowGit, bin, log, git), 0o755))
		w := b.site(committed)
		w.branch = branch
		b.Stop(work.Effect)
		b.Start(work.Effect, "PATH="+bin+":"+os.Getenv("PATH"))

		_, wait := b.background(w, w.next(k))
		harness.Eventually(t, "git is about to move the branch", func() bool {
			_, err := os.Stat(filepath.Join(bin, "held"))
			return err == nil
		})
		b.restart(work.Effect)
		result := wait()
		for _, action := range result.Actions {
			if action.Effect != protocol.EffectObserved {
				t.Errorf("the %s was recorded with the effect %s, while git was still at it", action.Kind, action.Effect)
			}
		}
		if result.Status != protocol.StatusCompleted || b.Git(w.dir, "rev-list", "main.."+result.Branch) != result.Commit+"\n" {
			t.Errorf("the task is %s, and the branch has not just its commit: %s", result.Status, result.Message)
		}
	}
}
