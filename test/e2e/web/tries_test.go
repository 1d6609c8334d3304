package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func script(text string) protocol.Proposer {
	return protocol.Proposer{Agent: []string{"sh", "-c", text}}
}

func forReviewer(checks ...protocol.Check) protocol.Grant {
	return protocol.Grant{Accept: []string{"reviewer"}, Checks: checks}
}

// threeTries fails a check with two different changes, and then changes nothing. Each try is told how the one before it failed.
var threeTries = protocol.TaskSpec{
	Objective: "Put mocha on the menu", Tries: 3,
	Proposer: script(`case "$(cat "${TENON_FEEDBACK:-/dev/null}")" in
*found?latte*) echo "attempt $((1+2)): I give up" ;;
*found?chai*) echo latte > menu; echo "attempt $((1+1))" ;;
*) echo chai > menu; echo "attempt $((0+1))" ;;
esac`),
	Grant: forReviewer(protocol.Check{Name: "has mocha", Run: `echo "found $(cat menu)"; grep -q mocha menu`}, protocol.Check{File: "menu"}),
}

func TestEachTryHasItsDiffAndOutput(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"menu": "tea\n"})
	task := s.run(protocol.StatusFailed, threeTries)
	reviewer, page := stranger(t).signIn(s.link("reviewer")), s.page(task.Task)

	reviewer.get(page).want(http.StatusOK, "/tries/1", "did not pass “has mocha”", "What changed since try 1",
		"those of try 2", "found latte", "attempt 3").lacks("found chai")
	reviewer.get(page+"/tries/1").want(http.StatusOK, "attempt 1", "found chai", ">tea<", ">chai<").lacks("attempt 2", "found latte")
	reviewer.get(page+"/tries/2?since=1").want(http.StatusOK, "attempt 2", ">chai<", ">latte<").lacks(">tea<")
	reviewer.get(page+"/tries/3").want(http.StatusOK, "attempt 3", "gave no change")
	for _, none := range []string{"/tries/4", "/tries/x", "/tries/1?since=2", "/tries/2?since=0", "/since/" + string(task.Task)} {
		reviewer.get(page + none).want(http.StatusNotFound)
	}
	s.AddActor("outsider")
	outsider := stranger(t).signIn(s.link("outsider"))
	for _, part := range []string{"/tries/1", "/since/t-x", "/printing", "/receipt"} {
		stranger(t).get(page + part).want(http.StatusUnauthorized)
		if r := outsider.get(page + part); r.code != http.StatusForbidden && r.code != http.StatusNotFound {
			t.Errorf("an outsider gets %d for %s", r.code, part)
		}
	}

	shown := s.Tenon("", "show", string(task.Task)).Want(0).Stdout
	contains(t, shown, "fail  has mocha", "found latte", "those of try 2", "--try 1", "no change")
	contains(t, s.Tenon("", "show", "--output", string(task.Task)).Want(0).Stdout, "| attempt 1", "| found chai", "| attempt 2")
	var printed struct {
		EachTry []struct{ Checks []protocol.CheckResult } `json:"each_try"`
	}
	s.Tenon("", "show", "--json", string(task.Task)).Want(0).JSON(&printed)
	if len(printed.EachTry) != 3 || printed.EachTry[1].Checks[0].Verdict != protocol.VerdictFail {
		t.Errorf("the tries are %+v", printed.EachTry)
	}
}

func TestShowsJSONHasTheLatestTrysChecks(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"menu": "tea\n"})
	task := s.run(protocol.StatusFailed, threeTries)
	shown := s.Tenon("", "show", "--json", string(task.Task)[:6]).Want(0).Result()
	if shown.Task != task.Task || !reflect.DeepEqual(shown.Checks, task.Checks) {
		t.Errorf("%s is shown with %+v, but %s ended with %+v", shown.Task, shown.Checks, task.Task, task.Checks)
	}
}

func TestASecondApproverSeesWhoHasAndWhoMay(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	task := s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Proposer: protocol.Proposer{Files: map[string]string{"menu": "tea\n"}},
		Grant:    protocol.Grant{Accept: []string{"reviewer", "owner"}, Quorum: 2},
	})
	reviewer := stranger(t).signIn(s.link("reviewer"))
	reviewer.get(s.page(task.Task)).want(http.StatusOK, "0 of 2", "still needs 1 more approval")
	s.Tenon("", "accept", string(task.Task)).Want(3)
	reviewer.get(s.page(task.Task)).want(http.StatusOK, "1 of 2 approvals, and waits for reviewer (approved by owner)", "It then lands in the workspace")
	contains(t, s.Tenon("", "show", string(task.Task)).Want(0).Stdout, "1 of 2 (approved by owner); may approve: reviewer\n")
}

