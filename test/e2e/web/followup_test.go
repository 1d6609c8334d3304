package web

import (
	"net/http"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func TestThePageTellsOfUnfinishedReplacedAndMergedChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"menu": "tea\nmilk\nsugar\ncoffee\n"})
	reviewer := stranger(t).signIn(s.link("reviewer"))
	read := func(address string) string { return reviewer.get(address).want(http.StatusOK).body }

	failed := s.run(protocol.StatusFailed, protocol.TaskSpec{
		Grant:    protocol.Grant{Accept: []string{"reviewer"}},
		Proposer: protocol.Proposer{Agent: []string{"sh", "-c", "sed -i s/tea/chai/ menu; exit 1"}},
	})
	contains(t, read(s.HTTP+"/?view=stopped"), string(failed.Task), "can be saved")
	contains(t, read(s.page(failed.Task)), "did not finish this change", "1 file, unfinished", "tenon revise "+string(failed.Task), "chai")

	again := s.Tenon("", "retry", "--as", "reviewer", "--json", string(failed.Task)).Want(3).Result()
	contains(t, read(s.page(failed.Task)), `replaced by <a id="replaced-by" href="/tasks/`+string(again.Task), "step-Replaced")

	harness.WriteFiles(t, s.dir, map[string]string{"menu": "tea\nmilk\nsugar\nmocha\n"})
	s.Tenon("", "accept", "--as", "reviewer", string(again.Task)).Want(0)
	contains(t, read(s.page(again.Task)), "No agent was called", "as reviewer asked", "1 file, merged", "shown as merged", "mocha")
}
