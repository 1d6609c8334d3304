//go:build toolchains

package cases

import (
	"testing"

	"github.com/tenon-runtime/tenon/internal/harness"
)

// These need node, npm, python3, make and cargo.
func TestToolchains(t *testing.T) {
	atEachLevel(t, func(t *testing.T, level harness.Option) { scripts(t, "toolchains", level) })
}
