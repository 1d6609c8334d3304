package grant

import (
	"fmt"
	"regexp"
	"strings"
)

// maxExpanded bounds the text of a pattern once its braces are multiplied out.
const maxExpanded = 64 << 10

// compile turns a pattern into an expression for the paths at or below what it names. Matching that never backtracks.
// It returns nil for a pattern that is malformed or too large.
func compile(pattern string) *regexp.Regexp {
	var choices []string
	for queue, room := []string{pattern}, maxExpanded; len(queue) > 0; {
		next := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		before, options, after, found := firstBraces(next)
		if !found {
			choices = append(choices, translate([]rune(next)))
		}
		for _, option := range options {
			if room -= len(before) + len(option) + len(after) + 1; room < 0 {
				return nil
			}
			queue = append(queue, before+option+after)
		}
	}
	re, _ := regexp.Compile(`(?s)^(?:` + strings.Join(choices, "|") + `)(?:/.*)?$`)
	return re
}

func firstBraces(pattern string) (before string, options []string, after string, found bool) {
	depth, start, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				before, start = pattern[:i], i+1
			}
		case depth == 1 && (c == ',' || c == '}'):
			if options, start = append(options, pattern[start:i]), i+1; c == '}' {
				return before, options, pattern[start:], true
			}
		case depth > 1 && c == '}':
			depth--
		}
	}
	return "", nil, "", false
}

// translate takes a pattern without braces.
func translate(p []rune) string {
	var re strings.Builder
	for i := 0; i < len(p); i++ {
		rest := string(p[i:min(i+4, len(p))])
		switch segmentStart := i == 0 || p[i-1] == '/'; {
		case rest == "/**":
			return re.String()
		case segmentStart && strings.HasPrefix(rest, "**/"):
			re.WriteString(`(?:.*/)?`)
			i += 2
		case p[i] == '*':
			re.WriteString(`[^/]*`)
		case p[i] == '?':
			re.WriteString(`[^/]`)
		case p[i] == '[':
			i = class(&re, p, i+1)
		default:
			i = literal(&re, p, i)
		}
	}
	return re.String()
}

// literal writes the character at i, which a backslash may escape, and returns where it ends.
func literal(re *strings.Builder, p []rune, i int) int {
	if p[i] == '\\' && i+1 < len(p) {
		i++
	}
	fmt.Fprintf(re, `\x{%x}`, p[i])
	return i
}

// class writes the class whose content starts at i, and returns where it ends.
func class(re *strings.Builder, p []rune, i int) int {
	re.WriteByte('[')
	if i < len(p) && (p[i] == '!' || p[i] == '^') {
		re.WriteByte('^')
		i++
	}
	for start := i; i < len(p) && (p[i] != ']' || i == start); i++ {
		i = literal(re, p, i)
		if i+2 < len(p) && p[i+1] == '-' && p[i+2] != ']' {
			re.WriteByte('-')
			i = literal(re, p, i+2)
		}
	}
	re.WriteByte(']')
	return i
}
