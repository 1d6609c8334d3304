package notify

import (
	"cmp"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/cmd/tenon/internal/terminal"
	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const (
	maxAbout   = 100
	maxMessage = 300
)

func typeOf(n protocol.Notice) string {
	if n.Needs {
		return "task.needs_you"
	}
	return "task.ended"
}

// verdict reads as "needs you" or "failed".
func verdict(n protocol.Notice) string {
	switch {
	case n.Needs && n.Now == "":
		return "needs you"
	case n.Needs:
		return "needed you"
	default:
		return string(n.Result.Status)
	}
}

// details follows the verdict, as in " (check_failed) in shop, by bot: fix the parser".
func details(n protocol.Notice) string {
	r := n.Result
	var notes []string
	if r.Reason != "" {
		notes = append(notes, string(r.Reason))
	}
	if n.Now != "" {
		notes = append(notes, "now "+string(n.Now))
	}
	text := " in " + r.Workspace + ", by " + r.Submitter
	if notes != nil {
		text = " (" + strings.Join(notes, "; ") + ")" + text
	}
	if about := cmp.Or(r.Objective, display.List(r.Changed, r.Files), r.Runs); about != "" {
		text += ": " + display.Brief(about, maxAbout)
	}
	return text
}

// pending reports whether the notice still asks for something.
func pending(n protocol.Notice) bool { return n.Now == "" && (n.Needs || n.Result.Stranded) }

func writeLine(p *display.Page, n protocol.Notice, out terminal.Printer) {
	said := display.Status(n.Result.Status)
	if n.Needs {
		said = display.In(display.Yellow, verdict(n))
	}
	line := display.Join(display.In(display.Faint, display.Time(n.Time)), "  ", n.Result.Task, " ", said, details(n))
	if pending(n) {
		line = display.Join(line, "  ", display.In(display.Bold, "→ "+out.Typed(n.Result.Next)))
	}
	p.Line(line)
}

// chatText is the message for Slack, and for the chats that take Slack's webhooks.
func chatText(n protocol.Notice) string {
	lines := []string{string(n.Result.Task) + " " + verdict(n) + details(n), display.Brief(n.Result.Message, maxMessage)}
	if pending(n) {
		lines = append(lines, "tenon show "+string(n.Result.Task))
	}
	for i, line := range lines {
		lines[i] = inert(line)
	}
	return strings.Join(lines, "\n")
}

var (
	// Slack asks for the three entities. Other signs have no escape that every chat knows, so they get look-alikes.
	signs = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;",
		"@", "＠", "#", "＃", "*", "∗", "~", "∼", "`", "ˋ", "[", "［", "]", "］", "|", "∣")
	// A dot or a colon within a word makes a link or an emoji, and an underscore at its edge makes italics.
	innerDot       = lazy.Regexp(`[.。．｡]([\pL\pN])`)
	innerColon     = lazy.Regexp(`:+(\S)`)
	outerUnderline = lazy.Regexp(`\b_+|_+\b`)
)

// inert returns one line in which a chat finds no mention, link or markup.
func inert(line string) string {
	line = signs.Replace(visible.Line(line))
	line = innerDot().ReplaceAllString(line, "․$1")
	line = innerColon().ReplaceAllStringFunc(line, func(s string) string { return strings.ReplaceAll(s, ":", "꞉") })
	return outerUnderline().ReplaceAllStringFunc(line, func(s string) string { return strings.ReplaceAll(s, "_", "ˍ") })
}
