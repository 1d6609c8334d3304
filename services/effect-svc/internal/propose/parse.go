package propose

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

const maxWords = 4 << 10

var (
	// directive matches "FILE: a.go" and "DELETE: a.go" in any Markdown dress.
	directive = lazy.Regexp("^[\\s#>*_`\\-\\d.]*(?i:(file|delete))[*_`]*:[*_]*\\s+[*`\"]*(.+?)[*`\":]*\\s*$")
	// heading matches a line that is only a path, or the context's own "# File a.go".
	heading   = lazy.Regexp("^[\\s#]*(?:File )?[*`]*([\\pL\\d_@+./-]*[./][\\pL\\d_@+-]+)[*`:]*\\s*$")
	fenceLine = lazy.Regexp("^([ \t]*)(`{3,}|~{3,})\\s*([^`]*?)\\s*$")
	thinking  = lazy.Regexp(`(?s)^\s*<think>.*?</think>`)
	fileLines = lazy.Regexp(`(?m)^--- .*\n\+\+\+ |^diff --git `)
	diffLine  = lazy.Regexp(`^([-+ @\\]|diff |index |(new|deleted) file |(old|new) mode |rename |similarity |$)`)
)

type parser struct {
	lines    []string // what is left
	proposal Proposal
	prose    []string
	unnamed  bool // a block named no file
}

// parse reads a complete reply. It takes all of the change or none.
func parse(text string) (Proposal, error) {
	text = thinking().ReplaceAllString(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "")
	p := &parser{lines: strings.Split(text, "\n"), proposal: Proposal{Files: map[string][]byte{}}}
	var err error
	for len(p.lines) > 0 && err == nil {
		err = p.step()
	}
	words := strings.TrimSpace(strings.Join(p.prose, "\n"))
	p.proposal.Words = strings.ToValidUTF8(words[max(0, len(words)-maxWords):], "")
	switch {
	case err != nil:
		return Proposal{}, &NoProposalError{Why: err.Error(), Malformed: true, Words: p.proposal.Words}
	case len(p.proposal.Files)+len(p.proposal.Remove)+len(p.proposal.Diff) > 0:
		return p.proposal, nil
	case p.unnamed:
		return Proposal{}, &NoProposalError{Why: "its code block has no `FILE: path` line before it", Malformed: true, Words: p.proposal.Words}
	}
	return Proposal{}, &NoProposalError{Why: "it has no file and no diff", Words: p.proposal.Words}
}

func (p *parser) step() error {
	line := p.lines[0]
	if fenceLine().MatchString(line) {
		return p.block("")
	}
	if strings.HasPrefix(line, "diff --git ") || (strings.HasPrefix(line, "--- ") && len(p.lines) > 1 && strings.HasPrefix(p.lines[1], "+++ ")) {
		return p.bareDiff()
	}
	p.lines = p.lines[1:]
	said, titled := directive().FindStringSubmatch(line), heading().FindStringSubmatch(line)
	switch {
	case said != nil && said[1] == "DELETE":
		return p.remove(said[2])
	case said != nil && strings.EqualFold(said[1], "file") && p.fenceFollows():
		return p.block(said[2])
	case said != nil && said[1] == "FILE":
		return fmt.Errorf("no fenced block follows `FILE: %.200s`", said[2])
	case titled != nil && p.fenceFollows():
		return p.block(titled[1])
	case line != "" || (len(p.prose) > 0 && p.prose[len(p.prose)-1] != ""):
		p.prose = append(p.prose, line)
	}
	return nil
}

