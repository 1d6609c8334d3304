package sandbox

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

// relocation changes the workspace's path to the stage's, where no mount can put the stage in the workspace's place.
// A path that it misses leads to a folder that the command cannot read. The zero value changes nothing.
type relocation struct {
	from, to string
	except   []string // Tenon's own folders, which may lie in the workspace
}

// installersFile matches the files in which package managers and build tools note where a project is.
var installersFile = lazy.Regexp(`/\.?bin/[^/]+$|\.(pth|egg-link)$|/__editable__[^/]*$|/(direct_url\.json|pyvenv\.cfg|\.modules\.yaml|CMakeCache\.txt)$`)

func relocationOf(spec Spec, level protocol.Containment, work string) relocation {
	if level == protocol.ContainmentFull || spec.Live || spec.Workspace == "" || spec.Workspace == "/" {
		return relocation{}
	}
	inside := slices.DeleteFunc(slices.Clone(spec.Hide), func(path string) bool { return !within(work, path) || !within(path, spec.Workspace) })
	return relocation{from: spec.Workspace, to: work, except: inside}
}

func (r relocation) String() string { return fmt.Sprintf("%q to %q", r.from, r.to) }

// distinctive reports whether the workspace's path can be told from other text. "/app" is also a route in many programs.
func (r relocation) distinctive() bool { return strings.Count(r.from, "/") > 1 }

// text changes each mention of the workspace that is not part of a longer name or path.
func (r relocation) text(text string) string {
	if r.from == "" {
		return text
	}
	var out strings.Builder
	for done := 0; ; {
		i := strings.Index(text[done:], r.from)
		if i < 0 {
			return out.String() + text[done:]
		}
		start, end := done+i, done+i+len(r.from)
		out.WriteString(text[done:start])
		if startsPath(text[:start]) && endsName(text[end:]) && !r.excepts(text[start:]) {
			out.WriteString(r.to)
		} else {
			out.WriteString(r.from)
		}
		done = end
	}
}

func (r relocation) excepts(text string) bool {
	return slices.ContainsFunc(r.except, func(path string) bool { return strings.HasPrefix(text, path) && endsName(text[len(path):]) })
}

// startsPath reports whether a path can begin after this text, which may end in a compiler's flag such as -I.
func startsPath(before string) bool {
	n := len(before)
	return n == 0 || !inName(before[n-1]) || n > 1 && before[n-2] == '-' && (n == 2 || !inName(before[n-3]))
}

func endsName(after string) bool { return after == "" || !inName(after[0]) }

func inName(c byte) bool {
	return c >= 0x80 || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("._-+~@", c) >= 0
}

func (r relocation) arguments(argv []string) []string {
	argv = slices.Clone(argv)
	for i, arg := range argv {
		if r.distinctive() || strings.HasPrefix(arg, r.from+"/") && exists(arg) {
			argv[i] = r.text(arg)
		}
	}
	return argv
}

// File returns the content for the copy of a dep's file. In any but a text file, a longer path would shift the rest.
func (r relocation) File(path string, content []byte) []byte {
	if !bytes.Contains(content, []byte(r.from)) || bytes.IndexByte(content, 0) >= 0 {
		return content
	}
	if !r.distinctive() && !installersFile().MatchString(path) {
		return content
	}
	return []byte(r.text(string(content)))
}

// Link returns the text for the copy of a dep's link.
func (r relocation) Link(path, text string) string {
	if !filepath.IsAbs(text) {
		rel, inWorkspace := strings.CutPrefix(filepath.Dir(path)+"/", r.from+"/")
		if !inWorkspace || filepath.IsLocal(rel+text) {
			return text
		}
		text = filepath.Join(filepath.Dir(path), text) // it climbs out, and the stage has other neighbours
	}
	if within(text, r.from) {
		return r.to + text[len(r.from):]
	}
	return text
}
