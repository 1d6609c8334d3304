package verifier

import (
	"fmt"
	"path"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
	"github.com/tenon-runtime/tenon/shared/workspace/tree"
)

// maxLinks bounds the links on the way to one file.
const maxLinks = 40

// subject is a state to examine: the workspace as it was read, with a change laid over it.
type subject struct {
	workspace *tree.Snapshot
	over      change.Change
	state     *tree.Snapshot
	// since is as in [worker.Subject]. before says that this is the state without the task's change.
	since  change.Change
	before bool
}

// lay returns the workspace with c applied, and false if c does not fit it.
func lay(workspace *tree.Snapshot, c change.Change) (subject, bool) {
	state, err := workspace.Apply(c)
	return subject{workspace: workspace, over: c, state: state, since: c}, err == nil
}

// without returns s less the task's change c, which is either laid over the workspace or has landed in it.
func (s subject) without(c change.Change) subject {
	if before, held := lay(s.workspace, s.over.Then(c.Reverse())); held {
		before.since, before.before = s.since.Then(c.Reverse()), true
		return before
	}
	return subject{workspace: s.workspace, state: s.workspace, before: true}
}

func (s subject) content(name string, fetch change.Fetch) ([]byte, error) {
	if f, changed := s.over.Find(name); changed {
		return f.After.Content(fetch)
	}
	return s.workspace.Read(name)
}

// resolve follows the links in name within the state. It returns the regular file's path, or why there is none.
func (s subject) resolve(name string, fetch change.Fetch) (file, why string, err error) {
	at, rest, links := ".", strings.Split(name, "/"), 0
	for len(rest) > 0 {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if next == ".." || links > maxLinks {
			return "", "is behind a link that leaves the workspace or loops", nil
		}
		if entry := s.state.Lookup(next); entry == nil || entry.Type != change.TypeLink {
			at = next
			continue
		}
		text, err := s.content(next, fetch)
		if err != nil {
			return "", "", err
		}
		if links++; path.IsAbs(string(text)) {
			return "", "is behind a link to an absolute path, which a check does not follow", nil
		}
		rest = append(strings.Split(string(text), "/"), rest...)
	}
	if s.state.Lookup(at) != nil {
		return at, "", nil
	}
	return "", s.absence(at), nil
}

func (s subject) absence(name string) string {
	if s.state.Holds(name) {
		return "is a folder"
	}
	for _, u := range s.state.Unobserved() {
		if name == u.Path || strings.HasPrefix(name, u.Path+"/") {
			return fmt.Sprintf("is not part of the state (%s), so a file check cannot see it", u.Why)
		}
	}
	return "does not exist"
}

// readFile gives a file check's verdict. It starts no process and builds no stage.
func (s subject) readFile(check protocol.Check, fetch change.Fetch) (protocol.Verdict, string, error) {
	file, why, err := s.resolve(check.File, fetch)
	switch {
	case err != nil:
		return "", "", err
	case why != "":
		return protocol.VerdictFail, check.File + " " + why, nil
	case check.Contains == "" && check.Lacks == "":
		return protocol.VerdictPass, "", nil
	}
	content, err := s.content(file, fetch)
	if err != nil {
		return "", "", err
	}
	verdict, message := judgeText(check, content)
	return verdict, message, nil
}
