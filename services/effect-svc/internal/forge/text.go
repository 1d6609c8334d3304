package forge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// GitHub takes a body of 65,536 characters, and the others more. Tenon's part leaves room for what people add.
const (
	maxBodyBytes = 65_000
	maxPartBytes = 50_000
	maxTitle     = 100
)

// detail is how much is said of each task. The fullest that fits is used.
type detail struct{ words, paths, checks int }

var details = []detail{{2000, 30, protocol.MaxChecks}, {400, 8, 10}, {120, 3, 3}}

// text is Tenon's title for a pull request, and its part of the body.
type text struct{ title, part string }

// Tenon's part stands between two marks. The first holds digests of the part and of the title.
var (
	beginMark = lazy.Regexp(`<!-- tenon:begin (\w+) (\w+) -->`)
	endMark   = "<!-- tenon:end -->"
)

func digest(s string) string {
	return strings.TrimPrefix(string(protocol.HashOf([]byte(s))), "sha256:")[:12]
}

// isIn reports whether a body was last written with this text.
func (t text) isIn(body string) bool {
	mark := beginMark().FindStringSubmatch(body)
	return mark != nil && mark[1] == digest(t.part)
}

// over returns a title and a body with this text in them. What people have written there stays.
func (t text) over(title, body string) (newTitle, newBody string) {
	before, after, ownTitle := body, "", title == ""
	if at := beginMark().FindStringSubmatchIndex(body); at != nil {
		before, ownTitle = body[:at[0]], body[at[4]:at[5]] == digest(title)
		_, after, _ = strings.Cut(body[at[1]:], endMark)
	} else if body != "" {
		before += "\n\n"
	}
	if ownTitle {
		title = t.title
	}
	return title, fmt.Sprintf("%s<!-- tenon:begin %s %s -->\n\n%s\n%s%s", before, digest(t.part), digest(t.title), t.part, endMark, after)
}

// describe returns the text for a branch with these commits, to go into a body that may be there already. hide takes
// the token out of words.
func describe(branch string, commits []Commit, body string, hide func(string) string) text {
	_, others := text{}.over("", body)
	w := writer{hide, min(maxPartBytes, maxBodyBytes-len(others))}
	t := text{title: w.title(branch, commits)}
	for _, d := range details {
		var part strings.Builder
		for _, c := range commits {
			part.WriteString(w.section(c, d))
		}
		if t.part = summary(commits) + part.String(); len(t.part) <= w.room {
			return t
		}
	}
	t.part = w.list(summary(commits), commits)
	return t
}

type writer struct {
	hide func(string) string
	room int // bytes
}

func (c Commit) landed() bool { return c.Task != nil && !c.Undoes }

func (w writer) title(branch string, commits []Commit) string {
	var first string
	if i := slices.IndexFunc(commits, Commit.landed); i >= 0 {
		first, _, _ = strings.Cut(strings.TrimSpace(cmp.Or(commits[i].Task.Objective, commits[i].Subject)), "\n")
	}
	title := cmp.Or(oneLine(w.hide(first), maxTitle), oneLine(branch, maxTitle))
	if len(commits) > 1 {
		title += fmt.Sprintf(" (and %d more)", len(commits)-1)
	}
	return title
}

