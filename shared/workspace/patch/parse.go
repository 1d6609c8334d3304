package patch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// Git's file modes.
const (
	modeType    = 0o170000
	modeRegular = 0o100000
	modeLink    = 0o120000
	modeGitlink = 0o160000
)

// A section is the part of a patch about one file.
type section struct {
	line             int
	oldName, newName string // as written
	from, to         string // names that never carry a prefix, as in "rename from"
	git              bool
	created, deleted bool
	renamed, copied  bool
	unseen           bool // deleted without its content being listed
	oldMode, newMode uint32
	oldID, newID     string
	hunks            []*hunk
	binary           *gitdiff.BinaryFragment
}

type parser struct {
	lines   []string // without their "\n"
	at      int
	crlf    bool // the current section was saved with CRLF
	repairs *repairs
}

// mailStart opens a commit in the output of git log or git format-patch.
var mailStart = lazy.Regexp(`^(From|commit) [0-9a-f]{40}`)

func parse(patch []byte, r *repairs) ([]*section, error) {
	if len(patch) > MaxBytes {
		return nil, &Error{Cause: fmt.Sprintf("the patch is larger than %d MiB; split it", MaxBytes>>20)}
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), patch)
	if err != nil {
		return nil, &Error{Cause: "the patch is not readable text; save it as UTF-8"}
	}
	if len(decoded) != len(patch) {
		r.add("dropped the patch's byte order mark")
	}
	text := string(decoded)
	if strings.Count(text, "\n") > maxLines {
		return nil, &Error{Cause: fmt.Sprintf("the patch has more than %d lines; split it", maxLines)}
	}
	p := &parser{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n"), repairs: r}
	return p.sections()
}

// line returns line i, or "" past the end.
func (p *parser) line(i int) string {
	if i >= len(p.lines) {
		return ""
	}
	if p.crlf {
		return strings.TrimSuffix(p.lines[i], "\r")
	}
	return p.lines[i]
}

// header returns line i without a CR, which a header never means.
func (p *parser) header(i int) string { return strings.TrimRight(p.line(i), "\r") }

func (p *parser) errorf(format string, args ...any) error {
	return &Error{Line: p.at + 1, Cause: fmt.Sprintf(format, args...)}
}

