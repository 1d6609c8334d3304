package forge

import (
	"regexp"
	"strings"

	"github.com/tenon-runtime/tenon/shared/platform/visible"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// Words that Tenon did not write stay text in two ways. They stand in code, where a forge renders and links nothing.
// And since titles are no Markdown, and bots and GitLab's closing pattern read the raw text, each thing that a forge
// could act on is broken by a character of no width.

const gap = "\u200b"

// actionable matches the two sides of each place for a gap.
var actionable = []func() *regexp.Regexp{
	lazy.Regexp(`([@#!])([^\s=@#!])`),                      // a mention, an issue, a merge request, an HTML comment
	lazy.Regexp(`(:)(//)`),                                 // an issue by its URL
	lazy.Regexp(`(?i)(issues?[:/])(\w)`),                   // and as GitLab's [issue:1]
	lazy.Regexp(`(\b(?:[A-Z][A-Z0-9_]+|(?i:g[hl]))-)(\d)`), // GH-1, and the key of another tracker
	lazy.Regexp(`(?m)(^\s*)(/)`),                           // a slash command
	lazy.Regexp(`(?i)(\[)((?:skip|no|ci|actions)[ -])`),    // [skip ci], in a title that becomes a commit
}

// inert returns words in which a forge finds nothing to act on, cut to at most limit characters.
func inert(words string, limit int) string {
	words = strings.TrimSpace(strings.ReplaceAll(words, "\r\n", "\n"))
	words = cut(visible.Text(cut(words, limit)), limit)
	for _, pattern := range actionable {
		words = pattern().ReplaceAllString(words, "${1}"+gap+"${2}")
	}
	return words
}

func cut(words string, limit int) string {
	if runes := []rune(words); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return words
}

// oneLine is inert for a title or a table.
func oneLine(words string, limit int) string {
	return inert(strings.Join(strings.Fields(words), " "), limit)
}

// span returns words as code within a line.
func span(words string, limit int) string {
	return "`" + strings.ReplaceAll(oneLine(words, limit), "`", "'") + "`"
}

// fences matches what could end a block of code early.
var fences = lazy.Regexp("``+|~~+")

// block returns words as a block of code.
func block(words string, limit int) string {
	broken := fences().ReplaceAllStringFunc(inert(words, limit), func(run string) string { return strings.Join(strings.Split(run, ""), gap) })
	return "```text\n" + broken + "\n```\n"
}
