package pattern

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// A mender looks for what the writer of a pattern meant.
type mender struct {
	*search
	typedIn  []string
	protects bool
}

// A reading is a pattern as it may have been meant, with the first thing that had to be mended.
type reading struct{ form, why string }

func (r reading) mended(form, why string) reading {
	if r.why == "" && form != r.form {
		r.why = why
	}
	return reading{form, r.why}
}

// forms returns what to write for a pattern that matches nothing, and why, or nil.
func (m mender) forms(pattern string) (forms []string, why string) {
	if r, found := m.mend(pattern); found {
		return []string{r.form}, r.why
	}
	return m.asList(pattern), "it is read as one pattern, and not as a list"
}

// mend returns the first reading of pattern that matches a file.
func (m mender) mend(pattern string) (reading, bool) {
	for _, spelling := range spellings(pattern) {
		for _, r := range m.places(spelling) {
			if m.findsBeyond(r.form, nil) {
				return r, true
			}
			if form := m.inCaseOfFiles(r.form); form != "" {
				return r.mended(form, "letter case counts"), true
			}
		}
	}
	return reading{}, false
}

// spellings returns pattern as it is, and without each slip of the keyboard in turn.
func spellings(pattern string) []reading {
	all := []reading{{form: pattern}}
	for _, slip := range []struct {
		mend func(string) string
		why  string
	}{
		{trimNames, "white space counts"},
		{unquote, "quotes count as part of the name"},
		{func(p string) string { return strings.ReplaceAll(p, `\`, "/") }, "folders are separated by /"},
		{func(p string) string { return strings.TrimSuffix(p, "/...") }, "a folder covers all that is below it"},
		{norm.NFC.String, "the file's name spells its accents in another way"},
		{norm.NFD.String, "the file's name spells its accents in another way"},
	} {
		last := all[len(all)-1]
		if form := slip.mend(last.form); form != last.form {
			all = append(all, last.mended(form, slip.why))
		}
	}
	return all
}

func blank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

func trimNames(pattern string) string {
	names := strings.Split(pattern, "/")
	for i, name := range names {
		names[i] = strings.TrimFunc(name, blank)
	}
	return strings.Join(names, "/")
}

func unquote(pattern string) string { return trimNames(strings.Trim(pattern, "'\"`‘’“”")) }

// places returns r, and r as it counts from the root if it was meant to count from elsewhere.
func (m mender) places(r reading) []reading {
	const fromRoot = "patterns count from the workspace's root"
	all := []reading{r}
	add := func(form, why string) {
		if form != "" && form != r.form {
			all = append(all, r.mended(form, why))
		}
	}
	if r.form == "" {
		return nil
	}
	if path.IsAbs(r.form) {
		add(m.within(r.form), fromRoot)
		add(strings.TrimLeft(r.form, "/"), fromRoot)
		return all
	}
	for _, folder := range m.typedIn {
		add(m.within(path.Join(folder, r.form)), fromRoot)
	}
	add(m.pastLink(r.form), "a pattern does not follow a link")
	// A write for *.md may well be for a new file at the top. A protect that misses would fail in silence.
	if m.protects && strings.HasPrefix(r.form, "*") && !strings.Contains(r.form, "/") {
		add("**/*"+strings.TrimLeft(r.form, "*"), "* stays within one folder")
	}
	return all
}

// within returns an absolute path as it counts from the root, or "" if it is not below that.
func (m mender) within(absolute string) string {
	rel, err := filepath.Rel(m.Root, absolute)
	if err != nil || rel == "." || !filepath.IsLocal(rel) {
		return ""
	}
	return rel
}

// pastLink returns pattern with the first link on its way replaced by where that leads, or "".
func (m mender) pastLink(pattern string) string {
	if !valid(pattern) {
		return ""
	}
	names := strings.Split(path.Clean(pattern), "/")
	for i := 1; i < len(names); i++ {
		link := path.Join(names[:i]...)
		target := m.Link(link)
		if target == "" {
			continue
		}
		if !path.IsAbs(target) {
			target = path.Join(m.Root, path.Dir(link), target)
		}
		return m.within(path.Join(target, path.Join(names[i:]...)))
	}
	return ""
}

// listEntry is what lies between commas and line ends. A comma in braces or brackets belongs to the pattern.
var listEntry = lazy.Regexp(`(?:\{[^}]*\}|\[[^\]]*\]|\\,|[^,\n])+`)

// asList returns the entries of a pattern that was meant as a list, each of them mended, or nil.
func (m mender) asList(pattern string) []string {
	pattern = unquote(trimNames(pattern))
	for _, pair := range []string{"[]", "{}"} {
		inner := strings.TrimSuffix(strings.TrimPrefix(pattern, pair[:1]), pair[1:])
		if len(inner) == len(pattern)-2 && !strings.ContainsAny(inner, pair) {
			pattern = inner
		}
	}
	if forms, found := m.mendEach(listEntry().FindAllString(pattern, -1)); found > 0 {
		return forms
	}
	// These are common in names too, so only a list of which every entry exists counts as one.
	words := strings.FieldsFunc(pattern, func(r rune) bool { return blank(r) || strings.ContainsRune(";:|", r) })
	if forms, found := m.mendEach(words); found == len(words) {
		return forms
	}
	return nil
}

// mendEach returns the forms of a list's entries, and how many of them match a file.
func (m mender) mendEach(entries []string) (forms []string, found int) {
	for _, entry := range entries {
		r, matches := m.mend(entry)
		if matches {
			found++
		} else {
			r.form = unquote(trimNames(entry))
		}
		if r.form != "" && !slices.Contains(forms, r.form) {
			forms = append(forms, r.form)
		}
	}
	return forms, found
}
