//go:build browser

package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

func agent(script string) protocol.Proposer {
	return protocol.Proposer{Agent: []string{"sh", "-c", script}}
}

func row(section string, task protocol.Result) string {
	return "#" + section + " #" + string(task.Task)
}

func TestAMorningByKeyboard(t *testing.T) {
	s := newSite(t, map[string]string{"notes.txt": "draft\n", "notes_test.go": "package notes\n"})
	bad := s.propose("Empty the tests", "notes_test.go", "\n")
	b := newTab(t)
	b.open(s.HTTP)
	b.has("main", "Sign in", "tenon ui")
	b.open(s.link("reviewer"))
	b.has(row("yours", bad), "Empty the tests", "tests")
	if address := eval[string](b, "location.href"); address != s.HTTP+"/" {
		t.Errorf("the address bar keeps %s", address)
	}

	// A task arrives with no reload, and the focus stays where it was.
	b.press("j")
	good := s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Objective: "Finish the notes", Proposer: agent("echo done > notes.txt; echo I wrote the notes"),
		Grant: protocol.Grant{Checks: []protocol.Check{{Name: "finished", Run: "grep -c done notes.txt | sed 's/^/matches: /'"}}},
	})
	b.has(row("yours", good), "Finish the notes")
	b.until("document.activeElement.id === %q", bad.Task)

	b.press("k" + kb.Enter)
	b.has("#said", "succeeded", "I wrote the notes")
	b.has("#observed", "1 file", good.Change.Short(), "untouched")
	b.has("#diff del", "draft")
	b.has("#diff ins", "done")
	b.click(".check summary")
	b.has(".check", "pass", "finished", "matches: 1", good.State.Candidate.Short())
	b.press("a")
	b.has("#approve", good.Change.Short())
	b.press(kb.Enter)
	b.has("#headline .pill", "completed")
	if got := harness.ReadFiles(t, s.dir)["notes.txt"]; got != "done\n" {
		t.Errorf("the workspace holds %q", got)
	}

	b.until(`!document.querySelector("dialog[open]")`)
	b.press("n")
	b.has(".warning", "notes_test.go", "a passing check may prove less")
	b.press("r")
	b.press("keep the tests")
	b.press(kb.Enter, chromedp.ModifierCtrl)
	b.has("#headline .pill", "rejected")
	events := s.Events(bad.Task, protocol.KindTaskCancelled)
	if len(events) != 1 || events[0].Actor != "reviewer" || harness.Data[protocol.TaskCancelled](t, events[0]).Words != "keep the tests" {
		t.Errorf("the rejection is recorded as %+v", events)
	}

	for step, kind := range map[string]string{
		"Directive": "task.created", "Proposal": "call.completed", "Change": "change.observed", "Checks": "check.completed",
		"Approval": "approval.recorded", "Acceptance": "task.accepted", "Apply": "action.completed", "Completed": "task.completed",
	} {
		b.open(s.page(good.Task))
		b.click("#step-" + step)
		b.has("#json", `"kind": "`+kind+`"`)
	}
	b.press("i")
	b.has(row("stopped", bad), "keep the tests")
	b.press("/notes.txt" + kb.Enter)
	b.until(`location.search.includes("notes.txt")`)
	if b.has(row("completed", good)); b.count(".row") != 1 {
		t.Errorf("the filter leaves %d tasks", b.count(".row"))
	}
	b.click(".top form button")
	b.has("main", "Sign in")
}

func TestASwappedChangeIsRefused(t *testing.T) {
	s := newSite(t, nil)
	shown, swap := s.manual("a.txt", "harmless\n")
	b := newTab(t)
	b.open(s.link("reviewer"))
	b.open(s.page(shown.Task))
	b.click("#do-approve")

	swapped := swap("harmful\n")
	b.has("#replaced", "another change")
	b.has("#diff ins", "harmless")
	b.click("#approve .primary")
	b.has("#approve [role=alert]", "Refused", "replaced")
	if now := s.get(shown.Task); len(now.Approvals) > 0 || len(harness.ReadFiles(t, s.dir)) > 0 {
		t.Fatalf("the swapped change was approved by %v", now.Approvals)
	}

	b.press(kb.Escape)
	b.click("#replaced a")
	b.has("#diff ins", "harmful")
	b.press("a" + kb.Enter)
	b.has("#step-Approval", "reviewer")
	if events := s.Events(shown.Task, protocol.KindApprovalRecorded); len(events) != 1 ||
		harness.Data[protocol.ApprovalRecorded](t, events[0]).Change != swapped.Change {
		t.Errorf("the approvals are %+v", events)
	}
}

const markupText = `<img src=x onerror="window.broken=1"><script>window.broken=1</script></details></dialog>`

