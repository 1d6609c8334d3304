//go:build browser

package web

import (
	"flag"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tenon-runtime/tenon/shared/platform/scripted"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/test/harness"
)

var shots = flag.String("shots", "", "write a screenshot of every page to this folder")

// look lays the open page out wide and narrow, light and dark. Nothing may make it scroll sideways.
func (b *tab) look(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 1000))
		if over := eval[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
			b.t.Errorf("%s is %d px too wide for %d", name, over, width)
		}
		for _, scheme := range []string{"dark", "light"} {
			if *shots != "" {
				b.shoot(fmt.Sprintf("%s-%d-%s.png", name, width, scheme), scheme)
			}
		}
	}
}

func (b *tab) shoot(file, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	harness.Must(b.t, err)
	image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	harness.Must(b.t, err)
	harness.Must(b.t, os.MkdirAll(*shots, 0o750))
	harness.Must(b.t, os.WriteFile(filepath.Join(*shots, file), image, 0o600))
}

const (
	cartCode = `package cart

// Total returns the price of the items, in cents.
func Total(items []Item, discount int) int {
	total := 0
	for _, item := range items {
		total += item.Cents
	}
	return total - total*discount/100
}
`
	cartTest = `package cart

import "testing"

func TestTotal(t *testing.T) {
	if got := Total([]Item{{Cents: 250, Count: 1}}, 0); got != 250 {
		t.Errorf("got %d", got)
	}
}
`
	cartFix = `sed -e 's/+= item.Cents/& * item.Count/' cart/total.go > t && mv t cart/total.go
sed -e 's/Count: 1/Count: 3/; s/!= 250/!= 750/' cart/total_test.go > t && mv t cart/total_test.go
echo 'Total ignored the count of each item. I fixed that, and the test now buys three.'`
)

// night leaves one task of each kind, and returns those worth a look.
func night(t *testing.T, s *site) map[string]protocol.Result {
	t.Helper()
	endpoint := httptest.NewServer(scripted.New(scripted.Step{Input: 11800, Output: 640, Text: "I raised the limit.\n\n```diff\n" +
		"--- a/limits.yaml\n+++ b/limits.yaml\n@@ -1 +1 @@\n-items: 20\n+items: 50\n```\n"}))
	defer endpoint.Close()
	s.Tenon("", "model", "add", "scripted", "--api", "openai", "--url", endpoint.URL).Want(0)
	task := func(want protocol.Status, objective string, by protocol.Proposer, grant protocol.Grant) protocol.Result {
		return s.run(want, protocol.TaskSpec{Objective: objective, Proposer: by, Grant: grant})
	}
	checks := func(checks ...protocol.Check) protocol.Grant { return protocol.Grant{Checks: checks} }

	done := task(protocol.StatusWaiting, "Allow fifty items in a cart", protocol.Proposer{Model: "scripted"},
		checks(protocol.Check{File: "limits.yaml", Contains: "50"}))
	_, err := s.Client("reviewer").Approve(t.Context(), done.Task, done.Change)
	harness.Must(t, err)
	s.propose("Pin the linter's version", "Makefile", "lint:\n\tlint@v2 ./...\n")
	task(protocol.StatusFailed, "Remove the unused coupon table", agent("echo All done."), protocol.Grant{})
	task(protocol.StatusWaiting, "Rotate the payment keys", agent("echo rotated > keys.txt"), protocol.Grant{Accept: []string{"owner"}})
	tasks := map[string]protocol.Result{
		"completed": done, "hostile": hostileTask(s),
		"failed": task(protocol.StatusFailed, "Round discounts to the nearest cent", agent("echo '// TODO' >> cart/total.go; echo Fixed."),
			checks(protocol.Check{Name: "rounding", Run: "echo '--- FAIL: TestRounding'; echo '    got 332, want 333'; exit 1"})),
		"denied": task(protocol.StatusDenied, "Make the cart's tests pass", agent("rm cart/total_test.go; echo The tests pass now."),
			protocol.Grant{Protect: []string{"**/*_test.go"}}),
		"waiting": task(protocol.StatusWaiting, "Charge for every item in the cart, not just one of each kind",
			protocol.Proposer{Agent: []string{"sh", "fix.sh"}},
			checks(protocol.Check{Run: "grep -q item.Count cart/total.go", FailsBefore: true}, protocol.Check{File: "cart/total.go", Lacks: "TODO"})),
	}
	s.Workspace("billing", nil)
	tasks["unresolved"] = s.run(protocol.StatusUnresolved, protocol.TaskSpec{
		Objective: "Migrate the orders table", Workspace: "billing", Command: []string{"sh", "-c", "echo half > orders.db; echo connection lost; exit 1"},
	})
	return tasks
}

