//go:build toolchains

package cases

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/test/harness"
)

// These need node, npm, python3, make and cargo.
func TestToolchains(t *testing.T) {
	// A script has a home of its own, in which rustup would find no toolchain.
	rustup := harness.Env("RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	atEachLevel(t, func(t *testing.T, level harness.Option) { scripts(t, "toolchains", level, rustup) })
}
