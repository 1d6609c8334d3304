package web

import (
	"net/http"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestThePageLinksWhatATaskBuildsOnAndLandedWith(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"menu": "tea\n"})
	reviewer := stranger(t).signIn(s.link("reviewer"))
	offer := func(path string, after ...string) protocol.Result {
		return s.run(protocol.StatusWaiting, protocol.TaskSpec{
			After: after, Proposer: protocol.Proposer{Files: map[string]string{path: "new\n"}},
			Grant: protocol.Grant{Accept: []string{"reviewer"}, Checks: []protocol.Check{{Run: "test -e menu"}}},
		})
	}
	first := offer("one")
	second := offer("two", string(first.Task))
	link := `<a href="/tasks/` + string(first.Task) + `">`
	reviewer.get(s.page(second.Task)).want(http.StatusOK, "builds on "+link).lacks("another state")

	s.Tenon("", "accept", "--as", "reviewer", string(second.Task)).Want(3)
	harness.WriteFiles(t, s.dir, map[string]string{"moved": ""})
	s.Tenon("", "accept", "--as", "reviewer", string(first.Task), string(second.Task)).Want(0)
	reviewer.get(s.page(second.Task)).want(http.StatusOK, "landed with "+link, "in a run that it shared").lacks("another state")
}
