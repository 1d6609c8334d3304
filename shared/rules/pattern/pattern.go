// Package pattern says what the patterns of a grant name, and finds those that were meant to name something else.
// It is not public API.
package pattern

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matches reports whether pattern names file, or a folder above it. A pattern also names its own spelling, since
// real names such as app/[id] hold brackets.
func Matches(pattern, file string) bool {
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

// AnyMatches reports whether one of the patterns matches file.
func AnyMatches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(pattern, file) })
}

// Protects reports whether pattern matches file, or lies below it: a link in place of a folder would redirect what
// is protected there.
func Protects(pattern, file string) bool {
	return Matches(pattern, file) || strings.HasPrefix(path.Clean(pattern), file+"/")
}
