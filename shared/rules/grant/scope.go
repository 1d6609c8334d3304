package grant

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

const ignoreFile = ".gitignore"

// everyLayer reports whether each list of patterns has one that fits.
func everyLayer(layers [][]string, fits func(glob string) bool) bool {
	return !slices.ContainsFunc(layers, func(layer []string) bool { return !slices.ContainsFunc(layer, fits) })
}

// Writable reports whether a file matches each write list.
func Writable(layers [][]string, file string) bool {
	return everyLayer(layers, func(glob string) bool { return pattern.Matches(glob, file) })
}

// A guard is the field of a grant that protects a file, and why it does.
type guard struct{ field, why string }

// protection says what protects file, if anything does.
func protection(g protocol.Effective, file string, added bool) (guard, bool) {
	if change.InGit(file) {
		return guard{"protect", "nothing in .git can be changed"}, true
	}
	for _, glob := range g.Protect {
		if pattern.Protects(glob, file) {
			return guard{"protect", "protected by " + glob}, true
		}
	}
	for _, glob := range g.ProtectExisting {
		if !added && pattern.Protects(glob, file) {
			return guard{"protect_existing", "protect_existing has " + glob + ": files may be added there, and none changed or removed"}, true
		}
	}
	names := func(glob string) bool { return path.Base(glob) == ignoreFile && pattern.Matches(glob, file) }
	if path.Base(file) == ignoreFile && (len(g.Write) == 0 || !everyLayer(g.Write, names)) {
		return guard{"protect", "an ignore file is protected unless write names it"}, true
	}
	return guard{}, false
}

// PathScope holds paths against a grant's write, protect and protect_existing. Of the paths, added lists in order
// those that are known to hold no file yet.
func PathScope(g protocol.Effective, paths []string, added ...string) *protocol.Problem {
	var protected, outside []string
	var first guard
	for _, file := range paths {
		_, isNew := slices.BinarySearch(added, file)
		if by, guarded := protection(g, file, isNew); guarded {
			protected = append(protected, file)
			first = cmp.Or(first, by)
		} else if !Writable(g.Write, file) {
			outside = append(outside, file)
		}
	}
	switch {
	case len(protected) > 0:
		message := fmt.Sprintf("the change touches a protected path: %s (%s)", change.Quote(protected), first.why)
		if len(outside) > 0 {
			message += ", and a path outside write: " + change.Quote(outside)
		}
		return protocol.Problemf(protocol.ReasonProtected, "%s", message).At(first.field).On(append(protected, outside...))
	case len(outside) > 0:
		return protocol.Problemf(protocol.ReasonOutOfScope, "the change touches a path outside write: %s", change.Quote(outside)).
			At("write").On(outside)
	}
	return nil
}

// Scope holds a change against a grant.
func Scope(g protocol.Effective, c change.Change) *protocol.Problem {
	var added []string
	for _, file := range c {
		if file.Before == nil {
			added = append(added, file.Path)
		}
	}
	return PathScope(g, c.Paths(), added...)
}