func TestALiveCommandsDecisionsSayWhatStays(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	owner := stranger(t).signIn(s.link("owner"))
	doubtful := func(file string) protocol.Result {
		return s.run(protocol.StatusUnresolved, protocol.TaskSpec{
			Command: []string{"sh", "-c", "echo half > " + file + "; exit 1"}, Grant: protocol.Grant{Accept: []string{"owner"}},
		})
	}

	task := doubtful("orders.db")
	page := s.page(task.Task)
	owner.post(page, form("reconcile", task, "outcome", "effect", "reason", "the <b>column is there")).want(http.StatusNoContent)
	task = s.get(task.Task)
	owner.get(page).want(http.StatusOK, "still needs approval; what it did stays", "what the command did stays in shop", "the &lt;b&gt;column is there")
	contains(t, s.Tenon("", "show", string(task.Task)).Want(0).Stdout, "still needs approval", "the <b>column is there")
	owner.post(page, form("reject", task, "reason", "half done")).want(http.StatusNoContent)
	s.get(task.Task)
	owner.get(page).want(http.StatusOK, "Whatever the command did stays").lacks("do-retry", "do-revise")

	task = doubtful("users.db")
	page = s.page(task.Task)
	denial := form("reconcile", task, "outcome", "no-effect", "reason", "nothing ran")
	owner.post(page, denial).want(http.StatusConflict, "Tenon saw the workspace change")
	if now := s.get(task.Task); now.Status != protocol.StatusUnresolved {
		t.Fatalf("without the tick, the task is %s", now.Status)
	}
	denial.Set("despite", "on")
	owner.post(page, denial).want(http.StatusNoContent)
	s.get(task.Task)
	owner.get(page).want(http.StatusOK, "though a person said that it had no effect")
	contains(t, s.Tenon("", "show", string(task.Task)).Want(0).Stdout, "though a person said that it had no effect")
}

func TestTheReasonForAnUndoIsShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	task := s.propose("Add a menu", "menu", "tea\n")
	s.Tenon("", "accept", "--as", "reviewer", string(task.Task)).Want(0)
	s.Tenon("", "undo", string(task.Task), "--reason", "it broke the till")
	const said = "owner asked to undo it: “it broke the till”"
	stranger(t).signIn(s.link("reviewer")).get(s.page(task.Task)).want(http.StatusOK, said)
	for _, command := range []string{"show", "why"} {
		contains(t, s.Tenon("", command, string(task.Task)).Want(0).Stdout, said)
	}
}

func TestAKeyIsWarnedOfAndItsErasureIsShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	token := "ghp_" + strings.Repeat("a1B2c3D4e5F6", 3)
	task := s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Objective: "Call the vendor", Proposer: script("echo " + token + " | tee settings"), Grant: forReviewer(protocol.Check{Run: "cat settings"}),
	})
	reviewer, page := stranger(t).signIn(s.link("reviewer")), s.page(task.Task)
	above, dialog, _ := strings.Cut(reviewer.get(page).want(http.StatusOK).body, `id="approve"`)
	for _, part := range []string{above, dialog} {
		contains(t, part, `class="banner bad warning"`, "(settings)", "revoke it")
	}

	reviewer.post(page, form("reject", task, "reason", "a key")).want(http.StatusNoContent)
	s.get(task.Task)
	_, err := s.Client("owner").Erase(t.Context(), task.Task, "it held a key")
	harness.Must(t, err)
	for _, address := range []string{page, page + "/tries/1"} {
		reviewer.get(address).want(http.StatusOK, "This task was erased").lacks(token, "Call the vendor", "do-retry", "do-revise", "could not be read")
	}
	reviewer.get(page).want(http.StatusOK, "it held a key")
	reviewer.get(fmt.Sprintf("%s/events/%d", page, task.Call.Seq)).want(http.StatusOK, "This event was erased").lacks(token)
}

func TestThePageNamesTheHostsThatWereReachedAndRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	granted, other := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer granted.Close()
	defer other.Close()
	ask := "unset NO_PROXY no_proxy; git ls-remote " + granted.URL + "; git ls-remote " + other.URL + "; echo tea > menu"
	task := s.Tenon(s.dir, "run", "--json", "--net", granted.Listener.Addr().String(), "--", "sh", "-c", ask).Want(3).Result()
	owner := stranger(t).signIn(s.link("owner"))
	for _, address := range []string{s.page(task.Task), s.page(task.Task) + "/tries/1"} {
		_, observed, _ := strings.Cut(owner.get(address).want(http.StatusOK).body, `id="observed"`)
		contains(t, observed, "reached "+granted.Listener.Addr().String(), "refused "+other.Listener.Addr().String())
	}
}