// fenceFollows skips blank lines if a fence comes after them.
func (p *parser) fenceFollows() bool {
	i := slices.IndexFunc(p.lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if i < 0 || !fenceLine().MatchString(p.lines[i]) {
		return false
	}
	p.lines = p.lines[i:]
	return true
}

// block takes the fenced block that starts here, as the file name if there is one.
func (p *parser) block(name string) error {
	open := fenceLine().FindStringSubmatch(p.lines[0])
	end := closing(p.lines, open[1], open[2])
	if end < 0 {
		return fmt.Errorf("a fenced block is never closed")
	}
	var body strings.Builder
	for _, line := range p.lines[1:end] {
		body.WriteString(strings.TrimPrefix(line, open[1]) + "\n")
	}
	p.lines = p.lines[end+1:]
	text := body.String()
	first, rest, _ := strings.Cut(text, "\n")
	inside := directive().FindStringSubmatch(first)
	switch ext := path.Ext(name); {
	case isDiff(open[3], text) && ext != ".diff" && ext != ".patch":
		return p.diff(name, text)
	case name != "" && slices.Contains([]string{".md", ".mdx", ".markdown"}, ext) && p.bareFenceNext(open[2]):
		return fmt.Errorf("it is unclear where %.200s ends; put a file that has fences in a longer fence", name)
	case name != "":
		return p.write(name, text)
	case inside != nil && inside[1] == "FILE" && !strings.Contains(rest, "```") && !strings.Contains(rest, "FILE:"):
		return p.write(inside[2], rest)
	case inside != nil && (inside[1] == "FILE" || inside[1] == "DELETE"): // the whole answer is in one fence
		p.lines = append(strings.Split(text, "\n"), p.lines...)
	default:
		p.unnamed = true
	}
	return nil
}

// closing finds the line that closes the fence on lines[0]. Models nest fences of one length, so an inner fence that
// names a language is paired with a closing fence of its own.
func closing(lines []string, indent, fence string) int {
	depth := 0
	for i, line := range lines[1:] {
		m := fenceLine().FindStringSubmatch(line)
		switch {
		case m == nil || len(m[1]) > len(indent) || !strings.HasPrefix(m[2], fence):
		case m[3] != "":
			depth++
		case depth == 0:
			return i + 1
		default:
			depth--
		}
	}
	return -1
}

// bareFenceNext reports whether the fence that just closed could as well have opened an inner block.
func (p *parser) bareFenceNext(fence string) bool {
	for _, line := range p.lines {
		if said := directive().FindStringSubmatch(line); said != nil && said[1] == "FILE" {
			return false
		}
		if m := fenceLine().FindStringSubmatch(line); m != nil {
			return m[2] == fence && m[3] == ""
		}
	}
	return false
}

func isDiff(language, text string) bool {
	at := fileLines().FindStringIndex(text)
	return language == "diff" || language == "patch" || strings.HasPrefix(text, "@@ ") || (at != nil && at[0] == 0)
}

func (p *parser) bareDiff() error {
	end := slices.IndexFunc(p.lines, func(line string) bool { return !diffLine().MatchString(line) })
	if end < 0 {
		end = len(p.lines)
	}
	text := strings.TrimRight(strings.Join(p.lines[:end], "\n"), "\n") + "\n"
	p.lines = p.lines[end:]
	return p.diff("", text)
}

func (p *parser) diff(name, text string) error {
	if !fileLines().MatchString(text) {
		if name == "" {
			return fmt.Errorf("a diff has no `---` and `+++` lines to name its file")
		}
		text = "--- a/" + name + "\n+++ b/" + name + "\n" + text
	}
	p.proposal.Diff = append(p.proposal.Diff, text...)
	return nil
}

func (p *parser) write(name, text string) error {
	name, err := p.claim(name)
	if err == nil {
		p.proposal.Files[name] = []byte(text)
	}
	return err
}

func (p *parser) remove(name string) error {
	name, err := p.claim(name)
	if err == nil {
		p.proposal.Remove = append(p.proposal.Remove, name)
	}
	return err
}

var remark = lazy.Regexp("[*`\"]*\\s+\\([^()]*\\)$")

// claim returns the clean path that a directive names, less a remark such as "(new file)".
func (p *parser) claim(name string) (string, error) {
	name = strings.TrimPrefix(remark().ReplaceAllString(name, ""), "./")
	if !fs.ValidPath(name) || name == "." || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return "", fmt.Errorf("%.200q is not a path inside the workspace", name)
	}
	if _, written := p.proposal.Files[name]; written || slices.Contains(p.proposal.Remove, name) {
		return "", fmt.Errorf("it gives %.200s twice", name)
	}
	return name, nil
}