func (p *parser) sections() ([]*section, error) {
	var all []*section
	var open *section // the section that a hunk here would belong to
	for p.at < len(p.lines) {
		var err error
		switch line := p.header(p.at); {
		case p.startsSection(p.at):
			if len(all) == MaxFiles {
				return nil, p.errorf("the patch names more than %d files; split it", MaxFiles)
			}
			open, err = p.section()
			all = append(all, open)
		case strings.HasPrefix(line, "@@") && open != nil:
			err = p.hunk(open)
		default:
			if mailStart().MatchString(line) {
				open = nil
			}
			err = p.skipProse(line, open)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(all) == 0 {
		return nil, &Error{Cause: `found no unified diff; each file needs the lines "--- a/PATH" and "+++ b/PATH", not indented, and then its "@@" hunks`}
	}
	return all, nil
}

// skipProse passes over a line outside any hunk, unless that would drop a change.
func (p *parser) skipProse(line string, open *section) error {
	switch {
	case hunkHeader().MatchString(line):
		return p.errorf(`a hunk names no file; put "--- a/PATH" and "+++ b/PATH" above it`)
	case strings.HasPrefix(line, "diff --cc "), strings.HasPrefix(line, "diff --combined "):
		return p.errorf("this is the combined diff of a merge; make a diff against one parent")
	case strings.HasPrefix(line, "Binary files ") && strings.HasSuffix(line, " differ"):
		return p.errorf("%s carries no data; make the patch with git diff --binary", excerpt(line))
	case open != nil && !open.counted() && isChange(line) && !isProse(line):
		return p.errorf(`%s looks like a change but is outside any hunk; put an "@@" line and context above it`, excerpt(line))
	case isFence(line):
		p.repairs.add("ignored the code fence and any text around the patch")
	}
	p.at++
	return nil
}

// counted reports whether the section's last hunk vouches for where it ends.
func (s *section) counted() bool {
	if len(s.hunks) == 0 {
		return s.binary != nil
	}
	return s.hunks[len(s.hunks)-1].counted
}

func (p *parser) startsSection(i int) bool {
	line := p.line(i)
	return strings.HasPrefix(line, "diff --git ") || p.startsNames(i) || isEnvelopeFile(line)
}

func (p *parser) startsNames(i int) bool {
	return strings.HasPrefix(p.line(i), "--- ") && strings.HasPrefix(p.line(i+1), "+++ ")
}

func (p *parser) section() (*section, error) {
	if p.crlf = strings.HasSuffix(p.lines[p.at], "\r"); p.crlf {
		p.repairs.add("read a patch that was saved with CRLF line endings")
	}
	s := &section{line: p.at + 1}
	line := p.header(p.at)
	if isEnvelopeFile(line) {
		return s, p.envelope(s)
	}
	if names, ok := strings.CutPrefix(line, "diff --git "); ok {
		s.git = true
		s.oldName, s.newName = splitNames(names)
		if err := p.extendedHeaders(s); err != nil {
			return nil, err
		}
	}
	if p.startsNames(p.at) {
		p.names(s)
	} else if p.header(p.at) == "GIT binary patch" {
		return s, p.binary(s)
	}
	return s, nil
}

// names reads the "---" and "+++" lines.
func (p *parser) names(s *section) {
	oldName, oldAbsent := fileName(p.header(p.at)[len("--- "):])
	newName, newAbsent := fileName(strings.TrimPrefix(p.header(p.at+1), "+++ "))
	s.created, s.deleted = s.created || oldAbsent, s.deleted || newAbsent
	// Beside /dev/null, only the "diff --git" line shows both prefixes.
	agrees := oldName == "" && newName == s.newName || newName == "" && oldName == s.oldName
	if !agrees {
		s.oldName, s.newName = oldName, newName
	}
	p.at += 2
}

var extendedHeader = lazy.Regexp(`^(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)`)

func (p *parser) extendedHeaders(s *section) error {
	for p.at++; ; p.at++ {
		m := extendedHeader().FindStringSubmatch(p.header(p.at))
		if m == nil {
			return nil
		}
		var err error
		switch key, value := m[1], m[2]; key {
		case "old mode", "deleted file mode":
			s.deleted = s.deleted || key != "old mode"
			s.oldMode, err = p.mode(value)
		case "new mode", "new file mode":
			s.created = s.created || key != "new mode"
			s.newMode, err = p.mode(value)
		case "rename from", "copy from":
			s.renamed, s.copied, s.from = key == "rename from", key == "copy from", unquote(value)
		case "rename to", "copy to":
			s.to = unquote(value)
		case "index":
			ids, mode, _ := strings.Cut(value, " ")
			s.oldID, s.newID, _ = strings.Cut(ids, "..")
			if mode != "" {
				s.oldMode, err = p.mode(mode)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) mode(text string) (uint32, error) {
	mode, err := strconv.ParseUint(strings.TrimSpace(text), 8, 32)
	switch kind := mode & modeType; {
	case err == nil && (kind == modeRegular || kind == modeLink):
		return uint32(mode), nil
	case err == nil && kind == modeGitlink:
		return 0, p.errorf("a patch cannot move a submodule to another commit; patch the files in it")
	}
	return 0, p.errorf("%s is not a file mode; use 100644, 100755 or 120000", excerpt(text))
}

var envelopeFile = lazy.Regexp(`^\*\*\* (Add|Update|Delete) File: (.+)`)

func isEnvelopeFile(line string) bool {
	return strings.HasPrefix(line, "*** ") && envelopeFile().MatchString(strings.TrimRight(line, "\r"))
}

// envelope reads a file header of the "*** Begin Patch" form, which some
// models write whatever they are asked for.
func (p *parser) envelope(s *section) error {
	p.repairs.add(`read the "*** Begin Patch" form as a unified diff`)
	m := envelopeFile().FindStringSubmatch(p.header(p.at))
	s.from = strings.TrimSpace(m[2])
	s.to = s.from
	s.created, s.deleted, s.unseen = m[1] == "Add", m[1] == "Delete", m[1] == "Delete"
	p.at++
	if to, ok := strings.CutPrefix(p.header(p.at), "*** Move to: "); ok {
		s.to, s.renamed = strings.TrimSpace(to), true
		p.at++
	}
	if line := p.line(p.at); isChange(line) || strings.HasPrefix(line, " ") {
		return p.body(s, &hunk{line: p.at + 1})
	}
	return nil
}
