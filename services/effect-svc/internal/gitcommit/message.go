package gitcommit

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const maxSubject = 72 // characters

// Message is what a commit on a branch says.
type Message struct {
	Task   protocol.TaskID
	Change protocol.Hash // what the commit writes
	// Objective is the submitter's text, and Words the agent's.
	Objective, Words string
	// Undoes says that the commit takes the task's change back. Reverts is the commit that had it, if that is known.
	Undoes  bool
	Reverts string
}

// String lays the message out. Only its last paragraph has trailers, and nothing above can end the message early.
func (m Message) String() string {
	objective, words := tidy(m.Objective), defuse(tidy(m.Words))
	subject, whole := subjectOf(objective)
	if objective == "" {
		subject, whole = subjectOf(words)
		if whole && subject == words {
			words = ""
		}
	} else if whole {
		objective = strings.TrimLeft(objective[len(subject):], "\n")
	}
	if subject == "" {
		subject = "Tenon task " + string(m.Task)
	}
	trailers := "Tenon-Task: " + string(m.Task) + "\n" + trailer + string(m.Change)
	paragraphs := []string{inert(subject), inert(objective), quoted(words), trailers}
	if m.Undoes {
		paragraphs = []string{`Revert "` + defuse(subject) + `"`, "", trailers}
	}
	if m.Reverts != "" {
		paragraphs[1] = "This reverts commit " + m.Reverts + "."
	}
	var text strings.Builder
	for _, paragraph := range paragraphs {
		if paragraph != "" {
			text.WriteString(paragraph + "\n\n")
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func tidy(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	return strings.TrimSpace(visible.Text(text))
}

// subjectOf returns a text's first line, or the start of that if it is long.
func subjectOf(text string) (subject string, whole bool) {
	subject, _, _ = strings.Cut(text, "\n")
	if utf8.RuneCountInString(subject) <= maxSubject {
		return subject, true
	}
	subject = string([]rune(subject)[:maxSubject-1])
	if end := strings.LastIndexByte(subject, ' '); end > 0 {
		subject = subject[:end]
	}
	return subject + "…", false
}

// structural matches a line that would pass for one of Tenon's trailers, or at which git stops looking for them.
var structural = lazy.Regexp(`(?im)^(tenon-[\w-]*\s*:|co-authored-by\s*:|signed-off-by\s*:|---|\S -+ >8 -+)`)

func inert(text string) string { return structural().ReplaceAllString(text, "> $1") }

func quoted(words string) string {
	if words == "" {
		return ""
	}
	text := "The agent wrote:\n"
	for line := range strings.SplitSeq(words, "\n") {
		text += "\n" + strings.TrimRight("> "+line, " \t")
	}
	return text
}

// What GitHub, GitLab and Gitea act on in a commit's message. Each pattern has the two halves that a space parts.
var (
	triggers = []func() *regexp.Regexp{
		lazy.Regexp(`([#!])(\d)`),
		lazy.Regexp(`(?i)(\bG[HL]-|\[(?:issue|work_item):)(\S)`),
		lazy.Regexp(`(?i)(/(?:issues|pulls?|merge_requests|work_items)/(?:incident/)?)(\d)`),
		lazy.Regexp(`((?i:\b(?:clos|fix|resolv|implement|reopen)\w*):?\s+[A-Z][A-Z0-9_]*-)(\d)`),
		lazy.Regexp(`((?:^|[^A-Za-z0-9])@)([\w.])`),
	}
	skipsCI = lazy.Regexp(`(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]`)
)

// defuse keeps a text from closing or naming an issue, mentioning anyone, or turning a forge's CI off.
func defuse(text string) string {
	for _, trigger := range triggers {
		// One match can hide the next, as in @a_@b.
		for trigger().MatchString(text) {
			text = trigger().ReplaceAllString(text, "$1 $2")
		}
	}
	for skipsCI().MatchString(text) {
		text = skipsCI().ReplaceAllString(text, "($1)")
	}
	return text
}
