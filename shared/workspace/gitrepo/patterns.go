package gitrepo

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// IgnoresBelow rewrites an ignore file for a repository whose top is the folder below, which is relative to that
// file, and is empty or ends in "/". Patterns that can match nothing there are left out.
func IgnoresBelow(text []byte, below string) (out []byte) {
	for _, line := range patternLines(text) {
		pattern, negated := strings.CutPrefix(line, "!")
		for _, pattern := range patternsBelow(trimSpaces(pattern), below) {
			if negated {
				out = append(out, '!')
			}
			out = append(out, pattern+"\n"...)
		}
	}
	return out
}

// AttributesBelow is [IgnoresBelow] for an attributes file.
func AttributesBelow(text []byte, below string) (out []byte) {
	for _, line := range patternLines(text) {
		pattern, attributes := cutPattern(strings.TrimLeft(line, " \t"))
		if strings.HasPrefix(pattern, "#") {
			continue
		}
		for _, pattern := range patternsBelow(pattern, below) {
			if strings.ContainsAny(pattern, " \t\r\n\"") {
				pattern = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(pattern) + `"`
			}
			out = append(out, pattern+attributes+"\n"...)
		}
	}
	return out
}

func patternLines(text []byte) (lines []string) {
	for line := range strings.Lines(string(bytes.TrimPrefix(text, []byte("\uFEFF")))) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// trimSpaces drops the spaces that end a pattern, but for an escaped one.
func trimSpaces(pattern string) string {
	trimmed := strings.TrimRight(pattern, " ")
	if strings.HasSuffix(trimmed, `\`) && trimmed != pattern {
		return trimmed + " "
	}
	return trimmed
}

// cutPattern splits a line of attributes after its pattern, which may be in quotes.
func cutPattern(line string) (pattern, rest string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		pattern, _ = strconv.Unquote(quoted)
		return pattern, line[len(quoted):]
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return line[:end], line[end:]
	}
	return line, ""
}

// patternsBelow returns the patterns that match, from the folder below, what pattern matches inside that folder.
func patternsBelow(pattern, below string) (patterns []string) {
	body := strings.TrimSuffix(pattern, "/")
	if below == "" || !strings.Contains(body, "/") { // a lone name matches at any depth
		return []string{pattern}
	}
	parts := strings.Split(strings.TrimPrefix(body, "/"), "/")
	places := []int{0} // how many parts the folders so far can have used up
	for folder := range strings.SplitSeq(strings.TrimSuffix(below, "/"), "/") {
		places = advance(parts, places, folder)
	}
	for _, place := range places {
		if place < len(parts) {
			patterns = append(patterns, "/"+strings.Join(parts[place:], "/")+pattern[len(body):])
		}
	}
	return patterns
}

// advance returns the places in parts that one more folder leads to.
func advance(parts []string, places []int, folder string) (next []int) {
	braces := strings.NewReplacer("{", `\{`, "}", `\}`) // git has no alternatives
	for _, place := range places {
		for ; place < len(parts) && parts[place] == "**"; place++ {
			next = append(next, place)
		}
		if place < len(parts) && doublestar.MatchUnvalidated(braces.Replace(parts[place]), folder) {
			next = append(next, place+1)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}
