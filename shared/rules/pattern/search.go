package pattern

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// maxSearches bounds the passes over a workspace's files for one grant. Past it, no form is found.
const maxSearches = 4096

// wildcard finds the parts of a pattern that stand for something else. Letters that touch a star go with it, since
// their case is what tells *IT.java from Commit.java.
var wildcard = lazy.Regexp(`(?s)\*\*/|\pL*\*+\pL*|\?|\\.|[\[{].*[\]}]`)

// search finds the files that patterns match.
type search struct {
	Workspace
	files    []file
	searches int
}

type file struct{ path, folded string }

// fold hides letter case, and the two ways in which Unicode spells an accent.
func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }

// candidates yields the files that hold the longest plain part of pattern, in any case. No other can match it.
func (s *search) candidates(pattern string) iter.Seq[string] {
	if s.searches++; s.searches == 1 {
		for name := range s.Files {
			s.files = append(s.files, file{name, fold(name)})
		}
	}
	parts := strings.Split(wildcard().ReplaceAllString(path.Clean(pattern), "/"), "/")
	longest := fold(slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) }))
	if longest == "." {
		longest = ""
	}
	return func(yield func(string) bool) {
		if s.searches > maxSearches {
			return
		}
		for _, f := range s.files {
			if strings.Contains(f.folded, longest) && !yield(f.path) {
				return
			}
		}
	}
}

// finds reports whether pattern names anything that exists.
func (s *search) finds(pattern string) bool {
	return valid(pattern) && s.Holds(path.Clean(pattern)) || s.findsBeyond(pattern, nil)
}

// findsBeyond reports whether pattern matches a file that none of the others does.
func (s *search) findsBeyond(pattern string, others []string) bool {
	if !valid(pattern) {
		return false
	}
	for name := range s.candidates(pattern) {
		if Matches(pattern, name) && !AnyMatches(others, name) {
			return true
		}
	}
	return false
}

// inCaseOfFiles returns pattern with its letters in the case that some file has them, or "" if that matches none.
func (s *search) inCaseOfFiles(pattern string) string {
	if !valid(pattern) {
		return ""
	}
	pattern = path.Clean(pattern)
	plain, wild := wildcard().Split(pattern, -1), wildcard().FindAllString(pattern, -1)
	expression := "(?is)^"
	for i, part := range plain {
		expression += "(" + regexp.QuoteMeta(part) + ")"
		if i < len(wild) {
			expression += standsFor(wild[i])
		}
	}
	anyCase, err := regexp.Compile(expression + "(?:/|$)")
	if err != nil {
		return "" // the pattern is not UTF-8
	}
	for name := range s.candidates(pattern) {
		found := anyCase.FindStringSubmatch(name)
		if found == nil {
			continue
		}
		form := found[1]
		for i, part := range wild {
			form += part + found[i+2]
		}
		if valid(form) && Matches(form, name) {
			return form
		}
	}
	return ""
}

// standsFor returns a regular expression for at least all that a wildcard matches.
func standsFor(wild string) string {
	if wild == "**/" {
		return "(?:.*/)?"
	}
	return "[^/]*"
}
