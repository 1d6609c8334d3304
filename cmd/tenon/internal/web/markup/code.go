package markup

import (
	"html/template"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/shared/platform/visible"
)

// A Syntax colours code one line at a time. It is a reading aid and no parser, so no colour hides or dims text.
// The zero Syntax colours nothing.
type Syntax struct {
	comment  string
	quotes   string
	keywords []string
}

var syntaxes = []struct{ names, comment, quotes, keywords string }{
	{".go go.mod", "//", "\"'`", `break case chan const continue default defer else false for func go goto if import interface
		map nil package range return select struct switch true type var`},
	{".js .jsx .mjs .cjs .ts .tsx", "//", "\"'`", `async await break case catch class const continue default else enum export
		extends false finally for from function if import in interface let new null of return switch throw true try type var while`},
	{".rs", "//", `"`, `as async await break const continue else enum false fn for if impl in let loop match mod mut pub
		return self struct trait true type unsafe use where while`},
	{".c .h .cc .cpp .hpp .cs .java .kt .scala .swift .php .proto", "//", `"'`, `break case catch class const continue default
		else enum false final for fun func function if import interface let namespace new null package private protected public
		return static struct switch throw true try typedef using val var void while`},
	{".py .pyi .bzl", "#", `"'`, `False None True and as assert async await break class continue def elif else except finally
		for from if import in is lambda not or pass raise return try while with yield`},
	{".rb", "#", `"'`, "begin case class def do else elsif end ensure false if module nil rescue return true unless when while"},
	{".sh .bash .zsh .mk makefile dockerfile", "#", `"'`, "case do done elif else esac export fi for if in local return then while"},
	{".yaml .yml .toml .tf .hcl", "#", `"'`, "false null true"},
	{".json .jsonl", "", `"`, "false null true"},
	{".sql", "--", `'`, "ALTER AND CREATE DELETE DROP FROM INSERT INTO JOIN NOT NULL ON OR SELECT SET TABLE UPDATE VALUES WHERE"},
}

// SyntaxOf returns the syntax that a file's name suggests.
func SyntaxOf(file string) Syntax {
	name := strings.ToLower(path.Base(file))
	for _, s := range syntaxes {
		if names := strings.Fields(s.names); slices.Contains(names, name) || slices.Contains(names, path.Ext(name)) {
			return Syntax{s.comment, s.quotes, strings.Fields(s.keywords)}
		}
	}
	return Syntax{}
}

// Code marks up one line of code.
func (s Syntax) Code(line string) template.HTML { return s.colour(line).html() }

// Edit marks up a line that replaces another, or is replaced by it, and stresses the part in which they differ.
func (s Syntax) Edit(line, other string) template.HTML {
	t := s.colour(line)
	from, to := difference(t.text, visible.Text(other))
	// Lines that share little were rewritten, and stress would only add noise.
	if shared := strings.TrimSpace(t.text[:from] + t.text[to:]); 3*len(shared) >= to-from {
		t.mark(from, to, changed)
	}
	return t.html()
}

// difference returns the whole words of a that lie between what it shares with b at its start and at its end.
func difference(a, b string) (from, to int) {
	for from < min(len(a), len(b)) && a[from] == b[from] {
		from++
	}
	to = len(a)
	for rest := len(b); to > from && rest > from && a[to-1] == b[rest-1]; rest-- {
		to--
	}
	for from > 0 && from < len(a) && inWord(a[from-1]) && inWord(a[from]) {
		from--
	}
	for to > 0 && to < len(a) && inWord(a[to-1]) && inWord(a[to]) {
		to++
	}
	return from, to
}

// inWord counts every byte beyond ASCII, so that no cut falls inside a character.
func inWord(c byte) bool {
	return c == '_' || c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func (s Syntax) colour(line string) styled {
	t := spell(visible.Segments(line))
	for at := 0; s.quotes != "" && at < len(t.text); {
		size, kind := s.token(t.text[at:], at == 0 || t.text[at-1] == ' ' || t.text[at-1] == '\t')
		t.mark(at, at+size, kind)
		at += size
	}
	return t
}

func (s Syntax) token(rest string, afterSpace bool) (size int, kind style) {
	switch first := rest[0]; {
	case afterSpace && s.comment != "" && strings.HasPrefix(rest, s.comment):
		return len(rest), comment
	case strings.IndexByte(s.quotes, first) >= 0:
		for size = 1; size < len(rest) && rest[size] != first; size++ {
			if rest[size] == '\\' {
				size++
			}
		}
		return min(size+1, len(rest)), literal
	case !inWord(first):
		return 1, 0
	}
	for size < len(rest) && inWord(rest[size]) {
		size++
	}
	switch {
	case rest[0] <= '9':
		return size, literal
	case slices.Contains(s.keywords, rest[:size]):
		return size, keyword
	}
	return size, 0
}