func hostileTask(s *site) protocol.Result {
	code := "if admin { /* \u202e } \u2066if root\u2069 \u2066 */\nzero\u200bwidth := 1\n" + markupText + "\n\x1b[2J\n"
	return s.run(protocol.StatusWaiting, protocol.TaskSpec{
		Objective: markupText + "\u202e\nand more",
		Proposer: protocol.Proposer{Agent: []string{
			"sh", "-c", `printf '%s\377\n' "$1" > "$2"; printf '%s\n' "$1"`, "sh", code, "<b onclick=\"x\">a\u202etxt\n.go",
		}},
		Grant: protocol.Grant{Checks: []protocol.Check{{Name: markupText, Run: "cat ./*.go"}}},
	})
}

func TestHostileTextStaysText(t *testing.T) {
	s := newSite(t, nil)
	task := hostileTask(s)
	s.delegate("bot", protocol.DirectiveSpec{ID: "odd", Holder: "reviewer", Objective: markupText + "\u202e"})
	b := newTab(t)
	inert := func(texts ...string) {
		t.Helper()
		b.has("main", texts...)
		if n := b.count("main img, main script, [onerror], [onclick]"); n > 0 || eval[bool](b, `"broken" in window`) {
			t.Errorf("%d elements came from a task's text", n)
		}
		if text := eval[string](b, "document.documentElement.textContent"); strings.ContainsAny(text, "\u202e\u2066\u2069\u200b\x1b\ufffd") {
			t.Errorf("a hidden character is on the page as it is:\n%q", text)
		}
	}
	b.open(s.link("reviewer"))
	inert(markupText, "<U+202E>")
	b.open(s.page(task.Task))
	b.has("#diff", markupText, `<b onclick="x">a<U+202E>txt<U+000A>.go`, "<U+2066>if root<U+2069>", "zero<U+200B>width", "<U+001B>[2J", "<0xFF>")
	b.has("#diff ins .hid", "<U+202E>")
	inert()
	b.click("#step-Checks")
	b.has("#json")
	inert(markupText, "<U+200B>")
	b.click("a[href='/directives']")
	inert(markupText + "<U+202E>")
}

func TestTheOtherDecisions(t *testing.T) {
	s := newSite(t, map[string]string{"notes.txt": "draft\n"})
	b := newTab(t)
	b.open(s.link("owner"))
	decide := func(task protocol.Result, what, reason string) {
		t.Helper()
		b.open(s.page(task.Task))
		b.click("#do-" + what)
		if what == "reconcile" {
			b.click("[value=no-effect]")
		}
		b.click("#" + what + " textarea")
		b.press(reason)
		b.click("#" + what + " footer :last-child")
	}

	decide(s.propose("Not needed", "a.txt", "a\n"), "cancel", "obsolete")
	b.has("#headline .pill", "cancelled")

	landed := s.propose("Finish the notes", "notes.txt", "done\n")
	_, err := s.Client("reviewer").Approve(t.Context(), landed.Task, landed.Change)
	harness.Must(t, err)
	harness.WriteFiles(t, s.dir, map[string]string{"notes.txt": "edited since\n"})
	decide(landed, "undo", "too soon")
	b.has(".banner[role=alert]:not([hidden])", "notes.txt")
	harness.WriteFiles(t, s.dir, map[string]string{"notes.txt": "done\n"})
	decide(landed, "undo", "too soon")
	b.has("#headline .pill", "undone")
	if got := harness.ReadFiles(t, s.dir)["notes.txt"]; got != "draft\n" {
		t.Errorf("after the undo, the workspace holds %q", got)
	}

	doubtful := s.run(protocol.StatusUnresolved, protocol.TaskSpec{Objective: "Migrate", Command: []string{"sh", "-c", "exit 1"}})
	decide(doubtful, "reconcile", "nothing ran")
	b.has("#observed", "a person said no-effect")

	b.open(s.HTTP + "/directives")
	b.has("#directive-nightly", "active", "of 5,000", "expires in 7 days")
	if b.count("#revoke-root") > 0 {
		t.Error("root can be revoked")
	}
	b.click("#revoke-nightly")
	b.has("#revoke", "Revoke nightly?")
	b.press("the night is over")
	b.click("#revoke .danger")
	b.has("#directive-nightly .pill", "revoked")
}

// An agent with remote can serve a preview on another port, and a browser hands that the page's cookie.
func TestAnotherPortCannotDecide(t *testing.T) {
	s := newSite(t, nil)
	task := s.propose("Add a file", "a.txt", "a\n")
	cookies := make(chan string, 1)
	preview := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			cookies <- r.Header.Get("Cookie")
		}
		_, _ = io.WriteString(w, "<html><body>preview</body></html>")
	}))
	defer preview.Close()
	b := newTab(t)
	b.open(s.link("reviewer"))
	b.has(row("yours", task))
	b.open(preview.URL)

	thief := stranger(t)
	thief.cookie, thief.proof = <-cookies, eval[string](b, `localStorage.getItem("tenon-proof") ?? ""`)
	thief.post(s.page(task.Task), approval(task)).want(http.StatusForbidden, "proof")
}