func TestEveryPageFits(t *testing.T) {
	s := newSite(t, map[string]string{"cart/total.go": cartCode, "cart/total_test.go": cartTest, "limits.yaml": "items: 20\n", "fix.sh": cartFix})
	b := newTab(t)
	b.open(s.HTTP)
	b.look("signed-out")
	b.open(s.link("reviewer"))
	b.has("main", "No tasks yet")
	b.look("empty")

	tasks := night(t, s)
	b.has(row("unresolved", tasks["unresolved"]))
	b.look("inbox")
	for name, task := range tasks {
		b.open(s.page(task.Task))
		b.look("task-" + name)
	}
	b.open(s.page(tasks["waiting"].Task))
	b.press("a")
	b.look("approve")
	b.open(s.page(tasks["failed"].Task))
	b.click("#step-Checks")
	b.has("#json")
	b.look("event")

	few := protocol.Amount(3)
	s.delegate("bot", protocol.DirectiveSpec{ID: "docs", Holder: "reviewer", Objective: "Keep the manual true", Grant: protocol.Grant{
		Write: []string{"docs", "README.md"}, Expires: "6h", Budget: &protocol.Budget{Turns: &few},
	}})
	s.delegate("owner", protocol.DirectiveSpec{ID: "spring-clean", Holder: "reviewer"})
	s.Tenon("", "directive", "revoke", "spring-clean", "--reason", "done").Want(0)
	b.open(s.link("owner"))
	b.press("d")
	b.click("#grant-docs summary")
	b.look("directives")
}

func TestAThousandTasksAndALongDiff(t *testing.T) {
	var before, after strings.Builder
	for n := range 2500 {
		fmt.Fprintf(&before, "\tprices[%d] = Price{Name: \"item %d\", Cents: %d} // list price\n", n, n, 100+n)
		fmt.Fprintf(&after, "\tprices[%d] = Price{Name: \"item %d\", Cents: %d} // list price\n", n, n, 110+n)
	}
	s := newSite(t, map[string]string{"prices.go": before.String()})
	var tasks []protocol.TaskID
	for n := range 999 {
		result, err := s.bot.Submit(t.Context(), protocol.TaskSpec{
			Objective: fmt.Sprintf("Describe product %d", n),
			Proposer:  protocol.Proposer{Files: map[string]string{fmt.Sprintf("products/%d.md", n): "A product.\n"}},
		})
		harness.Must(t, err)
		tasks = append(tasks, result.Task)
	}
	for _, task := range tasks {
		s.get(task)
	}
	long := s.propose("Raise every price", "prices.go", after.String())

	b := newTab(t)
	b.open(s.link("reviewer"))
	b.look("thousand")
	if n := b.count("#tasks section"); n != 1 {
		t.Errorf("the overview has %d sections", n)
	}
	b.click("#all-yours")
	b.click("#older-yours")
	b.has("#newest-yours")
	reviewer, seen := stranger(t).signIn(s.link("reviewer")), map[string]int{}
	rows, older := regexp.MustCompile(`class="row" id="(.+?)"`), regexp.MustCompile(`rel="next" href="(.+?)"`)
	for next := []string{"", "/?view=yours"}; next != nil; {
		page := reviewer.get(s.HTTP + html.UnescapeString(next[1])).want(http.StatusOK).body
		for _, row := range rows.FindAllStringSubmatch(page, -1) {
			if seen[row[1]]++; seen[row[1]] > 1 {
				t.Fatalf("%s is listed twice", row[1])
			}
		}
		next = older.FindStringSubmatch(page)
	}
	if len(seen) != 1000 {
		t.Errorf("the pages list %d tasks", len(seen))
	}

	b.open(s.page(long.Task) + "#diff")
	if lines := b.count("#diff ins, #diff del"); lines != 5000 {
		t.Errorf("the page shows %d lines", lines)
	}
	b.look("long-diff")
	b.do(chromedp.ScrollIntoView(chromedp.CSS(".lines:last-child .add:last-child")))
	b.has(".lines:last-child .add:last-child", "prices[2499]")
}
