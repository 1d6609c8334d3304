package effect

import (
	"path/filepath"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/gitrepo"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// detached stands for the branch while none is checked out. No branch can have this name.
const detached = "HEAD"

// placeOf tells a folder from any other at its path, and says which branch the task works on. What cannot be read is
// empty. The device is left out, since its number can change at a reboot.
func (j job) placeOf(state *tree.Snapshot) protocol.Place {
	branch := j.Branch
	if branch == "" {
		branch = checkedOut(state.GitDir())
	}
	return protocol.Place{Folder: folderIdentity(state.Folder()), Branch: j.Message(branch)}
}

func checkedOut(gitDir string) string {
	if gitDir == "" {
		return ""
	}
	head, err := gitrepo.ReadSetting(filepath.Join(gitDir, "HEAD"))
	branch, onBranch := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
	switch {
	case err != nil, len(head) == 0:
		return ""
	case branch == ".invalid":
		return "" // a reftable holds the real HEAD
	case onBranch:
		return branch
	default:
		return detached
	}
}

// elsewhere says so if the workspace is not where a change was made: it is on another branch, or it is another folder
// whose state is not madeOn.
func (j job) elsewhere(now *tree.Snapshot, made *protocol.Place, madeOn protocol.Hash, remedy string) *protocol.Problem {
	if made == nil {
		return nil
	}
	place := j.placeOf(now)
	var happened string
	switch {
	case differ(made.Folder, place.Folder) && now.Hash() != madeOn:
		happened = "the workspace's folder has been replaced by one with other files since the change was made"
	case differ(made.Branch, place.Branch):
		happened = "the change was made on " + describeBranch(made.Branch) + ", and the workspace is now on " + describeBranch(place.Branch)
	default:
		return nil
	}
	return protocol.Problemf(protocol.ReasonWorkspaceMoved, "%s; %s", happened, remedy).At("workspace")
}

// retryThere is the remedy for a task that has a change of its own.
func retryThere(task protocol.TaskID) string {
	return "tenon retry " + string(task) + " takes it there, to be checked and approved anew"
}

// differ reports whether two things are both known, and not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

func describeBranch(branch string) string {
	if branch == detached {
		return "a detached HEAD"
	}
	return "the branch " + branch
}
