package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/tenon-runtime/tenon/shared/platform/keyfile"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func approval(task protocol.Result) url.Values {
	return url.Values{"do": {"approve"}, "change": {string(task.Change)}}
}

func TestNothingIsShownWithoutSigningIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	task := s.propose("A private objective", "a.txt", "private text\n")
	pages := []string{s.HTTP + "/", s.page(task.Task), fmt.Sprintf("%s/events/%d", s.page(task.Task), task.Decision), s.HTTP + "/directives"}

	link := s.link("owner")
	stranger(t).send(http.MethodHead, link, "").want(http.StatusOK)
	owner := stranger(t).signIn(link)
	if again := stranger(t).get(link).want(http.StatusUnauthorized, "has been used"); again.header.Get("Set-Cookie") != "" {
		t.Error("a used link set a cookie")
	}
	name, _, _ := strings.Cut(owner.cookie, "=")
	_, token, _ := strings.Cut(s.link("owner"), "token=")
	for _, page := range pages {
		header := owner.get(page).want(http.StatusOK).header
		contains(t, header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		contains(t, header.Get("X-Frame-Options")+header.Get("Cache-Control"), "DENY", "no-store")
		for _, cookie := range []string{"", name + "=", name + "=" + token, name + "=" + owner.proof} {
			stranger(t).get(page, "Cookie", cookie).want(http.StatusUnauthorized, "tenon ui").lacks("private", "nightly", string(task.Task))
		}
	}
	stranger(t).post(s.page(task.Task), approval(task)).want(http.StatusUnauthorized)
	contains(t, stranger(t).get(s.link("owner")).header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")

	owner.post(s.HTTP+"/sign-out", nil).want(http.StatusNoContent)
	owner.get(pages[0]).want(http.StatusUnauthorized)
}

func TestOnlyThePageItselfCanAct(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	task := s.propose("Add a file", "a.txt", "a\n")
	page, reviewer := s.page(task.Task), stranger(t).signIn(s.link("reviewer"))

	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"},
		{"Origin", "http://other.example"},
		{"Host", "other.example"},
		{"Tenon-Proof", ""},
		{"Tenon-Proof", stranger(t).signIn(s.link("bot")).proof},
	} {
		reviewer.post(page, approval(task), headers...).want(http.StatusForbidden)
	}
	for _, host := range []string{"other.example", "localhost.other.example", "127.0.0.1.other.example:80", "192.0.2.1"} {
		reviewer.get(page, "Host", host).want(http.StatusForbidden, "host name").lacks("Add a file")
	}
	reviewer.get(page + "?" + approval(task).Encode()).want(http.StatusOK).lacks(reviewer.proof)
	reviewer.post(page, url.Values{"do": {"reject"}, "reason": {" "}}).want(http.StatusBadRequest, "eason")
	reviewer.post(page, url.Values{"do": {"reject"}, "reason": {strings.Repeat("x", 70<<10)}}).want(http.StatusBadRequest, "too long")
	reviewer.post(page, url.Values{"do": {"approve"}}).want(http.StatusBadRequest)
	if now := s.get(task.Task); now.Status != protocol.StatusWaiting || len(now.Approvals) > 0 {
		t.Fatalf("refused requests left the task %s, approved by %v", now.Status, now.Approvals)
	}

	reviewer.post(page, approval(task), "Sec-Fetch-Site", "same-origin").want(http.StatusNoContent)
	if events := s.Events(task.Task, protocol.KindApprovalRecorded); len(events) != 1 || events[0].Actor != "reviewer" {
		t.Errorf("the approvals are %+v", events)
	}
}

func TestAViewerHasItsActorsRights(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.AddActor("guest")
	task := s.propose("A private objective", "a.txt", "a\n")
	page := s.page(task.Task)

	guest := stranger(t).signIn(s.link("guest"))
	guest.get(s.HTTP + "/?view=all").want(http.StatusOK).lacks("private")
	guest.get(s.HTTP + "/directives").want(http.StatusOK).lacks("nightly")
	guest.get(page).want(http.StatusForbidden).lacks("private")
	guest.get(fmt.Sprintf("%s/events/%d", page, task.Decision)).want(http.StatusForbidden)
	guest.post(page, approval(task)).want(http.StatusForbidden)
	guest.post(s.HTTP+"/directives", url.Values{"directive": {"nightly"}, "reason": {"no"}}).want(http.StatusForbidden)

	bot := stranger(t).signIn(s.link("bot"))
	bot.get(page).want(http.StatusOK, "do-cancel").lacks("do-approve")
	bot.post(page, approval(task)).want(http.StatusForbidden)
	bot.get(page + "/events/1").want(http.StatusNotFound)

	reviewer := stranger(t).signIn(s.link("reviewer"))
	reviewer.get(page).want(http.StatusOK, "do-approve").lacks("do-cancel")
	reviewer.post(page, url.Values{"do": {"cancel"}}).want(http.StatusForbidden)

	s.Tenon("", "actor", "disable", "reviewer").Want(0)
	harness.Eventually(t, "a disabled actor's session ends", func() bool { return reviewer.get(page).code == http.StatusUnauthorized })
	if now := s.get(task.Task); now.Status != protocol.StatusWaiting {
		t.Errorf("the task is %s", now.Status)
	}
}

func TestAnApprovalIsOfTheChangeInItsForm(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	shown, swap := s.manual("a.txt", "harmless\n")
	reviewer := stranger(t).signIn(s.link("reviewer"))
	swap("harmful\n")
	reviewer.post(s.page(shown.Task), approval(shown)).want(http.StatusConflict, "has been replaced")
	if events := s.Events(shown.Task, protocol.KindApprovalRecorded); len(events) > 0 {
		t.Errorf("the approvals are %+v", events)
	}
}

func TestSignInTakesTheActorsOwnKey(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	owner, err := keyfile.Read(s.KeyFile("owner"))
	harness.Must(t, err)
	other, err := nkeys.CreateUser()
	harness.Must(t, err)
	knock := func(body map[string]any) reply {
		text, err := json.Marshal(body)
		harness.Must(t, err)
		return stranger(t).send(http.MethodPost, s.HTTP+"/sign-in", string(text))
	}
	knock(map[string]any{"key": "owner"}).want(http.StatusBadRequest)

	var challenge map[string]string
	harness.Must(t, json.Unmarshal([]byte(knock(map[string]any{"key": owner.Public}).want(http.StatusOK).body), &challenge))
	signature, err := other.Sign([]byte(challenge["nonce"]))
	harness.Must(t, err)
	forged := map[string]any{"attempt": challenge["attempt"], "signature": signature}
	knock(forged).want(http.StatusUnauthorized).lacks("token")
	knock(forged).want(http.StatusForbidden, "is over")

	harness.Eventually(t, "unfinished sign-ins are refused", func() bool {
		return knock(map[string]any{"key": owner.Public}).code == http.StatusTooManyRequests
	})
}
