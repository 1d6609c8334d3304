package grant

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/audit/internal/event"
)

const (
	ignoreFile = ".gitignore"
	maxCached  = 1024
)

// Matcher holds paths against patterns, and remembers the patterns that it has compiled. The zero Matcher is ready.
type Matcher struct{ compiled map[string]*regexp.Regexp }

// Refuses says why g does not let a file be changed, or returns "".
func (m *Matcher) Refuses(g *event.Effective, file string) string {
	for name := range strings.SplitSeq(file, "/") {
		if strings.EqualFold(name, ".git") {
			return "is in .git"
		}
	}
	for _, pattern := range g.Protect {
		if m.protects(path.Clean(pattern), file) {
			return fmt.Sprintf("is protected by %.200q", pattern)
		}
	}
	for _, list := range g.Write {
		if !m.AnyMatches(list, file) {
			return fmt.Sprintf("is outside write, which has %.200q", list)
		}
	}
	unnamed := func(list []string) bool {
		return !slices.ContainsFunc(list, func(pattern string) bool { return path.Base(pattern) == ignoreFile && m.matches(pattern, file) })
	}
	if path.Base(file) == ignoreFile && (len(g.Write) == 0 || slices.ContainsFunc(g.Write, unnamed)) {
		return "is an ignore file that write does not name"
	}
	return ""
}

// RefusesExisting says why g does not let a file that exists be changed or removed, beyond what [Matcher.Refuses]
// says of any file, or returns "".
func (m *Matcher) RefusesExisting(g *event.Effective, file string) string {
	for _, pattern := range g.ProtectExisting {
		if m.protects(path.Clean(pattern), file) {
			return fmt.Sprintf("existed, and is protected by %.200q in protect_existing", pattern)
		}
	}
	return ""
}

func (m *Matcher) protects(pattern, file string) bool {
	if strings.HasPrefix(pattern, file+"/") {
		return true
	}
	// Whether "a*/**" names the plain file "a" is not specified, so that is never held against a ledger.
	if strings.HasSuffix(pattern, "*/**") {
		pattern = strings.TrimSuffix(pattern, "*")
	}
	return m.matches(pattern, file)
}

// escapes reports whether a pattern provably names a path that some list does not. It tries one path, made of a
// character that no other pattern would name.
func (m *Matcher) escapes(lists [][]string, pattern string) bool {
	if strings.ContainsAny(pattern, `[{\`) || len(lists) == 0 {
		return false
	}
	probe := path.Join(strings.NewReplacer("**", "\x01/\x01", "*", "\x01", "?", "\x01").Replace(path.Clean(pattern)), "\x01")
	return m.matches(pattern, probe) && slices.ContainsFunc(lists, func(list []string) bool { return !m.AnyMatches(list, probe) })
}

// AnyMatches reports whether one of some patterns names a file, or a folder above it.
func (m *Matcher) AnyMatches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return m.matches(pattern, file) })
}

// matches reports whether a pattern names a file or a folder above it, as a pattern or by its own spelling.
func (m *Matcher) matches(pattern, file string) bool {
	pattern = path.Clean(pattern)
	if rest, ok := strings.CutPrefix(file, pattern); pattern == "." || ok && (rest == "" || rest[0] == '/') {
		return true
	}
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return false
	}
	re, known := m.compiled[pattern]
	if !known {
		if m.compiled == nil || len(m.compiled) == maxCached {
			m.compiled = map[string]*regexp.Regexp{}
		}
		re = compile(pattern)
		m.compiled[pattern] = re
	}
	return re != nil && re.MatchString(file)
}
