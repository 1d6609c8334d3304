package patch

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

var timestamp = lazy.Regexp(`[\t ]+(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?(?: [-+]\d{4})?)$`)

// fileName reads what follows "--- " or "+++ ". A file is absent on that side
// when it is /dev/null or, as diff -N has it, dated at the epoch.
func fileName(text string) (name string, absent bool) {
	if m := timestamp().FindStringSubmatch(text); m != nil {
		t, err := time.Parse("2006-01-02 15:04:05 -0700", m[1])
		absent = err == nil && t.Equal(time.Unix(0, 0))
		text = strings.TrimSuffix(text, m[0])
	}
	name, _, tab := strings.Cut(strings.TrimLeft(text, " "), "\t")
	if !tab {
		name = strings.TrimRight(name, " ")
	}
	if name == "/dev/null" {
		return "", true
	}
	return unquote(name), absent
}

// splitNames reads what follows "diff --git ". Names with spaces are not
// quoted there, so only equal names can be told apart; other headers name the rest.
func splitNames(text string) (oldName, newName string) {
	if first, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		return unquote(first), unquote(strings.TrimLeft(text[len(first):], " "))
	}
	if len(text) > 2*MaxPathBytes+len("a/ b/") {
		return "", ""
	}
	for i := range len(text) {
		if text[i] == ' ' && (text[:i] == text[i+1:] || sameBelowPrefix(text[:i], text[i+1:])) {
			return text[:i], text[i+1:]
		}
	}
	if names := strings.Fields(text); len(names) == 2 {
		return names[0], unquote(names[1])
	}
	return "", ""
}

// sameBelowPrefix reports whether two names are equal after their first folder.
func sameBelowPrefix(a, b string) bool {
	_, a, okA := strings.Cut(a, "/")
	_, b, okB := strings.Cut(b, "/")
	return okA && okB && a == b
}

// unquote undoes git's C-style quoting, keeping bytes that are not UTF-8.
func unquote(name string) string {
	if len(name) < 2 || name[0] != '"' || name[len(name)-1] != '"' {
		return name
	}
	var out []byte
	for rest := name[1 : len(name)-1]; rest != ""; {
		if rest[0] != '\\' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		r, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		if err != nil || multibyte {
			return name
		}
		out, rest = append(out, byte(r)), tail
	}
	return string(out)
}

// quote writes a name as git reads it, leaving ordinary Unicode legible.
func quote(name string) string {
	odd := func(r rune) bool { return r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if !strings.ContainsFunc(name, odd) && !strings.HasSuffix(name, " ") && !timestamp().MatchString(name) {
		return name
	}
	out := []byte{'"'}
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c > '~':
			out = fmt.Appendf(out, `\%03o`, c)
		default:
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}

// cleanPath returns name as a path in the workspace, or refuses it.
func cleanPath(name string) (string, error) {
	if len(name) > MaxPathBytes || strings.Count(name, "/") > maxPathDepth {
		return "", &Error{Cause: fmt.Sprintf("the path %s has more than %d bytes or %d folders", excerpt(name), MaxPathBytes, maxPathDepth)}
	}
	if strings.HasPrefix(name, "/") {
		return "", &EscapeError{Path: name, Cause: "is an absolute path"}
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == ".." {
			return "", &EscapeError{Path: name, Cause: `holds ".."`}
		}
		if strings.EqualFold(part, ".git") {
			return "", &EscapeError{Path: name, Cause: "belongs to git"}
		}
		if len(part) > MaxNameBytes {
			return "", &Error{Cause: fmt.Sprintf("the name %s has more than %d bytes", excerpt(part), MaxNameBytes)}
		}
	}
	clean := path.Clean(name)
	if clean == "." || strings.HasSuffix(name, "/") || strings.ContainsRune(name, 0) {
		return "", &Error{Cause: excerpt(name) + " is not the name of a file"}
	}
	return clean, nil
}

// paths decides which file a section reads and which it writes.
func (a *applier) paths(s *section) (from, to string, err error) {
	switch {
	case s.from != "" && s.to != "":
		from, to = s.from, s.to
	case s.from != "" || s.to != "" || s.renamed || s.copied:
		return "", "", &Error{Cause: `a rename or a copy needs both its "from" and its "to" line`}
	case s.oldName == "" && s.newName == "":
		return "", "", &Error{Cause: `the header names no file; write "--- a/PATH" and "+++ b/PATH"`}
	default:
		if from, err = a.name(s); err != nil {
			return "", "", err
		}
		to = from
	}
	if from, err = cleanPath(from); err != nil {
		return "", "", err
	}
	to, err = cleanPath(to)
	return from, to, err
}

// name finds the one file that a section's old and new names stand for.
func (a *applier) name(s *section) (string, error) {
	oldName, newName := s.oldName, s.newName
	for _, name := range []string{oldName, newName} {
		// What leads out of the workspace must not be dropped as a prefix.
		if first, _, _ := strings.Cut(name, "/"); name != "" && (first == "" || first == ".." || first == ".git") {
			return cleanPath(name)
		}
	}
	if oldName == newName || oldName == "" || newName == "" {
		return a.loneName(max(oldName, newName), s), nil
	}
	oldBare, newBare := strings.TrimPrefix(oldName, "a/"), strings.TrimPrefix(newName, "b/")
	switch {
	case sameBelowPrefix(oldName, newName):
		_, name, _ := strings.Cut(newName, "/")
		return name, nil
	case oldBare == newBare:
		return newBare, nil
	case s.created:
		return newBare, nil
	case s.deleted:
		return oldBare, nil
	case !s.git && (strings.HasPrefix(oldBare, newBare) || strings.HasPrefix(newBare, oldBare)):
		return min(oldBare, newBare), nil // as in "diff -u main.c.orig main.c"
	case !s.git && a.exists(newBare):
		return newBare, nil
	}
	if _, err := cleanPath(newBare); err != nil {
		return "", err
	}
	return "", &Error{Path: oldBare, Cause: fmt.Sprintf(`the header also names %s; to rename a file, use "diff --git" with "rename from" and "rename to"`, newBare)}
}

// loneName decides whether a name that stands alone, or twice, starts with a prefix.
func (a *applier) loneName(name string, s *section) string {
	first, rest, nested := strings.Cut(name, "/")
	usual := nested && (first == "a" || first == "b")
	switch twice := s.oldName == s.newName; {
	case usual && !twice:
		return rest
	case nested && !s.created && !a.exists(name) && a.exists(rest):
		a.repairs.add("%s: took %s/ for a prefix", rest, first)
		return rest
	}
	a.repairs.add("took paths without a/ and b/ prefixes as written")
	return name
}

func (a *applier) exists(name string) bool {
	clean, err := cleanPath(name)
	if err != nil {
		return false
	}
	f, err := a.current(clean)
	return err == nil && f != nil
}
