package pattern

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// Workspace is what patterns are held against.
type Workspace struct {
	// Root is the workspace's absolute path.
	Root string
	// Files yields the files and links that Tenon observes. It is read at most once, and only if need be.
	Files iter.Seq[string]
	// Holds reports whether anything is at a path, ignored or not.
	Holds func(path string) bool
	// Link returns the text of the link at a path, or "".
	Link func(path string) string
	// TypedIn returns the absolute folders from which the writer of an entry, such as "write[0]", may have counted.
	// It is nil if they are not known.
	TypedIn func(entry string) []string
}

// A Miss is a pattern that matches nothing, though another form of it matches files that exist.
type Miss struct {
	// Field and Index say where in the grant the pattern is.
	Field   string
	Index   int
	Pattern string
	// Forms is what to write instead: one pattern, or several for what was meant as a list.
	Forms []string
	why   string
}

// Entry names the pattern's place, as in "protect[0]".
func (m *Miss) Entry() string { return fmt.Sprintf("%s[%d]", m.Field, m.Index) }

// Advice says what went wrong, and names the forms.
func (m *Miss) Advice() string {
	quoted := make([]string, len(m.Forms))
	for i, form := range m.Forms {
		quoted[i] = strconv.Quote(form)
	}
	return m.why + ", so write " + strings.Join(quoted, " and ")
}

// Message is the whole complaint.
func (m *Miss) Message() string {
	return fmt.Sprintf("%.200q matches nothing in the workspace; %s", m.Pattern, m.Advice())
}

// NearMiss returns the first near miss in g's write, protect and protect_existing, or nil. A pattern for files that
// do not exist yet is none. Nor is one whose list matches those files anyway, as [Makefile, makefile] does.
func NearMiss(g protocol.Grant, w Workspace) *Miss {
	s := &search{Workspace: w}
	for _, list := range []struct {
		field             string
		patterns, besides []string
	}{
		{"write", g.Write, nil}, {"protect", g.Protect, nil}, {"protect_existing", g.ProtectExisting, g.Protect},
	} {
		all := slices.DeleteFunc(slices.Concat(list.patterns, list.besides), func(pattern string) bool { return !valid(pattern) })
		for i, pattern := range list.patterns {
			if len(pattern) > protocol.MaxPath || s.finds(pattern) {
				continue
			}
			miss := &Miss{Field: list.field, Index: i, Pattern: pattern}
			m := mender{search: s, protects: list.field != "write"}
			if w.TypedIn != nil {
				m.typedIn = w.TypedIn(miss.Entry())
			}
			miss.Forms, miss.why = m.forms(pattern)
			if slices.ContainsFunc(miss.Forms, func(form string) bool { return s.findsBeyond(form, all) }) {
				return miss
			}
		}
	}
	return nil
}

func valid(pattern string) bool {
	return protocol.DirectiveSpec{Grant: protocol.Grant{Write: []string{pattern}}}.Validate() == nil
}
