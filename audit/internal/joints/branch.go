package joints

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
	"github.com/tenon-runtime/tenon/audit/internal/finding"
	"github.com/tenon-runtime/tenon/audit/internal/grant"
)

// isObjectID reports whether a text is a git object's id, by SHA-1 or SHA-256.
func isObjectID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// target is what actions write to: the files of a folder, or one branch there.
type target struct {
	// actors acted there last.
	actors []*task
	// tip is the last commit that was landed there, and state what was observed in it.
	tip   event.Commit
	state event.Hash
}

func (t *task) target() *target {
	f := t.workspace.folder
	if f.targets == nil {
		f.targets = map[string]*target{}
	}
	if f.targets[t.spec.Branch] == nil {
		f.targets[t.spec.Branch] = &target{}
	}
	return f.targets[t.spec.Branch]
}

// cannotUseBranch says why a grant does not let a task move its branch, if it has one.
func cannotUseBranch(g *event.Effective, t *task) string {
	switch s := t.spec; {
	case s.Branch == "":
		return ""
	case s.Commit || len(s.Command) > 0 || s.Land == grant.BeforeAccept:
		return "a task with a branch has no commit, no live command and no land: before-accept"
	default:
		return lacks(g, grant.VersionControl)
	}
}

// based holds that a task's base is resolved once. needed says that the call has read the branch.
func (j *Judge) based(t *task, base string, needed bool) {
	if base == "" && (!needed || t.spec.Branch == "") {
		return
	}
	t.base = cmp.Or(t.base, base)
	j.need(t.spec.Branch != "" && isObjectID(base), finding.Branch, "a call on a branch, and no other, names a commit as its base")
	j.need(base == t.base, finding.Branch, "its base is %.80s, but the task's was resolved to %.80s", base, t.base)
}

// aims holds that a start names a commit just if it moves a branch.
func (j *Judge) aims(t *task, d *event.ActionStarted) {
	onBranch := t.spec.Branch != ""
	j.need(onBranch && isObjectID(d.Commit) || !onBranch && d.Commit == "", finding.Branch, "a start names a commit if it moves a branch, and only then")
}

// committedAs derives the commits that an action must have made, and holds the recorded ones against that.
func (j *Judge) committedAs(t *task, a *action, d *event.ActionCompleted) {
	switch {
	case d.Shared != 0: // it equals its original
	case d.Effect != effectObserved, t.spec.Branch == "" && a.Kind != commit:
		j.need(d.Branch == "" && d.Commit == "" && len(d.Commits) == 0, finding.Branch, "it names a commit, but no move of a branch was observed")
	case a.Kind == commit:
		j.need(d.Branch == "tenon/"+t.id, finding.Branch, "it names the branch %.200q, and not the task's own", d.Branch)
		if len(d.Commits) > 0 { // earlier releases recorded none
			j.chained(d, []string{t.id})
		}
	default:
		j.landedOnBranch(t, a, d)
	}
}

func (j *Judge) landedOnBranch(t *task, a *action, d *event.ActionCompleted) {
	tasks := []string{t.id}
	if t.group != nil {
		tasks = idsOf(t.group.members)
	}
	j.need(d.Branch == t.spec.Branch, finding.Branch, "it names the branch %.200q, and the task's is %.200q", d.Branch, t.spec.Branch)
	j.need(d.Commit == a.started.Commit, finding.Branch, "it ends at the commit %.80s, but its start named %.80s", d.Commit, a.started.Commit)
	j.need(a.Kind != apply || d.After == a.Candidate, finding.Branch, "its last commit holds the state %s, but %s was checked", d.After, a.Candidate)
	if !j.chained(d, tasks) {
		return
	}
	on, first, last := t.target(), d.Commits[0], d.Commits[len(d.Commits)-1]
	j.need(first.Parent != "", finding.Branch, "its first commit has no parent")
	j.need(first.Parent != on.tip.Commit || d.Before == on.state, finding.Branch,
		"it builds on the commit %.80s, which held the state %s, but it starts from %s", first.Parent, on.state, d.Before)
	j.need(last.Tree != on.tip.Tree || d.After == on.state, finding.Branch, "the git tree %.80s cannot hold both %s and %s", last.Tree, on.state, d.After)
	on.tip, on.state = last, d.After
}

// chained holds that there is one commit for each task, in order, each on the one before, up to the branch's new tip.
func (j *Judge) chained(d *event.ActionCompleted, tasks []string) bool {
	oneEach := slices.EqualFunc(d.Commits, tasks, func(c event.Commit, id string) bool { return c.Task == id })
	if !j.need(oneEach, finding.Branch, "it must have one commit for each of %q, in that order", tasks) {
		return false
	}
	seen := map[string]bool{d.Commits[0].Parent: true}
	for i, c := range d.Commits {
		wellFormed := isObjectID(c.Commit) && isObjectID(c.Tree) && (c.Parent == "" || isObjectID(c.Parent))
		j.need(wellFormed && !seen[c.Commit], finding.Branch, "the commit of %s has an id that is none, or is given twice", c.Task)
		j.need(i == 0 || c.Parent == d.Commits[i-1].Commit, finding.Branch, "the commit of %s is not made on the one before it", c.Task)
		seen[c.Commit] = true
	}
	return j.need(d.Commits[len(tasks)-1].Commit == d.Commit, finding.Branch, "its last commit is not where it left the branch")
}
