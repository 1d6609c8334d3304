package authority

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-runtime/tenon/shared/change"
	"github.com/tenon-runtime/tenon/shared/protocol"
)

const ignoreFile = ".gitignore"

// matches reports whether pattern names file, or a folder above it. A pattern also names its own spelling, since
// real names such as app/[id] hold brackets.
func matches(pattern, file string) bool {
	if pattern = path.Clean(pattern); pattern == "." {
		return true
	}
	for ; file != "." && file != "/"; file = path.Dir(file) {
		if file == pattern || doublestar.MatchUnvalidated(pattern, file) {
			return true
		}
	}
	return false
}

// everyLayer reports whether each list of patterns has one that fits.
func everyLayer(layers [][]string, fits func(pattern string) bool) bool {
	return !slices.ContainsFunc(layers, func(layer []string) bool { return !slices.ContainsFunc(layer, fits) })
}

func writable(layers [][]string, file string) bool {
	return everyLayer(layers, func(pattern string) bool { return matches(pattern, file) })
}

// protection says what protects file, or returns "".
func protection(g protocol.Effective, file string) string {
	if change.InGit(file) {
		return "nothing in .git can be changed"
	}
	for _, pattern := range g.Protect {
		// A link in place of a folder would redirect what is protected below it.
		if matches(pattern, file) || strings.HasPrefix(path.Clean(pattern), file+"/") {
			return "protected by " + pattern
		}
	}
	names := func(pattern string) bool { return path.Base(pattern) == ignoreFile && matches(pattern, file) }
	if path.Base(file) == ignoreFile && (len(g.Write) == 0 || !everyLayer(g.Write, names)) {
		return "an ignore file is protected unless write names it"
	}
	return ""
}

// scope holds paths against a grant's write and protect lists.
func scope(g protocol.Effective, paths []string) *protocol.Problem {
	var protected, outside []string
	var why string
	for _, file := range paths {
		if by := protection(g, file); by != "" {
			if protected = append(protected, file); why == "" {
				why = by
			}
		} else if !writable(g.Write, file) {
			outside = append(outside, file)
		}
	}
	switch {
	case len(protected) > 0:
		message := fmt.Sprintf("the change touches a protected path: %s (%s)", change.Quote(protected), why)
		if len(outside) > 0 {
			message += ", and a path outside write: " + change.Quote(outside)
		}
		return protocol.Problemf(protocol.ReasonProtected, "%s", message).At("protect").On(append(protected, outside...))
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
	return scope(g, c.Paths())
}

var firstChoice = regexp.MustCompile(`\{([^,{}]*)[^{}]*\}`)

// witness returns a path that pattern allows and that no other pattern is likely to name by chance.
func witness(pattern string) (string, bool) {
	plain := firstChoice.ReplaceAllString(path.Clean(pattern), "$1")
	file := path.Join(strings.NewReplacer("**", "\x01/\x01", "*", "\x01", "?", "\x01").Replace(plain), "\x01")
	return file, !strings.ContainsAny(plain, `[\{`) && matches(pattern, file)
}
