package authority

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/shared/protocol"
	"github.com/tenon-runtime/tenon/shared/rules/pattern"
	"github.com/tenon-runtime/tenon/shared/workspace/change"
)

const ignoreFile = ".gitignore"

// everyLayer reports whether each list of patterns has one that fits.
func everyLayer(layers [][]string, fits func(glob string) bool) bool {
	return !slices.ContainsFunc(layers, func(layer []string) bool { return !slices.ContainsFunc(layer, fits) })
}

func writable(layers [][]string, file string) bool {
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

// scope holds paths against a grant's write, protect and protect_existing. Of the paths, added lists in order
// those that are known to hold no file yet.
func scope(g protocol.Effective, paths []string, added ...string) *protocol.Problem {
	var protected, outside []string
	var first guard
	for _, file := range paths {
		_, isNew := slices.BinarySearch(added, file)
		if by, guarded := protection(g, file, isNew); guarded {
			protected = append(protected, file)
			first = cmp.Or(first, by)
		} else if !writable(g.Write, file) {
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

// changeScope holds the task's change, as its blob gives it, against a grant.
func (f facts) changeScope(g protocol.Effective) *protocol.Problem {
	hash := f.Task.Change.Hash
	c, err := change.Decode(f.Blobs[hash])
	if err != nil || protocol.HashOf(f.Blobs[hash]) != hash {
		return protocol.Problemf(protocol.ReasonWorkerError, "the change %s is missing from the record, or damaged; submit the task again", hash.Short())
	}
	var added []string
	for _, file := range c {
		if file.Before == nil {
			added = append(added, file.Path)
		}
	}
	return scope(g, c.Paths(), added...)
}

var firstChoice = regexp.MustCompile(`\{([^,{}]*)[^{}]*\}`)

// witness returns a path that glob allows and that no other pattern is likely to name by chance.
func witness(glob string) (string, bool) {
	plain := firstChoice.ReplaceAllString(path.Clean(glob), "$1")
	file := path.Join(strings.NewReplacer("**", "\x01/\x01", "*", "\x01", "?", "\x01").Replace(plain), "\x01")
	return file, !strings.ContainsAny(plain, `[\{`) && pattern.Matches(glob, file)
}
