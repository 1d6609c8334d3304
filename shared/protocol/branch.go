package protocol

import (
	"regexp"
	"strings"
	"sync"
)

const (
	// MaxBranch bounds the name of a branch, and the revision that it starts at.
	MaxBranch = 200
	// MaxCommitWords bounds what an agent's words add to a commit's message.
	MaxCommitWords = 4 << 10
)

// Commit is one task's git commit. Parent is empty for the first commit of a repository.
type Commit struct {
	Task   TaskID `json:"task"`
	Commit string `json:"commit"`
	Parent string `json:"parent,omitempty"`
	Tree   string `json:"tree"`
}

// CommitOf returns the commit that an action made for a task, or the zero Commit.
func (d *ActionCompleted) CommitOf(task TaskID) Commit {
	for _, c := range d.Commits {
		if c.Task == task {
			return c
		}
	}
	return Commit{}
}

var (
	objectID = lazyRegexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	// What git-check-ref-format(1) refuses, and every other control, format or space character.
	notInBranch = lazyRegexp(`[\pC\pZ\x{FFFD}~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)`)
	notInBase   = lazyRegexp(`[\pC\x{FFFD}]|^-`)
)

// lazyRegexp keeps a pattern that is slow to compile from holding up the start of every program.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// ValidObjectID reports whether id is the whole id of a git object.
func ValidObjectID(id string) bool { return objectID().MatchString(id) }

// ValidBranch reports whether a task can land on a branch of this name.
func ValidBranch(name string) bool {
	misleading := name == "HEAD" || name == "@" || strings.HasPrefix(name, "refs/") || ValidObjectID(name)
	return name != "" && len(name) <= MaxBranch && !misleading && !notInBranch().MatchString(name)
}

func (f *fields) branch(s TaskSpec) {
	f.rule(s.Branch == "" || ValidBranch(s.Branch), "branch",
		"%.80q cannot name a branch; write one such as fix/cart, with at most %d bytes and without refs/heads/", s.Branch, MaxBranch)
	f.rule(len(s.Base) <= MaxBranch && !notInBase().MatchString(s.Base), "base", "%.80q is no revision; name a branch, a tag or a commit", s.Base)
	field, why := s.AgainstBranch()
	mayInherit := s.From != "" && s.Branch == ""
	f.rule(field == "" || mayInherit, field, "%s", why)
}

// AgainstBranch returns a field that cannot go with the task's branch, and why. It returns nothing if there is none.
func (s TaskSpec) AgainstBranch() (field, why string) {
	switch {
	case s.Branch == "" && s.Base != "":
		return "base", "says where a branch starts; name that too, with branch"
	case s.Branch == "":
		return "", ""
	case s.Commit:
		return "commit", "a task with a branch is committed there; leave commit out"
	case len(s.Command) > 0:
		return "command", "a live command runs in the folder, and cannot land on a branch; leave branch out"
	case s.Land == LandBeforeAccept:
		return "land", "only an accepted change lands on a branch; use land: after-accept"
	}
	return "", ""
}