func summary(commits []Commit) string {
	var tasks, others int
	var spent protocol.Spend
	for _, c := range commits {
		switch {
		case c.landed():
			s := c.Task.Spent
			tasks++
			spent = protocol.Spend{Tokens: spent.Tokens + s.Tokens, USD: spent.USD + s.USD, Seconds: spent.Seconds + s.Seconds, Estimated: spent.Estimated + s.Estimated}
		case c.Task == nil:
			others++
		}
	}
	line := fmt.Sprintf("Tenon landed %s on this branch, at a cost of %s.", count(tasks, "task"), cost(spent))
	if others > 0 {
		line += fmt.Sprintf(" **The branch also has %s that this Tenon did not make.**", count(others, "commit"))
	}
	if len(commits) == maxCommits {
		line += fmt.Sprintf(" Only its latest %d commits are counted.", maxCommits)
	}
	return line + "\nThis text proves nothing. The receipts under `refs/notes/tenon` do, with `tenon verify --range`.\n"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func cost(s protocol.Spend) string {
	text := fmt.Sprintf("%d tokens and %.0f s of commands", s.Tokens, s.Seconds)
	if s.USD > 0 {
		text = fmt.Sprintf("%.4f USD, %s", s.USD, text)
	}
	if s.Estimated > 0 {
		text += ", partly estimated"
	}
	return text
}

func (w writer) section(c Commit, d detail) string {
	if !c.landed() {
		return "\n" + w.line(c)
	}
	r := c.Task
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %.12s, task `%s`\n\n**Asked** by %s:\n\n", c.ID, r.Task, span(r.Submitter, protocol.MaxName))
	b.WriteString(block(w.hide(cmp.Or(strings.TrimSpace(r.Objective+"\n\n"+r.Comment), "(no objective was given)")), d.words))
	if len(r.Claims) > 0 {
		b.WriteString("\n**The agent said**, which is its word alone:\n\n")
		b.WriteString(block(w.hide(r.Claims[len(r.Claims)-1].Text), d.words))
	}
	fmt.Fprintf(&b, "\n- **Tenon observed** %s changed: %s\n", count(r.Files, "file"), w.spans(r.Changed, r.Files, d.paths))
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "- **Warning** %s: %s\n", span(warning.Kind, protocol.MaxName), w.spans(warning.Paths, warning.Files(), d.paths))
	}
	fmt.Fprintf(&b, "- **Checks**: %s\n", w.checks(r, d.checks))
	fmt.Fprintf(&b, "- **Approved** by %s\n", w.spans(r.Approvals, len(r.Approvals), d.checks))
	fmt.Fprintf(&b, "- **Cost**: %s\n", cost(r.Spent))
	return b.String()
}

func (w writer) checks(r *protocol.Result, most int) string {
	if len(r.Checks) == 0 {
		return "none were required"
	}
	var each []string
	for _, c := range r.Checks[:min(len(r.Checks), most)] {
		each = append(each, fmt.Sprintf("%s %s", span(w.hide(c.Name), maxTitle), cmp.Or(c.Verdict, "not run")))
	}
	line := strings.Join(each, ", ") + more(len(r.Checks)-len(each))
	if len(r.Group) > 1 {
		line += fmt.Sprintf(", on the last commit of the %d that landed together", len(r.Group))
	}
	return line
}

// spans lists the first of some names, of which there are total.
func (w writer) spans(names []string, total, most int) string {
	var each []string
	for _, name := range names[:min(len(names), most)] {
		each = append(each, span(w.hide(name), maxTitle))
	}
	return strings.Join(each, ", ") + more(total-len(each))
}

func more(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// line says the least that can be said of a commit.
func (w writer) line(c Commit) string {
	subject := span(w.hide(cmp.Or(c.Subject, "(no subject)")), 60)
	switch {
	case c.Task == nil:
		return fmt.Sprintf("- %.12s is **not in this Tenon's record**: %s\n", c.ID, subject)
	case c.Undoes:
		return fmt.Sprintf("- %.12s undoes task `%s`\n", c.ID, c.Task.Task)
	default:
		return fmt.Sprintf("- %.12s, task `%s`: %s, %s, approved by %s\n", c.ID, c.Task.Task, subject,
			count(len(c.Task.Checks), "check"), w.spans(c.Task.Approvals, len(c.Task.Approvals), 3))
	}
}

// list gives each commit one line, for as long as there is room.
func (w writer) list(head string, commits []Commit) string {
	const last = "\nThere is no room for the other %d. `tenon why COMMIT` explains each.\n"
	part := head + "\n"
	for i, c := range commits {
		line := w.line(c)
		if len(part)+len(line)+len(last)+10 > w.room {
			return part + fmt.Sprintf(last, len(commits)-i)
		}
		part += line
	}
	return part
}
