// Package lazy puts off work that would otherwise slow the start of every command, and of every sandbox's supervisor.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp returns a function that compiles expr when it is first called.
func Regexp(expr string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	if testing.Testing() {
		compiled() // so that any test of its package finds a malformed one
	}
	return compiled
}
